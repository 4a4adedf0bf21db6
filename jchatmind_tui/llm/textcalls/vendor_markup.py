"""Calls in a model's own markup, which reach the content when the server's parser is missing or fails."""

import json
import re
from collections.abc import Iterator

from jchatmind_tui.llm.textcalls.candidates import BlockReader, CallBlock, Candidate, RawCall, calls_in, scan
from jchatmind_tui.llm.textcalls.lenient_json import UnreadableError, parse

_DSML = r"[｜|]{1,2}DSML[｜|]{1,2}"
_NAME = r"(?P<name>[\w.:-]++)"


def read_elements(text: str, start: int, opening: str, closing: str) -> tuple[dict[str, str], int]:
    """Arguments written as markup, such as `<parameter=name>value</parameter>`, and the position after them.

    `opening` is a pattern that captures the name, which the pattern `closing` may repeat as `{name}`.
    """
    values: dict[str, str] = {}
    element = re.compile(rf"\s*+{opening}")
    while opened := element.match(text, start):
        closed = re.compile(closing.format(name=opened[1])).search(text, opened.end())
        if not closed:
            raise UnreadableError("An argument is not closed")
        if opened[1] in values:
            raise UnreadableError("An argument is given twice")
        values[opened[1]] = text[opened.end() : closed.start()]
        start = closed.end()
    return values, start


def _past(closing: str, text: str, position: int) -> int:
    """The position after the `closing` pattern, which must come next, or UnreadableError is raised."""
    closed = re.compile(rf"\s*+(?:{closing})").match(text, position)
    if not closed:
        raise UnreadableError("The call is not closed")
    return closed.end()


def _json_until(closing: str) -> BlockReader:
    """A reader for JSON up to `closing`. It holds the arguments if the opening gave a name, else the call."""

    def read(match: re.Match[str]) -> CallBlock:
        value, end, _ = parse(match.string, match.end())
        calls = [RawCall(match["name"], value)] if "name" in match.groupdict() else calls_in(value)
        # Servers remove the closing token if it is also the one that ends the reply.
        return CallBlock(calls, _past(rf"\}}*+\s*+(?:{closing}|\Z)", match.string, end))

    return read


def _elements_until(closing: str, element: tuple[str, str]) -> BlockReader:
    """A reader for a call whose arguments are written as elements, ending in the `closing` pattern."""

    def read(match: re.Match[str]) -> CallBlock:
        arguments, end = read_elements(match.string, match.end(), *element)
        return CallBlock([RawCall(match["name"], arguments)], _past(closing, match.string, end))

    return read


def _read_gemma_call(match: re.Match[str]) -> CallBlock:
    body, closing, _ = match.string[match.end() :].partition("<tool_call|>")
    pieces = body.split('<|"|>')
    if not closing or len(pieces) % 2 == 0:
        raise UnreadableError("The call is not closed")
    pieces[1::2] = map(json.dumps, pieces[1::2])
    return CallBlock([RawCall(match["name"], parse("".join(pieces)).value)], match.end() + len(body + closing))


_FORMATS: dict[str, BlockReader] = {
    # Hermes, Qwen
    r"<tool_call>(?=\s*+[{\[])": _json_until("</tool_call>"),
    # Qwen3-Coder
    rf"<function={_NAME}>(?!\s*+\{{)": _elements_until(
        "</function>", (r"<parameter=([\w-]++)>\n?", r"\n?</parameter>")
    ),
    # Llama
    rf"<function={_NAME}>(?=\s*+\{{)": _json_until("</function>"),
    r"<\|python_tag\|>(?=\s*+\{)": _json_until(""),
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
    rf"<\|tool_call>call:{_NAME}(?=\{{)": _read_gemma_call,
    # LM Studio
    r"\[TOOL_REQUEST\]": _json_until(r"\[END_TOOL_REQUEST\]"),
}
_WRAPPING = re.compile(
    rf"</?tool_call>|<｜tool▁calls▁\w+｜>|</?{_DSML}\w+_calls>|<\|(?:tool_calls_section_\w+|python_tag)\|>"
    r"|<\|start\|>assistant"
)


def vendor_calls(text: str) -> Iterator[Candidate]:
    """Each call in the text that is written in the markup of some model family."""
    for opening, read in _FORMATS.items():
        yield from scan(text, re.compile(opening), read)


def without_wrapping(text: str) -> str:
    """The text without the tokens that vendors put around their calls."""
    return _WRAPPING.sub("", text)
