"""What a sandbox must enforce, and the interface of a back end that enforces it."""

import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol

from jchatmind_tui.workspace.shell.folders import SandboxFolders
from jchatmind_tui.workspace.shell.layer import Layer
from jchatmind_tui.workspace.shell.process import Invocation


@dataclass(frozen=True, kw_only=True)
class Access:
    """All that one command may use, besides the system's own programs. Each field overrules those before it."""

    scratch: Sequence[Path]
    """Folders that seem empty and writable. What is written there is gone when the command ends."""

    stores: Sequence[Path]
    """Package managers' downloads. The command reads the user's, and its own writes stay private to the sandbox."""

    readable: Sequence[Path]
    writable: Sequence[Path]
    project: Sequence[Path]
    """The project's folder, in which the command starts, and then the added folders. All are writable."""

    read_only: Sequence[Path]
    reserved: Sequence[Path]
    """Read-only too. Nor may the command create one that is missing, or move a folder that holds one."""

    replaced: Mapping[Path, str]
    """Files that seem to have this text."""

    hidden: Sequence[Path]
    """Files and folders that seem to be empty."""

    has_network: bool
    """Whether the command shares the user's own network."""

    environment: Mapping[str, str]
    layer: Layer | None = None
    """If given, all writes to the project go here. Whoever lands them enforces `reserved` and `hidden`."""

    def without_outside_writes(self) -> "Access":
        """The same access, with the user's grants outside the project made read-only."""
        return replace(self, readable=[*self.readable, *self.writable], writable=[])


class Support(NamedTuple):
    """What a back end can do for one project, besides confining its commands."""

    layer_problem: str
    """Why commands cannot run on a layer. Empty if they can."""

    new_socket: Callable[[socket.AddressFamily], socket.socket] | None = None
    """Makes a socket in the private network that the commands share. None if they share none."""


class Sandbox(Protocol):
    """A way to confine the commands of one conversation. `launcher.SANDBOXES` lists the back ends."""

    def __init__(self, folders: SandboxFolders) -> None: ...

    @staticmethod
    def is_available() -> bool:
        """Whether this back end works on this machine. It may take a moment the first time."""

    def start(self, project: Sequence[Path]) -> Support:
        """Get ready for commands in these folders. It is called once, in a thread."""

    def confine(self, arguments: list[str], access: Access) -> AbstractContextManager[Invocation]:
        """How to start a program so that it has only `access`. The program runs inside the `with` block."""

    def close(self) -> None:
        """End whatever `start` began."""
