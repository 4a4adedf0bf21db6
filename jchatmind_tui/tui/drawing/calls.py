"""Tool calls as the conversation shows them: a block for each command, and one line for many reads."""

import time

from jchatmind_tui.core.events import CallFinished
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import CallOutcome
from jchatmind_tui.core.text import counted, duration, one_line
from jchatmind_tui.tools.labels import command_of, label_of
from jchatmind_tui.tui.drawing.blocks import Block, Clipped, Openable, plain, printable
from jchatmind_tui.tui.drawing.code import highlighted
from jchatmind_tui.tui.drawing.lines import Line, Span, clipped, hanging, spread, width_of, wrapped

OUTCOME_MARKS: dict[CallOutcome, Span] = {
    "ok": Span("✓", "success"),
    "failed": Span("✗", "bold error"),
    "denied": Span("⊘", "warning"),
    "cancelled": Span("■", "muted"),
    "unknown": Span("?", "error"),
}
MAX_SUMMARY_CHARS = 22
_LINES_WHILE_RUNNING = 5
_LINES_AFTER_SUCCESS = 2
_LINES_AFTER_FAILURE = 5
_LINES_OF_USERS_COMMAND = 40
_MAX_HEAD_ROWS = 3
_MAX_LINE_CHARS = 400
_MAX_NAMED = 12


def last_lines(text: str, count: int) -> list[str]:
    """The last lines of a text that are not blank, ready to be drawn. Only the text's end is looked at."""
    lines = [line for line in text[-count * _MAX_LINE_CHARS * 2 :].split("\n") if line.strip()]
    return [printable(line[:_MAX_LINE_CHARS]) for line in lines[-count:]]


def printed_by(result: CallFinished) -> str:
    """What a command printed, without the notes for the model. All of the output for any other result."""
    if result.printed is None:
        return result.output
    return "\n".join(result.output.split("\n")[: result.printed.kept])


