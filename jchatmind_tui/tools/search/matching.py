"""Finding the lines of one file that match, and showing them."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import regex

_CONTEXT_CHARACTERS = 150


class Match(NamedTuple):
    """A line that matches."""

    number: int
    excerpt: str


class Matcher:
    """Finds the lines that an expression matches. Raises `TimeoutError` once the deadline has passed."""

    def __init__(self, expression: regex.Pattern[str], deadline: float) -> None:
        self._expression = expression
        self._deadline = deadline

    def in_text(self, text: str) -> Iterator[Match]:
        """The matching lines. If no single line matches, the lines at which a multi-line match begins."""
        match = self._first_match(text)
        if match is None:
            return
        lines = split_lines(text)
        single = self.in_lines(lines)
        if first := next(single, None):
            yield first
            yield from single
            return
        number = 1
        counted_to = last_given = 0
        while match and match[0]:
            number += text.count("\n", counted_to, match.start())
            counted_to = match.start()
            if number > last_given:
                yield Match(number, _excerpt(lines[number - 1], 0))
            last_given = number
            match = self._first_match(text, match.end())

    def in_lines(self, lines: Iterable[str]) -> Iterator[Match]:
        for number, line in enumerate(lines, 1):
            if match := self._first_match(line):
                yield Match(number, _excerpt(line, match.start()))

    def _first_match(self, text: str, start: int = 0) -> regex.Match[str] | None:
        seconds_left = self._deadline - time.monotonic()
        if seconds_left <= 0:
            raise TimeoutError
        return self._expression.search(text, start, timeout=seconds_left, concurrent=True)


def split_lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def with_context(name: str, matches: list[Match], lines: Iterable[str], context: int) -> Iterator[str]:
    """For each match, its line and the lines around it. No line is shown twice, and `--` stands before each gap."""
    wanted = {number for match in matches for number in range(match.number - context, match.number + context + 1)}
    numbered = enumerate(islice(lines, max(wanted)), 1)
    shown = {number: f"{name}-{number}- {_excerpt(line, 0)}" for number, line in numbered if number in wanted}
    shown |= {match.number: f"{name}:{match.number}: {match.excerpt}" for match in matches}
    last_shown = 0
    for index, match in enumerate(matches):
        first = max(match.number - context, last_shown + 1)
        block = ["--"] if index == 0 or first > last_shown + 1 else []
        last_shown = match.number + context
        if index + 1 < len(matches):
            last_shown = min(last_shown, matches[index + 1].number - 1)
        block += [shown[number] for number in range(first, last_shown + 1) if number in shown]
        yield "\n".join(block)


def _excerpt(line: str, column: int) -> str:
    """The line, or the part of a long line that is around the column."""
    line = line.rstrip()
    start = max(0, column - _CONTEXT_CHARACTERS)
    end = column + 2 * _CONTEXT_CHARACTERS
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
