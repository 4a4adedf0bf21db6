"""The bottom line: what is going on, and the keys that matter now."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from textual import events

from jchatmind_tui.core.events import Progress
from jchatmind_tui.core.language import tr
from jchatmind_tui.tui.drawing.blocks import Block, printable
from jchatmind_tui.tui.drawing.lines import Line, Span, spread, width_of
from jchatmind_tui.tui.key_hints import activate, key_named
from jchatmind_tui.tui.lineview import LineView

_SPINNER = "◐◓◑◒"
_BAR_CELLS = 16
_GAP = 3


class Hint(NamedTuple):
    """A key and what it does."""

    key: str
    label: str
    action: str = ""
    """The named action that a click runs. If there is none, a click presses the key."""


@dataclass(eq=False)
class Status(Block):
    """The content of the status line: activity, key hints and a note on the right."""

    hints: Sequence[Hint] = ()
    busy_since: float | None = None
    progress: Progress | None = None
    flash: str = ""
    aside: str = ""
    columns: dict[Hint, range] = field(default_factory=dict)
    """Where each hint was last drawn."""

    def draw(self, width: int) -> list[Line]:
        left = self._activity()
        right = [Span(printable(self.aside), "muted")]
        self.columns = {}
        for hint in () if self.flash else self.hints:
            spans = [Span(hint.key), Span(f" {hint.label}", "muted")]
            if width_of(left + spans) + _GAP < width - min(width_of(right), width // 3):
                self.columns[hint] = range(width_of(left), width_of(left + spans))
                left += [*spans, Span(" " * _GAP)]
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

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        for hint, columns in self.status.columns.items():
            if offset is not None and offset.x in columns:
                activate(self.app, event, key=key_named(hint.key), action=hint.action)
