"""The text form of a notebook: each cell is a marker line, such as `[cell 3: code]`, and then its source."""

import re
from typing import NamedTuple

from rapidfuzz import fuzz, process

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.workspace.textfile import lines_of

HOW_TO_ADD = "To add a cell, insert a line [new cell: code] or [new cell: markdown], and its source."
MARKER = re.compile(r"^\[(?:new cell|cell (\d{1,9})): (code|markdown|raw)\] *$", re.MULTILINE)
_LIKE_A_MARKER = re.compile(r"^\[(?:new cell|cell \d+)\b[\w :]*\] *$", re.MULTILINE | re.IGNORECASE)
_MIN_SIMILARITY = 80


class TextCell(NamedTuple):
    """One cell in the text form."""

    number: int
    """Its place in the notebook before the edit, counted from 1. It is 0 for a new cell."""
    kind: str
    source: str

    @property
    def text(self) -> str:
        name = f"cell {self.number}" if self.number else "new cell"
        marker = f"[{name}: {self.kind}]\n"
        return f"{marker}{self.source}\n" if self.source else marker


def parse_cells(text: str) -> list[TextCell]:
    """The cells of any text. What stands before the first marker is a new cell of code."""
    parts: list[tuple[int, str, list[str]]] = [(0, "code", [])]
    for line in lines_of(text):
        if marker := MARKER.match(line):
            parts.append((int(marker[1] or 0), marker[2], []))
        else:
            parts[-1][2].append(line)
    cells = [TextCell(number, kind, "".join(lines).removesuffix("\n")) for number, kind, lines in parts]
    return cells if cells[0].source.strip() else cells[1:]


def check_markers(old: str, new: str) -> None:
    """Raise `ToolError` if a model's new text has a marker that is misspelled, missing or wrongly numbered."""
    for line in _LIKE_A_MARKER.findall(new):
        if not MARKER.match(line) and line not in old:
            raise ToolError(f"{line} is not the marker of a cell. Nothing was changed. {HOW_TO_ADD}")
    if new.strip() and not MARKER.match(new.lstrip()):
        raise ToolError(f"A notebook must begin with the marker of a cell. Nothing was changed. {HOW_TO_ADD}")
    unused = {cell.number for cell in parse_cells(old)}
    for number in (cell.number for cell in parse_cells(new) if cell.number):
        if number not in unused:
            raise ToolError(
                f"The number {number} is used twice, or is no cell's. Nothing was changed. "
                f"Leave the numbers as they are. {HOW_TO_ADD}"
            )
        unused.remove(number)
    _check_not_renumbered(parse_cells(old), parse_cells(new))


def _check_not_renumbered(old: list[TextCell], new: list[TextCell]) -> None:
    """Raise `ToolError` if a cell's source has gone to another marker, and so would leave its outputs behind."""
    before = {cell.number: cell.source.strip() for cell in old}
    after = {cell.number: cell.source.strip() for cell in new if cell.number}
    displaced = {number: source for number, source in before.items() if source != after.get(number)}
    for cell in new:
        source, own = cell.source.strip(), before.get(cell.number, "")
        is_extended = own and own in source and source not in displaced.values()
        if source in ("", own) or is_extended:
            continue
        # A new cell may well be most of an old one, which was split.
        cutoff = _MIN_SIMILARITY if cell.number else 100
        closest = process.extractOne(source, displaced, scorer=fuzz.ratio, score_cutoff=cutoff)
        if not closest:
            continue
        moved, similarity, number = closest
        is_replaced_whole = not cell.number and number not in after
        as_numbered = max(fuzz.ratio(source, own), fuzz.ratio(moved, after.get(number, "")))
        if similarity > as_numbered and not is_replaced_whole:
            raise ToolError(
                f"The source of cell {number} is under another marker, so outputs would go to the wrong cell. "
                f"Nothing was changed. Keep each number with its source, even if that leaves gaps. {HOW_TO_ADD}"
            )
