"""Running one hook's command, with its input given and its two outputs kept apart and bounded."""

import asyncio
import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.workspace.shell.process import Invocation, Process

MAX_OUTPUT_BYTES = 1 << 20
_CHUNK = 1 << 16
_REDIRECTED = 'folder=$0; exec "$@" <"$folder/input" 2>"$folder/errors"'


class Finished(NamedTuple):
    """How a hook's command ended, and what it printed."""

    status: int | None
    """None if it was ended for taking too long or for printing too much."""
    stdout: str
    stderr: str
    has_flooded: bool = False


async def run_hook(invocation: Invocation, folder: Path, scratch: Path, given: bytes, seconds: float) -> Finished:
    """Run a command in `folder`, with `given` as its input. `scratch` is an empty folder for this to use."""
    loop = asyncio.get_running_loop()
    stdout, stderr = bytearray(), bytearray()
    flooded = loop.create_future()

    def add(output: bytearray, data: bytes) -> None:
        if len(output) <= MAX_OUTPUT_BYTES:
            output += data
        if len(output) > MAX_OUTPUT_BYTES and not flooded.done():
            flooded.set_result(None)

    def read_errors() -> None:
        with contextlib.suppress(BlockingIOError):
            add(stderr, os.read(errors, _CHUNK))

    (scratch / "input").write_bytes(given)
    os.mkfifo(scratch / "errors")
    # Open for writing too, so that it does not read as ended before the command has opened it.
    errors = os.open(scratch / "errors", os.O_RDWR | os.O_NONBLOCK)
    redirected = invocation._replace(arguments=["/bin/sh", "-c", _REDIRECTED, str(scratch), *invocation.arguments])
    try:
        loop.add_reader(errors, read_errors)
        with contextlib.closing(Process(redirected, folder, lambda data: add(stdout, data))) as process:
            await asyncio.wait([process.exited, flooded], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            status = process.exited.result() if process.exited.done() else None
        read_errors()
    finally:
        loop.remove_reader(errors)
        os.close(errors)
    texts = (output.decode(errors="replace").strip() for output in (stdout, stderr))
    return Finished(None if flooded.done() else status, next(texts), next(texts), flooded.done())
