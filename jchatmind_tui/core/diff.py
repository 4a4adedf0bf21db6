"""Line differences, for showing a change and for carrying style from old lines to new ones."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# The exact diff takes time and memory for each pair of lines, and holds up every thread meanwhile.
_MAX_EXACT_PAIRS = 3000**2


class Run(NamedTuple):
    """A range of lines in a diff: `old[old_start:old_end]` became `new[new_start:new_end]`."""

    same: bool
    old_start: int
    old_end: int
    new_start: int
    new_end: int


class _Match(NamedTuple):
    old_start: int
    new_start: int
    length: int


def runs(old: Sequence[str], new: Sequence[str]) -> Iterator[Run]:
    """Alternating stretches of kept and of changed lines.

    It is the shortest diff for a change of up to a few thousand lines. Past that it takes time in proportion to the
    length, and is still correct, though it may mark more lines as changed than necessary.
    """
    old_at = new_at = 0
    for old_start, new_start, length in _joined(_matches(old, new, 0, 0, may_split=True)):
        if (old_start, new_start) != (old_at, new_at):
            yield Run(same=False, old_start=old_at, old_end=old_start, new_start=new_at, new_end=new_start)
        old_at, new_at = old_start + length, new_start + length
        yield Run(same=True, old_start=old_start, old_end=old_at, new_start=new_start, new_end=new_at)
    if (old_at, new_at) != (len(old), len(new)):
        yield Run(same=False, old_start=old_at, old_end=len(old), new_start=new_at, new_end=len(new))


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


def _matches(old: Sequence[str], new: Sequence[str], old_at: int, new_at: int, *, may_split: bool) -> Iterator[_Match]:
    """The stretches that both sides share, in order. The sides begin at `old_at` and `new_at` in their files."""
    head = _common_prefix_length(old, new)
    tail = _common_prefix_length(old[head:][::-1], new[head:][::-1])
    yield _Match(old_at, new_at, head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    old_at, new_at = old_at + head, new_at + head
    if len(old) * len(new) <= _MAX_EXACT_PAIRS:
        yield from _exact_matches(old, new, old_at, new_at)
    elif may_split:
        yield from _anchored_matches(old, new, old_at, new_at)
    yield _Match(old_at + len(old), new_at + len(new), tail)


def _common_prefix_length(old: Sequence[str], new: Sequence[str]) -> int:
    differences = (index for index, (left, right) in enumerate(zip(old, new, strict=False)) if left != right)
    return next(differences, min(len(old), len(new)))


def _exact_matches(old: Sequence[str], new: Sequence[str], old_at: int, new_at: int) -> Iterator[_Match]:
    """The runs of equal lines in a shortest diff, with positions offset by `old_at` and `new_at`."""
    if not (old and new):
        return
    from rapidfuzz.distance import Indel

    numbers: dict[str, int] = {}
    left, right = ([numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new))
    for block in Indel.editops(left, right).as_matching_blocks():
        yield _Match(old_at + block.a, new_at + block.b, block.size)


def _anchored_matches(old: Sequence[str], new: Sequence[str], old_at: int, new_at: int) -> Iterator[_Match]:
    """Patience diff: match the anchors, and compare what lies between each two of them."""
    old_from = new_from = 0
    for old_index, new_index in [*_anchors(old, new), (len(old), len(new))]:
        if old_index > old_from and new_index > new_from:
            between = old[old_from:old_index], new[new_from:new_index]
            yield from _matches(*between, old_at + old_from, new_at + new_from, may_split=False)
        yield _Match(old_at + old_index, new_at + new_index, 1 if old_index < len(old) else 0)
        old_from, new_from = old_index + 1, new_index + 1


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest series of lines that both sides have equally often, and in the same order."""
    partners = _partners(old, new)
    # `ends[n]` is the smallest new index at which a rising series of n + 1 pairs ends.
    ends: list[int] = []
    last_of_length: list[int] = []
    previous = [-1] * len(old)
    for old_index, new_index in enumerate(partners):
        if new_index < 0:
            continue
        length = bisect_left(ends, new_index)
        ends[length : length + 1] = [new_index]
        last_of_length[length : length + 1] = [old_index]
        previous[old_index] = last_of_length[length - 1] if length else -1
    series = []
    old_index = last_of_length[-1] if last_of_length else -1
    while old_index >= 0:
        series.append((old_index, partners[old_index]))
        old_index = previous[old_index]
    return series[::-1]


def _partners(old: Sequence[str], new: Sequence[str]) -> list[int]:
    """For the n-th copy of each old line, the index of its n-th copy in `new`; -1 if their numbers differ."""
    surplus: dict[str, int] = defaultdict(int)
    for line in old:
        surplus[line] += 1
    first: dict[str, int] = {}
    following = [-1] * len(new)
    for index in reversed(range(len(new))):
        line = new[index]
        surplus[line] -= 1
        following[index] = first.get(line, -1)
        first[line] = index
    partners = []
    for line in old:
        index = -1 if surplus[line] else first[line]
        partners.append(index)
        if index >= 0:
            first[line] = following[index]
    return partners


def _joined(matches: Iterator[_Match]) -> Iterator[_Match]:
    """The matches, with empty ones dropped and adjacent ones merged."""
    old_start = new_start = length = 0
    for match in matches:
        if (match.old_start, match.new_start) == (old_start + length, new_start + length):
            length += match.length
        elif match.length:
            if length:
                yield _Match(old_start, new_start, length)
            old_start, new_start, length = match
    if length:
        yield _Match(old_start, new_start, length)
