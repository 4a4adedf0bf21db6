"""The namespaces that the sandboxed commands of one conversation share, so that one can reach another's server."""

import errno
import socket
import subprocess
import threading

from jchatmind_tui.workspace.shell.programs import command_for, loader_variables

_START_SECONDS = 10


class Namespaces:
    """A user namespace, and a network that has only loopback. A holder process keeps them alive until `close`."""

    def __init__(self, bwrap: str) -> None:
        """Raises `OSError` if they cannot be made."""
        self._lock = threading.Lock()
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._channel.settimeout(_START_SECONDS)
        # Made by bubblewrap, since on some systems no other program may make a user namespace.
        arguments = [bwrap, "--unshare-user", "--unshare-net", "--dev-bind", "/", "/", *command_for("holder")]
        with theirs:
            self._holder = subprocess.Popen(
                arguments,
                cwd="/",
                env=loader_variables(),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        try:
            self.holder_id = int(self._channel.recv(16))
        except (OSError, ValueError):
            self.close()
            raise OSError(errno.EPERM, "bubblewrap could not make a user namespace") from None

    @property
    def is_alive(self) -> bool:
        return self._holder.poll() is None

    def new_socket(self, family: socket.AddressFamily) -> socket.socket:
        """A TCP socket inside the network. Raises `OSError` if there is no such family there."""
        with self._lock:
            self._channel.send(bytes([family]))
            _, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        if not descriptors:
            raise OSError(errno.EAFNOSUPPORT, "the sandbox's network gave no socket")
        made = socket.socket(fileno=descriptors[0])
        made.set_inheritable(False)
        return made

    def close(self) -> None:
        self._channel.close()
        self._holder.kill()
        self._holder.wait()
