"""The running jobs, with their addresses."""

from collections.abc import Sequence

from textual.content import Content

from jchatmind_tui.core.events import RunningJob
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.text import one_line
from jchatmind_tui.tui.drawing.blocks import Clipped
from jchatmind_tui.tui.drawing.lines import Span
from jchatmind_tui.tui.key_hints import clickable
from jchatmind_tui.tui.lineview import LineView

_FRAME_ROWS = 2
_MAX_ROWS = 3
_MAX_ADDRESSES = 2


class JobsPane(LineView):
    """The pane that lists the background commands, while there are any."""

    def __init__(self, stop_key: str) -> None:
        super().__init__(id="jobs")
        self._stop_key = stop_key
        self.running: Sequence[RunningJob] = ()

    def clear(self) -> None:
        self.show_jobs(())

    def show_jobs(self, jobs: Sequence[RunningJob]) -> None:
        """List the latest jobs. The title counts all of them."""
        self.running = jobs
        shown = jobs[-_MAX_ROWS:]
        count = f"  {len(shown)} / {len(jobs)}" if len(jobs) > len(shown) else ""
        self.border_title = Content.assemble(tr("Jobs"), (count, "$text-muted not bold"))
        self.border_subtitle = clickable(Content(f"{self._stop_key} {tr('stop')}"), action="jobs")
        self.styles.height = len(shown) + _FRAME_ROWS
        self.set_class(bool(jobs), "-shown")
        self.show([_row(job) for job in shown])


def addresses_of(job: RunningJob) -> str:
    """Where the user's browser reaches a job."""
    return "  ".join(f"http://localhost:{port}" for port in job.ports[:_MAX_ADDRESSES])


def _row(job: RunningJob) -> Clipped:
    left = [Span("● ", "success"), Span(f"{job.number} ", "muted"), Span(one_line(job.command, 200))]
    return Clipped(left, [Span(addresses_of(job), "accent")])
