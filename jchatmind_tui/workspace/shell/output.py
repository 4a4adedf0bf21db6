"""A command's output as a terminal would have left it, in bounded memory."""

import re
from typing import NamedTuple

from jchatmind_tui.core.decoding import decode, encoding_label
from jchatmind_tui.core.proposals import LineCounts

_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[(=>78][B0]?)")
_BACK_TO_START = re.compile(rb"\x1b\[[01]?G")
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")
# No encoding but UTF-16 uses these bytes inside a character, so text can be cut at one.
_SAFE_TO_CUT = re.compile(rb"[\x00-\x2f]")
_UTF_8_CONTINUATION = bytes(range(0x80, 0xC0))
_BYTES_PER_CHARACTER = 4
_CUT_SEARCH_BYTES = 1000


class Printed(NamedTuple):
    """A command's output as text."""

    text: str
    encoding: str
    """The name of its encoding, unless that is UTF-8 or makes no difference."""


class Output:
    """Keeps the first and the last `keep` characters. They are kept as bytes, and decoded together."""

    def __init__(self, keep: int, encoding: str = "") -> None:
        self._keep = keep
        self._encoding = encoding
        self.clear()

    def clear(self) -> None:
        """Forget all that was fed so far."""
        self._head = b""
        self._tail = b""
        self._omitted_bytes = 0
        self._line_feeds = 0

    def feed(self, data: bytes) -> None:
        self._line_feeds += data.count(b"\n")
        room = self._keep * _BYTES_PER_CHARACTER
        tail = self._tail + data
        if len(tail) > 2 * room:
            tail = self._without_redrawing(tail)
        if not self._head and len(tail) > 2 * room:
            cut = self._cut_near(tail, room)
            self._head, tail = tail[:cut], tail[cut:]
        if len(tail) > 2 * room:
            cut = self._cut_near(tail, len(tail) - room)
            self._omitted_bytes += cut
            tail = tail[cut:]
        self._tail = tail

    def line_counts(self, text: str) -> LineCounts:
        """How many lines the decoded `text` has, and how many were printed if that is more."""
        kept = text.count("\n") + 1 if text else 0
        is_cut = self._omitted_bytes or len(text) > 2 * self._keep
        return LineCounts(kept, max(kept, self._line_feeds) if is_cut else kept)

    def decoded(self) -> Printed:
        data = self._head + self._tail
        if not self._is_utf_16:
            data = _ESCAPES.sub(b"", self._without_redrawing(data))
        text, encoding, _ = decode(data, self._encoding, errors="replace")
        text = text.replace("\r", "").rstrip()
        if self._omitted_bytes or len(text) > 2 * self._keep:
            # Exact if nothing had to be dropped as bytes. Those are counted as a character each.
            omitted = self._omitted_bytes + max(0, len(text) - 2 * self._keep)
            half = min(self._keep, len(text) // 2)
            text = f"{text[:half]}\n[… about {omitted:,} characters left out …]\n{text[-half:]}"
        return Printed(text, "" if data.isascii() else encoding_label(encoding))

    @property
    def _is_utf_16(self) -> bool:
        return (self._head or self._tail).startswith(_UTF_16_MARKS)

    def _without_redrawing(self, data: bytes) -> bytes:
        """Of a line that was drawn again and again, only the last drawing. A final CR waits for what follows it."""
        if self._is_utf_16 or data.startswith(_UTF_16_MARKS):
            return data
        data = _BACK_TO_START.sub(b"\r", data)
        if b"\r" not in data:
            return data
        lines = (line.rstrip(b"\r").rpartition(b"\r")[2] for line in data.split(b"\n"))
        return b"\n".join(lines) + (b"\r" if data.endswith(b"\r") else b"")

    def _cut_near(self, data: bytes, position: int) -> int:
        """A place at or just after `position` that is not inside a character."""
        if self._is_utf_16 or data.startswith(_UTF_16_MARKS):
            return position - position % 2
        if safe := _SAFE_TO_CUT.search(data, position, position + _CUT_SEARCH_BYTES):
            return safe.start()
        following = data[position : position + _BYTES_PER_CHARACTER]
        return position + len(following) - len(following.lstrip(_UTF_8_CONTINUATION))
