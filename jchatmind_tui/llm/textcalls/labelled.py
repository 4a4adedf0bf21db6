"""Replies made of labelled sections, such as `Thought:` and `Action:` or `【思考】` and `【行动】`, and their calls."""

import re
from typing import Literal, NamedTuple

from jchatmind_tui.llm.textcalls.candidates import FoundCall, RawCall, calls_in
from jchatmind_tui.llm.textcalls.lenient_json import Bare, Parsed, UnreadableError, parse
from jchatmind_tui.llm.textcalls.vendor_markup import read_elements

SectionKind = Literal["thought", "input", "action", "observation", "answer"]
_WORDS: dict[SectionKind, str] = {
    "thought": r"thought|thinking|思考|想法",
    "input": r"(?:(?:action|tool)[ _-]?)?(?:input|args|arguments|parameters)|(?:行动|动作)?(?:输入|参数)",
    "action": r"action|tool|行动|动作",
    "observation": r"observation|观察(?:结果)?",
    "answer": r"final[ _-]?answer|最终答案|最终回答",
}
_ANY_WORD = "|".join(f"(?P<{kind}>{words})" for kind, words in _WORDS.items())
_LINE_START = r"^[ \t]*+(?:(?:[-*]++|(?P<heading>#++)|\d++[.)]|step \d++[:.]?|assistant:|ai:)[ \t]*+){0,4}+"
_UNMISTAKABLE = r"(?<=[.。!] )(?=(?-i:Action:|Final Answer:))|(?=【)|(?<= )(?=action input)"
_ENDING = r"(?(bracket)[】\]]\**+[ \t]*+[:：]?|[ \t]*+(?:[:：]++|(?(heading)(?=\r?\n)|(?!))))"
_LABEL = re.compile(
    rf"(?:{_LINE_START}|{_UNMISTAKABLE})(?P<bracket>[【\[])?\**+(?:{_ANY_WORD})(?: ?\d++)?\**+{_ENDING}\**+[ \t]*+",
    re.IGNORECASE | re.MULTILINE,
)
ACTION_TAG = re.compile(r"< ?action(?: name=| ?>)", re.IGNORECASE)
_NOTHING = r"(?:none|n/?a|null|no action(?: \w+)?|nothing|final answer|无|没有|不需要)"
NO_ACTION = re.compile(rf"[^\w<]*+(?:<action>\W*+)?{_NOTHING}(?![a-z_])(?:</action>)?", re.IGNORECASE)
_NO_ARGUMENTS = re.compile(rf"{_NOTHING}?", re.IGNORECASE)
_OBJECT = re.compile(r"\s*+(?:`++\w*+\s*+)?(?=\{)")
_NAME = re.compile(
    r"""[\s*`"'\[<]*+(?:(?:call|use|run|调用|使用)\s++(?:the\s++)?[*`]*+)?([\w.\\/-]++)(?: tool)?[*`"'\]>。]*+"""
    r"(?P<closed>\s*+< ?/? ?action ?>)?",
    re.IGNORECASE,
)
_LEAD = re.compile(r"\s*+(?:with\b|[:：]|<\w++>(?=\s*+[{<]))?\s*+(?:```\w*+\s++|`++(?:json)?)?")
_OBJECT_AHEAD = re.compile(r"""(?=\{)|[^{"'=]*+(?=\{\s*+["']?\w++["']?\s*+:)""")
_ARGUMENT_LIST = re.compile(r"""[(\[]\s*+(?:(?:[\w./-]++\s*+,\s*+)*+["'“{]|\w++\s*+[=:])|"\{""")
_HOLDS_ARGUMENTS = re.compile(r"""[^{]*+\{|\([^"']*+["']""")
_FUNCTION = re.compile(r"""\s*+(?:```\w*+\s++|(?P<quote>[`"']))?(?P<name>\w++)(?=\()""")
_VALUE_BELOW = re.compile(r"[* \t\r]*+\n\s*+(\w++) ?[=:]")
_NAMED_VALUE = re.compile(r"""["']?\w++["']?\s*+(?:=|:\s)""")
_ELEMENT = (r"<(\w{1,40})>", "</{name}>")
_ENCLOSED = re.compile(r"""(["']|\*\*)(.*)\1""")


class Section(NamedTuple):
    """One labelled part of a reply, such as `Thought:`, and its position."""

    kind: SectionKind
    start: int
    body_start: int
    end: int


def sections_of(text: str) -> list[Section]:
    """Split a reply at its labels."""
    labels = [(m.start(), m.end(), next(kind for kind in _WORDS if m[kind])) for m in _LABEL.finditer(text)]
    tag = ACTION_TAG.search(text)
    if tag and not any(kind == "action" and start <= tag.start() for start, _, kind in labels):
        labels = sorted([*labels, (tag.start(), tag.start(), "action")])
    ends = [start for start, _, _ in labels[1:]] + [len(text)]
    return [Section(kind, start, body, end) for (start, body, kind), end in zip(labels, ends, strict=False)]


