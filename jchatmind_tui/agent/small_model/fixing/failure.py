"""Reading the output of a test run. A small model reads slowly, so it gets only the lines that say what went wrong."""

import re
from itertools import pairwise
from typing import NamedTuple

from jchatmind_tui.core.text import one_line

_MAX_LINES = 4
_MAX_LINE_CHARACTERS = 160
_MAX_PLACES = 60
_CAUSE = re.compile(
    r"^E {2,}\S|\w*(Error|Exception)\b|^\s*(expected|received|actual|left|right)\b|^Got: |panic|Timeout", re.I
)
_DOCTEST_LABEL = re.compile(r"^(Expected|Got):\n +", re.MULTILINE)
_NOT_A_CAUSE = re.compile(r"^(FAIL|ERROR)\w*\b|^[=_!-]{3}")
_PLACE = re.compile(r"""File "([^"]+)", line (\d+)|(?<![^\s(])(?:file://)?([^\s():]+\.\w+):(\d+)""")


class Place(NamedTuple):
    """A line of a file, counted from 0."""

    path: str
    line: int


def shortest_failure(output: str) -> str:
    """The first lines that name the cause, after the line of code that led to it. If none does, the last lines."""
    output = _DOCTEST_LABEL.sub(r"\1: ", output)
    lines = [line for line in _lines_of(output) if line.strip(" ^~") and not _NOT_A_CAUSE.match(line)]
    kept: list[str] = []
    for before, line in pairwise(["", *lines]):
        if _CAUSE.search(line):
            is_code = not kept and before.startswith(" ") and not _PLACE.search(before)
            kept += [before, line] if is_code else [line]
    distinct = list(dict.fromkeys(line.removeprefix("E ").strip() for line in kept or lines[-_MAX_LINES:]))
    return "\n".join(one_line(line, _MAX_LINE_CHARACTERS) for line in distinct[:_MAX_LINES])


def places_in(output: str) -> list[Place]:
    """The lines that the output names, the last first."""
    matches = (match for line in _lines_of(output) for match in _PLACE.finditer(line))
    places = [Place(match[1] or match[3], int(match[2] or match[4]) - 1) for match in matches]
    return list(dict.fromkeys(reversed(places)))[:_MAX_PLACES]


def _lines_of(output: str) -> list[str]:
    return [line[: 4 * _MAX_LINE_CHARACTERS] for line in output.split("\n")]
