"""`export`: prints a conversation with its trace."""

import html
import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path

import click

from jchatmind_tui.agent.facts import facts_of
from jchatmind_tui.config.keys import known_keys
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import (
    MAIN_AGENT,
    ApprovalAnswered,
    Briefed,
    CallAdded,
    CallFinished,
    ContextCompacted,
    Entry,
    Event,
    FilesChanged,
    HookRan,
    ModelNudged,
    Noticed,
    PlanAnswered,
    ProposalChecked,
    ReplyReceived,
    RequestFailed,
    RequestSent,
    Rewound,
    TurnEnded,
    UserSpoke,
    ends_with_facts,
)
from jchatmind_tui.core.findings import describe_problems
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import FileChange
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.core.text import dollars, duration, fenced, visible
from jchatmind_tui.core.wording import (
    describe_changes,
    describe_compaction,
    describe_failure,
    describe_loss,
    describe_notice,
)
from jchatmind_tui.store.catalogue import open_database
from jchatmind_tui.store.contents import ContentGoneError
from jchatmind_tui.store.transcript import Transcript, as_jsonl, stored_transcript
from jchatmind_tui.tools.labels import command_of
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.review import FileReview


def run(root: Path, wanted: str, form: str) -> None:
    """Print the conversation with this id or name, as JSON Lines or as Markdown."""
    with closing(open_database()) as database:
        transcript = stored_transcript(database, root, wanted)
        for part in as_jsonl(transcript) if form == "jsonl" else as_markdown(transcript, root):
            click.echo(visible(part))


def as_markdown(transcript: Transcript, root: Path) -> Iterator[str]:
    """A transcript as Markdown. Messages and tool output are in code fences, so they cannot become markup."""
    yield f"# {_inline(transcript.title)}\n"
    yield from (f"{part}\n" for part in _Writer(transcript, root).work_of(MAIN_AGENT))


class _Writer:
    """Writes the entries of one transcript, agent by agent."""

    def __init__(self, transcript: Transcript, root: Path) -> None:
        self._boundary = Boundary(root)
        self._contents = transcript.contents
        self._by_agent: dict[str, list[Entry]] = {}
        self._by_turn: dict[int, list[Entry]] = {}
        for entry in transcript.entries:
            self._by_agent.setdefault(entry.agent, []).append(entry)
            self._by_turn.setdefault(entry.turn, []).append(entry)

    def work_of(self, agent: str) -> Iterator[str]:
        """One agent's work. That of a subagent is quoted before the result of the call that started it."""
        calls: dict[str, ToolCall] = {}
        for entry in self._by_agent.pop(agent, []):
            match entry.event:
                case ReplyReceived(message=message):
                    calls |= {call.id: call for call in message.calls}
                case CallAdded(call=call):
                    calls[call.id] = call
                case CallFinished(call_id=call_id) if call_id in self._by_agent:
                    work = "\n\n".join(self.work_of(call_id)).replace("## User", "## Delegated task", 1)
                    yield re.sub(r"(?m)^", "> ", work)
            yield from _parts(entry.event, calls)
            if isinstance(entry.event, FilesChanged):
                yield from self._diffs(entry.event)
            elif isinstance(entry.event, TurnEnded) and agent == MAIN_AGENT:
                yield from _facts([other for other in self._by_turn[entry.turn] if other.id <= entry.id])

    def _diffs(self, event: FilesChanged) -> Iterator[str]:
        """The changed lines of each text file that is still kept, unless it is ignored or holds secrets."""
        if self._contents is None:
            return
        for stored in event.files:
            if (stored.added or stored.removed) and not stored.is_ignored:
                # Without the settings, the keys that must be redacted are not known.
                with suppress(ContentGoneError, SetupError):
                    yield from map(self._redactor.clean, self._diff(self._contents.fetch_change(stored)))

    def _diff(self, change: FileChange) -> Iterator[str]:
        states = filter(None, (change.before, change.after))
        if not any(self._boundary.holds_secret(self._boundary.root / change.name, state.data) for state in states):
            file = FileReview(change)
            hunks = (f"@@ line {hunk.start + 1} @@\n{file.signed_lines(hunk)}" for hunk in file.hunks)
            yield fenced("\n".join([f"--- {change.name}", f"+++ {change.name}", *hunks]), "diff")

    @cached_property
    def _redactor(self) -> Redactor:
        return Redactor(known_keys(Launch(self._boundary.root, {}, os.environ).settings()))


