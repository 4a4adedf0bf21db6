"""The rows of the trace: one for each message, request, thought, call and notice."""

import math
import time
from dataclasses import dataclass, field
from typing import ClassVar

from jchatmind_tui.core.events import (
    Briefed,
    CallFinished,
    ConnectionTried,
    ContextCompacted,
    Entry,
    HookRan,
    ModelNudged,
    Noticed,
    ReplyReceived,
    RequestFailed,
    RequestSent,
    StoredChange,
    UserSpoke,
)
from jchatmind_tui.core.findings import Findings
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.text import abbreviated, duration, one_line
from jchatmind_tui.core.wording import describe_compaction, describe_notice
from jchatmind_tui.tools.labels import command_of, label_of
from jchatmind_tui.tui.drawing.blocks import Block, printable
from jchatmind_tui.tui.drawing.calls import MAX_SUMMARY_CHARS, OUTCOME_MARKS, last_lines, printed_by
from jchatmind_tui.tui.drawing.findings import describe_run, describe_servers
from jchatmind_tui.tui.drawing.lines import Line, Span, clipped, spread, width_of

BYTES_PER_TOKEN = 4
_LIVE_LINES = 5
_MARGIN_CELLS = 6


def rough_tokens(byte_count: int) -> int:
    """Estimated tokens in a reply that is still streaming. The real count replaces the estimate."""
    return byte_count // BYTES_PER_TOKEN


def _timing(seconds: float, width: int, colour: str) -> Line:
    """The time, and a bar on one logarithmic scale for all rows: least at 10 ms, full at 100 s."""
    cells = 3 if width < 50 else 5 if width < 90 else 16
    whole, half = divmod(max(1, round(min(1.0, math.log10(max(seconds, 0.01) * 100) / 4) * cells * 2)), 2)
    bar = ("━" * whole + "╸" * half).ljust(cells)
    figure = f"{duration(seconds):>7}" if width >= 50 or colour == "accent" else ""
    return [Span(f"{figure} ", "muted"), Span(bar, colour)]


def _output_lines(lines: list[str]) -> list[Line]:
    return [[Span("     │ ", "border"), Span(line, "muted")] for line in lines]


class Row(Block):
    """The base of all trace rows."""

    KIND: ClassVar[str] = ""
    turn = 0
    position = 0
    """The id of the entry that made this row."""
    is_nested = False

    @property
    def text(self) -> str:
        """The row's full text, for reading and searching."""
        raise NotImplementedError

    @property
    def is_error(self) -> bool:
        return False

    def sides(self, width: int) -> tuple[Line, Line]:
        """The left and right parts of the row's first line."""
        raise NotImplementedError

    def below(self) -> list[Line]:
        """Extra lines under the row's first line."""
        return []

    def draw(self, width: int) -> list[Line]:
        left, right = ([Span(printable(text), roles) for text, roles in side] for side in self.sides(width))
        rail = [Span("   │", "border")] if self.is_nested else []
        return [spread(rail + left, right, width), *(clipped(rail + line, width) for line in self.below())]


@dataclass(eq=False)
class MessageRow(Row):
    """A trace row for a user's message."""

    event: UserSpoke
    folded_rows: int = 0

    @property
    def text(self) -> str:
        return self.event.text

    def sides(self, width: int) -> tuple[Line, Line]:
        hidden = [Span(tr(f"{self.folded_rows} rows"), "muted")] if self.folded_rows else []
        return [Span(" ▸ " if hidden else " › ", "bold accent"), Span(one_line(self.text, 200), "bold")], hidden


