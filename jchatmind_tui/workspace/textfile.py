"""A file's bytes as plain text, and back, so that bytes outside an edit never change."""

import io
import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from jchatmind_tui.core.decoding import decode, encoding_label
from jchatmind_tui.core.diff import counterparts, runs
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.proposals import FileChange, FileState


class Replacement(NamedTuple):
    """New text for the characters from `start` to `end`."""

    start: int
    end: int
    text: str


class BinaryFileError(ToolError):
    """A file is not text in any encoding."""

    def __init__(self, name: str, size: int) -> None:
        super().__init__(f"{name} is a binary file ({size:,} bytes), not text.")


def lines_of(text: str) -> list[str]:
    """The lines of a text with their endings. Not str.splitlines(), which also breaks at form feeds and U+2028."""
    # Read line by line, so that a long file does not hold up the other threads.
    return [line for line in io.StringIO(text, newline="\n")]  # noqa: C416


def displayed(state: FileState | None, encoding: str) -> "TextFile | None":
    """One side of a diff as text, or None if it is binary. A file that does not exist is empty."""
    try:
        return TextFile("", state.data if state else b"", encoding)
    except ToolError:
        return None


def displayed_lines(state: FileState | None, encoding: str) -> list[str] | None:
    """The lines of one side of a diff, or None if it is binary."""
    file = displayed(state, encoding)
    return lines_of(file.text) if file else None


def displayed_sides(change: FileChange) -> tuple[str | None, str | None]:
    """The text before and after a change, for another program to draw. None where there is no file."""

    def side(state: FileState | None) -> str | None:
        if state is None:
            return None
        file = displayed(state, change.encoding)
        return file.text if file else f"[binary, {len(state.data):,} bytes]"

    return side(change.before), side(change.after)


class TextFile:
    """A decoded file. Its `text` has no byte-order mark and uses line feeds, whatever the bytes use."""

    def __init__(self, name: str, data: bytes, setting: str = "") -> None:
        """`setting` is the encoding of a file with no byte-order mark. If it is empty, that is detected."""
        self.name = name
        self.data = data
        self._setting = setting
        try:
            self._raw, self.encoding, self._mark = decode(data, setting)
        except UnicodeError:
            if b"\0" in data:
                raise BinaryFileError(name, len(data)) from None
            raise ToolError(f"{name} is binary, or is not {setting or 'UTF-8'} text. {self._encoding_advice}") from None
        self._ending = re.compile("\r?\n" if "\n" in self._raw or "\r" not in self._raw else "\r")
        self.text = self._ending.sub("\n", self._raw) if "\r" in self._raw else self._raw

    @property
    def encoding_label(self) -> str:
        """The name of the file's encoding. Empty for UTF-8."""
        return encoding_label(self._narrowest_encoding)

    @property
    def fixed_encoding(self) -> str:
        """The encoding setting that decodes the file's next version like this one, without detection."""
        if self._mark or (self._narrowest_encoding == "utf-8" and not self._setting):
            return ""
        return self._narrowest_encoding

    @property
    def _encoding_advice(self) -> str:
        if self._setting:
            return f"The project's `encoding` setting says {self._setting}; only the user can change it."
        return 'If it is in another encoding, ask the user to set `encoding`, as in encoding = "gbk".'

    def rewritten(self, text: str) -> bytes:
        """The file's bytes with `text` as the new content. Unchanged lines keep their bytes."""
        text = text.removeprefix("\ufeff") if self._mark else text
        old, new = lines_of(self.text), lines_of(text.replace("\r\n", "\n"))
        replacements = []
        position = 0
        for run in runs(old, new):
            end = position + sum(map(len, old[run.old_start : run.old_end]))
            if not run.same:
                replacements.append(Replacement(position, end, "".join(new[run.new_start : run.new_end])))
            position = end
        return self.spliced(replacements)

    def spliced(self, replacements: Sequence[Replacement]) -> bytes:
        """The file's bytes after ordered, non-overlapping replacements. Other bytes are copied, not re-encoded."""
        pieces = [self._mark]
        raw_at = 0
        byte_at = len(self._mark)
        for replacement in replacements:
            start, end = self._raw_offset(replacement.start), self._raw_offset(replacement.end)
            kept = len(self._raw[raw_at:start].encode(self.encoding))
            pieces += self.data[byte_at : byte_at + kept], self.encode(self._with_endings(replacement))
            raw_at = end
            byte_at += kept + len(self._raw[start:end].encode(self.encoding))
        return b"".join([*pieces, self.data[byte_at:]])

    @cached_property
    def _crlf_offsets(self) -> list[int]:
        """The offsets in `text` of the newlines that are CRLF in the file."""
        return [pair.start() - n for n, pair in enumerate(re.finditer("\r\n", self._raw))]

    def _raw_offset(self, offset: int) -> int:
        """Convert an offset in `text` to one in the raw text, where CRLF takes two characters."""
        return offset + bisect_left(self._crlf_offsets, offset)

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
        """The line ending of the line at this offset, or else of the last line that has one, or else LF."""
        following = self.text.find("\n", offset)
        nearest = following if following >= 0 else self.text.rfind("\n")
        ending = self._ending.match(self._raw, self._raw_offset(nearest)) if nearest >= 0 else None
        return ending[0] if ending else "\n"

    def encode(self, text: str) -> bytes:
        """Text in this file's encoding. Raises `ToolError` if that cannot hold it."""
        try:
            text.encode(self._narrowest_encoding)
        except UnicodeEncodeError as error:
            label = self._narrowest_encoding.upper()
            advice = "" if self._mark else self._encoding_advice
            raise ToolError(
                f"{self.name} is encoded as {label}, which cannot hold {text[error.start]!r}. "
                f"Nothing was changed. Leave that character out, or write it as an escape. {advice}".strip()
            ) from None
        return text.encode(self.encoding)

    @cached_property
    def _narrowest_encoding(self) -> str:
        """The encoding that new text must fit. GBK is detected as its superset, but other programs may need GBK."""
        was_detected = not self._setting and self.encoding == "gb18030"
        return "gbk" if was_detected and self._raw.encode("gbk", "replace") == self.data else self.encoding
