"""Asking for one fix after another, until the test passes with one. Each is tried on a layer, and none is written."""

from collections.abc import Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from typing import NamedTuple

from msgspec.structs import replace

from jchatmind_tui.agent.calls.executor import ToolExecutor
from jchatmind_tui.agent.context.request import ask
from jchatmind_tui.agent.small_model.fixing.attempts import Attempt, Bug
from jchatmind_tui.agent.small_model.fixing.failure import shortest_failure
from jchatmind_tui.agent.small_model.fixing.suspects import Excerpt, Suspect
from jchatmind_tui.agent.small_model.sources import Source
from jchatmind_tui.changes.weakened_tests import changes_existing_tests
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import Delta, Noticed, ProposalChecked, ReplyReceived, RequestFailed, repair
from jchatmind_tui.core.findings import Findings
from jchatmind_tui.core.messages import AssistantMessage, Prompt, ToolCall
from jchatmind_tui.core.model import Model, ModelStream
from jchatmind_tui.core.proposals import Changes, FileChange
from jchatmind_tui.llm.reply import LENGTH
from jchatmind_tui.tools.edit import edit_file


class _Way(NamedTuple):
    """One way to make an attempt."""

    notice: str
    make: Callable[[Bug], Attempt]
    temperature: float
    follows_up: bool = False
    """Whether it starts from the latest attempt that failed in a new way, and not from the file."""


_REWRITE = _Way("attempt_rewrite", Bug.rewrite, 0.1)
_ONE_LINE = _Way("attempt_one_line", Bug.one_line, 1.0)
_AFRESH = _Way("attempt_afresh", Bug.afresh, 0.3)
_FOLLOW_UP = _Way("attempt_follow_up", Bug.rewrite, 0.3, follows_up=True)
_AFRESH_HOT = _AFRESH._replace(temperature=1.0)
_REWRITE_HOT = _REWRITE._replace(temperature=1.0)
# A rewrite is most often right. One line takes a quarter of its time, so later rounds start with those.
_FIRST_ROUND = (_REWRITE, _ONE_LINE, _ONE_LINE, _AFRESH, _FOLLOW_UP)
_LATER_ROUND = (_ONE_LINE, _ONE_LINE, _AFRESH_HOT, _REWRITE_HOT, _FOLLOW_UP)
_ROUNDS = (_FIRST_ROUND, _LATER_ROUND, _LATER_ROUND)


class Fix(NamedTuple):
    """A change with which the test has passed."""

    call: ToolCall
    files: tuple[FileChange, ...]
    findings: Findings


@dataclass(kw_only=True)
class FixSearch:
    """The attempts at one failing test."""

    model: Model
    executor: ToolExecutor
    command: str
    seconds_for_test: float
    bugs: list[Bug]
    """One for each suspect, the most likely first. Each round of attempts takes the next."""

    count: int = 0
    fix: Fix | None = None
    _tried: set[Source] = field(default_factory=set)
    _progress: Bug | None = None

    def attempts(self) -> Iterator[tuple[_Way, Bug]]:
        """The attempts to make, until one has passed."""
        for ways, bug in zip(_ROUNDS, cycle(self.bugs)):
            self._progress = None
            for way in ways:
                start = self._progress if way.follows_up else bug
                if start and not self.fix:
                    yield way, start

    async def make(self, way: _Way, bug: Bug) -> ReplyReceived | RequestFailed:
        """Make one attempt. Its reply enters the history only if the test passes with it."""
        self.count += 1
        log = self.executor.log
        log.record(Noticed(way.notice, {"number": self.count, "file": bug.suspect.code.source.name}))
        attempt = way.make(bug)
        prompt = replace(attempt.prompt, default_temperature=way.temperature)
        return await ask(partial(self._judged_stream, attempt, bug), prompt, log)

    async def _judged_stream(self, attempt: Attempt, bug: Bug, prompt: Prompt) -> ModelStream:
        """The model's stream, with its reply turned into an edit that has passed, or discarded."""
        async with aclosing(self.model.stream(prompt)) as events:
            async for event in events:
                if isinstance(event, Delta) and event.channel == "text":
                    yield Delta("call", event.text, edit_file.name)
                elif isinstance(event, ReplyReceived):
                    is_whole = event.finish_reason != LENGTH
                    await self._judge(attempt.fixed(event.message.text if is_whole else ""), bug)
                    yield self._as_judged(event)
                else:
                    yield event

    def _as_judged(self, reply: ReplyReceived) -> ReplyReceived:
        if not self.fix:
            return replace(reply, state="discarded")
        message = AssistantMessage(calls=(self.fix.call,), origin=reply.message.origin)
        return replace(reply, message=message, written=reply.message.text)

    async def _judge(self, new: Source, bug: Bug) -> None:
        """Run the test with this version of the file, unless that could tell nothing."""
        log = self.executor.log
        old = next(one.suspect.code.source for one in self.bugs if one.suspect.code.source.name == new.name)
        if new == old or new in self._tried:
            log.record(repair("attempt_nothing_new"))
            return
        self._tried.add(new)
        if changes_existing_tests(new.name, old.lines, new.lines):
            log.record(Noticed("attempt_changed_test", {"file": new.name}))
            return
        call = _edit(old, new)
        try:
            changes = await self.executor.registry.run(call)
        except ToolError as error:
            log.record(repair("attempt_refused", reason=str(error)))
            return
        assert isinstance(changes, Changes)
        run = await self.executor.checker.trials.run(self.command, changes.files, self.seconds_for_test)
        findings = Findings(command=self.command, run=run)
        if run and run.has_passed:
            self.fix = Fix(call, changes.files, findings)
        elif run:
            log.record(ProposalChecked(findings, "rejected"))
            self._note_progress(new, shortest_failure(run.output), bug)

    def _note_progress(self, new: Source, failure: str, bug: Bug) -> None:
        """Keep an attempt that failed in another way than the file does: it may have fixed one fault of two."""
        (old, shown), (name, _) = bug.suspect
        function = next((function for function in new.functions if function.name == name), None)
        if function and failure != bug.failure:
            lines = range(shown.start, shown.stop + len(new.lines) - len(old.lines))
            self._progress = Bug(bug.test, Suspect(Excerpt(new, lines), function), failure)


def _edit(old: Source, new: Source) -> ToolCall:
    """The call that turns one version into the other. It quotes the lines that differ, and enough to be unique."""
    shortest = min(len(old.lines), len(new.lines))
    head = next((n for n in range(shortest) if old.lines[n] != new.lines[n]), shortest)
    tail = next((n for n in range(shortest - head) if old.lines[-1 - n] != new.lines[-1 - n]), shortest - head)
    margin = 1
    while True:
        first, left_out = max(head - margin, 0), max(tail - margin, 0)
        quoted, written = (source.part(range(first, len(source.lines) - left_out)) for source in (old, new))
        if (quoted.strip() and old.text.count(quoted) == 1) or quoted == old.text:
            return edit_file.make_call(file_path=old.name, old_string=quoted, new_string=written)
        margin *= 2
