"""Finding the files from which git runs code. One that is changed runs outside any sandbox, at the next commit."""

import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

from jchatmind_tui.workspace.git import repositories_above, run_git
from jchatmind_tui.workspace.listing import entries_of
from jchatmind_tui.workspace.signatures import Signature, has_settled, signature_of

_HOOK_NAMES = (
    *("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-merge-commit", "post-merge", "pre-push"),
    *("post-checkout", "pre-rebase", "post-rewrite", "applypatch-msg", "pre-applypatch", "post-applypatch"),
    *("reference-transaction", "post-index-change", "pre-auto-gc"),
)
_INERT_ENTRIES = {
    *("HEAD", "config", "description", "hooks", "info", "objects", "refs", "logs", "index", "packed-refs"),
    *("branches", "reftable", "shallow", "FETCH_HEAD", "ORIG_HEAD", "COMMIT_EDITMSG"),
}
_INERT_SETTING = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|symlinks|ignorecase)|user\.(name|email)"
    r"|remote\..+\.(url|fetch|tagopt|promisor|partialclonefilter)|branch\..+\.(remote|merge)"
    r"|extensions\.(objectformat|refstorage)"
)
_known: dict[Path, tuple[list[Signature | None], tuple[Path, list[Path]]]] = {}


def hook_paths(root: Path, repositories: Iterable[Path] = ()) -> list[Path]:
    """The real paths of git's hooks, and of the settings files that could move them. Some may not exist yet.

    It covers the repositories that hold the project `root`, and those whose top folders are given.
    """
    paths: list[Path] = []
    for top in dict.fromkeys([*repositories_above(root), *repositories]):
        folder, config_files = _remembered_settings(top, root)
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


def _remembered_settings(top: Path, root: Path) -> tuple[Path, list[Path]]:
    """The result of `_configured`. Git is asked again only when a file that the answer rests on has changed."""
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    usual = [top / ".git", Path.home() / ".gitconfig", config_home / "git/config", Path("/etc/gitconfig")]

    def signatures(config_files: list[Path]) -> list[Signature | None]:
        return [signature_of(os.path.realpath(path)) for path in (*usual, *config_files)]

    if top in _known:
        earlier, (folder, config_files) = _known[top]
        if earlier == signatures(config_files):
            return folder, config_files
    began_ns = time.time_ns()
    folder, config_files = _configured(top, root)
    found = signatures(config_files)
    # A worktree's settings rest on more files than these.
    if (top / ".git").is_dir() and config_files and all(has_settled(one, began_ns) for one in found if one):
        _known[top] = found, (folder, config_files)
    return folder, config_files


def _configured(top: Path, root: Path) -> tuple[Path, list[Path]]:
    """A repository's folder of hooks, and the files that its settings come from."""
    folder = top / ".git/hooks"
    config_files = []
    fields = run_git(top, root, "config", "--list", "--show-origin", "--null").split("\0")
    for origin, setting in zip(fields[::2], fields[1::2], strict=False):
        source = top / origin.removeprefix("file:")
        name, _, value = setting.partition("\n")
        if origin.startswith("file:"):
            config_files.append(source)
        if name == "core.hookspath" and value:
            folder = top / os.path.expanduser(value)
        elif name.startswith("include") and name.endswith(".path") and value:
            config_files.append(source.parent / os.path.expanduser(value))
    return folder, config_files


def is_inert_repository(folder: Path, root: Path) -> bool:
    """Whether a `.git` folder is as `git init` or `git clone` makes it, with no hook or setting that runs code."""
    if folder.is_symlink() or not (folder / "HEAD").is_file():
        return False
    for path in [*folder.iterdir(), *folder.glob("hooks/*")]:
        is_known = path.name in _INERT_ENTRIES if path.parent == folder else path.suffix == ".sample"
        if not is_known or not (path.is_file() or path.is_dir()) or path.is_symlink():
            return False
    names = run_git(Path("/"), root, "config", "--file", str(folder / "config"), "--list", "--name-only").splitlines()
    return bool(names) and all(_INERT_SETTING.fullmatch(name) for name in names)
