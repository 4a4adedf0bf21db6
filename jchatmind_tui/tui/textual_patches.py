"""Changes to Textual: quick echo, Chinese line breaks, and terminals that close or send raw pastes or bad bytes."""

import codecs
import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any, cast

import rich._wrap
import textual._wrap
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual.drivers import linux_driver
from textual.keys import Keys
from textual.widget import Widget

from jchatmind_tui.core.streams import discard_output
from jchatmind_tui.tui.drawing.lines import unbreakable_parts
from jchatmind_tui.tui.unbracketed_paste import PasteAwareParser

_Word = tuple[int, int, str]


def _split_for_wrapping(split_at_spaces: Callable[[str], Iterable[_Word]], text: str) -> Iterator[_Word]:
    """The start, end and text of each word. Chinese has no spaces, and may break between any two characters."""
    for start, end, word in split_at_spaces(text):
        if word.isascii():
            yield start, end, word
            continue
        position = start
        for part in unbreakable_parts(word):
            yield position, position + len(part), part
            position += len(part)


# The first wraps the composer, and the second wraps labels.
vars(textual._wrap)["chunks"] = partial(_split_for_wrapping, textual._wrap.chunks)
vars(rich._wrap)["words"] = partial(_split_for_wrapping, rich._wrap.words)
vars(linux_driver)["XTermParser"] = PasteAwareParser
# Without the Kitty protocol, Alt+Enter arrives as these bytes, which Textual takes for plain Enter.
ANSI_SEQUENCES_KEYS["\x1b\r"] = (Keys.ControlJ,)  # type: ignore[index]
# Textual's own decoder is strict, so that one stray byte would end the app.
vars(linux_driver)["getincrementaldecoder"] = lambda name: partial(codecs.getincrementaldecoder(name), "replace")


def paint_now(widget: Widget) -> None:
    """Paint one widget at once. Textual would wait for its next frame, and paint all that has changed together."""
    screen = widget.screen
    if screen is widget.app.screen and not screen._layout_required:
        widget._set_dirty()
        screen._compositor.update_widgets({widget})
        screen._compositor_refresh()


class _Output:
    """Output that ignores errors. An error would end Textual's writer thread, and the app would hang."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        """Flush, and if the terminal is gone, discard this and all later output."""
        try:
            self._file.flush()
        except OSError:
            discard_output(self._file)


class TolerantDriver(linux_driver.LinuxDriver):
    """A Linux terminal driver that exits cleanly when the terminal closes."""

    def start_application_mode(self) -> None:
        """Start with an output that ignores write errors, so that a closed terminal does not break Textual's writer."""
        assert sys.__stderr__
        self._file = cast(Any, _Output(sys.__stderr__))
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def write(self, data: str) -> None:
        """Write, unless the app is suspended. Textual's queue has no reader then, and would block once it is full."""
        if self._writer_thread and self._writer_thread.is_alive():
            super().write(data)

    def run_input_thread(self) -> None:
        """Read input, and exit the app normally if the terminal can no longer be read."""
        try:
            super().run_input_thread()
        except OSError:
            self._app.call_later(self._app.exit)
