"""Finding the text that an edit means, when the model copied it imperfectly."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from rapidfuzz import fuzz, process

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.text import counted
from jchatmind_tui.workspace.indentation import reindented
from jchatmind_tui.workspace.spelling import composed
from jchatmind_tui.workspace.textfile import Replacement
from jchatmind_tui.workspace.tokens import TOKEN, canonical, with_invisibles_of

_LINE_NUMBER = re.compile(r"^ *\d+(?:(\t| ?[|:→│])|$)", re.MULTILINE)
_TRAILING_SPACES = re.compile(r"[ \t]*(?=\n|\Z)")
_MAX_LISTED = 10
_NEAREST_LINES = 12


class Match(NamedTuple):
    """The replacements that an edit makes, and a note for the model on how they were found."""

    replacements: list[Replacement]
    note: str = ""


def find(name: str, text: str, old: str, new: str, *, every: bool = False) -> Match:
    """Find where `old` is in `text`. Raises `ToolError`, saying what to try next, unless the edit is unambiguous."""
    occurrences = _occurrences(text, old, overlapping=not every)
    starts = [start for start in occurrences if not _splits_a_character(text, start + len(old))]
    if starts:
        _check_unique(name, text, starts, every)
        missed = composed(text).count(composed(old)) - len(starts) if every else 0
        note = f"Not replaced: {counted(missed, 'place')} with it in another Unicode form. Call again for those."
        return Match([Replacement(start, start + len(old), new) for start in starts], note if missed > 0 else "")
    readings = [(old, new, "its whitespace and invisible characters")]
    if _is_numbered(old):
        readings.append((*_unnumbered(text, old, new), "the line numbers copied into it"))
    for meant_old, meant_new, ignored in readings:
        if spans := _spans_ignoring_whitespace(text, meant_old, every):
            _check_unique(name, text, [start for start, _ in spans], every)
            replacements = [_loose_replacement(text, start, end, old=meant_old, new=meant_new) for start, end in spans]
            return Match(replacements, f"`old_string` matched ignoring {ignored}; the file's own style was kept.")
    raise ToolError(_not_found_message(name, text, *readings[-1][:2]))


def _splits_a_character(text: str, position: int) -> bool:
    """Whether an accent follows that belongs to the letter before `position`."""
    return position < len(text) and bool(unicodedata.combining(text[position]))


def _loose_replacement(text: str, start: int, end: int, old: str, new: str) -> Replacement:
    """The replacement for an inexact match, with `new` given the file's indentation and invisible characters."""
    trailing = _TRAILING_SPACES.match(text, end)
    actual = text[start : trailing.end() if trailing else end]
    old, new = with_invisibles_of(actual, old, new)
    return reindented(text, start, end, old=old, new=new)


def _occurrences(text: str, needle: str, *, overlapping: bool) -> Iterator[int]:
    """The offsets of `needle`. Overlapping matches only prove ambiguity, so that search stops early."""
    start = text.find(needle)
    found = 0
    while start >= 0 and not (overlapping and found > _MAX_LISTED):
        yield start
        start = text.find(needle, start + (1 if overlapping else len(needle)))
        found += 1


def _check_unique(name: str, text: str, starts: list[int], every: bool) -> None:
    """Raise a ToolError that lists the matches if there are several, unless `every` one is to be replaced."""
    if len(starts) > 1 and not every:
        count = f"more than {_MAX_LISTED}" if len(starts) > _MAX_LISTED else len(starts)
        indices = [text.count("\n", 0, start) for start in starts[:_MAX_LISTED]]
        lines = text.split("\n")
        places = f"{count} places in {name} (lines {', '.join(str(index + 1) for index in indices)})"
        found = [lines[index].strip()[:200] for index in dict.fromkeys(indices)]
        advice = "Add nearby lines so that it matches one, or set replace_all."
        if len(set(found)) > 1:
            advice = "\n".join(["Set replace_all, or give as `old_string` the whole line that you mean:", *found])
        raise ToolError(f"`old_string` matches {places}. Nothing was changed. {advice}")


def _is_numbered(text: str) -> bool:
    """Whether every non-blank line begins with a line number."""
    return all(_LINE_NUMBER.match(line) for line in text.split("\n") if line.strip())


def _unnumbered(text: str, old: str, new: str) -> tuple[str, str]:
    """`old` and `new` without copied line numbers. Only the style of `old` is removed: `new` may hold `404: `."""
    separator = re.escape(max(_LINE_NUMBER.findall(old), default=""))
    if not separator:
        return old, new

    def without_numbers(quoted: str, gap: str) -> str:
        bare = "|$" if _is_numbered(quoted) and re.search(rf"\d{separator}", quoted) else ""
        return re.sub(rf"(?m)^ *\d+(?:{separator}{gap}{bare})", "", quoted)

    # Whether a space after the separator is part of it or of the indentation, only the file can say.
    gap = " ?" if f"\n{without_numbers(old, ' ?')}" in f"\n{text}" else ""
    return without_numbers(old, gap), without_numbers(new, gap)


def _canonical(text: str) -> str:
    """Tokens between NULs, which no text holds, so that a substring search respects their edges."""
    return "\0" + "".join(canonical(token) + "\0" for token in TOKEN.findall(text))


def _spans_ignoring_whitespace(text: str, old: str, every: bool) -> list[tuple[int, int]]:
    """Where `old` occurs, whitespace aside. With several matches and no `every`, each span is just its first token."""
    if not TOKEN.search(old.strip()):
        return []
    haystack, needle = _canonical(text), _canonical(old.strip())
    length = needle.count("\0") - 1
    tokens = TOKEN.finditer(text)
    starts = list(_occurrences(haystack, needle, overlapping=not every))
    if len(starts) > 1 and not every:
        length = 1  # They may overlap, and only their lines are needed.
    spans = []
    next_start = 0
    for start in starts:
        skipped = haystack.count("\0", next_start, start)
        matched = list(islice(tokens, skipped, skipped + length))
        spans.append((matched[0].start(), matched[-1].end()))
        next_start = start + 1 if length == 1 else start + len(needle) - 1
    return spans


def _not_found_message(name: str, text: str, old: str, new: str) -> str:
    message = f"`old_string` is not in {name}. Nothing was changed."
    if len(new.strip()) > 8 and new in text:
        message += " `new_string` is there already, so this edit may have been made."
    return f"{message} {nearest_text(text, old)}"


def nearest_text(text: str, old: str) -> str:
    """A hint for the model that quotes the lines of `text` which are most like `old`."""
    lines = text.split("\n")
    wanted = old.strip("\n").split("\n")
    anchor = max(range(len(wanted)), key=lambda index: len(wanted[index].strip()))
    shortened = [line.strip()[:200] for line in lines]
    nearest = process.extractOne(wanted[anchor].strip()[:200], shortened, scorer=fuzz.ratio, score_cutoff=35)
    if nearest is None and len(lines) <= _NEAREST_LINES and len(text) < 1000:
        return f"Copy it from what the file holds, and try again:\n{text.rstrip()}"
    if nearest is None:
        return "Read the file, and copy the text to replace exactly."
    first = max(0, nearest[2] - min(anchor, _NEAREST_LINES // 2))
    shown = "\n".join(line[:300] for line in lines[first : first + min(len(wanted) + 1, _NEAREST_LINES)])
    return f"The nearest text, from line {first + 1}, is:\n{shown.rstrip()}"