def action_in(text: str, action: Section, following: Section | None) -> FoundCall | None:
    """The call in an action section, if any. Its arguments may run past what looks like the next label."""
    if NO_ACTION.match(text, action.body_start, action.end):
        return None
    tag = ACTION_TAG.search(text, action.body_start, action.end)
    tag = tag if tag and not re.search(r"""[{("]""", text[action.body_start : tag.start()]) else None
    start = tag.end() if tag else action.body_start
    if whole := _OBJECT.match(text, start, action.end):
        value, end, _ = parse(text, whole.end())
        calls = calls_in(value)
        if not calls:
            raise UnreadableError("The action names no tool")
        return FoundCall(calls[0], action.start, end)
    name = _NAME.match(text, start, action.end)
    if not name:
        return None
    tool = name[1].replace("\\", "").rstrip(".")
    if not tool:
        return None
    given = following if following and following.kind == "input" else None
    beside = text[name.end() : action.end]
    if given and not _HOLDS_ARGUMENTS.match(beside):
        arguments, end, exact = _given(text, name[1], given)
        if arguments is None and beside.startswith("("):
            arguments = _in_brackets(text, name.end(), action.end).value
    else:
        arguments, end, exact = _beside_name(text, name, action.end)
        exact = exact and bool(tag)
    certain = bool(tag or given or beside.lstrip().startswith("{") or beside.startswith("("))
    return FoundCall(RawCall(tool, arguments, certain), action.start, end, exact)


def _given(text: str, name: str, section: Section) -> Parsed:
    """Parse an input section, which holds the arguments or the whole call again as `name(arguments)`."""
    again = _FUNCTION.match(text, section.body_start)
    if not again or again["name"] != name:
        return _arguments(text, section.body_start, section.end)
    if again["quote"]:
        closing = text.rfind(")" + again["quote"], again.end(), section.end)
        if closing > 0:
            text = text[: closing + 1]
    return _in_brackets(text, again.end(), section.end)


def _beside_name(text: str, name: re.Match[str], stop: int) -> Parsed:
    """Parse the arguments that follow a tool's name. The value is None if what follows is only prose."""
    start = name.end()
    if name["closed"]:
        return _arguments(text, start, stop)
    if text.startswith(("(", "["), start):
        listed = _in_brackets(text, start, stop)
        below = _VALUE_BELOW.match(text, listed.end, stop)
        is_signature = below and isinstance(listed.value, list) and below[1] in listed.value
        return _arguments(text, below.start(1), stop) if below and is_signature else listed
    parsed = _arguments(text, start, stop)
    is_prose = isinstance(parsed.value, Bare) and " " in parsed.value
    return parsed._replace(value=None) if is_prose else parsed


def _in_brackets(text: str, start: int, stop: int) -> Parsed:
    """Parse arguments in brackets, as in `read_file("a.py")` or `calculate(max(1, 2) * 3)`."""
    if _ARGUMENT_LIST.match(text, start):
        return parse(text, start)._replace(exact=False)
    values = []
    depth = 0
    begun = start + 1
    for mark in re.compile(r"[()\[\],]").finditer(text, start, stop):
        if mark[0] in "([":
            depth += 1
        elif mark[0] in ")]":
            depth -= 1
        if depth == 0 or (depth == 1 and mark[0] == ","):
            values.append(Bare(text[begun : mark.start()].strip()))
            begun = mark.end()
        if depth == 0:
            return Parsed(list(filter(None, values)), mark.end(), exact=False)
    raise UnreadableError("It stops before its closing bracket")


def _arguments(text: str, start: int, stop: int) -> Parsed:
    """Parse arguments written as JSON, as elements, as `name=value` pairs or as one bare value."""
    lead = _LEAD.match(text, start, stop)
    start = lead.end() if lead else start
    if _ARGUMENT_LIST.match(text, start, stop):
        return parse(text, start)
    if re.compile(_ELEMENT[0]).match(text, start, stop):
        return Parsed(*read_elements(text, start, *_ELEMENT), exact=False)
    if ahead := _OBJECT_AHEAD.match(text, start, stop):
        parsed = parse(text, ahead.end())
        return parsed._replace(exact=parsed.exact and ahead.end() == start)
    body = text[start:stop].partition("</action>")[0].strip().rstrip("`")
    if _NAMED_VALUE.match(body):
        prose = body.find("\n\n", max(0, *map(body.rfind, "\"'=")))
        return Parsed(parse(f"({body if prose < 0 else body[:prose]})").value, stop, exact=False)
    line = body.partition("\n")[0].strip("` \r")
    if enclosed := _ENCLOSED.fullmatch(line):
        return Parsed(enclosed[2], stop, exact=False)
    if line.startswith(('"', "'")) and line.count(line[0]) == 1:
        raise UnreadableError("A string is not closed")
    return Parsed(None if _NO_ARGUMENTS.fullmatch(line) else Bare(line), stop, exact=False)
