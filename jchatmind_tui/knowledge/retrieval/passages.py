"""Splitting a text into passages, at paragraph breaks where possible."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jchatmind_tui.core.secrets import Redactor

_MIN_CHARACTERS = 500
_MAX_CHARACTERS = 1600
_PARAGRAPH_BREAK = re.compile(r"\n\n(?=([ \t]*)\S)")
_EMBEDDED_CHARACTERS = 1200


class Passage(NamedTuple):
    """A piece of a file or a message, the unit that is indexed and retrieved."""

    source: str
    """The key of the file or message."""
    title: str
    first_line: int
    text: str

    @property
    def last_line(self) -> int:
        return self.first_line + self.text.count("\n")

    @property
    def gist(self) -> str:
        """The title and the start of the text, as sent to an embedding model."""
        return f"{self.title}\n{' '.join(self.text.split())}"[:_EMBEDDED_CHARACTERS]

    def redacted(self, redactor: Redactor) -> "Passage":
        """A copy without secrets, since a key may have been configured after the passage was indexed."""
        return self._replace(title=redactor.clean(self.title), text=redactor.clean(self.text))


def passages_of(source: str, title: str, text: str) -> Iterator[Passage]:
    """Split a text into passages."""
    start = 0
    line = 1
    while start < len(text):
        piece = text[start : _end(text, start)]
        if not piece.isspace():
            body = piece.lstrip("\n")
            yield Passage(source, title, line + len(piece) - len(body), body.rstrip())
        start = start + len(piece)
        line = line + piece.count("\n")


def _end(text: str, start: int) -> int:
    """Where the passage that begins at `start` ends.

    Before the least indented paragraph, which in code begins a definition; else after a line, or a word.
    """
    earliest = start + _MIN_CHARACTERS
    latest = start + _MAX_CHARACTERS
    if latest >= len(text):
        return len(text)
    breaks = [(-len(match[1]), match.end()) for match in _PARAGRAPH_BREAK.finditer(text, earliest, latest)]
    if breaks:
        return max(breaks)[1]
    return text.rfind("\n", start + 1, latest) + 1 or text.rfind(" ", earliest, latest) + 1 or latest
