"""A small preview of a picture, made of characters so that every terminal can show it."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from jchatmind_tui.core.images import open_bitmap, prepare_image
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import Image
from jchatmind_tui.tui.drawing.blocks import Block, printable, to_strip
from jchatmind_tui.tui.drawing.lines import Line, Span, clipped, hanging, wrapped
from jchatmind_tui.tui.theme import Palette

T = TypeVar("T")
_INDENT = 2
_MIN_ROWS = 3
_MAX_ROWS = 12
_MAX_COLUMNS = 48
_SHADES = "·░▒▓█"


class PictureSurface(NamedTuple):
    """What a preview needs from the pane that shows it."""

    load: Callable[[str], bytes]
    """The bytes of the picture with this digest. It is called in a thread."""
    screen_height: Callable[[], int]
    redraw: Callable[[], None]
    is_colourless: bool


class PictureBlock(Block):
    """A picture beside its name and size. It is read, in a thread, only once it comes into view."""

    def __init__(self, image: Image, surface: PictureSurface) -> None:
        self._image = image
        self._surface = surface
        self._size = (0, 0)
        self._loading: asyncio.Task[list[Strip]] | None = None

    def strips(self, width: int, palette: Palette) -> list[Strip]:
        size = self._fitted(width)
        if size != self._size:
            self._size = size
            self._loading = asyncio.create_task(asyncio.to_thread(self._render, size))
            self._loading.add_done_callback(self._loaded)
            self.forget()
        if self._drawn is None or self._drawn[:2] != (width, palette):
            self._drawn = width, palette, self._beside_caption(width, palette)
        return self._drawn[2]

    def _fitted(self, width: int) -> tuple[int, int]:
        """The preview's columns and rows. A cell is about twice as high as it is wide."""
        max_columns = max(1, min(_MAX_COLUMNS, width * 3 // 5))
        max_rows = max(_MIN_ROWS, min(_MAX_ROWS, self._surface.screen_height() // 4))
        columns = max(1, self._image.width)
        rows = max(1, self._image.height) / 2
        scale = min(max_columns / columns, max_rows / rows, 1)
        return max(1, round(columns * scale)), max(1, round(rows * scale))

    def _beside_caption(self, width: int, palette: Palette) -> list[Strip]:
        columns, rows = self._size
        loading = self._loading
        is_ready = loading and loading.done() and not loading.cancelled() and not loading.exception()
        # The room is kept while the picture loads, so that the conversation does not jump.
        empty = to_strip([Span(" " * columns, "on surface")], columns, palette)
        picture = loading.result() if loading and is_ready else [empty] * rows
        name = Span(f"  {printable(' '.join(self._image.name.split()))}")
        size = Span(f"  {self._image.width}×{self._image.height}", "muted")
        caption: list[Line] = [[name], [size]] if rows > 1 else [[name, size]]
        room = max(0, width - _INDENT - columns)
        if warning := self._image.scaling_warning:
            caption += hanging([Span("  ")], wrapped([Span(tr(warning), "warning")], room - 2))
        caption += [[]] * (rows - len(caption))
        picture = picture + [to_strip([], columns, palette)] * (len(caption) - rows)
        margin = to_strip([], _INDENT, palette)
        return [
            Strip.join([margin, row, to_strip(clipped(words, room), room, palette)]).adjust_cell_length(width)
            for row, words in zip(picture, caption, strict=True)
        ]

    def _render(self, size: tuple[int, int]) -> list[Strip]:
        # A file that is replayed may hold anything, so the picture is checked again.
        data = prepare_image(self._surface.load(self._image.digest), self._image.name).data
        return _shaded(data, *size) if self._surface.is_colourless else _half_blocks(data, *size)

    def _loaded(self, loading: asyncio.Task[list[Strip]]) -> None:
        # A picture that is gone or damaged keeps its empty frame.
        if not loading.cancelled() and not loading.exception():
            self.forget()
            self._surface.redraw()


def _half_blocks(data: bytes, columns: int, rows: int) -> list[Strip]:
    """Two pixels to a cell: the upper one is the colour of a half block, and the lower one is the background."""
    pixels = open_bitmap(data).convert("RGB").resize((columns, rows * 2)).tobytes()
    colours = [Color.from_rgb(*pixels[start : start + 3]) for start in range(0, len(pixels), 3)]
    lines = _in_rows(colours, columns)
    return [
        Strip([Segment("▀", Style(color=top, bgcolor=bottom)) for top, bottom in zip(upper, lower, strict=True)])
        for upper, lower in zip(lines[::2], lines[1::2], strict=True)
    ]


def _shaded(data: bytes, columns: int, rows: int) -> list[Strip]:
    """One pixel to a cell, as a shade, for a terminal without colour."""
    from PIL.ImageOps import autocontrast

    pixels = autocontrast(open_bitmap(data).convert("L").resize((columns, rows))).tobytes()
    shades = [_SHADES[value * len(_SHADES) // 256] for value in pixels]
    return [Strip([Segment("".join(line), Style())]) for line in _in_rows(shades, columns)]


def _in_rows(cells: list[T], columns: int) -> list[list[T]]:
    return [cells[start : start + columns] for start in range(0, len(cells), columns)]
