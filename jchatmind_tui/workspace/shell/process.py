"""Running one command so that nothing of it is left behind."""

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from jchatmind_tui.core.threads import run_in_daemon_thread
from jchatmind_tui.workspace.shell.spawning import Channel, Standby, start

if TYPE_CHECKING:
    import psutil

MARK = "JCHAT_COMMAND"
"""The variable that tells a command's own processes from those that run it."""

LEFT_RUNNING = (
    "[The command left processes running, and they were ended with it. "
    "For a server or a watcher, use background=true, without nohup or &.]"
)
_UNATTENDED = {"TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "PYTHONUNBUFFERED": "1"}
_CHUNK = 1 << 16
_MAX_LAST_CHUNKS = 32
_SHORTEST_WAIT_SECONDS = 0.05


class Invocation(NamedTuple):
    """A program to start, with its arguments and its environment."""

    arguments: list[str]
    environment: Mapping[str, str]
    mark: str = ""
    """The value of `MARK` in the command's own processes."""
    ends_leftovers: bool = False
    """Whether the program itself ends, and reports, the processes that the command leaves running."""
    standby: Standby | None = None
    """A copy of the program that may be waiting already."""


class Process:
    """A running command, with all its descendants. Always `close` it."""

    def __init__(
        self, invocation: Invocation, folder: Path, on_output: Callable[[bytes], None], *, has_terminal: bool = False
    ) -> None:
        """With `has_terminal`, its input and output are a pseudo-terminal. Otherwise it has no input."""
        self._mark = invocation.mark
        self._on_output = on_output
        environment = {**invocation.environment, **_UNATTENDED}
        standby = None if has_terminal else invocation.standby
        started = standby.take(invocation.arguments, environment) if standby else None
        channel: Channel = "terminal" if has_terminal else "pipe"
        self._popen, self._ours = started or start(invocation.arguments, environment, folder, channel=channel)
        os.set_blocking(self._ours, False)
        asyncio.get_running_loop().add_reader(self._ours, self._read)
        # Not asyncio's subprocess, whose wait() lasts until every background child has closed the pipe.
        self.exited = asyncio.ensure_future(run_in_daemon_thread(self._wait))
        """Gives the exit status when the shell ends, whatever that left running."""

    def write(self, data: bytes) -> int:
        """Type into the terminal. Returns how many bytes it took."""
        try:
            return os.write(self._ours, data)
        except OSError:
            return 0

    def has_leftovers(self) -> bool:
        """Whether any process besides the watcher is left in the command's session, once its shell has ended."""
        import psutil

        count = 0
        for number in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                if os.getsid(number) == self._popen.pid and psutil.Process(number).status() != psutil.STATUS_ZOMBIE:
                    count += 1
        return count > 1

    def descendants(self) -> "list[psutil.Process]":
        """The process and all below it, also those that run the command or have cleared their environment."""
        import psutil

        with contextlib.suppress(psutil.Error):
            first = psutil.Process(self._popen.pid)
            return [first, *first.children(recursive=True)]
        return []

    def send_signal(self, number: signal.Signals) -> None:
        """Signal all the command's own processes, also those that have left its session."""
        import psutil

        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if process.environ().get(MARK) == self._mark:
                    process.send_signal(number)

    def close(self, *, thoroughly: bool = False) -> None:
        """Kill what is left, and read the last output. `thoroughly` also looks for processes that have detached."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._popen.pid, signal.SIGKILL)
        if thoroughly or not self.exited.done():
            self.send_signal(signal.SIGKILL)
        for _ in range(_MAX_LAST_CHUNKS):
            if not self._read():
                break
        asyncio.get_running_loop().remove_reader(self._ours)
        os.close(self._ours)
        self.exited.cancel()
        self._popen.communicate()

    def _wait(self) -> int:
        status = self._popen.wait()
        return 128 - status if status < 0 else status

    def _read(self) -> bool:
        try:
            data = os.read(self._ours, _CHUNK)
        except BlockingIOError:
            return False
        except OSError:
            data = b""  # A terminal ends with an error.
        if data:
            self._on_output(data)
        else:
            asyncio.get_running_loop().remove_reader(self._ours)
        return bool(data)


async def run(
    invocation: Invocation,
    folder: Path,
    seconds: float,
    on_output: Callable[[bytes], None],
    clock: Callable[[], float] = time.monotonic,
) -> int | None:
    """Run a command to its end. Returns its exit status, or None once `seconds` have passed on `clock`."""
    deadline = clock() + seconds
    with contextlib.closing(Process(invocation, folder, on_output)) as process:
        while not process.exited.done():
            if clock() >= deadline:
                return None
            await asyncio.wait([process.exited], timeout=max(deadline - clock(), _SHORTEST_WAIT_SECONDS))
        has_leftovers = not invocation.ends_leftovers and process.has_leftovers()
    if has_leftovers:
        on_output(f"{LEFT_RUNNING}\n".encode())
    return process.exited.result()
