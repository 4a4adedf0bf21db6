"""What a reply's text amounts to: calls, an answer, or something that must be written again."""

import json
import re
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from jchatmind_tui.core.messages import Prompt, ToolCall, ToolSpec
from jchatmind_tui.core.text import well_formed
from jchatmind_tui.llm.textcalls.candidates import Broken, Call, Candidate, Found
from jchatmind_tui.llm.textcalls.intent import is_quoted_label, labelled, unlabelled
from jchatmind_tui.llm.textcalls.labelled import NO_ACTION
from jchatmind_tui.llm.textcalls.labels import Part, parts_of
from jchatmind_tui.llm.textcalls.lenient_json import UnreadableError
from jchatmind_tui.llm.textcalls.names import find_tool, fit_arguments
from jchatmind_tui.llm.textcalls.objects import call_objects, lone_function
from jchatmind_tui.llm.textcalls.quoting import Page
from jchatmind_tui.llm.textcalls.vendor_markup import leaked_calls, without_wrapping

_MAX_PARTS = 100


class Reading(NamedTuple):
    thought: str = ""
    answer: str = ""
    calls: tuple[ToolCall, ...] = ()
    repaired: bool = False
    """Whether the call was not quite in the form that was asked for."""
    discarded: str = ""
    """What followed the call: an invented result, or an answer that came too early."""


def read_protocol_reply(text: str, prompt: Prompt) -> Reading:
    """Models drift between formats, so each is accepted under any protocol. Raises `UnreadableError`."""
    page, parts = Page(text), parts_of(text)[:_MAX_PARTS]
    answer = next((p for p in parts if p.kind == "answer" and not is_quoted_label(page, p, parts[0])), None)
    first = _first_call(page, parts, prompt)
    if first and not (answer and answer.start <= first.start):
        if isinstance(first, Broken):
            raise first.error
        call = _fitted(first.call, prompt.tools)
        rest = without_wrapping(text[first.end :]).removeprefix("</action>").strip("`}]*\n ")
        renamed = (call.name, json.loads(call.arguments)) != (first.call.name, first.call.arguments)
        return Reading(_thought(text[: first.start]), "", (call,), renamed or not first.exact, rest)
    if answer:
        closing_fence = "```" if page.fence_around(answer.start) else ""
        return Reading(_thought(text[: answer.start]), text[answer.body_start :].strip().removesuffix(closing_fence))
    if parts and not text[: parts[0].start].strip():
        return _without_answer_label(text, parts)
    return Reading(answer=text)


def recover_leaks(text: str, prompt: Prompt) -> Reading:
    """Calls that a model with function calling left in its text. Unreadable ones are left there."""
    page = Page(text)
    leaks = list(leaked_calls(text))
    made: list[Found] = []
    for found in unlabelled(page, [*leaks, *call_objects(text)], prompt):
        if isinstance(found, Found) and find_tool(found.call.name, prompt.tools):
            lead = text[made[-1].end if made else 0 : found.start].rpartition("\n")[2]
            if found in leaks or not without_wrapping(lead).strip("[;, "):
                made.append(found)
    try:
        calls = tuple(_fitted(found.call, prompt.tools) for found in made)
    except UnreadableError:
        calls = ()
    if not calls:
        return Reading(answer=text)
    return Reading(answer=without_wrapping(text[: made[0].start]).rstrip("[ \n"), calls=calls, repaired=True)


def _first_call(page: Page, parts: list[Part], prompt: Prompt) -> Candidate | None:
    """The earliest wins, because whatever comes later may be its content, or follow an invented result."""
    objects = list(call_objects(page.text))
    candidates = [*leaked_calls(page.text), *objects, *lone_function(page.text)]
    # A call inside a thought is only being weighed, if an action comes next.
    for thought, action in pairwise(parts):
        if (thought.kind, action.kind) == ("thought", "action"):
            candidates = [c for c in candidates if not (thought.start <= c.start and c.end <= thought.end)]
    made = [*labelled(page, parts, prompt), *islice(unlabelled(page, candidates, prompt, may_be_fenced=objects), 1)]
    return min(made, key=lambda candidate: candidate.start, default=None)


def _without_answer_label(text: str, parts: list[Part]) -> Reading:
    """For a reply that opens with a label, yet makes no call. An ordinary answer may begin with such a word."""
    last = parts[-1]
    declined = NO_ACTION.match(text, last.body_start) if last.kind == "action" else None
    if declined and (answer := text[declined.end() :].partition("\n")[2].strip()):
        return Reading(_thought(text[: last.start]), answer)
    is_name_only = re.fullmatch(r"\W*+[A-Za-z_]*+\W*+", text[parts[0].body_start :])
    if declined or parts[0].kind == "thought" or (parts[0].kind == "action" and is_name_only):
        raise UnreadableError("It has neither an action nor a final answer")
    return Reading(answer=text)


def _fitted(call: Call, specs: Sequence[ToolSpec]) -> ToolCall:
    spec = find_tool(call.name, specs)
    arguments = json.dumps(fit_arguments(call.arguments, spec), ensure_ascii=False)
    return ToolCall(spec.name if spec else well_formed(call.name), well_formed(arguments))


def _thought(text: str) -> str:
    parts = parts_of(text)
    said = [text[: parts[0].start] if parts else text]
    said += [text[part.body_start : part.end] for part in parts if part.kind == "thought"]
    joined = without_wrapping("\n".join(piece.strip() for piece in said))
    return re.sub(r"```\w*+\s*+$", "", joined).strip("[\n ")
