"""A block is a piece of a pane that draws itself when it comes into view, and remembers how."""

from rich.segment import Segment
from rich.style import Style
from textual.content import Content
from textual.strip import Strip

from jchatmind_tui.core.text import visible
from jchatmind_tui.tui.drawing.lines import Line, Span, hanging, padded, restyled, spread, width_of, wrapped
from jchatmind_tui.tui.theme import Palette

_MAX_RUN_CHARS = 4000
_SCREENFUL = 60


def runs_of(line: str) -> list[str]:
    """A line in pieces short enough that a block made of one is quick to draw."""
    return [line[start : start + _MAX_RUN_CHARS] for start in range(0, len(line) or 1, _MAX_RUN_CHARS)]


def to_strip(line: Line, width: int, palette: Palette) -> Strip:
    """Convert a line to a Textual strip, merging segments because each one slows every repaint."""
    segments: list[Segment] = []
    for text, roles in padded(line, width):
        style = palette[roles]
        last = segments[-1].style if segments else None
        if last and (last is style or (not text.strip() and _look_alike_when_blank(last, style))):
            segments[-1] = Segment(segments[-1].text + text, last)
        elif text:
            segments.append(Segment(text, style))
    return Strip(segments).adjust_cell_length(width)


def _look_alike_when_blank(one: Style, other: Style) -> bool:
    return one.bgcolor == other.bgcolor and not any(s.underline or s.strike or s.reverse for s in (one, other))


def printable(text: str) -> str:
    """Text with control characters made visible and tabs expanded."""
    return visible(text).expandtabs(4)


def as_content(text: str, style: str = "") -> Content:
    """Text as Textual content, with control characters made visible and no markup parsing."""
    return Content.styled(visible(text), style) if style else Content(visible(text))


class Block:
    """A piece of a pane that draws itself and caches the result. The base class draws a blank line."""

    _drawn: tuple[int, Palette, list[Strip]] | None = None

    def draw(self, width: int) -> list[Line]:
        """The block's lines at this width. A plain Block is one blank line."""
        return [[]]

    def strips(self, width: int, palette: Palette) -> list[Strip]:
        """The block's rendered lines, cached for one width and palette."""
        if self._drawn is None or self._drawn[:2] != (width, palette):
            self._drawn = width, palette, [to_strip(line, width, palette) for line in self.draw(width) or [[]]]
        return self._drawn[2]

    def forget(self) -> None:
        """Clear the cache, so that the block is drawn again."""
        self._drawn = None


class Words(Block):
    """One line of text, wrapped, beside a mark. `fill` colours its whole width."""

    def __init__(self, line: Line, mark: Line | None = None, fill: str = "") -> None:
        self._line = line
        self._mark = mark or []
        self._fill = fill

    def draw(self, width: int) -> list[Line]:
        line = [Span(printable(text).replace("\n", " "), roles) for text, roles in self._line]
        lines = hanging(self._mark, wrapped(line, width - width_of(self._mark)))
        return [restyled(padded(line, width), self._fill) for line in lines] if self._fill else lines


class Clipped(Block):
    """A block of exactly one row, cut off if it is too long."""

    def __init__(self, left: Line, right: Line | None = None, fill: str = "") -> None:
        self._sides = (left, right or [])
        self._fill = fill

    def draw(self, width: int) -> list[Line]:
        left, right = (
            [Span(printable(text).replace("\n", " "), roles) for text, roles in side] for side in self._sides
        )
        return [restyled(spread(left, right, width), self._fill)]


class Indented(Block):
    """Another block, moved to the right."""

    def __init__(self, block: Block, cells: int) -> None:
        self._block = block
        self._cells = cells

    def draw(self, width: int) -> list[Line]:
        return hanging([Span(" " * self._cells)], self._block.draw(width - self._cells))


class Openable(Block):
    """A block that shows only a part of something. A click or a key opens the whole."""

    @property
    def title(self) -> str:
        raise NotImplementedError

    @property
    def is_changing(self) -> bool:
        """Whether the whole is still growing, so that its view must be refreshed."""
        return False

    def in_full(self) -> list[Block]:
        """Blocks for the whole. It may read the store, so call it in a thread."""
        raise NotImplementedError


def rehearse(blocks: list[Block]) -> None:
    """Draw the first screenful and discard it, to load lexers and cache highlighting. Call it in a thread."""
    for block in blocks[:_SCREENFUL]:
        block.draw(80)


def section(title: str, blocks: list[Block]) -> list[Block]:
    """Blocks under a title, or nothing if there are no blocks."""
    return [Block(), Words([Span(title, "bold accent")]), *blocks] if blocks else []


def plain(text: str, roles: str = "", mark: Span | None = None, fill: str = "") -> list[Block]:
    """Blocks for untrusted text of any length, with `mark` before its first line."""
    runs = (run for line in text.replace("\r\n", "\n").split("\n") for run in runs_of(line))
    first, rest = ([mark], [Span(" " * len(mark.text))]) if mark else ([], [])
    return [Words([Span(run, roles)], rest if index else first, fill) for index, run in enumerate(runs)]
