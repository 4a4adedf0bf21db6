"""Running one command so that nothing of it is left behind."""

import asyncio
import contextlib
import os
import secrets
import shutil
import signal
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

_MARK = "JCHAT_COMMAND"
_UNATTENDED = {"TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "PYTHONUNBUFFERED": "1"}
# The watcher holds the read end of a pipe from us. However we die, it closes, and the watcher ends the group.
_WATCHED = 'exec 3<&0 </dev/null; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-'
_CHUNK = 1 << 16
_MAX_LAST_CHUNKS = 32


class Invocation(NamedTuple):
    """A program to start, with its arguments and its environment."""

    arguments: list[str]
    environment: Mapping[str, str]


def shell(command: str) -> list[str]:
    """The arguments that run a command line in bash, or in sh where there is no bash."""
    return [shutil.which("bash", path=os.defpath) or "/bin/sh", "-c", command]


async def run(
    invocation: Invocation, folder: Path, seconds: float | None, on_output: Callable[[bytes], None]
) -> int | None:
    """The exit status, or None at the timeout. It returns when the shell does, whatever that left running."""
    loop, mark = asyncio.get_running_loop(), secrets.token_hex(8)
    process = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHED, "sh", *invocation.arguments],
        cwd=folder,
        env={**invocation.environment, **_UNATTENDED, _MARK: mark},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdout
    pipe = process.stdout.fileno()
    os.set_blocking(pipe, False)

    def read() -> bool:
        try:
            data = os.read(pipe, _CHUNK)
        except BlockingIOError:
            return False
        if data:
            on_output(data)
        else:
            loop.remove_reader(pipe)
        return bool(data)

    loop.add_reader(pipe, read)
    # Not asyncio's subprocess, whose wait() lasts until every background child has closed the pipe.
    with process:
        try:
            status = await asyncio.wait_for(asyncio.to_thread(process.wait), seconds)
            return 128 - status if status < 0 else status
        except TimeoutError:
            return None
        finally:
            if process.returncode is None:
                _kill_strays(mark)
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            for _ in range(_MAX_LAST_CHUNKS):
                if not read():
                    break
            loop.remove_reader(pipe)


def _kill_strays(mark: str) -> None:
    """Descendants that left the process group still carry the mark in their environment."""
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get(_MARK) == mark:
                process.kill()
