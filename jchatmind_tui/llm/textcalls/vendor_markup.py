"""Calls in a model's own markup, which reach the content when the server's parser is missing or fails."""

import json
import re
from collections.abc import Iterator

from jchatmind_tui.llm.textcalls.candidates import Block, BlockReader, Call, Candidate, scan
from jchatmind_tui.llm.textcalls.elements import read_elements
from jchatmind_tui.llm.textcalls.lenient_json import UnreadableError, parse
from jchatmind_tui.llm.textcalls.objects import calls_in

_DSML = r"[｜|]{1,2}DSML[｜|]{1,2}"
_NAME = r"(?P<name>[\w.:-]++)"


def _past(closing: str, text: str, position: int) -> int:
    if not (closed := re.compile(rf"\s*+(?:{closing})").match(text, position)):
        raise UnreadableError("The call is not closed")
    return closed.end()


def _json_until(closing: str) -> BlockReader:
    """The JSON is the arguments if the opening gave the name, and the whole call if not."""

    def read(match: re.Match[str]) -> Block:
        value, end, _ = parse(match.string, match.end())
        calls = [Call(match["name"], value)] if "name" in match.groupdict() else calls_in(value)
        # Servers remove the closing token if it is also the one that ends the reply.
        return Block(calls, _past(rf"\}}*+\s*+(?:{closing}|\Z)", match.string, end))

    return read


def _elements_until(closing: str, element: tuple[str, str]) -> BlockReader:
    def read(match: re.Match[str]) -> Block:
        arguments, end = read_elements(match.string, match.end(), *element)
        return Block([Call(match["name"], arguments)], _past(closing, match.string, end))

    return read


def _gemma(match: re.Match[str]) -> Block:
    body, closing, _ = match.string[match.end() :].partition("<tool_call|>")
    pieces = body.split('<|"|>')
    if not closing or len(pieces) % 2 == 0:
        raise UnreadableError("The call is not closed")
    pieces[1::2] = map(json.dumps, pieces[1::2])
    return Block([Call(match["name"], parse("".join(pieces)).value)], match.end() + len(body + closing))


_FORMATS: dict[str, BlockReader] = {
    # Hermes, Qwen
    r"<tool_call>(?=\s*+[{\[])": _json_until("</tool_call>"),
    # Qwen3-Coder
    rf"<function={_NAME}>(?!\s*+\{{)": _elements_until(
        "</function>", (r"<parameter=([\w-]++)>\n?", r"\n?</parameter>")
    ),
    # Llama
    rf"<function={_NAME}>(?=\s*+\{{)": _json_until("</function>"),
    # GLM
    rf"<tool_call>\s*+{_NAME}(?=\s*+<)": _elements_until(
        "</tool_call>", (r"<arg_key>([\w-]++)</arg_key>\s*+<arg_value>", "</arg_value>")
    ),
    rf"<tool_call>\s*+{_NAME}(?=\s*+[{{(])": _json_until("</tool_call>"),
    # Mistral, new and old
    rf"\[TOOL_CALLS\]{_NAME}\[ARGS\]": _json_until(""),
    r"\[TOOL_CALLS\](?=\s*+\[)": _json_until(""),
    # DeepSeek V3.1, then V3.2 and V4
    rf"<｜tool▁call▁begin｜>{_NAME}<｜tool▁sep｜>": _json_until("<｜tool▁call▁end｜>"),
    rf'<{_DSML}invoke name="{_NAME}">': _elements_until(
        f"</{_DSML}invoke>", (rf'<{_DSML}parameter name="([\w-]++)"[^>]*+>', r"</[｜|]+DSML[｜|]+parameter>")
    ),
    # Kimi
    rf"<\|tool_call_begin\|>\s*+{_NAME}\s*+<\|tool_call_argument_begin\|>": _json_until(r"<\|tool_call_end\|>"),
    # gpt-oss
    rf"(?:<\|channel\|>\w++ )?to=functions\.{_NAME}.{{0,80}}?<\|message\|>": _json_until(r"<\|call\|>"),
    # Gemma
    rf"<\|tool_call>call:{_NAME}(?=\{{)": _gemma,
    # LM Studio
    r"\[TOOL_REQUEST\]": _json_until(r"\[END_TOOL_REQUEST\]"),
}
_WRAPPING = re.compile(
    rf"</?tool_call>|<｜tool▁calls▁\w+｜>|</?{_DSML}\w+_calls>|<\|(?:tool_calls_section_\w+|python_tag)\|>"
    r"|<\|start\|>assistant"
)


def leaked_calls(text: str) -> Iterator[Candidate]:
    for opening, read in _FORMATS.items():
        yield from scan(text, re.compile(opening), read)


def without_wrapping(text: str) -> str:
    return _WRAPPING.sub("", text)
