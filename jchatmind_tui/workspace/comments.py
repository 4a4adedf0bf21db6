"""The user's comments on the lines of a diff or the steps of a plan, and the one message that they become."""

from collections.abc import Mapping
from typing import NamedTuple

from jchatmind_tui.workspace.review import FileReview, Hunk

_MAX_QUOTED_CHARACTERS = 300
_NO_LINE = -1


class FileLine(NamedTuple):
    """A line of a diff. It stays the same line whichever hunks are accepted."""

    file: FileReview
    hunk: Hunk | None
    """The hunk that adds the line. None for a line that the file has already."""
    offset: int
    """The index in the hunk's lines, or in the old file's."""

    @classmethod
    def at(cls, file: FileReview, number: int) -> "FileLine":
        """The line that has this number, counted from 1, once the accepted hunks are applied."""
        index = number - 1
        for hunk in file.hunks:
            if not hunk.accepted or index < hunk.start:
                continue
            if index < hunk.start + len(hunk.lines):
                return cls(file, hunk, index - hunk.start)
            index -= _growth(hunk)
        return cls(file, None, min(index, len(file.old) - 1))

    @classmethod
    def whole(cls, file: FileReview) -> "FileLine":
        """Stands for a file's change as a whole, such as a move, where there is no line to point at."""
        return cls(file, None, _NO_LINE)

    def after_rewrite(self) -> "FileLine":
        """This line once the user has edited the file: the nearest added line like it, or else the whole file."""
        if self.hunk is None or self.hunk in self.file.hunks:
            return self
        added = (FileLine(self.file, hunk, offset) for hunk in self.file.hunks for offset in range(len(hunk.lines)))
        same = (line for line in added if line.text == self.text)
        return min(same, key=lambda line: abs(line.number - self.number), default=FileLine.whole(self.file))

    @property
    def number(self) -> int:
        """The line's number once the accepted hunks are applied. A line that goes has the number where it would be."""
        start = self.hunk.start if self.hunk else self.offset
        above = (hunk for hunk in self.file.hunks if hunk.accepted and hunk.end <= start and hunk is not self.hunk)
        return start + sum(map(_growth, above)) + (self.offset if self.hunk else 0) + 1

    @property
    def text(self) -> str:
        lines = self.hunk.lines if self.hunk else self.file.old
        return lines[self.offset].rstrip("\n") if self.offset != _NO_LINE else ""

    @property
    def place(self) -> str:
        """Where the line is, for the model."""
        name = self.file.change.name
        if self.offset == _NO_LINE:
            return name
        if self.hunk:
            return f"{name}:{self.number}" + ("" if self.hunk.accepted else " (proposed, and not applied)")
        is_removed = any(hunk.accepted and hunk.start <= self.offset < hunk.end for hunk in self.file.hunks)
        return f"{name}:{self.offset + 1} (an old line, now removed)" if is_removed else f"{name}:{self.number}"


class PlanStep(NamedTuple):
    """A step of a plan, counted from 1."""

    number: int
    text: str

    @property
    def place(self) -> str:
        return f"Step {self.number} of the plan"


Target = FileLine | PlanStep


def as_message(comments: Mapping[Target, str]) -> str:
    """Comments as one message, by file and line. Each has its place and the text that it is about."""

    def order(target: Target) -> tuple[str, int]:
        return target.file.change.name if isinstance(target, FileLine) else "", target.number

    parts = []
    for target in sorted(comments, key=order):
        quote = [f"> {target.text[:_MAX_QUOTED_CHARACTERS]}"] if target.text else []
        parts.append("\n".join([target.place, *quote, comments[target]]))
    return "\n\n".join(parts)


def _growth(hunk: Hunk) -> int:
    return len(hunk.lines) - (hunk.end - hunk.start)
