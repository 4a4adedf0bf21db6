"""Starting a program so that it cannot outlive us."""

import contextlib
import fcntl
import marshal
import os
import socket
import subprocess
import termios
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

# The watcher holds the read end of a pipe from us. However we die, it closes, and the watcher ends the group.
_WATCHED = 'exec 3<&0 <{input}; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-'

Channel = Literal["pipe", "terminal", "socket"]
"""A pipe carries only output. The others carry input too, and a socket leaves out the error output."""


class Started(NamedTuple):
    """A program that has been started."""

    popen: subprocess.Popen[bytes]
    output: int
    """Our end of its channel."""


class Standby:
    """A program that is started ahead of need, since its start is slow.

    Its only argument is then a descriptor, from which it reads its real arguments and environment with `marshal`.
    """

    def __init__(self, program: list[str], environment: Mapping[str, str]) -> None:
        self._program = program
        self._environment = environment
        self._waiting: tuple[Started, int] | None = None

    def prepare(self) -> None:
        """Start the program, unless it is waiting already."""
        if not self._waiting:
            theirs, ours = os.pipe()
            # Not the descriptor 3, which the watcher uses.
            with open(theirs, "rb"):
                theirs = fcntl.fcntl(theirs, fcntl.F_DUPFD_CLOEXEC, 10)
            with contextlib.ExitStack() as on_failure, open(theirs, "rb"):
                on_failure.callback(os.close, ours)
                started = start([*self._program, str(theirs)], self._environment, Path("/"), pass_fds=[theirs])
                self._waiting = started, ours
                on_failure.pop_all()

    def take(self, arguments: list[str], environment: dict[str, str]) -> Started | None:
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


def start(
    arguments: list[str],
    environment: Mapping[str, str],
    folder: Path,
    *,
    channel: Channel = "pipe",
    pass_fds: Sequence[int] = (),
) -> Started:
    """Start a program in a session of its own, which ends when we do."""
    ours, theirs = {"pipe": os.pipe, "terminal": _open_terminal, "socket": _open_socket}[channel]()
    watched = _WATCHED.format(input="/dev/null" if channel == "pipe" else "&1")
    try:
        popen = subprocess.Popen(
            ["/bin/sh", "-c", watched, "sh", *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=theirs,
            stderr=subprocess.DEVNULL if channel == "socket" else theirs,
            pass_fds=pass_fds,
            start_new_session=True,
        )
    except BaseException:
        os.close(ours)
        raise
    finally:
        os.close(theirs)
    return Started(popen, ours)


def _open_socket() -> tuple[int, int]:
    ours, theirs = socket.socketpair()
    return ours.detach(), theirs.detach()


def _open_terminal() -> tuple[int, int]:
    """Both ends of a pseudo-terminal that does not echo its input."""
    ours, theirs = os.openpty()
    input_flags, output_flags, control_flags, local_flags, *rest = termios.tcgetattr(theirs)
    termios.tcsetattr(
        theirs, termios.TCSANOW, [input_flags, output_flags, control_flags, local_flags & ~termios.ECHO, *rest]
    )
    termios.tcsetwinsize(theirs, (50, 160))
    return ours, theirs
