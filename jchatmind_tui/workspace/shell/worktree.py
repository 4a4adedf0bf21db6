"""The repository of a linked worktree, which lies outside the project."""

import os
from pathlib import Path

from jchatmind_tui.config.own_files import read_bytes
from jchatmind_tui.workspace.boundary import Boundary

# Not the whole folder: a bare repository often holds its other worktrees.
_SHARED = ("HEAD", "config", "objects", "refs", "packed-refs", "reftable", "info", "logs", "shallow")


def git_paths(boundary: Boundary) -> list[Path]:
    """A `.git` file can name any folder, so that folder must name it back, from where no command can write."""
    pointer = boundary.root / ".git"
    own = _named_in(pointer)
    if not own or own.parent.name != "worktrees" or boundary.contains(own) or _named_in(own / "gitdir") != pointer:
        return []
    return [own, *(own.parent.parent / name for name in _SHARED)]


def _named_in(file: Path) -> Path | None:
    try:
        text = os.fsdecode(read_bytes(file)) if file.is_file() else ""
        return Path(os.path.realpath(file.parent / text.removeprefix("gitdir: ").rstrip("\r\n"))) if text else None
    except (OSError, ValueError):
        return None
