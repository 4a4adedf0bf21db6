"""Just above the composer: suggestions for what is being typed, or else queued messages and attached pictures."""

from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import Image
from jchatmind_tui.core.text import one_line
from jchatmind_tui.tui.drawing.blocks import Block, Clipped
from jchatmind_tui.tui.drawing.lines import Line, Span, padded, width_of
from jchatmind_tui.tui.lineview import LineView
from jchatmind_tui.tui.panes.completion import MAX_SHOWN, Suggestion


class Tray(LineView):
    """The rows above the composer that show suggestions, queued messages or the draft's pictures."""

    ALLOW_SELECT = False

    def __init__(self, withdraw_key: str) -> None:
        super().__init__(id="tray")
        self.display = False
        self.is_current = True
        self._withdraw_key = withdraw_key
        self._suggestions: list[Suggestion] = []
        self._queue: list[str] = []
        self._pictures: list[Image] = []
        self._index = 0

    @property
    def chosen(self) -> Suggestion | None:
        """The highlighted suggestion, if there is one."""
        return self._suggestions[self._index] if self._suggestions else None

    def offer(self, suggestions: list[Suggestion]) -> None:
        """Show these suggestions. An empty list closes them."""
        self.is_current = True
        if suggestions != self._suggestions:
            self._suggestions = suggestions
            self._index = 0
            self._redraw()

    def move(self, step: int) -> None:
        self._index = (self._index + step) % len(self._suggestions)
        self._redraw()

    def show_queue(self, queue: list[str]) -> None:
        if queue != self._queue:
            self._queue = list(queue)
            self._redraw()

    def show_pictures(self, pictures: list[Image]) -> None:
        """Show which pictures the draft attaches."""
        if pictures != self._pictures:
            self._pictures = pictures
            self._redraw()

    def _picture_rows(self) -> list[Block]:
        line: Line = []
        for picture in self._pictures:
            line += [Span(" ▣ ", "accent"), Span(picture.name), Span(f" {picture.width}×{picture.height} ", "muted")]
        return [Clipped(line, [Span(tr("attached · delete its label to remove it"), "muted")])] if line else []

    def _redraw(self) -> None:
        first = max(0, self._index - MAX_SHOWN + 1)
        shown = self._suggestions[first : first + MAX_SHOWN]
        column = max((width_of([Span(suggestion.label)]) for suggestion in shown), default=0) + 3
        blocks: list[Block] = [
            Clipped(
                [*padded([Span(f" {s.label}", "accent")], column), Span(s.detail, "muted")],
                fill="on selection" if s is self.chosen else "",
            )
            for s in shown
        ]
        aside = [Span(tr(f"queued · {self._withdraw_key} withdraws"), "muted")]
        queued = [Clipped([Span(" ↳ ", "warning"), Span(one_line(text, 200))], aside) for text in self._queue[-3:]]
        blocks = blocks or [*queued, *self._picture_rows()]
        self.display = bool(blocks)
        self.styles.height = len(blocks)
        self.show(blocks)