class CallBlock(Openable):
    """A command or another action, with its state, its time and the end of its output."""

    def __init__(self, call: ToolCall, began: float, by: str = "") -> None:
        """`by` is "user" or "check" for a call that the model did not make."""
        self.call = call
        self.live_output = ""
        self.is_waiting = False
        """Whether it waits for the user's answer."""
        self.result: CallFinished | None = None
        self._began = began
        self._by = by

    @property
    def title(self) -> str:
        return one_line(command_of(self.call) or self.call.name, 60)

    @property
    def is_changing(self) -> bool:
        return self.result is None

    def draw(self, width: int) -> list[Line]:
        mark = [self._mark(), Span(" ")]
        status = clipped(self._status(), width // 2)
        rows = wrapped(self._subject(), width - width_of(mark) - width_of(status) - 2)
        if len(rows) > _MAX_HEAD_ROWS:
            rows[_MAX_HEAD_ROWS - 1 :] = [[*rows[_MAX_HEAD_ROWS - 1], Span("…", "muted")]]
        first, *rest = hanging(mark, rows, [Span("    ")])
        has_failed = self.result is not None and self.result.outcome == "failed"
        rail = Span("  │ ", "error" if has_failed else "border")
        roles = "" if has_failed or self._by == "user" else "muted"
        tail = [clipped([rail, Span(line, roles)], width) for line in self._tail()]
        return [spread(first, status, width), *rest, *tail]

    def in_full(self) -> list[Block]:
        text = command_of(self.call)
        head = highlighted(text, "bash") if text else highlighted(self.call.arguments, "json")
        status = Clipped([self._mark(), Span(" "), *self._status()])
        return [*head, Block(), *plain(self.result.output if self.result else self.live_output), Block(), status]

    def _mark(self) -> Span:
        if self.result:
            return OUTCOME_MARKS[self.result.outcome]
        return Span("?", "bold warning") if self.is_waiting else Span("○", "accent")

    def _subject(self) -> Line:
        if not (text := command_of(self.call)):
            name = Span(printable(one_line(self.call.name, 40)), "accent")
            return [name, Span(f" {printable(label_of(self.call).subject)}")]
        first, _, rest = text.partition("\n")
        more = [Span(f"  +{tr(counted(len(rest.splitlines()), 'line'))}", "muted")] if rest else []
        prompt = Span("! " if self._by == "user" else "$ ", "bold accent")
        return [prompt, Span(printable(first[:_MAX_LINE_CHARS]), "bold"), *more]

    def _status(self) -> Line:
        label = [Span(f"{tr('check')}  ", "accent")] if self._by == "check" else []
        result = self.result
        if result is None and self.is_waiting:
            return [*label, Span(tr("waiting"), "warning")]
        if result is None:
            return [*label, Span(f"{tr('running')}  {max(0, time.time() - self._began):.0f} s", "accent")]
        summary = result.summary if len(result.summary) <= MAX_SUMMARY_CHARS else result.outcome
        total = result.printed.total if result.printed else 0
        size = f"{tr(counted(total, 'line'))}  " if total > len(self._tail()) else ""
        colour = "error" if result.outcome == "failed" else "muted"
        took = f"  {duration(result.seconds)}" if result.seconds else ""
        return [*label, Span(size, "muted"), Span(tr(summary), colour), Span(took, "muted")]

    def _tail(self) -> list[str]:
        result = self.result
        if result is None:
            return last_lines(self.live_output, _LINES_WHILE_RUNNING)
        if self._by == "user":
            return last_lines(printed_by(result), _LINES_OF_USERS_COMMAND)
        has_failed = result.outcome in ("failed", "unknown")
        if result.printed is None and (has_failed or result.outcome == "denied"):
            is_rejected = result.summary == "rejected"
            return [] if is_rejected else self._error_lines(result)
        if result.printed is None and not command_of(self.call):
            return []
        return last_lines(printed_by(result), _LINES_AFTER_FAILURE if has_failed else _LINES_AFTER_SUCCESS)

    def _error_lines(self, result: CallFinished) -> list[str]:
        """Why a call did not run. For a command that the first release stored, that is the end of its output."""
        if command_of(self.call) and "\n" in result.output:
            return last_lines(result.output, _LINES_AFTER_FAILURE)
        return [printable(tr(result.output).partition("\n")[0][:_MAX_LINE_CHARS])]


class LookupsBlock(Openable):
    """Reads and searches that followed each other, on one line."""

    def __init__(self) -> None:
        self.calls: list[ToolCall] = []
        self.results: dict[str, CallFinished] = {}

    @property
    def title(self) -> str:
        return tr("Reads and searches")

    def draw(self, width: int) -> list[Line]:
        line = [Span("· ", "muted")]
        for kind, verb in (("read", tr("Read")), ("search", tr("Searched"))):
            labels = (label for label in map(label_of, self.calls) if label.kind == kind)
            if names := list(dict.fromkeys(label.file or label.subject or "." for label in labels)):
                line += [
                    Span(f"{verb} ", "muted"),
                    Span(printable(one_line(", ".join(names[:_MAX_NAMED]), 200))),
                    Span("  "),
                ]
        status = [Span(tr(counted(len(self.calls), "call")), "muted")] if len(self.calls) > 1 else []
        outcomes = [result.outcome for result in self.results.values()]
        if refusals := outcomes.count("denied"):
            status.append(Span(f"  {tr(f'{refusals} refused')}", "warning"))
        if failures := len(outcomes) - refusals - outcomes.count("ok"):
            status.append(Span(f"  {tr(f'{failures} failed')}", "error"))
        return [spread(line, status, width)]

    def in_full(self) -> list[Block]:
        blocks: list[Block] = []
        for call in list(self.calls):
            result = self.results.get(call.id)
            mark = OUTCOME_MARKS[result.outcome] if result else Span("○", "accent")
            line = [mark, Span(f" {label_of(call).subject}"), Span(f"  {call.name}", "muted")]
            blocks.append(Clipped(line, [Span(tr(result.summary) if result else "", "muted")]))
        return blocks
