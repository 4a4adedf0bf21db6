"""What a reply's text amounts to: calls, an answer, or something that must be written again."""

import json
import re
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from jchatmind_tui.core.messages import Prompt, ToolCall, ToolSpec
from jchatmind_tui.core.text import well_formed
from jchatmind_tui.llm.textcalls.candidates import (
    BrokenCall,
    Candidate,
    FoundCall,
    RawCall,
    call_objects,
    lone_function,
)
from jchatmind_tui.llm.textcalls.intent import ReplyText, is_copied, is_quoted_label, labelled, outermost, unlabelled
from jchatmind_tui.llm.textcalls.labelled import NO_ACTION, Section, sections_of
from jchatmind_tui.llm.textcalls.lenient_json import UnreadableError
from jchatmind_tui.llm.textcalls.names import find_tool, fit_arguments
from jchatmind_tui.llm.textcalls.vendor_markup import vendor_calls, without_wrapping

_MAX_SECTIONS = 100


class ParsedReply(NamedTuple):
    """A reply's text, split into its thought, answer and tool calls."""

    thought: str = ""
    answer: str = ""
    calls: tuple[ToolCall, ...] = ()
    repaired: bool = False
    """Whether the call was not quite in the form that was asked for."""
    discarded: str = ""
    """What followed the call: an invented result, or an answer that came too early."""


def parse_protocol_reply(text: str, prompt: Prompt) -> ParsedReply:
    """Parse a text-protocol reply in any known format, since models mix them. Raises `UnreadableError`."""
    reply = ReplyText(text)
    sections = sections_of(text)[:_MAX_SECTIONS]
    answer = next((p for p in sections if p.kind == "answer" and not is_quoted_label(reply, p, sections[0])), None)
    first = _first_call(reply, sections, prompt)
    if first and not (answer and answer.start <= first.start):
        if isinstance(first, BrokenCall):
            raise first.error
        call = _fitted(first.call, prompt.tools)
        rest = without_wrapping(text[first.end :]).removeprefix("</action>").strip("`}]*\n ")
        renamed = (call.name, json.loads(call.arguments)) != (first.call.name, first.call.arguments)
        return ParsedReply(
            thought=_thought(text[: first.start]), calls=(call,), repaired=renamed or not first.exact, discarded=rest
        )
    if answer:
        closing_fence = "```" if reply.fence_around(answer.start) else ""
        return ParsedReply(
            _thought(text[: answer.start]), text[answer.body_start :].strip().removesuffix(closing_fence)
        )
    if sections and not text[: sections[0].start].strip():
        return _without_answer_label(text, sections)
    return ParsedReply(answer=text)


def recover_calls(text: str, prompt: Prompt, *, bare_json: bool = False) -> ParsedReply:
    """The calls that a model with function calling left in its text, in a vendor's own markup.

    Only structure decides: the calls must end the reply, and must not be in a code block, a quotation or a result.
    With `bare_json`, for a model whose vendor has no markup, a reply that is nothing but call objects counts too.
    """
    reply = ReplyText(text)
    candidates = list(vendor_calls(text))
    if bare_json and text.lstrip().startswith("{"):
        candidates += call_objects(text)
    found = [
        candidate
        for candidate in outermost(candidates)
        if isinstance(candidate, FoundCall)
        and find_tool(candidate.call.name, prompt.tools)
        and not reply.is_quoted(candidate.start)
        and not is_copied(text, candidate, prompt)
    ]
    if not found or without_wrapping(text[found[-1].end :]).strip():
        return ParsedReply(answer=text)
    try:
        calls = tuple(_fitted(candidate.call, prompt.tools) for candidate in found)
    except UnreadableError:
        return ParsedReply(answer=text)
    return ParsedReply(answer=without_wrapping(text[: found[0].start]).rstrip("[ \n"), calls=calls, repaired=True)


def _first_call(reply: ReplyText, sections: list[Section], prompt: Prompt) -> Candidate | None:
    """The earliest call. Anything later may be its content, or may follow an invented result."""
    objects = list(call_objects(reply.text))
    candidates = [*vendor_calls(reply.text), *objects, *lone_function(reply.text)]
    # A call inside a thought is only being considered, if an action comes next.
    for thought, action in pairwise(sections):
        if (thought.kind, action.kind) == ("thought", "action"):
            candidates = [c for c in candidates if not (thought.start <= c.start and c.end <= thought.end)]
    made = [
        *labelled(reply, sections, prompt),
        *islice(unlabelled(reply, candidates, prompt, may_be_fenced=objects), 1),
    ]
    return min(made, key=lambda candidate: candidate.start, default=None)


def _without_answer_label(text: str, sections: list[Section]) -> ParsedReply:
    """Parse a reply that opens with a label but makes no call. An ordinary answer may begin that way."""
    last = sections[-1]
    declined = NO_ACTION.match(text, last.body_start) if last.kind == "action" else None
    answer = text[declined.end() :].partition("\n")[2].strip() if declined else ""
    if answer:
        return ParsedReply(_thought(text[: last.start]), answer)
    is_name_only = re.fullmatch(r"\W*+[A-Za-z_]*+\W*+", text[sections[0].body_start :])
    if declined or sections[0].kind == "thought" or (sections[0].kind == "action" and is_name_only):
        raise UnreadableError("It has neither an action nor a final answer")
    return ParsedReply(answer=text)


def _fitted(call: RawCall, specs: Sequence[ToolSpec]) -> ToolCall:
    """The call with its name and arguments matched to an offered tool. An unknown name is kept as written."""
    spec = find_tool(call.name, specs)
    arguments = json.dumps(fit_arguments(call.arguments, spec), ensure_ascii=False)
    return ToolCall(spec.name if spec else well_formed(call.name), well_formed(arguments))


def _thought(text: str) -> str:
    """The reasoning in the text: what precedes the first label, and every section labelled as a thought."""
    sections = sections_of(text)
    pieces = [text[: sections[0].start] if sections else text]
    pieces += [text[section.body_start : section.end] for section in sections if section.kind == "thought"]
    joined = without_wrapping("\n".join(piece.strip() for piece in pieces))
    return re.sub(r"```\w*+\s*+$", "", joined).strip("[\n ")
