"""Calls written as one value that holds both the name and the arguments."""

import re
from collections.abc import Iterator

from jchatmind_tui.llm.textcalls.candidates import Block, Call, Candidate, scan
from jchatmind_tui.llm.textcalls.lenient_json import parse

_NAME_KEYS = ("tool", "tool_name", "action", "function", "name")
_ARGUMENT_KEYS = ("args", "arguments", "parameters", "params", "action_input", "tool_input", "tool_args", "input")
_KEYS = (*_NAME_KEYS, *_ARGUMENT_KEYS, "thought", "type", "id", "tool_call", "tool_calls")
OBJECT_START = re.compile(
    rf"""\{{\{{?(?:\s|\\n)*+\\?["'“]?(?:(?:{"|".join(_KEYS)})\\?["'”]?\s*+[:：]|\w++["']\s*+:\s*+(?=\{{))""",
    re.IGNORECASE,
)
_FUNCTION_START = re.compile(r"\A\s*+(\w++)(?=\()")


def calls_in(value: object) -> list[Call]:
    """Whatever in `value` has the shape of a call."""
    if isinstance(value, list):
        return [call for item in value for call in calls_in(item)]
    if not isinstance(value, dict):
        return []
    fields = {key.lower() if key.lower() in _KEYS else key: item for key, item in value.items()}
    name_key = next((key for key in _NAME_KEYS if key in fields), "")
    if not isinstance(name := fields.get(name_key), str):
        if nested := fields.get("tool_call") or fields.get("tool_calls") or name:
            return calls_in(nested)
        return [Call(key, item, certain=False) for key, item in value.items() if len(value) == 1]
    if arguments_key := next((key for key in _ARGUMENT_KEYS if key in fields), ""):
        arguments = fields[arguments_key]
        is_schema = isinstance(arguments, dict) and "properties" in arguments and "description" in fields
        return [] if is_schema else [Call(name, arguments)]
    beside = {key: item for key, item in fields.items() if key not in (name_key, "thought")}
    return [] if name_key == "name" and beside else [Call(name, beside, certain=False)]


def call_objects(text: str) -> Iterator[Candidate]:
    return scan(text, OBJECT_START, _object)


def lone_function(text: str) -> Iterator[Candidate]:
    """A reply that is nothing but `name(arguments)`."""
    return scan(text, _FUNCTION_START, _function)


def _object(opening: re.Match[str]) -> Block:
    value, end, exact = parse(opening.string, opening.start())
    return Block(calls_in(value), end, exact)


def _function(opening: re.Match[str]) -> Block:
    arguments, end, _ = parse(opening.string, opening.end())
    return Block([] if opening.string[end:].strip() else [Call(opening[1], arguments, certain=False)], end)
