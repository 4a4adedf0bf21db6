"""The trace: every request, thought and call as it happens, with a cursor to choose one."""

from collections import Counter
from typing import ClassVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.strip import Strip

from jchatmind_tui.core.events import Entry, Signal
from jchatmind_tui.tui.lineview import LineView, Place
from jchatmind_tui.tui.panes.trace_log import TraceRows
from jchatmind_tui.tui.panes.trace_rows import MessageRow, Row

FILTERS = ("all", "errors", "calls", "requests", "thoughts", "repairs")


class TracePane(LineView, can_focus=True):
    """The pane that lists the trace rows, with a cursor, filters and folding."""

    ALLOW_SELECT = False
    FOLLOWS_END = True
    FRAME_SECONDS = 0.25
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "step(-1)"),
        Binding("down", "step(1)"),
        Binding("home", "step(-1_000_000)"),
        Binding("end", "step(1_000_000)"),
        Binding("enter", "inspect"),
        Binding("space", "fold"),
    ]

    class Chosen(Message):
        """Posted when the user opens a row."""

        def __init__(self, row: Row) -> None:
            super().__init__()
            self.row = row

    class Moved(Message):
        """Posted when the cursor moves to a row."""

        def __init__(self, position: int) -> None:
            super().__init__()
            self.position = position

    class Narrowed(Message):
        """Posted when the filter or the search changes."""

    def __init__(self) -> None:
        super().__init__(id="trace")
        self._log_rows = TraceRows()
        self._shown: list[Row] = []
        self._is_stale = False
        self._folded: set[int] = set()
        self._cursor: Row | None = None
        self.kind = "all"
        self.words = ""

    def clear(self) -> None:
        self._log_rows = TraceRows()
        self._folded = set()
        self._cursor = None
        self.narrow("all", "")

    def observe(self, item: Entry | Signal) -> None:
        self._is_stale |= self._log_rows.observe(item)
        self.changed()

    def tick(self) -> bool:
        """Redraw the elapsed time of open requests. Returns whether there are any."""
        requests = self._log_rows.open_requests
        for request in requests:
            request.forget()
            self.changed()
        return bool(requests)

    def narrow(self, kind: str | None = None, words: str | None = None) -> None:
        """Filter the rows by kind and by search text. None keeps the current value."""
        self.kind = kind or self.kind
        self.words = self.words if words is None else words
        self.post_message(self.Narrowed())
        self._rearrange()

    def fold_all(self) -> None:
        """Fold every turn, or unfold them all if any is folded."""
        self._folded = set() if self._folded else {row.turn for row in self._log_rows.rows}
        self._rearrange()

    def action_fold(self) -> None:
        """Fold or unfold the turn under the cursor."""
        if self._cursor:
            self._folded ^= {self._cursor.turn}
            self._rearrange()

    def draw_frame(self) -> None:
        if self._is_stale:
            self._select_rows()
        super().draw_frame()

    def strip_at(self, place: Place) -> Strip:
        strip = super().strip_at(place)
        if self.blocks[place.block] is not self._cursor:
            return strip
        return Strip(Segment.apply_style(strip, post_style=self.palette.highlight))

    def turn_page(self, direction: int) -> None:
        self.action_step(direction * max(1, self.size.height - 2))

    def action_step(self, rows: int) -> None:
        """Move the cursor by this many rows and scroll to it. Unless `rows` is 0, post a Moved message."""
        self.draw_frame()
        if not self._shown:
            return
        index = max(0, min(len(self._shown) - 1, self._cursor_index() + rows))
        self._cursor = self._shown[index]
        if index == len(self._shown) - 1:
            self.action_jump(to_end=True)
        else:
            self.scroll_to_block(index)
        if rows:
            self.post_message(self.Moved(self._cursor.position))

    def action_inspect(self) -> None:
        self.action_step(0)
        if self._cursor:
            self.post_message(self.Chosen(self._cursor))

    def on_focus(self) -> None:
        self.action_step(0)

    def leave(self) -> None:
        """Remove the cursor and follow the end again."""
        self._cursor = None
        self.action_jump(to_end=True)

    def on_click(self, event: events.Click) -> None:
        if (index := self.block_under(event)) is not None:
            self._cursor = row = self._shown[index]
            self.draw_frame()
            self.post_message(self.Chosen(row) if event.chain == 2 else self.Moved(row.position))

    def _cursor_index(self) -> int:
        """The index of the cursor's row or, if that row is hidden, of the nearest row before it."""
        if self._cursor in self._shown:
            return self._shown.index(self._cursor)
        before = (i for i, row in enumerate(self._shown) if not self._cursor or row.position <= self._cursor.position)
        return max(before, default=0)

    def _rearrange(self) -> None:
        """Redraw after the filter or the folding has changed, scrolling to the end, or to the cursor if focused."""
        self._is_stale = True
        self.top = None
        self.draw_frame()
        if self.has_focus:
            self.action_step(0)

    def _select_rows(self) -> None:
        """Work out which rows to show from the kind, the search words and the folded turns."""
        rows = self._log_rows.rows
        words = self.words.casefold()
        if self.kind != "all":
            rows = [row for row in rows if (row.is_error if self.kind == "errors" else self.kind == row.KIND)]
        if words:
            rows = [row for row in rows if words in row.text.casefold()]
        folded = self._folded & {row.turn for row in rows if isinstance(row, MessageRow)} if self._folded else set()
        hidden = Counter(row.turn for row in rows if row.turn in folded and not isinstance(row, MessageRow))
        self._shown = [row for row in rows if row.turn not in folded or isinstance(row, MessageRow)]
        for row in self._shown:
            if isinstance(row, MessageRow) and row.folded_rows != hidden[row.turn]:
                row.folded_rows = hidden[row.turn]
                row.forget()
        self.blocks = list(self._shown)
        self._is_stale = False
