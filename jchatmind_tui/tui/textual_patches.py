"""Textual's driver, for a terminal that may close or send bytes that are not UTF-8."""

import codecs
import contextlib
import sys
from functools import partial
from typing import IO, Any, cast

from textual.drivers import linux_driver

from jchatmind_tui.core.streams import discard_output

# Textual's own decoder is strict, so that one stray byte would end the app.
vars(linux_driver)["getincrementaldecoder"] = lambda name: partial(codecs.getincrementaldecoder(name), "replace")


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

    def run_input_thread(self) -> None:
        """Read input, and exit the app normally if the terminal can no longer be read."""
        try:
            super().run_input_thread()
        except OSError:
            self._app.call_later(self._app.exit)
