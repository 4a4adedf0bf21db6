"""Line differences, for showing a change and for carrying style from old lines to new ones."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

# Indel gives the diff that people expect, but takes a bit of memory for each pair of lines.
_MOST_LINE_PAIRS = 20_000**2


class Run(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    same: bool
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def runs(old: Sequence[str], new: Sequence[str]) -> Iterator[Run]:
    """Alternating stretches of kept and of changed lines."""
    from rapidfuzz.distance import Indel, Levenshtein

    numbers: dict[str, int] = {}
    left, right = ([numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new))
    if len(left) * len(right) <= _MOST_LINE_PAIRS:
        opcodes = Indel.opcodes(left, right)
    else:
        opcodes = Levenshtein.opcodes(left, right, score_hint=64)
    for same, group in groupby(opcodes, key=lambda opcode: opcode.tag == "equal"):
        span = list(group)
        yield Run(same, span[0].src_start, span[-1].src_end, span[0].dest_start, span[-1].dest_end)


def counterparts(old: Sequence[str], new: Sequence[str]) -> list[int]:
    """For each new line, the index of the old line that it keeps, replaces or follows."""
    return [
        max(0, min(run.old_start + offset, run.old_end - 1))
        for run in runs(old, new)
        for offset in range(run.new_end - run.new_start)
    ]


def tally(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many lines were added, and how many removed."""
    kept = sum(run.old_end - run.old_start for run in runs(old, new) if run.same)
    return len(new) - kept, len(old) - kept
