"""Under a text protocol: which of the things that look like calls a reply makes, and which it only shows."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from jchatmind_tui.core.messages import Prompt, ToolResult, ToolSpec
from jchatmind_tui.llm.textcalls.candidates import BrokenCall, Candidate, FoundCall, RawCall
from jchatmind_tui.llm.textcalls.labelled import Section, action_in
from jchatmind_tui.llm.textcalls.lenient_json import UnreadableError
from jchatmind_tui.llm.textcalls.names import find_tool, fits

_FENCE = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)([^\n`]*+)\n.*?(?:^[ \t]*+\1|\Z)", re.DOTALL | re.MULTILINE)
_CALL_LANGUAGES = ("", "json", "jsonc", "json5", "tool", "tool_call", "tool_code", "text", "plaintext")
_MENTIONS = re.compile(
    r"\b(?:for instance|examples?|e\.g|such as|like (?:this|so)|looks? like|would|you (?:can|could|may|might)"
    r"|format|syntax|protocol|schema|template|sample|contains?|says?|shows|reads|earlier|previously|already"
    r"|i (?:have )?(?:called|used|ran|sent|tried)|was|were|never|avoid|documented|readme|logs?"
    r"|(?:not|\w+n['’]t) (?:run|send|call|use|write))\b"
    r"|例如|比如|举例|示例|例子|格式|语法|协议|模板|内容(?:是|为|如下)|写着|你可以|您可以|刚才|之前|已经|不要|请勿",
    re.IGNORECASE,
)
_INTENDS = re.compile(
    r"\b(?:i(?:['’]ll| will| need to| must| am going to|['’]m going to| should)|let me|let['’]s)\b"
    r"(?! (?:not|never|show you|explain|illustrate|quote)\b)|(?:我(?:将|来|先|会|要|需要)|让我)(?!来?(?:解释|说明|举))",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?]\s|[。！？\n]")
_LEADS_TO_VALUE = re.compile(r"""(?:["']\s*:|=|\w\()\s*[\["']?\s*\Z""")
_LOOK_BACK = 400
_NO_PROSE = re.compile(r"\s*+(?:```\w*+\s*+)?\**+")


class Fence(NamedTuple):
    """The position of a fenced code block, and whether its language allows calls."""

    start: int
    end: int
    may_hold_calls: bool


class ReplyText:
    """A reply's text, with checks on what surrounds a position in it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._fences = [Fence(*m.span(), m[2].strip().lower() in _CALL_LANGUAGES) for m in _FENCE.finditer(text)]

    def fence_around(self, position: int) -> Fence | None:
        begun = bisect_right(self._fences, position, key=lambda fence: fence.start)
        return self._fences[begun - 1] if begun and position < self._fences[begun - 1].end else None

    def line_before(self, position: int) -> str:
        """The text from the start of the line up to `position`, cut short if the line is very long."""
        return self._text_just_before(position).rpartition("\n")[2]

    def is_quoted(self, position: int) -> bool:
        """Whether Markdown marks this position as code, a quotation or a table."""
        return self.fence_around(position) is not None or self._is_quoted_in_line(position)

    def is_mentioned(self, position: int) -> bool:
        """Whether the Markdown or the words before this position present it as an example."""
        fence = self.fence_around(position)
        position = fence.start if fence else position
        if self._is_quoted_in_line(position):
            return True
        sentence = self._sentence_before(position)
        return bool(_MENTIONS.search(sentence)) and not _INTENDS.search(sentence)

    def is_in_passing(self, position: int) -> bool:
        """Whether this position is in the middle of a sentence that announces no action."""
        follows_word = self.line_before(position).rstrip()[-1:].isalpha()
        return follows_word and not _INTENDS.search(self._sentence_before(position))

    def is_value(self, position: int) -> bool:
        """Whether the text at this position is a value inside larger data or code."""
        return bool(_LEADS_TO_VALUE.search(self._text_just_before(position)))

    def _is_quoted_in_line(self, position: int) -> bool:
        """Whether the position is in inline code, a block quote or a table row."""
        line = self.line_before(position)
        is_in_code = line.count("`") % 2 == 1 and bool(line.strip("` "))
        return is_in_code or line.lstrip().startswith((">", "|"))

    def _sentence_before(self, position: int) -> str:
        return _SENTENCE_END.split(self._text_just_before(position).rstrip(" \n:：.。"))[-1]

    def _text_just_before(self, position: int) -> str:
        return self.text[max(0, position - _LOOK_BACK) : position]


def is_quoted_label(reply: ReplyText, section: Section, first: Section) -> bool:
    """Whether a label is only quoted. A reply that opens with prose may just be describing the protocol."""
    fence = reply.fence_around(section.start)
    if fence and not fence.may_hold_calls:
        return True
    if _NO_PROSE.fullmatch(reply.text, 0, first.start):
        return bool(fence and fence.start > first.start and reply.is_mentioned(section.start))
    if reply.is_in_passing(first.start):
        return True
    return reply.is_mentioned(first.start) and (section.kind == "action" or bool(fence) or section is not first)


def labelled(reply: ReplyText, sections: Sequence[Section], prompt: Prompt) -> Iterator[Candidate]:
    """The first labelled action that is a call, if any."""
    for section, following in zip_longest(sections, sections[1:]):
        if section.kind != "action" or is_quoted_label(reply, section, sections[0]):
            continue
        try:
            found = action_in(reply.text, section, following)
        except UnreadableError as error:
            yield BrokenCall(error, section.start, section.end)
            return
        if found and (found.call.certain or _is_evident(found.call, prompt.tools)):
            if not is_copied(reply.text, found, prompt):
                yield found
            return


def unlabelled(
    reply: ReplyText, candidates: Iterable[Candidate], prompt: Prompt, *, may_be_fenced: Sequence[Candidate] = ()
) -> Iterator[Candidate]:
    """The calls without labels, in order. A broken call ends them, since what follows may be its content."""
    has_called = False
    for candidate in outermost(candidates):
        fence = reply.fence_around(candidate.start)
        if (fence and not (fence.may_hold_calls and candidate in may_be_fenced)) or reply.is_value(candidate.start):
            continue
        if not has_called and reply.is_mentioned(candidate.start):
            continue
        if isinstance(candidate, BrokenCall):
            if any(spec.name in reply.text[candidate.start : candidate.start + 200].lower() for spec in prompt.tools):
                yield candidate
                return
        elif _is_call(reply.text, candidate, prompt.tools) and not is_copied(reply.text, candidate, prompt):
            has_called = True
            yield candidate


def outermost(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """The candidates that are not inside another candidate. The calls of one list share a span."""
    start = end = 0
    for candidate in sorted(candidates, key=lambda candidate: candidate.start):
        if not start < candidate.start < end:
            start = candidate.start
            end = candidate.end
            yield candidate


def _is_call(text: str, found: FoundCall, specs: Sequence[ToolSpec]) -> bool:
    """Whether a candidate is a real call. An unknown tool counts only if the call is the whole reply."""
    alone = not (text[: found.start] + text[found.end :]).strip("`json \n")
    written = text[found.start : found.end]
    is_plain_data = written.startswith("{") and not alone and not re.search(r"tool\w*\W{0,3}[:：]", written, re.I)
    if not found.call.certain or is_plain_data:
        return _is_evident(found.call, specs)
    return bool(find_tool(found.call.name, specs)) or (alone and bool(re.search(r"""["']args["']""", text)))


def _is_evident(call: RawCall, specs: Sequence[ToolSpec]) -> bool:
    """Whether a call clearly names a tool. Aliases do not count, or "Action: remove duplicates" would delete."""
    spec = next((spec for spec in specs if spec.name.lower() == call.name.lower()), None)
    return spec is not None and ("_" in spec.name or fits(call.arguments, spec))


def is_copied(text: str, found: FoundCall, prompt: Prompt) -> bool:
    """Whether the model is repeating what a file or a command showed it."""
    lines = {line.strip() for line in text[found.start : found.end].split("\n")}
    results = (m.text for m in prompt.messages if isinstance(m, ToolResult) and not m.is_error)
    return any(all(line in result for line in lines) for result in results)
