"""The ways in which a search pattern may be meant."""

import math
from contextlib import suppress
from dataclasses import dataclass, field

import regex

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.workspace.spelling import composed

_MAX_REPEATS = 100_000
_MAX_PATTERN_CHARACTERS = 2000


@dataclass
class Reading:
    """One way to understand a pattern, with what it has found so far."""

    expression: regex.Pattern[str]
    note: str = ""
    results: list[str] = field(default_factory=list)
    """The text to show for each match, or for each file if only files are shown."""


def readings_of(pattern: str, *, ignore_case: bool) -> list[Reading]:
    """The pattern as a regular expression, and then what else it may mean. The first that matches anything counts."""
    if len(pattern) > _MAX_PATTERN_CHARACTERS or _most_repeats(pattern) > _MAX_REPEATS:
        raise ToolError("That pattern is too large. Use a shorter one, with smaller repeat counts.")
    pattern = composed(pattern)
    flags = regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0)
    plain = regex.compile(regex.escape(pattern), flags)
    try:
        readings = [Reading(regex.compile(pattern, flags))]
    except regex.error as error:
        return [Reading(plain, f"Searched as plain text, since as a pattern: {error}.")]
    if regex.search(r"[\\^$*+?(\[{|]", pattern):
        readings.append(Reading(plain, "Nothing matches it as a regular expression. These match it as plain text."))
    from_grep = regex.sub(r"\\[<>]", r"\\b", regex.sub(r"\\([|()])", r"\1", pattern))
    if regex.search(r"\\[|<>]", pattern):
        with suppress(regex.error):
            note = f"Nothing matches it as written. These match it as grep reads it: {from_grep}"
            readings.append(Reading(regex.compile(from_grep, flags), note))
    return readings


def _most_repeats(pattern: str) -> int:
    """An upper bound on the copies that `regex` makes of counted repeats as it compiles, where no timeout reaches.

    The count of a single character adds to the others. Any other count may multiply them all.
    """
    counts = regex.findall(r"([\w.\]]?)\{(\d+)", pattern)
    added = sum(int(count) for character, count in counts if character)
    return max(added, 1) * math.prod(max(int(count), 1) for character, count in counts if not character)
