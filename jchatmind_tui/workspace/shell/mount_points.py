"""Only what exists can be made read-only, so empty placeholders stand for what a command must not create."""

import contextlib
import fcntl
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from jchatmind_tui.config.folders import CLAUDE_FOLDER, PROJECT_FOLDER
from jchatmind_tui.workspace.git_hooks import hook_paths

NEVER_WRITTEN = (".git", PROJECT_FOLDER, CLAUDE_FOLDER, ".mcp.json")
# Nobody else makes a folder with this mode, so any process can tell ours, on a disk that keeps modes.
_MODE = stat.S_ISVTX | stat.S_IRWXU


@contextlib.contextmanager
def mount_points(root: Path, paths: Collection[Path]) -> Iterator[None]:
    """Make an empty folder at each of these paths that does not exist, and remove it afterwards."""
    made = []
    try:
        with _locked(root, fcntl.LOCK_SH):
            for path in paths:
                with contextlib.suppress(OSError):
                    path.mkdir(_MODE)
                    made.append(path)
            yield
    finally:
        _remove(root, paths, made)


def remove_mount_points(root: Path) -> None:
    """Remove those that a crash left in a project."""
    hooks = (folder for path in hook_paths(root) for folder in (path, *path.parents) if root in folder.parents)
    _remove(root, [*(root / name for name in NEVER_WRITTEN), *hooks], ())


def _remove(root: Path, paths: Iterable[Path], made: Collection[Path]) -> None:
    """Unless a command of any process still needs them: removing one would lift its protection."""
    with contextlib.suppress(OSError), _locked(root, fcntl.LOCK_EX | fcntl.LOCK_NB):
        for path in paths:
            with contextlib.suppress(OSError):
                if path in made or path.lstat().st_mode & ~stat.S_ISGID == stat.S_IFDIR | _MODE:
                    path.rmdir()


@contextlib.contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    # Not filelock: this lock is shared, and is on the folder itself, so that no file is added to the project.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