def _facts(turn: list[Entry]) -> Iterator[str]:
    if ends_with_facts(turn):
        yield "### This turn"
        for fact in facts_of(turn):
            remark = f" ({fact.remark})" if fact.remark and fact.subject else fact.remark
            yield f"- {fact.label}: {_inline(fact.subject)}{remark}"
            if fact.quoted:
                yield fenced("\n".join(fact.quoted), "diff")


def _parts(event: Event, calls: dict[str, ToolCall]) -> Iterator[str]:
    match event:
        case UserSpoke(text=text):
            yield from ("## User", fenced(text, "text"))
        case RequestSent(model=model, purpose=purpose):
            suffix = "" if purpose == "step" else f" ({purpose})"
            yield f"### Request to {_inline(model)}{suffix}"
        case ReplyReceived(message=message, usage=usage):
            counts = (
                f", {usage.input_tokens:,} → {usage.output_tokens:,} tokens, cost {dollars(usage.cost_usd)}"
                if usage
                else ""
            )
            yield f"*{event.state}, {event.seconds:.1f} s{counts}*"
            if message.reasoning.text:
                yield "Thought:"
                yield fenced(message.reasoning.text, "text")
            if message.text:
                yield fenced(message.text, "markdown")
        case CallFinished(call_id=call_id, outcome=outcome, output=output) if command := command_of(calls[call_id]):
            yield f"**{calls[call_id].name}**: {outcome}, {_inline(event.summary)}, {duration(event.seconds)}"
            yield from (fenced(command, "sh"), fenced(output, "text"))
        case ProposalChecked(findings=findings) if problems := describe_problems(findings):
            yield fenced(problems, "text")
        case CallFinished(call_id=call_id, outcome=outcome, output=output):
            yield from (
                f"**{_inline(calls[call_id].name)}**: {outcome}",
                fenced(calls[call_id].arguments, "json"),
                fenced(output, "text"),
            )
        case HookRan(command=command, output=output):
            yield f"**{_inline(event.when)} hook**: {_inline(event.summary)}, {duration(event.seconds)}"
            yield fenced(command, "sh")
            if output:
                yield fenced(output, "text")
        case FilesChanged(beyond_undo=losses):
            lines = [f"- {_inline(text)} (+{file.added} −{file.removed})" for text, file in describe_changes(event)]
            yield "\n".join(lines + [f"- {_inline(describe_loss(loss))}" for loss in losses])
        case _:
            if remark := _remark(event):
                yield f"> {_inline(remark)}"


def _remark(event: Event) -> str:
    match event:
        case RequestFailed():
            return describe_failure(event)
        case Noticed():
            return describe_notice(event)
        case ContextCompacted():
            return f"{describe_compaction(event)} {event.summary}"
        case ModelNudged(text=text):
            return f"To the model: {text}"
        case ApprovalAnswered(verdict=verdict, reason=reason):
            return f"Approval: {verdict}. {reason}"
        case Briefed(source=source):
            return f"To the model: the instructions from {source}"
        case PlanAnswered(mode=mode, reason=reason):
            return f"Plan: {'rejected' if mode == 'plan' else 'approved'}. {reason}"
        case ProposalChecked(findings=findings):
            checkers = [*findings.servers_that("answered"), *([findings.command] if findings.current_run else [])]
            return f"These found no problem in the proposal: {', '.join(checkers)}" if checkers else ""
        case Rewound():
            return "The conversation was rewound."
    return ""


def _inline(text: str) -> str:
    return re.sub(r"[\\`*\[\]]|(?<![^\W_])_", r"\\\g<0>", html.escape(" ".join(text.split()), quote=False))
