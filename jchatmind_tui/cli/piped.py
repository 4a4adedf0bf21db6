"""Reading what is piped into `-p`."""

import os
import select
import sys
import time

from jchatmind_tui.cli.language import print_error
from jchatmind_tui.core.errors import SetupError

MAX_PIPED_BYTES = 4 << 20
_HINT_AFTER_SECONDS = 3
_CHUNK_BYTES = 1 << 16


def read_piped_input(timeout: float | None, encoding: str) -> str:
    """The text on stdin, if that is not a terminal. Raises `TimeoutError` if it has not ended in `timeout` seconds."""
    from jchatmind_tui.core.decoding import decode

    if not sys.stdin or sys.stdin.isatty():
        return ""
    deadline = time.monotonic() + timeout if timeout else None
    if not select.select([sys.stdin], [], [], min(_HINT_AFTER_SECONDS, timeout or _HINT_AFTER_SECONDS))[0]:
        print_error("Waiting for piped input. If there is none, add: < /dev/null")
    data = bytearray()
    while chunk := _read_chunk(deadline):
        data += chunk
        if len(data) > MAX_PIPED_BYTES:
            raise SetupError("Piped input is over 4 MB. Save it in the project, and name the file in the prompt.")
    try:
        return decode(bytes(data), encoding).text
    except UnicodeError:
        expected = f"{encoding} text, which the `encoding` setting asks for" if encoding else "text"
        raise SetupError(f"Piped input is not {expected}. Pipe in such text, or nothing.") from None


def _read_chunk(deadline: float | None) -> bytes:
    seconds_left = None if deadline is None else deadline - time.monotonic()
    if (seconds_left is not None and seconds_left <= 0) or not select.select([sys.stdin], [], [], seconds_left)[0]:
        raise TimeoutError
    return os.read(sys.stdin.fileno(), _CHUNK_BYTES)