@dataclass(eq=False)
class RemarkRow(Row):
    """A trace row for a notice, a nudge, a compaction or loaded instructions."""

    KIND = "repairs"
    event: ModelNudged | Noticed | ContextCompacted | Briefed

    @property
    def text(self) -> str:
        if isinstance(self.event, ContextCompacted):
            return f"{tr(describe_compaction(self.event))}\n\n{self.event.preamble}"
        if isinstance(self.event, Briefed):
            return f"{self.event.source}\n\n{self.event.text}"
        return tr(describe_notice(self.event)) if isinstance(self.event, Noticed) else self.event.text

    def sides(self, width: int) -> tuple[Line, Line]:
        if isinstance(self.event, Briefed):
            return [Span("   § ", "thought"), Span(self.event.source, "accent")], [Span(tr("instructions"), "muted")]
        mark = "●" if isinstance(self.event, Noticed) and not self.event.in_trace_only else "↻"
        return [Span(f"   {mark} ", "warning"), Span(one_line(self.text, 200), "muted")], []


@dataclass(eq=False)
class ConnectionRow(Row):
    """A connection that a sandboxed command tried to make."""

    KIND = "calls"
    event: ConnectionTried
    count: int = 1
    """How many equal connections of one call followed each other."""

    @property
    def text(self) -> str:
        return f"{self.event.host}:{self.event.port} {tr(self.event.outcome)}\n\n{self.event.reason}"

    @property
    def is_error(self) -> bool:
        return self.event.outcome != "connected"

    def sides(self, width: int) -> tuple[Line, Line]:
        colour = {"connected": "muted", "refused": "warning", "failed": "error"}[self.event.outcome]
        left = [Span("     ⇄ ", colour), Span(f"{self.event.host}:{self.event.port}", "muted")]
        times = f"×{self.count} " if self.count > 1 else ""
        return left, [Span(times, "muted"), Span(tr(self.event.outcome), colour)]


@dataclass(eq=False)
class RequestRow(Row):
    """A trace row for one model request, with its reply or failure."""

    KIND = "requests"
    entry: Entry
    sent: RequestSent
    previous: "RequestRow | None" = field(repr=False)
    number: int
    attempt: int
    streamed_bytes: int = 0
    reply: ReplyReceived | None = None
    failure: RequestFailed | None = None
    repairs: list[Noticed] = field(default_factory=list)
    abandoned: bool = False

    @property
    def text(self) -> str:
        return " ".join(
            [
                self.sent.model,
                self.reply.message.text if self.reply else "",
                self.failure.message if self.failure else "",
            ]
        )

    @property
    def is_error(self) -> bool:
        return self.failure is not None

    @property
    def is_open(self) -> bool:
        return not (self.reply or self.failure or self.abandoned)

    def sides(self, width: int) -> tuple[Line, Line]:
        mark = Span("◇ " if self.is_open else "◆ ", "error" if self.failure else "accent")
        left = [
            Span(f"{self.number:>2} ", "muted"),
            mark,
            Span(tr("request" if self.sent.purpose == "step" else self.sent.purpose)),
        ]
        if self.failure:
            return left, [Span(f"{self.failure.status or ''} {tr(self.failure.kind.replace('_', ' '))}", "error")]
        if self.is_open:
            state = f"→ ~{abbreviated(rough_tokens(self.streamed_bytes))}" if self.streamed_bytes else tr("waiting")
            return left, [Span(state, "accent"), *_timing(max(0, time.time() - self.entry.time), width, "accent")]
        if not self.reply or not self.reply.usage:
            return left, [Span(tr(self.reply.state if self.reply else "interrupted"), "muted")]
        usage = self.reply.usage
        prefix = "~" if usage.estimated else ""
        sent = prefix + abbreviated(usage.input_tokens)
        received = prefix + abbreviated(usage.output_tokens)
        return left, [Span(f"{sent} → {received}"), *_timing(self.reply.seconds, width, "accent")]


@dataclass(eq=False)
class ThoughtRow(Row):
    """A trace row for the model's reasoning."""

    KIND = "thoughts"
    pieces: list[str] = field(default_factory=list)
    is_open: bool = True

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def sides(self, width: int) -> tuple[Line, Line]:
        """The start of the reasoning, or its latest words while it streams."""
        text = " ".join("".join(self.pieces[-200:])[-400:].split()) if self.is_open else one_line(self.text, 200)
        indent = 4 if self.is_nested else 0
        while self.is_open and width_of([Span(text)]) > max(1, width - 5 - indent):
            text = "…" + text[max(2, len(text) - width) :]
        return [Span("   ∴ ", "thought"), Span(text, "italic thought")], []


