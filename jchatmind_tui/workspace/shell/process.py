"""Running one command so that nothing of it is left behind."""

import asyncio
import contextlib
import fcntl
import marshal
import os
import signal
import subprocess
import termios
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from jchatmind_tui.core.threads import run_in_daemon_thread

if TYPE_CHECKING:
    import psutil

MARK = "JCHAT_COMMAND"
"""The variable that tells a command's own processes from those that run it."""

LEFT_RUNNING = (
    "[The command left processes running, and they were ended with it. "
    "For a server or a watcher, use background=true, without nohup or &.]"
)
_UNATTENDED = {"TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "PYTHONUNBUFFERED": "1"}
# The watcher holds the read end of a pipe from us. However we die, it closes, and the watcher ends the group.
_WATCHED = 'exec 3<&0 <{input}; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-'
_CHUNK = 1 << 16
_MAX_LAST_CHUNKS = 32
_SHORTEST_WAIT_SECONDS = 0.05


class _Started(NamedTuple):
    popen: subprocess.Popen[bytes]
    output: int
    """Our end of its pipe or terminal."""


class Standby:
    """A program that is started ahead of need, since its start is slow.

    Its only argument is then a descriptor, from which it reads its real arguments and environment with `marshal`.
    """

    def __init__(self, program: list[str]) -> None:
        self._program = program
        self._waiting: tuple[_Started, int] | None = None

    def prepare(self) -> None:
        """Start the program, unless it is waiting already."""
        if not self._waiting:
            theirs, ours = os.pipe()
            # Not the descriptor 3, which the watcher uses.
            with open(theirs, "rb"):
                theirs = fcntl.fcntl(theirs, fcntl.F_DUPFD_CLOEXEC, 10)
            with contextlib.ExitStack() as on_failure, open(theirs, "rb"):
                on_failure.callback(os.close, ours)
                self._waiting = _start([*self._program, str(theirs)], {}, Path("/"), pass_fds=[theirs]), ours
                on_failure.pop_all()

    def take(self, arguments: list[str], environment: dict[str, str]) -> _Started | None:
        """Let the waiting program go on with this command line, which names it. None if none is waiting."""
        if not self._waiting or self._waiting[0].popen.poll() is not None:
            self.close()
            return None
        started, ours = self._waiting
        self._waiting = None
        encoded = {os.fsencode(name): os.fsencode(value) for name, value in environment.items()}
        with open(ours, "wb") as pipe:
            marshal.dump(([os.fsencode(word) for word in arguments[len(self._program) :]], encoded), pipe)
        return started

    def close(self) -> None:
        if self._waiting:
            started, ours = self._waiting
            self._waiting = None
            # Closing its input makes the watcher end it.
            started.popen.communicate()
            os.close(started.output)
            os.close(ours)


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
        ready = (
            invocation.standby.take(invocation.arguments, environment)
            if invocation.standby and not has_terminal
            else None
        )
        self._popen, self._ours = ready or _start(invocation.arguments, environment, folder, has_terminal=has_terminal)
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

    def members(self, *, anywhere: bool = False) -> "list[psutil.Process]":
        """The command's own processes. Unless `anywhere`, only those in its session, which is faster to find out."""
        import psutil

        found = []
        for number in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                if anywhere or os.getsid(number) == self._popen.pid:
                    process = psutil.Process(number)
                    if process.environ().get(MARK) == self._mark:
                        found.append(process)
        return found

    def descendants(self) -> "list[psutil.Process]":
        """The process and all below it, also those that run the command or have cleared their environment."""
        import psutil

        with contextlib.suppress(psutil.Error):
            first = psutil.Process(self._popen.pid)
            return [first, *first.children(recursive=True)]
        return []

    def send_signal(self, number: signal.Signals) -> None:
        """Signal all the command's own processes."""
        for process in self.members(anywhere=True):
            with contextlib.suppress(OSError):
                os.kill(process.pid, number)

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
        has_leftovers = not invocation.ends_leftovers and bool(process.members())
    if has_leftovers:
        on_output(f"{LEFT_RUNNING}\n".encode())
    return process.exited.result()


def _start(
    arguments: list[str],
    environment: Mapping[str, str],
    folder: Path,
    *,
    has_terminal: bool = False,
    pass_fds: Sequence[int] = (),
) -> _Started:
    """Start a program in a session of its own, which ends when we do."""
    ours, theirs = _open_terminal() if has_terminal else os.pipe()
    watched = _WATCHED.format(input="&1" if has_terminal else "/dev/null")
    try:
        popen = subprocess.Popen(
            ["/bin/sh", "-c", watched, "sh", *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=theirs,
            stderr=theirs,
            pass_fds=pass_fds,
            start_new_session=True,
        )
    except BaseException:
        os.close(ours)
        raise
    finally:
        os.close(theirs)
    return _Started(popen, ours)


def _open_terminal() -> tuple[int, int]:
    """Both ends of a pseudo-terminal that does not echo its input."""
    ours, theirs = os.openpty()
    input_flags, output_flags, control_flags, local_flags, *rest = termios.tcgetattr(theirs)
    termios.tcsetattr(
        theirs, termios.TCSANOW, [input_flags, output_flags, control_flags, local_flags & ~termios.ECHO, *rest]
    )
    termios.tcsetwinsize(theirs, (50, 160))
    return ours, theirs
