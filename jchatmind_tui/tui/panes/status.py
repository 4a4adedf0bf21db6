"""The bottom line: what is going on, and the keys that matter now."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from jchatmind_tui.core.events import Progress
from jchatmind_tui.core.language import tr
from jchatmind_tui.tui.drawing.blocks import Block, printable
from jchatmind_tui.tui.drawing.lines import Line, Span, spread, width_of
from jchatmind_tui.tui.lineview import LineView

_SPINNER = "◐◓◑◒"
_BAR_CELLS = 16


@dataclass(eq=False)
class Status(Block):
    """The content of the status line: activity, key hints and a note on the right."""

    hints: Sequence[tuple[str, str]] = ()
    busy_since: float | None = None
    progress: Progress | None = None
    flash: str = ""
    aside: str = ""

    def draw(self, width: int) -> list[Line]:
        left = self._activity()
        right = [Span(printable(self.aside), "muted")]
        for key, label in () if self.flash else self.hints:
            hint = [Span(key), Span(f" {label}   ", "muted")]
            if width_of(left + hint) < width - min(width_of(right), width // 3):
                left += hint
        return [spread(left, right if width_of(left + right) < width else [], width)]

    def _activity(self) -> Line:
        if self.flash:
            return [Span(printable(self.flash), "warning")]
        line: Line = []
        if self.progress:
            line.append(Span(f"{tr(self.progress.label)} ", "accent"))
            if (fraction := self.progress.fraction) is not None:
                filled = round(fraction * _BAR_CELLS)
                line += [Span("━" * filled, "accent"), Span("━" * (_BAR_CELLS - filled), "border")]
                line.append(Span(f" {fraction:.0%} "))
        elif self.busy_since is not None:
            elapsed = time.monotonic() - self.busy_since
            working = tr(f"Working {elapsed:.0f} s")
            line.append(Span(f"{_SPINNER[int(elapsed * 2) % len(_SPINNER)]} {working} ", "accent"))
        return [*line, Span("  ")] if line else []


class StatusLine(LineView):
    """The widget at the bottom of the screen that shows a `Status`."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        self.status = Status()
        super().__init__([self.status], id="status")

    def update(self, **values: object) -> None:
        """Set fields of the `Status`, and redraw."""
        vars(self.status).update(values)
        self.status.forget()
        self.changed()
