"""Server-sent events, from bytes."""

from typing import NamedTuple

MAX_EVENT_BYTES = 16 << 20


class EventTooLongError(Exception):
    """The server sent an endless line, or an endless event."""


class ServerEvent(NamedTuple):
    """One server-sent event: its name and its data."""

    name: str
    data: str


class EventDecoder:
    """An incremental parser from chunks of bytes to server-sent events."""

    # Not httpx's aiter_lines(): it also breaks at U+2028, which JSON allows unescaped inside a
    # string, so that one event would arrive as two broken halves.

    def __init__(self) -> None:
        self._open_line = bytearray()
        self._after_carriage_return = False
        self._name = ""
        self._data: list[bytes] = []
        self._size = 0

    def feed(self, chunk: bytes) -> list[ServerEvent]:
        if not chunk:
            return []
        rest = chunk.removeprefix(b"\n") if self._after_carriage_return else chunk
        self._after_carriage_return = chunk.endswith(b"\r")
        lines = rest.splitlines()
        left_open = lines.pop() if rest and not rest.endswith((b"\n", b"\r")) else b""
        if lines:
            lines[0] = bytes(self._open_line) + lines[0]
            self._open_line = bytearray()
        self._open_line += left_open
        return self._events_in(lines)

    def finish(self) -> list[ServerEvent]:
        """The last event of a server that closed without a blank line."""
        return self._events_in([bytes(self._open_line), b""])

    def _events_in(self, lines: list[bytes]) -> list[ServerEvent]:
        """The events that these lines complete. The fields of an unfinished event are kept for the next call."""
        events = []
        for line in lines:
            field, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
            if not line:
                if data := b"\n".join(self._data):
                    events.append(ServerEvent(self._name, data.decode(errors="replace")))
                self._name = ""
                self._data = []
                self._size = 0
            elif field == b"data":
                self._data.append(value.removeprefix(b" "))
                self._size += len(line)
            elif field == b"event":
                self._name = value.strip().decode(errors="replace")
            elif field == b"error":
                # Older llama.cpp builds report a failure in a field of this name.
                events.append(ServerEvent("error", value.decode(errors="replace")))
        if self._size + len(self._open_line) > MAX_EVENT_BYTES:
            raise EventTooLongError
        return events
