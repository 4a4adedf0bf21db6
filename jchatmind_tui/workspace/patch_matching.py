"""Finding where the hunks of a patch belong in a file's text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import regex

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.workspace.indentation import reindented_lines
from jchatmind_tui.workspace.matching import Match, nearest_text
from jchatmind_tui.workspace.patch import PatchHunk
from jchatmind_tui.workspace.textfile import Replacement, lines_of
from jchatmind_tui.workspace.tokens import canonical

_LOOKALIKES = {
    "-": regex.compile(r"[\p{Dash}]"),
    "'": regex.compile("[‘’‚‛]"),
    '"': regex.compile("[“”„‟]"),
    " ": regex.compile(r"\p{Space_Separator}"),
}
_NOT_INSIDE_A_WORD = r"(?!(?<=\w)\w)"


def _folded(line: str) -> str:
    """A line with no margins or invisible characters, and with plain dashes, quotes and spaces."""
    if not line.isascii():
        line = canonical(line)
        for plain, lookalikes in _LOOKALIKES.items():
            line = lookalikes.sub(plain, line)
    return line.strip()


_Reading = Callable[[str], str]
_READINGS: tuple[_Reading, ...] = (str, str.rstrip, str.strip, _folded)
"""The ways to compare lines, the strictest first."""


class _LineEdit(NamedTuple):
    """The lines from `start` to `end` become `lines`."""

    start: int
    end: int
    lines: list[str]


def find_hunks(name: str, text: str, hunks: Sequence[PatchHunk]) -> Match:
    """The replacements that the hunks make. Raises `ToolError`, which names the first hunk that does not fit."""
    finder = _HunkFinder(name, text)
    for number, hunk in enumerate(hunks, 1):
        finder.place(number, hunk)
    if not finder.edits:
        raise ToolError(f"The patch has no `-` or `+` line for {name}.")
    return Match(list(_replacements(text, finder.edits)), " ".join(finder.notes))


class _HunkFinder:
    """Goes down a file, and places each hunk at its first match after the hunk before it."""

    def __init__(self, name: str, text: str) -> None:
        self.edits: list[_LineEdit] = []
        self.notes: list[str] = []
        self._name = name
        self._text = text
        self._lines = [line.removesuffix("\n") for line in lines_of(text)]
        self._lines_by_reading: dict[_Reading, list[str]] = {}
        self._position = 0
        self._last_anchors: list[str] = []

    def place(self, number: int, hunk: PatchHunk) -> None:
        """Add a hunk's edits. Its context may take in its own anchor, or the context of the hunk before it."""
        earliest = self.edits[-1].end if self.edits else 0
        for anchor in hunk.anchors[self._count_passed_anchors(hunk) :]:
            index = self._find_anchor(anchor)
            if index is None:
                raise self._not_found(number, [anchor])
            earliest = index
            self._position = index + 1
        self._last_anchors = hunk.anchors
        if not hunk.old:
            self._add_edits(hunk, self._position if hunk.anchors and not hunk.is_at_end else len(self._lines))
            return
        start = self._find_hunk(hunk, earliest)
        if start is None and len(hunk.old) > 1 and hunk.lines[-1] == (" ", ""):
            # A model takes the file's last line break for an empty line.
            hunk = replace(hunk, lines=hunk.lines[:-1])
            start = self._find_hunk(hunk, earliest)
        if start is None:
            raise self._not_found(number, hunk.old)
        if self._lines[start : start + len(hunk.old)] != hunk.old:
            self.notes.append(f"Hunk {number} matched loosely, at line {start + 1}; the file's own style was kept.")
        if not (hunk.anchors or hunk.is_at_end) and self._find_by(str, hunk.old, start + 1) is not None:
            self.notes.append(f"Hunk {number} matches several places. The first, at line {start + 1}, was taken.")
        self._add_edits(hunk, start)

    def _find_hunk(self, hunk: PatchHunk, earliest: int) -> int | None:
        starts = [self._position, earliest]
        if hunk.is_at_end:
            starts.insert(0, max(earliest, len(self._lines) - len(hunk.old)))
        found = (self._find(hunk.old, start) for start in starts)
        return next((index for index in found if index is not None), None)

    def _count_passed_anchors(self, hunk: PatchHunk) -> int:
        """How many of a hunk's first anchors name a class or a function that the hunk before it is in too."""
        # A hunk with only new lines has no place but that of its last anchor.
        anchors = hunk.anchors if hunk.old else hunk.anchors[:-1]
        earlier = self._last_anchors
        if anchors and anchors[0] in earlier[1:] and self._find_anchor(anchors[0]) is None:
            # The model left out the outer anchors this time.
            earlier = earlier[earlier.index(anchors[0]) :]
        count = 0
        for anchor, passed in zip(anchors, earlier, strict=False):
            if anchor != passed:
                break
            count += 1
        return count

    def _find_anchor(self, anchor: str) -> int | None:
        """The index of the next line that is the anchor, or else of the next that holds it.

        It may match a part of a word only if no line of the file holds it as whole words.
        """
        index = self._find_by(_folded, [anchor], self._position)
        if index is not None:
            return index
        wanted = _folded(anchor)
        lines = self._read(_folded)
        holding = [index for index, line in enumerate(lines) if wanted in line]
        as_words = regex.compile(_NOT_INSIDE_A_WORD + regex.escape(wanted) + _NOT_INSIDE_A_WORD)
        whole = [index for index in holding if as_words.search(lines[index])]
        return next((index for index in whole or holding if index >= self._position), None)

    def _find(self, wanted: list[str], start: int) -> int | None:
        found = (self._find_by(reading, wanted, start) for reading in _READINGS)
        return next((index for index in found if index is not None), None)

    def _find_by(self, reading: _Reading, wanted: list[str], start: int) -> int | None:
        lines = self._read(reading)
        wanted = list(map(reading, wanted))
        for index in range(start, len(lines) - len(wanted) + 1):
            if lines[index] == wanted[0] and lines[index : index + len(wanted)] == wanted:
                return index
        return None

    def _read(self, reading: _Reading) -> list[str]:
        if reading not in self._lines_by_reading:
            self._lines_by_reading[reading] = list(map(reading, self._lines))
        return self._lines_by_reading[reading]

    def _add_edits(self, hunk: PatchHunk, start: int) -> None:
        """Add an edit for each run of changed lines. The lines between them keep their bytes."""
        actual = self._lines[start : start + len(hunk.old)]
        new = iter(reindented_lines(hunk.new, quoted=hunk.old, actual=actual))
        index = start
        for sign, _ in hunk.lines:
            added = [] if sign == "-" else [next(new)]
            end = index if sign == "+" else index + 1
            if sign != " ":
                is_adjacent = self.edits and self.edits[-1].end == index
                edit = self.edits.pop() if is_adjacent else _LineEdit(index, index, [])
                edit.lines.extend(added)
                self.edits.append(edit._replace(end=end))
            index = end
        self._position = index

    def _not_found(self, number: int, wanted: list[str]) -> ToolError:
        problem = f"Hunk {number} does not match {self._name}."
        above = self._find(wanted, 0)
        if above is not None:
            return ToolError(
                f"{problem} Its text is at line {above + 1}, above its `@@` line or the hunk before it. "
                "Give the hunks in the file's order."
            )
        known = set(self._read(_folded))
        if missing := next((line for line in wanted if _folded(line) not in known), ""):
            problem += f" The file has no line {missing[:200]!r}."
        hint = nearest_text(self._text, "\n".join(wanted))
        return ToolError(f"{problem} {hint}")


def _replacements(text: str, edits: list[_LineEdit]) -> Iterator[Replacement]:
    """The edits by their offsets in the text. A text with no final line break still has none afterwards."""
    offsets = [0, *accumulate(map(len, lines_of(text)))]
    count = len(offsets) - 1
    for start, end, lines in edits:
        new = "".join(f"{line}\n" for line in lines)
        begin = offsets[start]
        if end == count and text and not text.endswith("\n"):
            new = new.removesuffix("\n")
            if start == count:
                new = f"\n{new}"
            elif not lines:
                begin = max(begin - 1, 0)
        yield Replacement(begin, offsets[end], new)
