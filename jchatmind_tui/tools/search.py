"""search."""

import math
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import regex

from jchatmind_tui.config.own_files import is_in_own_folder
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.core.text import counted, listed
from jchatmind_tui.tools.definition import tool
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.listing import Selection, first_that_fit
from jchatmind_tui.tools.read import streamed_lines
from jchatmind_tui.workspace.boundary import holds_private_key
from jchatmind_tui.workspace.files import TooLargeError, Workspace
from jchatmind_tui.workspace.spelling import composed
from jchatmind_tui.workspace.textfile import BinaryFileError

MAX_MATCHES = 100
_CONTEXT_CHARACTERS = 150
_MAX_REPEATS = 100_000
_MAX_PATTERN_CHARACTERS = 2000
_MAX_SKIPPED_NAMED = 5


@tool(kind="search", aliases="grep rg find search_files search_code grep_search search_file_content 搜索")
def search(
    workspace: Workspace,
    limits: ToolLimits,
    /,
    pattern: str,
    path: str = ".",
    glob: str = "",
) -> ToolOutput:
    """Find a regular expression in the files."""
    selection = Selection(workspace, path, glob)
    searcher = _Searcher(workspace, _readings(pattern), time.monotonic() + limits.search_seconds)
    notes = []
    try:
        if selection.place.is_dir():
            searcher.search_all(_files(selection, workspace))
        else:
            searcher.search(selection.place)
    except TimeoutError:
        notes.append(f"Stopped after {limits.search_seconds:g} s. Simplify the pattern or narrow the path.")
    reading = next((reading for reading in searcher.readings if reading.lines), searcher.readings[0])
    shown, has_more = first_that_fit(reading.lines, MAX_MATCHES, limits.characters)
    nothing = "No matches so far." if notes else "No matches."
    if reading.note:
        notes.append(reading.note)
    if has_more:
        notes.append("There are more matches. Narrow the pattern, the path or the glob.")
    notes += searcher.notes_on_skipped(with_binary=not shown)
    if not shown:
        if selection.glob and not searcher.file_count:
            notes.append(f"No file was searched, since none matches the glob {selection.pattern}.")
        notes += selection.notes_on_skipped()
    lines = (shown or [nothing]) + [f"[{note}]" for note in notes]
    return ToolOutput("\n".join(lines), counted(len(shown), "match", "matches"))


def _files(selection: Selection, workspace: Workspace) -> Iterator[Path]:
    """The files to search. A link is followed only if a glob chose it; its target is searched under its own name."""
    seen: set[Path] = set()
    for entry in selection.entries():
        if selection.glob is None:
            if entry.is_file(follow_symlinks=False):
                yield Path(entry.path)
            continue
        real = Path(os.path.realpath(entry.path))
        if entry.is_file() and real not in seen and workspace.boundary.contains(real) and not is_in_own_folder(real):
            seen.add(real)
            yield real


@dataclass
class _Reading:
    """One way to understand a pattern, with the lines that it has matched so far."""

    expression: regex.Pattern[str]
    note: str = ""
    lines: list[str] = field(default_factory=list)


def _readings(pattern: str) -> list[_Reading]:
    """The pattern as a regular expression, and then what else it may mean. The first that matches anything counts."""
    # `regex` unrolls counted repeats as it compiles, where no timeout reaches.
    repeats = math.prod(max(int(count), 1) for count in regex.findall(r"\{(\d+)", pattern[:_MAX_PATTERN_CHARACTERS]))
    if len(pattern) > _MAX_PATTERN_CHARACTERS or repeats > _MAX_REPEATS:
        raise ToolError("That pattern is too large. Use a shorter one, with smaller repeat counts.")
    pattern = composed(pattern)
    plain = regex.compile(regex.escape(pattern))
    try:
        readings = [_Reading(regex.compile(pattern, regex.MULTILINE))]
    except regex.error as error:
        return [_Reading(plain, f"Searched as plain text, since as a pattern: {error}.")]
    if regex.search(r"[\\^$*+?(\[{|]", pattern):
        readings.append(_Reading(plain, "Nothing matches it as a regular expression. These match it as plain text."))
    from_grep = regex.sub(r"\\[<>]", r"\\b", regex.sub(r"\\([|()])", r"\1", pattern))
    if regex.search(r"\\[|<>]", pattern):
        with suppress(regex.error):
            note = f"Nothing matches it as written. These match it as grep reads it: {from_grep}"
            readings.append(_Reading(regex.compile(from_grep, regex.MULTILINE), note))
    return readings


