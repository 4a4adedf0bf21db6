"""A line is a list of spans, each of text and of roles that the palette turns into a style."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size


class Span(NamedTuple):
    """A piece of text, with the palette roles that style it."""

    text: str
    roles: str = ""


Line = list[Span]

_WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_CLOSING = r"，。．、；：！？％～）〉》」』】〕〗］｝”’…—·,.;:!?)\]}"
_OPENING = r"（〈《「『【〔〖［｛“‘(\[{"
# A word leaves an opening mark at its end to the Chinese text that follows.
_WORD = f"[^ {_WIDE}]+(?!(?<=[{_OPENING}])[{_OPENING}]*[{_WIDE}])"
# It is slow to compile, so that waits for its first use.
_UNIT = f"[{_OPENING}]*(?:[{_WIDE}]|{_WORD})[{_CLOSING}]* *| +"


def text_of(line: Line) -> str:
    return "".join(span.text for span in line)


def width_of(line: Line) -> int:
    return sum(cell_len(span.text) for span in line)


def restyled(line: Line, roles: str) -> Line:
    """The line with `roles` added to every span."""
    return [Span(span.text, f"{span.roles} {roles}") for span in line]


def padded(line: Line, width: int, roles: str = "") -> Line:
    """The line with spaces added to fill `width` cells."""
    return [*line, Span(" " * (width - width_of(line)), roles)]


def clipped(line: Line, width: int) -> Line:
    """The line cut to at most `width` cells, ending in an ellipsis if anything was lost."""
    if width_of(line) <= width:
        return line
    if width < 1:
        return []
    kept = len(set_cell_size(text_of(line), width - 1).rstrip(" "))
    head = next(cut(line, [kept]))
    return [*head, Span("…", head[-1].roles if head else "")]


def spread(left: Line, right: Line, width: int) -> Line:
    """One line with `right` against the right edge. If space is short, `left` is cut first."""
    right = clipped(right, width * 3 // 5)
    room = width - width_of(right)
    gap = 1 if right else 0
    return padded(clipped(left, room - gap), room) + right


def cut(line: Line, offsets: Iterable[int]) -> Iterator[Line]:
    """The parts of a line between the given character offsets."""
    spans = line[::-1]
    position = 0
    for offset in offsets:
        part = []
        while spans and position < offset:
            text, roles = spans.pop()
            if len(text) > offset - position:
                spans.append(Span(text[offset - position :], roles))
                text = text[: offset - position]
            part.append(Span(text, roles))
            position += len(text)
        yield part
    yield spans[::-1]


def unbreakable_parts(text: str) -> list[str]:
    """The text in the parts that stay together at a line break: words, and Chinese characters with punctuation."""
    return re.findall(_UNIT, text)


def wrapped(line: Line, width: int, *, words: bool = True) -> list[Line]:
    """The line broken into lines of at most `width` cells, between words if `words` is set."""
    text = text_of(line)
    width = max(width, 2)
    if cell_len(text) <= width:
        return [line]
    offsets = []
    position = 0
    used = 0
    for unit in unbreakable_parts(text) if words else [text]:
        for piece in [unit] if cell_len(unit.rstrip(" ")) <= width else chop_cells(unit, width):
            if used and used + cell_len(piece.rstrip(" ")) > width:
                offsets.append(position)
                used = 0
            position = position + len(piece)
            used = used + cell_len(piece)
    return list(cut(line, offsets))


def hanging(first: Line, lines: list[Line], rest: Line | None = None) -> list[Line]:
    """`lines` with `first` before the first of them, and `rest` or blanks before the others."""
    rest = [Span(" " * width_of(first))] if rest is None else rest
    return [(rest if index else first) + line for index, line in enumerate(lines)]
