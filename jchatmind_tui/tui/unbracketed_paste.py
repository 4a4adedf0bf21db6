"""Recognising a paste in a terminal that does not mark pastes, where a pasted line break looks like Enter."""

import select
import sys
import time
from collections.abc import Iterator

from textual import events
from textual._xterm_parser import XTermParser
from textual.message import Message

_LINE_BREAKS = ("enter", "ctrl+j")
_BURST_SECONDS = 0.02
"""Keys that arrive closer together than this were not typed by hand."""


class PasteAwareParser(XTermParser):
    """Textual's input parser, except that several lines of text which arrive at once become a paste."""

    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._keys: list[events.Key] = []
        self._last_read = float("-inf")

    def feed(self, data: str) -> Iterator[Message]:
        is_burst = len(data) > 1 or time.monotonic() - self._last_read < _BURST_SECONDS
        for message in super().feed(data):
            if isinstance(message, events.Key) and _is_text(message):
                self._keys.append(message)
            else:
                yield from self._take_keys()
                yield message
        # A paste may arrive in several reads, and any of them may end with a line break.
        may_go_on = is_burst and any(key.key in _LINE_BREAKS for key in self._keys)
        if not (may_go_on and select.select([sys.stdin], [], [], _BURST_SECONDS)[0]):
            yield from self._take_keys()
        self._last_read = time.monotonic()

    def tick(self) -> Iterator[Message]:
        for message in super().tick():
            yield from self._take_keys()
            yield message

    def _take_keys(self) -> list[Message]:
        """The keys read so far, as a paste if text follows a line break. A final Enter stays a key, and sends."""
        keys = self._keys
        self._keys = []
        end = len(keys)
        while end and keys[end - 1].key in _LINE_BREAKS:
            end -= 1
        if not any(key.key in _LINE_BREAKS for key in keys[:end]):
            return [*keys]
        text = "".join(key.character or "\n" for key in keys[:end])
        return [events.Paste(text), *keys[end:]]


def _is_text(key: events.Key) -> bool:
    """Whether a paste can hold this key: a character with no modifier, a tab or a line break."""
    if key.key in _LINE_BREAKS or key.key == "tab":
        return True
    return key.character is not None and key.character >= " " and key.key != "backspace" and "+" not in key.key