class _Searcher:
    """Searches files for each reading of a pattern until a deadline, and records the files that it skips."""

    def __init__(self, workspace: Workspace, readings: list[_Reading], deadline: float) -> None:
        self._workspace = workspace
        self.readings = readings
        self._deadline = deadline
        self.file_count = 0
        self._secret: list[str] = []
        self._binary: list[str] = []
        self._unreadable: list[str] = []

    def search_all(self, paths: Iterable[Path]) -> None:
        """Search the files until there are more matches than can be shown, noting those that cannot be read."""
        for path in paths:
            try:
                self.search(path)
            except BinaryFileError:
                self._binary.append(self._workspace.boundary.name(path))
            except (ToolError, PermissionError):
                self._unreadable.append(self._workspace.boundary.name(path))
            if len(self.readings[0].lines) > MAX_MATCHES:
                return

    def search(self, path: Path) -> None:
        """Add the file's matches to `readings`, up to the first that has any. Skip a file that may hold secrets."""
        workspace = self._workspace
        name = workspace.boundary.name(path)
        self.file_count += 1
        if workspace.boundary.is_secret(path):
            self._secret.append(name)
            return
        try:
            text = composed(workspace.text_file(path).text)
        except TooLargeError:
            text = None
        if text and holds_private_key(text):
            self._secret.append(name)
            return
        for reading in self.readings:
            if text is None:
                lines = map(composed, streamed_lines(path, workspace.encoding, self._deadline))
                matches = self._matches_in_lines(reading.expression, lines)
            else:
                matches = self._in_text(reading.expression, text)
            for match in islice(matches, max(0, MAX_MATCHES + 1 - len(reading.lines))):
                reading.lines.append(f"{name}:{match}")
            if reading.lines:
                return

    def notes_on_skipped(self, *, with_binary: bool) -> list[str]:
        notes = []
        if self._secret:
            names = listed(self._secret, _MAX_SKIPPED_NAMED)
            notes.append(f"Not searched, as they may hold secrets: {names}. read_file asks the user.")
        if self._unreadable:
            names = listed(self._unreadable, _MAX_SKIPPED_NAMED)
            notes.append(f"Not searched, as they could not be read as text: {names}. read_file says why.")
        if self._binary and with_binary:
            notes.append(f"Not searched, as they are binary: {listed(self._binary, _MAX_SKIPPED_NAMED)}.")
        return notes

    def _in_text(self, expression: regex.Pattern[str], text: str) -> Iterator[str]:
        """The matching lines. If no single line matches, the lines at which a multi-line match begins."""
        match = self._first_match(expression, text)
        if match is None:
            return
        lines = text.removesuffix("\n").split("\n")
        single = self._matches_in_lines(expression, lines)
        if first := next(single, None):
            yield first
            yield from single
            return
        while match and match[0]:
            index = text.count("\n", 0, match.start())
            yield f"{index + 1}: {_excerpt_around(lines[index].rstrip(), 0)}"
            match = self._first_match(expression, text, match.end())

    def _matches_in_lines(self, expression: regex.Pattern[str], lines: Iterable[str]) -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            if match := self._first_match(expression, line):
                yield f"{number}: {_excerpt_around(line.rstrip(), match.start())}"

    def _first_match(self, expression: regex.Pattern[str], text: str, start: int = 0) -> regex.Match[str] | None:
        """The first match from `start` on. Raise TimeoutError once the search's deadline has passed."""
        seconds_left = self._deadline - time.monotonic()
        if seconds_left <= 0:
            raise TimeoutError
        return expression.search(text, start, timeout=seconds_left, concurrent=True)


def _excerpt_around(line: str, column: int) -> str:
    start = max(0, column - _CONTEXT_CHARACTERS)
    end = column + 2 * _CONTEXT_CHARACTERS
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
