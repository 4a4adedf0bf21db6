"""Shortening the very long lines of a diff, so that their changes are in view. No change is left out."""

import re
from itertools import accumulate

from jchatmind_tui.core.diff import runs
from jchatmind_tui.core.language import tr
from jchatmind_tui.tui.drawing.lines import Line, Span

LONG_LINE = 240
CHANGED = "changed"
"""Marks the spans that differ. Whoever draws them gives them a real role."""
WORD = re.compile(r"[A-Za-z0-9_]+|\s+|.")
_AROUND_A_CHANGE = 30
# Leaving out less than this would save no room.
_MIN_LEFT_OUT = 40


def shortened_context(text: str) -> Line:
    """The start of a long line that has not changed."""
    return [Span(text[:_AROUND_A_CHANGE]), _gap(len(text) - _AROUND_A_CHANGE)]


def changed_parts(text: str, other: str) -> Line:
    """A long line as the parts in which it differs from its `other` version, with a little of the text around each."""
    if not other:
        return [Span(text)]
    words, other_words = ([match[0] for match in WORD.finditer(line)] for line in (text, other))
    offsets = [0, *accumulate(map(len, words))]
    stretches = list(runs(words, other_words))
    line: Line = []
    for run in stretches:
        part = text[offsets[run.old_start] : offsets[run.old_end]]
        if run.same:
            line += _shortened(part, is_first=run is stretches[0], is_last=run is stretches[-1])
        else:
            line.append(Span(part, CHANGED))
    return line


def _shortened(text: str, *, is_first: bool, is_last: bool) -> Line:
    """Unchanged text reduced to what adjoins a change and a count of the rest, unless that would save little."""
    head = 0 if is_first else _AROUND_A_CHANGE
    tail = 0 if is_last else _AROUND_A_CHANGE
    left_out = len(text) - head - tail
    if left_out < _MIN_LEFT_OUT:
        return [Span(text)]
    return [Span(text[:head]), _gap(left_out), Span(text[len(text) - tail :])]


def _gap(count: int) -> Span:
    return Span(tr(f"‹{count:,} unchanged›"), "italic muted")
