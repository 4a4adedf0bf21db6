"""Finding what may be a call in a reply, with a bound on the work, and reading calls that are JSON objects."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from jchatmind_tui.llm.textcalls.lenient_json import UnreadableError, parse

_MAX_BLOCKS = 100
_MAX_FAILURES = 4
"""A failure may have read to the end of the text, so the next attempt reads it all again."""
_NAME_KEYS = ("tool", "tool_name", "action", "function", "name")
_ARGUMENT_KEYS = ("args", "arguments", "parameters", "params", "action_input", "tool_input", "tool_args", "input")
_KEYS = (*_NAME_KEYS, *_ARGUMENT_KEYS, "thought", "type", "id", "tool_call", "tool_calls")
OBJECT_START = re.compile(
    rf"""\{{\{{?(?:\s|\\n)*+\\?["'“]?(?:(?:{"|".join(_KEYS)})\\?["'”]?\s*+[:：]|\w++["']\s*+:\s*+(?=\{{))""",
    re.IGNORECASE,
)
_FUNCTION_START = re.compile(r"\A\s*+(\w++)(?=\()")


class RawCall(NamedTuple):
    """A tool name and arguments as the model wrote them, before they are matched to a tool."""

    name: str
    arguments: Any
    certain: bool = True
    """False if ordinary data or prose has this shape too."""


class FoundCall(NamedTuple):
    """A call that was parsed, and its position in the reply."""

    call: RawCall
    start: int
    end: int
    exact: bool = False


class BrokenCall(NamedTuple):
    """Text that starts like a call but cannot be parsed, and its position in the reply."""

    error: UnreadableError
    start: int
    end: int


class CallBlock(NamedTuple):
    """The calls parsed from one block of text, and the position where the block ends."""

    calls: list[RawCall]
    end: int
    exact: bool = False


Candidate = FoundCall | BrokenCall
BlockReader = Callable[[re.Match[str]], CallBlock]


def scan(text: str, opening: re.Pattern[str], read: BlockReader) -> Iterator[Candidate]:
    """Find each match of `opening` in the text, and parse the block there with `read`."""
    position = failures = 0
    for _ in range(_MAX_BLOCKS):
        if failures == _MAX_FAILURES:
            return
        match = opening.search(text, position)
        if not match:
            return
        try:
            calls, position, exact = read(match)
            yield from (FoundCall(call, match.start(), position, exact) for call in calls)
        except UnreadableError as error:
            position = match.end()
            failures += 1
            yield BrokenCall(error, match.start(), line_end(text, position))


def line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def calls_in(value: object) -> list[RawCall]:
    """The parts of a parsed JSON value that have the shape of a call."""
    if isinstance(value, list):
        return [call for item in value for call in calls_in(item)]
    if not isinstance(value, dict):
        return []
    fields = {key.lower() if key.lower() in _KEYS else key: item for key, item in value.items()}
    name_key = next((key for key in _NAME_KEYS if key in fields), "")
    name = fields.get(name_key)
    if not isinstance(name, str):
        if nested := fields.get("tool_call") or fields.get("tool_calls") or name:
            return calls_in(nested)
        return [RawCall(key, item, certain=False) for key, item in value.items() if len(value) == 1]
    arguments_key = next((key for key in _ARGUMENT_KEYS if key in fields), "")
    if arguments_key:
        arguments = fields[arguments_key]
        is_schema = isinstance(arguments, dict) and "properties" in arguments and "description" in fields
        return [] if is_schema else [RawCall(name, arguments)]
    beside = {key: item for key, item in fields.items() if key not in (name_key, "thought")}
    return [] if name_key == "name" and beside else [RawCall(name, beside, certain=False)]


def call_objects(text: str) -> Iterator[Candidate]:
    """The calls in the text that are written as JSON objects."""
    return scan(text, OBJECT_START, _read_json_calls)


def lone_function(text: str) -> Iterator[Candidate]:
    """The call in a reply that is nothing but `name(arguments)`."""
    return scan(text, _FUNCTION_START, _function)


def _read_json_calls(opening: re.Match[str]) -> CallBlock:
    value, end, exact = parse(opening.string, opening.start())
    return CallBlock(calls_in(value), end, exact)


def _function(opening: re.Match[str]) -> CallBlock:
    """Read a call written like a function call. It counts only if no text follows it."""
    arguments, end, _ = parse(opening.string, opening.end())
    return CallBlock([] if opening.string[end:].strip() else [RawCall(opening[1], arguments, certain=False)], end)
