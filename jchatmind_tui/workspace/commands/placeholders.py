"""Only what exists can be made read-only, so empty folders hold the places of what a command must not create."""

import contextlib
import fcntl
import os
import stat
from collections.abc import Collection, Iterator
from pathlib import Path

from jchatmind_tui.config.folders import PROJECT_FOLDER

NEVER_WRITTEN = (".git", PROJECT_FOLDER, ".mcp.json")
# Nobody else makes a folder with this mode, so any process can tell ours, on a disk that keeps modes.
_MODE = stat.S_ISVTX | stat.S_IRWXU


@contextlib.contextmanager
def placeholders(root: Path) -> Iterator[None]:
    made = []
    try:
        with _locked(root, fcntl.LOCK_SH):
            for name in NEVER_WRITTEN:
                with contextlib.suppress(OSError):
                    (root / name).mkdir(_MODE)
                    made.append(name)
            yield
    finally:
        remove_placeholders(root, made)


def remove_placeholders(root: Path, known: Collection[str] = ()) -> None:
    """Unless a command of any process still needs them: removing one would lift its protection."""
    with contextlib.suppress(OSError), _locked(root, fcntl.LOCK_EX | fcntl.LOCK_NB):
        for path in (root / name for name in NEVER_WRITTEN):
            with contextlib.suppress(OSError):
                if path.name in known or path.lstat().st_mode & ~stat.S_ISGID == stat.S_IFDIR | _MODE:
                    path.rmdir()


@contextlib.contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
