"""What every full review has: a cursor on its lines, and comments. It was opened on purpose, so plain letters work."""

import asyncio
from bisect import bisect_left
from typing import ClassVar, TypeVar

from rich.segment import Segment
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.strip import Strip

from jchatmind_tui.core.language import tr
from jchatmind_tui.core.text import counted, one_line
from jchatmind_tui.tui.dialogs import Dialog, Page, ask_for_text
from jchatmind_tui.tui.drawing.diff import DiffLine
from jchatmind_tui.tui.lineview import Place
from jchatmind_tui.tui.review.layout import Layout
from jchatmind_tui.tui.review.state import ReviewState

T = TypeVar("T")
_ROWS_ABOVE_A_HUNK = 2


class CursorPage(Page):
    """A page on which one block is marked, and on which the arrow keys move that mark."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "screen.step(-1)"), Binding("down", "screen.step(1)")]

    class Clicked(Message):
        """Posted when the user clicks a block."""

        def __init__(self, position: int, *, is_double: bool) -> None:
            super().__init__()
            self.position = position
            self.is_double = is_double

    cursor: int | None = None

    def strip_at(self, place: Place) -> Strip:
        strip = super().strip_at(place)
        if place != (self.cursor, 0):
            return strip
        block = self.blocks[place.block]
        cells = block.gutter_width if isinstance(block, DiffLine) else 1
        marked = Segment.apply_style(strip.crop(0, cells), post_style=self.palette["bold reverse accent"])
        return Strip([*marked, *strip.crop(cells, strip.cell_length)])

    def on_click(self, event: events.Click) -> None:
        if (position := self.block_under(event)) is not None:
            self.post_message(self.Clicked(position, is_double=event.chain == 2))


class CommentingScreen(Dialog[T]):
    """The base of the screens that show a diff or a plan, line by line."""

    CAN_MARK: ClassVar[bool]
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,right", "move(1)"),
        Binding("k,left", "move(-1)"),
        Binding("c", "comment"),
    ]

    def __init__(self, keys: str, state: ReviewState, content: Layout) -> None:
        super().__init__("", keys)
        self.state = state
        self.content = content
        self.page = CursorPage()
        self.bar_number = 0

    @classmethod
    async def lay_out(cls, state: ReviewState) -> Layout:
        return await asyncio.to_thread(Layout, state, state.notes(), state.findings.errors, can_mark=cls.CAN_MARK)

    def heading(self) -> str:
        """The screen's title, without the count of comments."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield self.framed(self.page)

    def on_mount(self) -> None:
        self.show_from_start()

    def show_from_start(self) -> None:
        self.page.show(self.content.blocks)
        self.page.cursor = next(iter(self.content.stops), None)
        self.bar_number = 0
        self.action_move(0)

    async def lay_out_again(self) -> None:
        """Build the blocks anew, as after a new error or comment. The cursor stays on its line, and in its row."""
        content = await self.lay_out(self.state)
        page = self.page
        cursor = page.cursor or 0
        target = self.content.targets.get(cursor)
        self.content = content
        page.blocks = content.blocks
        position = next((index for index, other in content.targets.items() if other == target), None)
        if position is None:
            page.top = Place(0, 0)
            page.places = []
            self.bar_number = min(self.bar_number, len(content.bars) - 1)
            self.action_move(0)
            return
        if page.top and page.top.block:
            page.top = Place(max(0, page.top.block + position - cursor), 0)
        self._put_cursor(position)

    def action_move(self, step: int) -> None:
        """Go to the next or the previous hunk, or to the next line if there are no hunks."""
        content = self.content
        if not content.bars:
            self.action_step(step)
            return
        number = max(0, min(self.bar_number + step, len(content.bars) - 1))
        position = content.bar_positions[number]
        places = self.page.places
        is_in_upper_half = places and places[0].block <= position <= (places[0].block + places[-1].block) // 2
        if not is_in_upper_half:
            self.page.top = Place(max(0, position - _ROWS_ABOVE_A_HUNK) if number else 0, 0)
        self._put_cursor(content.first_change(number))

    def action_step(self, step: int) -> None:
        """Move the cursor by one line. Past the first or the last line, only the page scrolls."""
        stops, page = self.content.stops, self.page
        index = bisect_left(stops, page.cursor or 0) + step
        if page.places and stops and not page.places[0].block <= (page.cursor or 0) <= page.places[-1].block:
            # The page was scrolled away from the cursor, which now joins it.
            in_view = bisect_left(stops, page.places[0].block)
            index = in_view if in_view < len(stops) and stops[in_view] <= page.places[-1].block else -1
        if 0 <= index < len(stops):
            self._put_cursor(stops[index])
            page.scroll_to_block(stops[index])
        else:
            page.action_lines(step)
            self.update_title()

    def action_comment(self) -> None:
        """Write, change or, with empty text, remove the comment on the cursor's line."""
        target = self.content.targets.get(self.page.cursor or 0)
        if target is None:
            return
        comments = self.state.comments

        async def keep(text: str | None) -> None:
            if text:
                comments[target] = text
            elif text is not None:
                comments.pop(target, None)
            await self.lay_out_again()

        title = f"{tr('Comment')}  {tr(target.place)}"
        self.app.push_screen(ask_for_text(title, one_line(target.text, 140), comments.get(target, "")), keep)

    def on_cursor_page_clicked(self, event: CursorPage.Clicked) -> None:
        if event.position in self.content.bar_positions:
            self._put_cursor(self.content.first_change(self.content.bar_number_at(event.position)))
        elif event.position in self.content.targets:
            self._put_cursor(event.position)
            if event.is_double:
                self.clear_selection()
                self.action_comment()

    def update_title(self) -> None:
        count = len(self.state.comments)
        self.retitle(f"{self.heading()} · {tr(counted(count, 'comment'))}" if count else self.heading())

    def _put_cursor(self, position: int) -> None:
        content = self.content
        self.page.cursor = position
        self.bar_number = content.bar_number_at(position)
        for number, bar in enumerate(content.bars):
            if bar.is_current != (number == self.bar_number):
                bar.is_current = number == self.bar_number
                bar.forget()
        self.update_title()
        self.page.draw_frame()
