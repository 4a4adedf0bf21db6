"""Searching files one by one. Only this decides what a search finds."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal

from jchatmind_tui.config.own_files import is_own_hard_link, read_bytes
from jchatmind_tui.core.decoding import is_surely_binary
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.text import listed
from jchatmind_tui.tools.read import streamed_lines
from jchatmind_tui.tools.search.matching import Match, Matcher, split_lines, with_context
from jchatmind_tui.tools.search.readings import Reading
from jchatmind_tui.workspace.boundary import OwnFileError, holds_private_key
from jchatmind_tui.workspace.files import TooLargeError, Workspace
from jchatmind_tui.workspace.spelling import composed
from jchatmind_tui.workspace.textfile import BinaryFileError

Output = Literal["lines", "files", "count"]
_MAX_SKIPPED_NAMED = 5
_SAMPLE_BYTES = 1 << 15


@dataclass(kw_only=True)
class Searcher:
    """Searches files for each reading of a pattern until a deadline, and records the files that it skips."""

    workspace: Workspace
    readings: list[Reading]
    output: Output
    context: int
    max_results: int
    deadline: float
    _secret: list[str] = field(default_factory=list)
    _binary: list[str] = field(default_factory=list)
    _unreadable: list[str] = field(default_factory=list)

    def search_all(self, paths: Iterable[str]) -> None:
        """Search the files until there are more results than can be shown, noting those that cannot be read."""
        for path in map(Path, paths):
            try:
                self.search(path)
            except OwnFileError:
                # A note would appear only if the file holds the pattern's text, and so would tell what it holds.
                continue
            except BinaryFileError:
                self._binary.append(self.workspace.boundary.name(path))
            except (ToolError, PermissionError):
                self._unreadable.append(self.workspace.boundary.name(path))
            if len(self.readings[0].results) > self.max_results:
                return

    def search(self, path: Path) -> None:
        """Add the file's results to `readings`, up to the first that has any. Skip a file that may hold secrets."""
        name = self.workspace.boundary.name(path)
        if self.workspace.boundary.is_secret(path):
            self._secret.append(name)
            return
        text = self._text_of(path, name)
        if text and holds_private_key(text):
            self._secret.append(name)
            return
        for reading in self.readings:
            matcher = Matcher(reading.expression, self.deadline)
            matches = matcher.in_lines(self._lines(path, text)) if text is None else matcher.in_text(text)
            room = max(0, self.max_results + 1 - len(reading.results))
            reading.results.extend(islice(self._results(name, matches, self._lines(path, text)), room))
            if reading.results:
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

    def _text_of(self, path: Path, name: str) -> str | None:
        """The text of a file, or None if it is too large to hold. Of a large binary file, only the start is read."""
        with suppress(OSError):
            status = path.stat()
            is_worth_a_look = status.st_size > _SAMPLE_BYTES and not is_own_hard_link(status)
            if is_worth_a_look and is_surely_binary(read_bytes(path, _SAMPLE_BYTES), self.workspace.encoding):
                raise BinaryFileError(name, status.st_size)
        try:
            return composed(self.workspace.text_file(path).text)
        except TooLargeError:
            return None

    def _lines(self, path: Path, text: str | None) -> Iterator[str]:
        """The lines of a file. `text` is None if the file is too large to hold."""
        if text is None:
            yield from map(composed, streamed_lines(path, self.workspace.encoding, self.deadline))
        else:
            yield from split_lines(text)

    def _results(self, name: str, matches: Iterator[Match], lines: Iterable[str]) -> Iterator[str]:
        """What is shown of one file's matches."""
        if self.output == "files":
            if next(matches, None):
                yield name
        elif self.output == "count":
            if count := sum(1 for _ in matches):
                yield f"{name}:{count}"
        elif self.context:
            if first_matches := list(islice(matches, self.max_results + 1)):
                yield from with_context(name, first_matches, lines, self.context)
        else:
            yield from (f"{name}:{match.number}: {match.excerpt}" for match in matches)
