"""A call found in text, and the bounded search for it."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from jchatmind_tui.llm.textcalls.lenient_json import UnreadableError

_MAX_BLOCKS = 100
_MAX_FAILURES = 4
"""A failure may have read to the end of the text, so the next attempt reads it all again."""


class Call(NamedTuple):
    name: str
    arguments: Any
    certain: bool = True
    """False if ordinary data or prose has this shape too."""


class Found(NamedTuple):
    call: Call
    start: int
    end: int
    exact: bool = False


class Broken(NamedTuple):
    error: UnreadableError
    start: int
    end: int


class Block(NamedTuple):
    calls: list[Call]
    end: int
    exact: bool = False


Candidate = Found | Broken
BlockReader = Callable[[re.Match[str]], Block]


def scan(text: str, opening: re.Pattern[str], read: BlockReader) -> Iterator[Candidate]:
    position = failures = 0
    for _ in range(_MAX_BLOCKS):
        if failures == _MAX_FAILURES or not (match := opening.search(text, position)):
            return
        try:
            calls, position, exact = read(match)
            yield from (Found(call, match.start(), position, exact) for call in calls)
        except UnreadableError as error:
            position, failures = match.end(), failures + 1
            yield Broken(error, match.start(), line_end(text, position))


def line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end
