"""Choosing what a small model is shown of a failing test, and of the code that may hold the bug."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

from jchatmind_tui.agent.small_model.fixing.failure import Place, places_in, shortest_failure
from jchatmind_tui.agent.small_model.sources import Function, Source
from jchatmind_tui.changes.weakened_tests import is_test_file

_MAX_SUSPECTS = 3
_WHOLE_FILE_CHARACTERS = 1200
_MAX_FUNCTION_CHARACTERS = 3000
_TEST_CHARACTERS = 600
_MAX_IMPORTS = 20
_NOT_THE_PROJECTS = re.compile(r"(^|/)(site-packages|node_modules|vendor)/")
_PYTHON_IMPORT = re.compile(r"^(?:from \.*([\w.]*) import \(?\s*(\w+|\*)|import ([\w.]+))", re.MULTILINE)
_SCRIPT_IMPORT = re.compile(r"""(?:from |require\()["'](\.[^"'\n]*?)(?:\.[cm]?[jt]sx?)?["']""")
_SCRIPT_ENDINGS = (".ts", ".js", ".tsx", ".jsx", ".mjs", ".cjs", "/index.ts", "/index.js")
_TEST_AFFIX = re.compile(r"^test_|[._](test|spec)(?=\.\w+$)")


class Excerpt(NamedTuple):
    """Some lines of a file."""

    source: Source
    lines: range

    @property
    def text(self) -> str:
        return self.source.part(self.lines)


class Suspect(NamedTuple):
    """A function that may hold the bug, and the code that is shown with it: all of a short file."""

    code: Excerpt
    function: Function


@dataclass
class Evidence:
    """What points to the bug: the user's request, the files that it names, and the output of the failing test."""

    request: str
    named: list[Source]
    output: str
    read: Callable[[str], Source | None]

    def __post_init__(self) -> None:
        places = (place for place in places_in(self.output) if not _NOT_THE_PROJECTS.search(place.path))
        found = ((self.read(place.path), place.line) for place in places)
        self._places = [Place(source.name, line) for source, line in found if source and line < len(source.lines)]

    def failing_test(self) -> Excerpt | None:
        """The lines around the failing one. If the output names none, the start of the test that the request names.

        With no test file at all, it is the doctest that failed.
        """
        places = [*self._places, *(Place(source.name, 0) for source in self.named)]
        for place in (place for place in places if is_test_file(place.path)):
            if source := self.read(place.path):
                return Excerpt(source, _lines_around(source, place.line))
        return next(self._doctests(), None)

    def suspects(self, test: Excerpt) -> list[Suspect]:
        """The most likely functions, first to last. None is in a test file."""
        named = [source for source in self.named if not is_test_file(source.name)]
        clues = [set(re.findall(r"\w+", text, re.ASCII)) for text in (self.request, shortest_failure(self.output))]
        clues.append(set(re.findall(r"\w+", test.text, re.ASCII)))
        ranked = []
        for source in named or self._related_to(test.source):
            is_short = len(source.text) <= _WHOLE_FILE_CHARACTERS
            for function in source.functions:
                has_run = any(path == source.name and line in function.lines for path, line in self._places)
                rank = (function.name in clues[0], has_run, *(function.name in words for words in clues[1:]))
                code = Excerpt(source, range(len(source.lines)) if is_short else function.lines)
                if (any(rank) or (is_short and named)) and len(code.text) <= _MAX_FUNCTION_CHARACTERS:
                    ranked.append((rank, Suspect(code, function)))
        ranked.sort(key=lambda pair: pair[0], reverse=True)
        return [suspect for _, suspect in ranked[:_MAX_SUSPECTS]]

    def _doctests(self) -> Iterator[Excerpt]:
        """The docstrings in which the output names a line."""
        for place in self._places:
            if source := self.read(place.path):
                docstrings = map(source.docstring_of, source.functions)
                yield from (Excerpt(source, lines) for lines in docstrings if place.line in lines)

    def _related_to(self, test: Source) -> list[Source]:
        """The files in the failure's stack, and those that the test imports or is named after."""
        names = dict.fromkeys([*(place.path for place in self._places), *_files_used_by(test)])
        sources = dict.fromkeys(filter(None, map(self.read, names)))
        return [source for source in sources if not is_test_file(source.name)]


def _files_used_by(test: Source) -> Iterator[str]:
    """The paths at which the code of a test may be. Most of them do not exist."""
    path = PurePosixPath(test.name)
    yield str(path.with_name(_TEST_AFFIX.sub("", path.name) or path.name))
    for match in islice(_PYTHON_IMPORT.finditer(test.text), _MAX_IMPORTS):
        module = (match[1] or match[3] or "").replace(".", "/")
        for folder in (".", "src", path.parent):
            yield from (f"{folder}/{module}{ending}" for ending in (".py", "/__init__.py", f"/{match[2]}.py"))
    for match in islice(_SCRIPT_IMPORT.finditer(test.text), _MAX_IMPORTS):
        yield from (os.path.normpath(path.parent / match[1]) + ending for ending in _SCRIPT_ENDINGS)


def _lines_around(source: Source, middle: int) -> range:
    """As many lines on both sides of one as fit in a short excerpt.

    In a long file they stay within that line's function, since the tests beside it would point to other code.
    """
    lines = source.lines
    bounds = range(len(lines))
    if len(source.text) > _WHOLE_FILE_CHARACTERS:
        bounds = next((function.lines for function in source.functions if middle in function.lines), bounds)
    first = last = middle
    room = _TEST_CHARACTERS - len(lines[middle])
    for distance in range(1, _TEST_CHARACTERS):
        for number in (middle - distance, middle + distance):
            is_next = number in (first - 1, last + 1) and number in bounds
            if is_next and len(lines[number]) < room:
                room -= len(lines[number]) + 1
                first, last = min(first, number), max(last, number)
    return range(first, last + 1)
