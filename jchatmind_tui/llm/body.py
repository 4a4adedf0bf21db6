"""A response body, streamed or whole, handed to a wire format's reader. No I/O."""

import json
from collections.abc import Callable

from jchatmind_tui.core.messages import Json
from jchatmind_tui.core.text import one_line
from jchatmind_tui.llm.errors import ProviderError, error_from
from jchatmind_tui.llm.reply import ReplyBuilder
from jchatmind_tui.llm.sse import MAX_EVENT_BYTES, EventDecoder, EventTooLongError, ServerEvent
from jchatmind_tui.llm.wire import ReplyReader

MAX_STREAM_BYTES = 256 << 20


class ResponseParser:
    """Parses a response body, whether it is an event stream or one JSON document.

    The first byte decides which, because servers mislabel both and ignore `stream`.
    """

    def __init__(self, reader: ReplyReader, reply: ReplyBuilder) -> None:
        self._reader = reader
        self._reply = reply
        self._events = EventDecoder()
        self._first_byte = b""
        self._document = bytearray()
        self._received = 0

    @property
    def done(self) -> bool:
        return self._reply.closed

    @property
    def _is_document(self) -> bool:
        """Whether the body is one JSON or HTML document, not an event stream, judging by its first byte."""
        return self._first_byte in (b"{", b"[", b"<")

    def feed(self, chunk: bytes) -> None:
        self._first_byte = self._first_byte or chunk.lstrip()[:1]
        self._received += len(chunk)
        limit = MAX_EVENT_BYTES if self._is_document else MAX_STREAM_BYTES
        if self._received > limit:
            raise ProviderError("too_long", f"The response passed the limit of {limit >> 20} MB.")
        if self._is_document:
            self._document += chunk
            return
        try:
            for event in self._events.feed(chunk):
                self._handle_event(event)
        except EventTooLongError:
            raise ProviderError("too_long", f"One event passed the limit of {MAX_EVENT_BYTES >> 20} MB.") from None

    def finish(self) -> None:
        """Parse what is left at the end of the body. Raises `ProviderError` if the reply is incomplete."""
        if self._is_document:
            _read(self._document.decode(errors="replace"), self._reader.whole)
        try:
            for event in self._events.finish():
                self._handle_event(event)
        except ProviderError as error:
            # A last event that does not parse was cut off when the connection dropped.
            if error.kind != "malformed":
                raise
        if not self._reply.complete:
            raise ProviderError("dropped", "The stream ended before the reply was complete.")

    def _handle_event(self, event: ServerEvent) -> None:
        if self.done:
            return
        if event.name == "error":
            raise error_from(event.data, None)
        if event.data.strip() == "[DONE]":
            self._reply.close()
        elif event.name != "ping" and event.data.strip():
            _read(event.data, self._reader.event)


def _read(text: str, reader: Callable[[Json], None]) -> None:
    """Parse the JSON and pass it to `reader`. Raise ProviderError if it is an error report or malformed."""
    try:
        payload = json.loads(text)
        first = payload[0] if isinstance(payload, list) else payload
        if first.get("error") or first.get("object") == "error":
            raise error_from(text, None)
        reader(payload)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ProviderError("malformed", f"Not a model's response: {one_line(text, 200)}") from error
