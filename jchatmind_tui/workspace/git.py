"""Asking git about a repository, outside the sandbox."""

import hashlib
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path

from jchatmind_tui.workspace.boundary import with_parents
from jchatmind_tui.workspace.signatures import signature_of

_GIT_SECONDS = 5
_STATUS_SECONDS = 1
_MAX_PATHS_NAMED = 200
_SHA_1_LENGTH = 40


def repositories_above(path: Path) -> list[Path]:
    """The top folder of each repository that holds `path`, the nearest first."""
    return [folder for folder in (path, *path.parents) if os.path.lexists(folder / ".git")]


def run_git(folder: Path, root: Path, *arguments: str, text: str = "", index: Path | None = None) -> str:
    """What git prints when run in `folder`, or an empty string if it cannot run. `root` is the project's folder.

    It gets `text` as its input, and uses `index` in place of the repository's own.
    """
    result = _run(folder, root, arguments, text=text, index=index)
    return os.fsdecode(result.stdout) if result else ""


def _run(
    folder: Path,
    root: Path,
    arguments: Sequence[str],
    *,
    text: str = "",
    index: Path | None = None,
    seconds: float = _GIT_SECONDS,
) -> subprocess.CompletedProcess[bytes] | None:
    """Run git so that it starts no program and reaches no server. None if it cannot run, or takes too long."""
    # Not a `git` from inside the project, which a command could have planted.
    outside = (path for path in os.get_exec_path() if os.path.isabs(path) and not Path(path).is_relative_to(root))
    git = shutil.which("git", path=os.pathsep.join(outside)) or shutil.which("git", path=os.defpath)
    if not git:
        return None
    # A file system monitor is a program that the repository names.
    command = [git, "-C", str(folder), "-c", "core.fsmonitor=false", "--literal-pathspecs", *arguments]
    # A partial clone would fetch what it lacks, with a program that the repository names.
    variables = {**os.environ, "GIT_ALLOW_PROTOCOL": ""}
    if index:
        variables["GIT_INDEX_FILE"] = str(index)
    try:
        return subprocess.run(command, input=os.fsencode(text), env=variables, capture_output=True, timeout=seconds)
    except (OSError, subprocess.TimeoutExpired):
        return None


def current_branch(root: Path) -> str:
    """The branch that is checked out in the project. Empty if there is none."""
    return run_git(root, root, "branch", "--show-current").strip()


def changed_paths(top: Path, root: Path) -> list[Path] | None:
    """The project's files with uncommitted changes. None if git cannot tell that quickly and safely."""
    # `git status` runs a file's filter. One that the repository defines may be any program.
    filters = run_git(root, root, "config", "--show-scope", "--name-only", "--get-regexp", r"^filter\.")
    if any(not line.startswith(("global", "system")) for line in filters.splitlines()):
        return None
    options = ["--porcelain", "-z", "--no-renames", "--ignore-submodules=all"]
    result = _run(root, root, ["--no-optional-locks", "status", *options, "--", "."], seconds=_STATUS_SECONDS)
    if result is None or result.returncode:
        return None
    return [top / line[len("XY ") :] for line in os.fsdecode(result.stdout).split("\0")[:-1]]


def tracked_versions(top: Path, root: Path, paths: Collection[Path]) -> dict[Path, str]:
    """The object id in git's index of each of these files that the repository at `top` tracks."""
    named = [str(path) for path in paths] if len(paths) <= _MAX_PATHS_NAMED else []
    lines = run_git(top, root, "ls-files", "--stage", "-z", "--", *named).split("\0")[:-1]
    versions = {f"{top}/{name}": facts.split()[1] for facts, _, name in (line.partition("\t") for line in lines)}
    return {path: versions[str(path)] for path in paths if str(path) in versions}


def is_tracked(path: Path, root: Path) -> bool:
    """Whether git tracks a file, or any file below a folder."""
    tops = repositories_above(path.parent)
    return bool(tops) and str(path) in _tracked_paths(tops[0], root, _index_version(tops[0]))


def index_without(top: Path, root: Path, paths: Collection[Path]) -> bytes:
    """A copy of a repository's index in which git does not look at these paths. Empty if it tracks none of them."""
    names = run_git(top, root, "ls-files", "-z", "--", *map(str, paths)) if paths else ""
    if not names or not (top / ".git/index").is_file():
        return b""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy2(top / ".git/index", folder))
        marking = ["-c", "core.hooksPath=/dev/null", "update-index", "--skip-worktree", "-z", "--stdin"]
        run_git(top, root, *marking, text=names, index=copy)
        return copy.read_bytes()


@lru_cache(4)
def _tracked_paths(top: Path, root: Path, _index_version: object) -> set[str]:
    """The tracked files, and all the folders on the way to them."""
    names = run_git(top, root, "ls-files", "-z").split("\0")[:-1]
    return with_parents(os.path.join(top, name) for name in names)


def is_version(data: bytes, object_id: str) -> bool:
    """Whether git gives a file with this content that id. A checkout may have changed its line ends."""
    algorithm = "sha1" if len(object_id) == _SHA_1_LENGTH else "sha256"
    contents = {data, data.replace(b"\r\n", b"\n")}
    return any(hashlib.new(algorithm, b"blob %d\0%s" % (len(one), one)).hexdigest() == object_id for one in contents)


def _index_version(top: Path) -> object:
    """A value that changes with a repository's index. For a worktree, whose index is elsewhere, every second."""
    return signature_of(f"{top}/.git/index") or int(time.time())
