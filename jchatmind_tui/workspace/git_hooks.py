"""Finding the files from which git runs code. One that is changed runs outside any sandbox, at the next commit."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from jchatmind_tui.workspace.listing import entries_of

_GIT_TIMEOUT_SECONDS = 5
_HOOK_NAMES = (
    *("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-merge-commit", "post-merge", "pre-push"),
    *("post-checkout", "pre-rebase", "post-rewrite", "applypatch-msg", "pre-applypatch", "post-applypatch"),
    *("reference-transaction", "post-index-change", "pre-auto-gc"),
)


def repositories_above(path: Path) -> list[Path]:
    """The top folder of each repository that holds `path`."""
    return [folder for folder in (path, *path.parents) if os.path.lexists(folder / ".git")]


def hook_paths(root: Path, repositories: Iterable[Path] = ()) -> list[Path]:
    """The real paths of git's hooks, and of the settings files that could move them. Some may not exist yet.

    It covers the repositories that hold the project `root`, and those whose top folders are given.
    """
    paths: list[Path] = []
    for top in dict.fromkeys([*repositories_above(root), *repositories]):
        folder, config_files = _configured(top, root)
        if folder.name == "_":
            # Husky's hooks are stubs that run the scripts of the same names, one folder up.
            folder = folder.parent
        paths += config_files
        if root.is_relative_to(os.path.realpath(folder)):
            paths += (folder / name for name in _HOOK_NAMES)
        else:
            paths.append(folder)
            paths += (Path(entry.path) for entry in entries_of(str(folder)) if entry.is_symlink())
    return list(dict.fromkeys(Path(os.path.realpath(path)) for path in paths))


def _configured(top: Path, root: Path) -> tuple[Path, list[Path]]:
    """A repository's folder of hooks, and the files that its settings come from."""
    folder = top / ".git/hooks"
    config_files = []
    fields = _list_config(top, root).split("\0")
    for origin, setting in zip(fields[::2], fields[1::2], strict=False):
        source = top / origin.removeprefix("file:")
        name, _, value = setting.partition("\n")
        if origin.startswith("file:"):
            config_files.append(source)
        if name == "core.hookspath" and value:
            folder = top / os.path.expanduser(value)
        elif name == "include.path" and value:
            config_files.append(source.parent / os.path.expanduser(value))
    return folder, config_files


def _list_config(top: Path, root: Path) -> str:
    # Not a `git` from inside the project, which a command could have planted.
    outside = (
        folder for folder in os.get_exec_path() if os.path.isabs(folder) and not Path(folder).is_relative_to(root)
    )
    git = shutil.which("git", path=os.pathsep.join(outside)) or shutil.which("git", path=os.defpath)
    if not git:
        return ""
    arguments = [git, "-C", str(top), "config", "--list", "--show-origin", "--null"]
    try:
        listing = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(listing.stdout)
