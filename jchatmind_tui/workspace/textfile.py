"""A file's bytes as plain text, and back, so that bytes outside an edit never change."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from jchatmind_tui.core.decoding import decode
from jchatmind_tui.core.diff import counterparts, runs
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.proposals import FileState


class Replacement(NamedTuple):
    start: int
    end: int
    text: str


def lines_of(text: str) -> list[str]:
    """With their endings. Not str.splitlines(), which also breaks at form feeds and U+2028."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def displayed_text(state: FileState | None) -> str | None:
    """One side of a diff for another program to draw, or None if there is no file."""
    if state is None:
        return None
    try:
        return TextFile("", state.data).text
    except ToolError:
        return f"[binary, {len(state.data):,} bytes]"


def displayed_lines(state: FileState | None) -> list[str] | None:
    """The lines of one side of a diff, or None if it is binary."""
    if state is None:
        return []
    try:
        return lines_of(TextFile("", state.data).text)
    except ToolError:
        return None


class TextFile:
    """`text` has no byte-order mark and ends its lines with line feeds, whatever the file does."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name, self.data = name, data
        try:
            self._raw, self.encoding, self._mark = decode(data)
        except UnicodeError:
            raise ToolError(f"{name} is a binary file ({len(data):,} bytes), not text.") from None
        self._ending = re.compile("\r?\n" if "\n" in self._raw or "\r" not in self._raw else "\r")
        self.text = self._ending.sub("\n", self._raw) if "\r" in self._raw else self._raw

    def rewritten(self, text: str) -> bytes:
        text = text.removeprefix("\ufeff") if self._mark else text
        old, new = lines_of(self.text), lines_of(text.replace("\r\n", "\n"))
        replacements, position = [], 0
        for run in runs(old, new):
            end = position + sum(map(len, old[run.old_start : run.old_end]))
            if not run.same:
                replacements.append(Replacement(position, end, "".join(new[run.new_start : run.new_end])))
            position = end
        return self.spliced(replacements)

    def spliced(self, replacements: Sequence[Replacement]) -> bytes:
        """`replacements` are in order and do not overlap. What lies between them is copied, never re-encoded."""
        pieces, raw_at, byte_at = [self._mark], 0, len(self._mark)
        for replacement in replacements:
            start, end = self._raw_offset(replacement.start), self._raw_offset(replacement.end)
            kept = len(self._raw[raw_at:start].encode(self.encoding))
            pieces += self.data[byte_at : byte_at + kept], self._encode(self._with_endings(replacement))
            raw_at, byte_at = end, byte_at + kept + len(self._raw[start:end].encode(self.encoding))
        return b"".join([*pieces, self.data[byte_at:]])

    @cached_property
    def _shortened(self) -> list[int]:
        return [pair.start() - n for n, pair in enumerate(re.finditer("\r\n", self._raw))]

    def _raw_offset(self, offset: int) -> int:
        return offset + bisect_left(self._shortened, offset)

    def _with_endings(self, replacement: Replacement) -> str:
        """Each new line takes the ending of the old line that it stands for."""
        start, end, text = replacement
        *new, rest = text.split("\n")
        if not new:
            return text
        old = self.text[start:end].split("\n")
        endings = self._ending.findall(self._raw, self._raw_offset(start), self._raw_offset(end))
        endings.append(self._ending_near(end))
        sources = counterparts(old[:-1] or old, new)
        return "".join(line + endings[source] for line, source in zip(new, sources, strict=True)) + rest

    def _ending_near(self, offset: int) -> str:
        following = self.text.find("\n", offset)
        nearest = following if following >= 0 else self.text.rfind("\n")
        ending = self._ending.match(self._raw, self._raw_offset(nearest)) if nearest >= 0 else None
        return ending[0] if ending else "\n"

    def _encode(self, text: str) -> bytes:
        try:
            text.encode(self._repertoire)
        except UnicodeEncodeError as error:
            raise ToolError(
                f"{self.name} is encoded as {self._repertoire}, which cannot hold {text[error.start]!r}. "
                "Nothing was changed. Leave that character out, or write it as an escape."
            ) from None
        return text.encode(self.encoding)

    @cached_property
    def _repertoire(self) -> str:
        """A GBK file is detected as its superset, but whatever reads it next may know only GBK."""
        is_gbk = self.encoding.lower() == "gb18030" and self._raw.encode("gbk", "replace") == self.data
        return "GBK" if is_gbk else self.encoding
