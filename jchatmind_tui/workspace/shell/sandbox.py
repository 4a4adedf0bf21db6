"""What a sandbox must enforce, and the interface of a back end that enforces it."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from jchatmind_tui.workspace.shell.process import Invocation


@dataclass(frozen=True, kw_only=True)
class Access:
    """All that one command may use, besides the system's own programs. Each field overrules those before it."""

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
    environment: Mapping[str, str]


class Sandbox(Protocol):
    """A way to confine commands. `launcher.SANDBOXES` lists the back ends."""

    def __init__(self, folder: Path) -> None:
        """`folder` is private to this project and lasts between runs, for caches. It may not exist yet."""

    @staticmethod
    def is_available() -> bool:
        """Whether this back end works on this machine. It may take a moment the first time."""

    def confine(self, arguments: list[str], access: Access) -> AbstractContextManager[Invocation]:
        """How to start a program so that it has only `access`. The program runs inside the `with` block."""

    def close(self) -> None:
        """Remove the temporary files that the commands of one conversation shared."""
