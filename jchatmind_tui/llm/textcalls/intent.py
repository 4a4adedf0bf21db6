"""Which of the things that look like calls a reply really makes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from jchatmind_tui.core.messages import Prompt, ToolResult, ToolSpec
from jchatmind_tui.llm.textcalls.candidates import Broken, Call, Candidate, Found
from jchatmind_tui.llm.textcalls.labelled import action_in
from jchatmind_tui.llm.textcalls.labels import Part
from jchatmind_tui.llm.textcalls.lenient_json import UnreadableError
from jchatmind_tui.llm.textcalls.names import find_tool, fits
from jchatmind_tui.llm.textcalls.quoting import Page

_NO_PROSE = re.compile(r"\s*+(?:```\w*+\s*+)?\**+")


def is_quoted_label(page: Page, part: Part, first: Part) -> bool:
    """A reply that opens with a label is in the protocol; one that opens with prose may only be about it."""
    fence = page.fence_around(part.start)
    if fence and not fence.may_hold_calls:
        return True
    if _NO_PROSE.fullmatch(page.text, 0, first.start):
        return bool(fence and fence.start > first.start and page.is_mentioned(part.start))
    if page.is_in_passing(first.start):
        return True
    return page.is_mentioned(first.start) and (part.kind == "action" or bool(fence) or part is not first)


def labelled(page: Page, parts: Sequence[Part], prompt: Prompt) -> Iterator[Candidate]:
    """The first action that is a call, if any."""
    for part, following in zip_longest(parts, parts[1:]):
        if part.kind != "action" or is_quoted_label(page, part, parts[0]):
            continue
        try:
            found = action_in(page.text, part, following)
        except UnreadableError as error:
            yield Broken(error, part.start, part.end)
            return
        if found and (found.call.certain or _is_evident(found.call, prompt.tools)):
            if not _is_copied(page.text, found, prompt):
                yield found
            return


def unlabelled(
    page: Page, candidates: Iterable[Candidate], prompt: Prompt, *, may_be_fenced: Sequence[Candidate] = ()
) -> Iterator[Candidate]:
    """The calls in order. A broken one comes last, since all that follows may be its content."""
    has_called = False
    for candidate in _outermost(candidates):
        fence = page.fence_around(candidate.start)
        if (fence and not (fence.may_hold_calls and candidate in may_be_fenced)) or page.is_value(candidate.start):
            continue
        if not has_called and page.is_mentioned(candidate.start):
            continue
        if isinstance(candidate, Broken):
            if any(spec.name in page.text[candidate.start : candidate.start + 200].lower() for spec in prompt.tools):
                yield candidate
                return
        elif _is_call(page.text, candidate, prompt.tools) and not _is_copied(page.text, candidate, prompt):
            has_called = True
            yield candidate


def _outermost(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """What lies inside another candidate is its content. The calls of one list share a span."""
    start = end = 0
    for candidate in sorted(candidates, key=lambda candidate: candidate.start):
        if not start < candidate.start < end:
            start, end = candidate.start, candidate.end
            yield candidate


def _is_call(text: str, found: Found, specs: Sequence[ToolSpec]) -> bool:
    """An unknown tool counts only if the call is all there is. Amid prose, plain JSON may be anybody's."""
    alone = not (text[: found.start] + text[found.end :]).strip("`json \n")
    written = text[found.start : found.end]
    is_plain_data = written.startswith("{") and not alone and not re.search(r"tool\w*\W{0,3}[:：]", written, re.I)
    if not found.call.certain or is_plain_data:
        return _is_evident(found.call, specs)
    return bool(find_tool(found.call.name, specs)) or (alone and bool(re.search(r"""["']args["']""", text)))


def _is_evident(call: Call, specs: Sequence[ToolSpec]) -> bool:
    """Other names do not count here, or "Action: remove duplicates" would delete a file."""
    spec = next((spec for spec in specs if spec.name.lower() == call.name.lower()), None)
    return spec is not None and ("_" in spec.name or fits(call.arguments, spec))


def _is_copied(text: str, found: Found, prompt: Prompt) -> bool:
    """Whether the model is repeating what a file or a command showed it."""
    lines = {line.strip() for line in text[found.start : found.end].split("\n")}
    results = (m.text for m in prompt.messages if isinstance(m, ToolResult) and not m.is_error)
    return any(all(line in result for line in lines) for result in results)
