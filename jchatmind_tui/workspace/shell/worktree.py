"""The repository of a linked worktree or a submodule, which lies outside the project."""

import os
from pathlib import Path

from jchatmind_tui.config.own_files import read_bytes
from jchatmind_tui.workspace.boundary import Boundary

# Not the whole folder: a bare repository often holds its other worktrees.
_SHARED = ("HEAD", "config", "objects", "refs", "packed-refs", "reftable", "info", "logs", "shallow")


def git_paths(boundary: Boundary, top: Path) -> list[Path]:
    """Git's data for the worktree or submodule whose top folder is `top`.

    A `.git` file can name any folder. So a worktree's folder must name it back, from where no command can write, and
    a submodule's must be in a repository above.
    """
    pointer = top / ".git"
    own = _named_in(pointer)
    if not own or boundary.contains(own):
        return []
    if own.parent.name == "worktrees" and _named_in(own / "gitdir") == pointer:
        return [own, *(own.parent.parent / name for name in _SHARED)]
    if any(own.is_relative_to(folder / ".git/modules") for folder in top.parents):
        return [own / name for name in (*_SHARED, "index")]
    return []


def _named_in(file: Path) -> Path | None:
    try:
        text = os.fsdecode(read_bytes(file)) if file.is_file() else ""
        return Path(os.path.realpath(file.parent / text.removeprefix("gitdir: ").rstrip("\r\n"))) if text else None
    except (OSError, ValueError):
        return None
