"""A scrolling list of blocks on Textual's Line API.

The scroll position is a block and a line within it, not a distance from the top. So nothing out of
view is ever measured: opening, resizing and scrolling cost the same for any length, and a growing
tail causes no layout pass.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby, islice, zip_longest
from typing import ClassVar, NamedTuple, Protocol, cast

from rich.cells import cell_len
from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from jchatmind_tui.tui.drawing.blocks import Block
from jchatmind_tui.tui.theme import Palette

_LINES_PER_BLOCK = 1 << 20
"""Selections count lines as if every block were this tall, which keeps them stable as others change."""
_WHEEL_LINES = 3
_BLANK = Block()


class Place(NamedTuple):
    """A scroll position: a block's index, and a line within that block."""

    block: int
    line: int


class _Themed(Protocol):
    palette: Palette


class LineView(Widget):
    """A scrolling widget that draws only the blocks in view."""

    DEFAULT_CSS = "LineView { height: 1fr; padding-left: 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "lines(-1)"),
        Binding("down", "lines(1)"),
        Binding("home", "jump(False)"),
        Binding("end", "jump(True)"),
    ]
    FRAME_SECONDS = 1 / 12
    FOLLOWS_END = False

    def __init__(self, blocks: list[Block] | None = None, *, id: str | None = None) -> None:
        self._framed: dict[object, Strip] = {}
        super().__init__(id=id)
        self.blocks = blocks or []
        self.top: Place | None = None if self.FOLLOWS_END else Place(0, 0)
        """The first place in view, or None while the view follows the end."""
        self.places: list[Place] = []
        self.pinned: list[Block] = []
        """Blocks that stay in the last rows, however the rest is scrolled."""
        self._rows: list[tuple[Strip, str]] = []
        self._framed_rows = self._rows
        self._frame: asyncio.TimerHandle | None = None
        self._next_frame_at = 0.0
        self._width = 1
        self._painting = False
        self._is_held = False

    @property
    def palette(self) -> Palette:
        return cast(_Themed, self.app).palette

    def changed(self, *, at_once: bool = False) -> None:
        """Ask for a frame. However many changes come, there is at most one in `FRAME_SECONDS`."""
        if at_once and self._frame:
            self._frame.cancel()
            self._frame = None
        if self._frame is None and not self._is_held:
            delay = 0.0 if at_once else max(0.0, self._next_frame_at - time.monotonic())
            self._frame = asyncio.get_running_loop().call_later(delay, self.call_next, self.draw_frame)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold back drawing inside the `with` block, then draw one frame."""
        self._is_held = True
        try:
            yield
        finally:
            self._is_held = False
            self.changed(at_once=True)

    def draw_frame(self) -> None:
        """Work out what is in view, and repaint the rows that differ."""
        if self._frame:
            self._frame.cancel()
        began = time.monotonic()
        self._frame = None
        width, height = self.size
        if width < 2 or not height:
            return
        self._width = width - 1
        self.places = self._places_in_view(self._page_height)
        rows = list(zip(map(self.strip_at, self.places), self._scroll_bar(), strict=True))
        if self.pinned:
            gap = _BLANK.strips(self._width, self.palette) * (self._page_height - len(rows))
            rows += [(strip, " ") for strip in gap + self._pinned_strips()]
        differing = [y for y, (a, b) in enumerate(zip_longest(rows, self._rows)) if not (a and b) or _differ(a, b)]
        self._rows = rows
        if differing:
            self.refresh(Region(0, differing[0], width, differing[-1] - differing[0] + 1))
        # Wait longer after a slow frame, to leave time for keyboard input.
        self._next_frame_at = began + max(self.FRAME_SECONDS, 10 * (time.monotonic() - began))

    def show(self, blocks: list[Block]) -> None:
        """Replace the blocks and reset the scroll position."""
        self.blocks = blocks
        self.top = None if self.FOLLOWS_END else Place(0, 0)
        self.draw_frame()

    def strip_at(self, place: Place) -> Strip:
        return self._strips(place.block)[place.line]

    def action_lines(self, count: int) -> None:
        """Scroll down by `count` lines, or up if it is negative."""
        if self.places:
            start = self.places[0]
            places = self._places_from(start) if count > 0 else self._places_back_from(start)
            passed = list(islice(places, 1, abs(count) + 1))
            self.top = passed[-1] if passed else start
            self.draw_frame()

    def turn_page(self, direction: int) -> None:
        self.action_lines(direction * max(1, self._page_height - 2))

    def action_jump(self, to_end: bool) -> None:
        """Scroll to the end or to the start."""
        self.top = None if to_end else Place(0, 0)
        self.draw_frame()

    def scroll_to_block(self, index: int) -> None:
        """Scroll no more than it takes to have a block in view."""
        if self.places and index > self.places[0].block:
            last = Place(index, len(self._strips(index)) - 1)
            *_, highest = islice(self._places_back_from(last), self._page_height)
            self.top = min(max(self.places[0], highest), Place(index, 0))
        else:
            self.top = Place(index, 0)
        self.draw_frame()

    def block_under(self, event: events.MouseEvent) -> int | None:
        """The index of the block under the pointer. None over the frame, the scroll bar and empty or pinned rows."""
        offset = event.get_content_offset(self)
        if offset is not None and offset.y < len(self.places) and offset.x < self._width:
            return self.places[offset.y].block
        return None

    @property
    def has_more_below(self) -> bool:
        return bool(self.places and self.blocks) and self.places[-1] != self._last_place()

    @property
    def _page_height(self) -> int:
        """The number of rows that scroll."""
        return max(1, self.size.height - len(self._pinned_strips()))

    def _pinned_strips(self) -> list[Strip]:
        return [strip for block in self.pinned for strip in block.strips(self._width, self.palette)]

    def _strips(self, index: int) -> list[Strip]:
        return self.blocks[index].strips(self._width, self.palette)

    def _last_place(self) -> Place:
        return Place(len(self.blocks) - 1, len(self._strips(-1)) - 1)

    def _places_from(self, start: Place) -> Iterator[Place]:
        for block in range(start.block, len(self.blocks)):
            count = len(self._strips(block))
            first = min(start.line, count - 1) if block == start.block else 0
            yield from (Place(block, line) for line in range(first, count))

    def _places_back_from(self, start: Place) -> Iterator[Place]:
        for block in range(min(start.block, len(self.blocks) - 1), -1, -1):
            last = start.line if block == start.block else len(self._strips(block)) - 1
            yield from (Place(block, line) for line in range(last, -1, -1))

    def _places_in_view(self, height: int) -> list[Place]:
        """The lines to show. If the view reaches the end, `top` is reset to follow the end or to keep the view full."""
        if self.top is not None:
            places = list(islice(self._places_from(self.top), height + 1))
            if len(places) > height:
                return places[:height]
        places = list(islice(self._places_back_from(self._last_place()), height))[::-1] if self.blocks else []
        if self.FOLLOWS_END:
            self.top = None
        else:
            self.top = places[0] if places else Place(0, 0)
        return places

    def _scroll_bar(self) -> list[str]:
        """The scroll bar's character for each row. It is blank while following the end or when everything fits."""
        height = len(self.places)
        if self.top is None or not height or (self.places[0] == (0, 0) and not self.has_more_below):
            return [" "] * height
        first, last = (place.block * height // len(self.blocks) for place in (self.places[0], self.places[-1]))
        return ["▐" if first <= y <= last else " " for y in range(height)]

    def on_resize(self) -> None:
        self.draw_frame()

    def on_mouse_scroll_up(self) -> None:
        self.action_lines(-_WHEEL_LINES)

    def on_mouse_scroll_down(self) -> None:
        self.action_lines(_WHEEL_LINES)

    def on_click(self, event: events.Click) -> None:
        """Jump to the matching place when the scroll bar is clicked."""
        offset = event.get_content_offset(self)
        if offset and offset.x == self.size.width - 1 and self.blocks:
            self.top = Place(offset.y * len(self.blocks) // max(1, self.size.height - 1), 0)
            self.draw_frame()

    def render_lines(self, crop: Region) -> list[Strip]:
        """Render with a cache of bordered rows. Adding borders again to moved rows was most of a stream's cost."""
        if crop != self.outer_size.region or self.text_selection:
            return self._painted(crop)
        keys: list[object] = [*range(crop.height)]
        for y, (strip, bar) in enumerate(self._rows[: self.size.height], self.content_offset.y):
            keys[y] = id(strip), bar
        lines: list[Strip] = []
        for is_known, run in groupby(keys, key=self._framed.__contains__):
            some = list(run)
            region = Region(0, len(lines), crop.width, len(some))
            lines += map(self._framed.__getitem__, some) if is_known else self._painted(region)
        # Keep the rows alive, so that Python cannot reuse their ids.
        self._framed = dict(zip(keys, lines, strict=True))
        self._framed_rows = self._rows
        return lines

    def _set_dirty(self, *regions: Region) -> None:
        """Extend Textual's method to drop the cached rows when the whole widget is to be repainted."""
        if not regions:
            self._framed = {}
        super()._set_dirty(*regions)

    def _painted(self, crop: Region) -> list[Strip]:
        """Render the lines through Textual, telling `render_line` that they are for the screen and not the mouse."""
        self._painting = True
        try:
            return super().render_lines(crop)
        finally:
            self._painting = False

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        if y >= len(self._rows):
            return Strip.blank(width, self.palette[""])
        strip, bar = self._rows[y]
        block, line = self.places[y] if y < len(self.places) else (len(self.blocks), y)
        number = block * _LINES_PER_BLOCK + line
        if not self._painting:
            # This call is for the mouse. Offsets are slow to add, and nothing else needs them.
            return strip.apply_offsets(0, number)
        selection = self.text_selection
        span = selection.get_span(number) if selection else None
        if span:
            strip = self._with_selection_highlighted(strip, *span)
        if strip.cell_length != width - 1:
            strip = strip.adjust_cell_length(max(0, width - 1), self.palette[""])
        return Strip([*strip, Segment(bar, self.palette["border"])], width)

    def _with_selection_highlighted(self, strip: Strip, start: int, end: int) -> Strip:
        left = cell_len(strip.text[:start])
        right = strip.cell_length if end < 0 else cell_len(strip.text[:end])
        marked = Segment.apply_style(strip.crop(left, right), post_style=self.palette.highlight)
        return Strip([*strip.crop(0, left), *marked, *strip.crop(right, strip.cell_length)])

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        start = Place(*divmod(selection.start.y, _LINES_PER_BLOCK)) if selection.start else Place(0, 0)
        lines = []
        for place in self._places_from(start):
            span = selection.get_span(place.block * _LINES_PER_BLOCK + place.line)
            if span is None:
                break
            lines.append(self.strip_at(place).text[span[0] : None if span[1] < 0 else span[1]].rstrip())
        return "\n".join(lines), "\n"

    def selection_updated(self, selection: Selection | None) -> None:
        self.refresh()


def _differ(new: tuple[Strip, str], old: tuple[Strip, str]) -> bool:
    return new[1] != old[1] or (new[0] is not old[0] and new[0] != old[0])