@dataclass(eq=False)
class CallRow(Row):
    """A trace row for one tool call, with its state and result."""

    KIND = "calls"
    call: ToolCall
    state: str = "queued"
    files: tuple[StoredChange, ...] = ()
    result: CallFinished | None = None
    output: str = ""
    label: str = ""

    @property
    def text(self) -> str:
        return f"{self.call.name} {self.call.arguments} {self.result.output if self.result else self.output}"

    @property
    def is_error(self) -> bool:
        return self.result is not None and self.result.outcome != "ok"

    def below(self) -> list[Line]:
        if not self.result:
            lines = last_lines(self.output, _LIVE_LINES)
        else:
            lines = last_lines(printed_by(self.result), 1) if self.result.printed else []
        return _output_lines(lines)

    def sides(self, width: int) -> tuple[Line, Line]:
        waiting = self.state == "waiting"
        mark = Span("?", "bold warning") if waiting else Span("○", "accent")
        right = [Span(tr(self.state), "warning" if waiting else "muted")]
        if result := self.result:
            mark = OUTCOME_MARKS[result.outcome]
            summary = result.summary if len(result.summary) <= MAX_SUMMARY_CHARS else result.outcome
            right = [Span(tr(summary), "error" if result.outcome == "failed" else "muted")]
            right += _timing(result.seconds, width, "muted")
        return [Span("   "), mark, Span(" "), *self._subject(width - width_of(right))], right

    def _subject(self, room: int) -> Line:
        """What the call is about and then, if that leaves room, the tool's name."""
        if command := command_of(self.call):
            after = [Span(f"  {tr(self.label)}", "muted")] if self.label == "check" else []
            return [Span("! " if self.label == "!" else "$ ", "accent"), Span(one_line(command, 200)), *after]
        name = one_line(self.call.name, 40)
        subject = label_of(self.call).subject
        if not subject:
            return [Span(name)]
        line = [Span(self.label, "accent"), Span(subject), Span(f"  {name}", "muted")]
        return line if width_of(line) + _MARGIN_CELLS <= room else line[:-1]


@dataclass(eq=False)
class HookRow(Row):
    """A trace row for one run of one of the user's hooks."""

    KIND = "calls"
    event: HookRan

    @property
    def text(self) -> str:
        return f"{self.event.when}: {tr(self.event.summary)}\n\n$ {self.event.command}\n{self.event.output}"

    @property
    def is_error(self) -> bool:
        return self.event.outcome != "ok"

    def below(self) -> list[Line]:
        return _output_lines(last_lines(self.event.output, 1))

    def sides(self, width: int) -> tuple[Line, Line]:
        event = self.event
        left = [Span("   "), OUTCOME_MARKS[event.outcome], Span(f" {event.when}", "accent")]
        right = [Span(tr(event.summary), "error" if event.outcome == "failed" else "muted")]
        return [*left, Span(f"  {one_line(event.command, 200)}", "muted")], right + _timing(
            event.seconds, width, "muted"
        )


@dataclass(eq=False)
class ChecksRow(Row):
    """A trace row for what the checks of a proposal found."""

    KIND = "calls"
    findings: Findings

    @property
    def text(self) -> str:
        findings = self.findings
        lines = [f"{name}: {tr(state)}" for name, state in findings.servers.items()]
        lines += [f"{error.file}:{error.line}: {error.message} ({error.server})" for error in findings.errors]
        if run := findings.current_run:
            lines += [f"$ {findings.command}", run.output, tr(run.summary)]
        return "\n".join(lines)

    @property
    def is_error(self) -> bool:
        return self.findings.has_problems

    def sides(self, width: int) -> tuple[Line, Line]:
        findings = self.findings
        run = findings.current_run
        left = describe_servers(findings, is_over=True) if findings.has_server_results or not run else describe_run(run)
        names = [*findings.servers, *([tr(run.summary)] if run else [])]
        return [Span("     "), *left], [Span(" ".join(names), "muted")]
