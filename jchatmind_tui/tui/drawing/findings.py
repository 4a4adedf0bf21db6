"""What the checks of a proposal have found: beside its diff, at its lines, and later in the conversation."""

from jchatmind_tui.core.events import ProposalChecked
from jchatmind_tui.core.findings import CheckRun, Diagnostic, Findings
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.text import counted, duration
from jchatmind_tui.tui.drawing.blocks import Block, Clipped, Openable, Words, plain
from jchatmind_tui.tui.drawing.calls import last_lines
from jchatmind_tui.tui.drawing.lines import Line, Span

_ERRORS_IN_CONVERSATION = 3
_FILL = "on surface"


class CheckBlock(Openable):
    """The check command's state on one line, and the end of its output if it fails."""

    def __init__(self, findings: Findings, output_lines: int, fill: str = "") -> None:
        self._findings = findings
        self._output_lines = output_lines
        self._fill = fill

    @property
    def title(self) -> str:
        return self._findings.command

    def draw(self, width: int) -> list[Line]:
        mark, state = self._state()
        run = self._findings.current_run
        aside = [Span(f"{tr(run.summary)}  {duration(run.seconds)} ", "muted")] if run else []
        rows = [Clipped([mark, state, Span(f"  $ {self._findings.command}", "muted")], aside, self._fill)]
        if run and not run.has_passed:
            tail = last_lines(run.output, self._output_lines)
            rows += [Clipped([Span("  │ ", "error"), Span(line)], fill=self._fill) for line in tail]
        return [line for row in rows for line in row.draw(width)]

    def in_full(self) -> list[Block]:
        run = self._findings.run
        return plain(run.output if run else "")

    def _state(self) -> tuple[Span, Span]:
        run = self._findings.run
        if run is None:
            return Span("○ ", "accent"), Span(tr("Check running"), "accent")
        if self._findings.is_stale:
            state = tr("Stale (it passed); running again" if run.has_passed else "Stale (it failed); running again")
            return Span("○ ", "warning"), Span(state, "warning")
        return describe_run(run)


def summary_blocks(findings: Findings, output_lines: int) -> list[Block]:
    """The rows that stay in view below a diff. None if nothing checks it."""
    blocks: list[Block] = [_errors_row(findings)] if findings.has_server_results else []
    return [*blocks, CheckBlock(findings, output_lines, _FILL)] if findings.command else blocks


def error_note(error: Diagnostic) -> Block:
    """An error, to stand below its line."""
    return Words([Span(error.message, "error"), Span(f"  {error.server}", "muted")], [Span("╰ ✗ ", "bold error")])


def checked(event: ProposalChecked) -> list[Block]:
    """What the conversation keeps of the checks. A plain rejection needs no reason from them."""
    if event.outcome == "rejected":
        return []
    findings = event.findings
    blocks: list[Block] = [Clipped([Span("  ✗ ", "error"), *_located(one)]) for one in findings.errors]
    if len(blocks) > _ERRORS_IN_CONVERSATION + 1:
        rest = tr(f"And {len(blocks) - _ERRORS_IN_CONVERSATION} more.")
        blocks[_ERRORS_IN_CONVERSATION:] = plain(rest, "muted", Span("    "))
    return [*blocks, CheckBlock(findings, output_lines=2)] if findings.current_run else blocks


def describe_servers(findings: Findings, *, is_over: bool = False) -> tuple[Span, Span]:
    """A mark and a few words for what the language servers say. With `is_over`, no more answers will come."""
    if findings.errors:
        return Span("✗ ", "bold error"), Span(tr(counted(len(findings.errors), "new error")), "bold error")
    if findings.servers_that("waiting") and is_over:
        return Span("■ ", "muted"), Span(tr("Not checked in time"), "muted")
    if findings.servers_that("waiting"):
        return Span("○ ", "accent"), Span(tr("Looking for errors"), "accent")
    if findings.files_left_out:
        left_out = tr(f"{counted(findings.files_left_out, 'file')} not checked")
        return Span("! ", "warning"), Span(
            f"{tr('No new errors')}  {left_out}" if findings.servers_that("answered") else left_out, "warning"
        )
    if findings.servers_that("answered"):
        return Span("✓ ", "success"), Span(tr("No new errors"), "success")
    return Span("! ", "warning"), Span(tr("Not checked; /checks says why"), "warning")


def _errors_row(findings: Findings) -> Block:
    first = [Span("  "), *_located(findings.errors[0])] if findings.errors else []
    roles = {"answered": "muted", "waiting": "italic accent"}
    servers = [
        span
        for name, state in findings.servers.items()
        for span in (Span(name, roles.get(state, "strike muted")), Span(" "))
    ]
    return Clipped([*describe_servers(findings), *first], servers, _FILL)


def _located(error: Diagnostic) -> Line:
    return [Span(f"{error.file}:{error.line} ", "muted"), Span(error.message)]


def describe_run(run: CheckRun) -> tuple[Span, Span]:
    """A mark and a few words for the check command's result."""
    if run.has_passed:
        return Span("✓ ", "success"), Span(tr("Check passed"), "success")
    return Span("✗ ", "bold error"), Span(tr("Check failed"), "bold error")
