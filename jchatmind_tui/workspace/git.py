"""Asking git about a repository, outside the sandbox."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Collection
from pathlib import Path

_GIT_SECONDS = 5
_MAX_PATHS_NAMED = 200
_SHA_1_LENGTH = 40


def run_git(folder: Path, root: Path, *arguments: str) -> str:
    """What git prints when run in `folder`, or an empty string if it cannot run. `root` is the project's folder."""
    # Not a `git` from inside the project, which a command could have planted.
    outside = (path for path in os.get_exec_path() if os.path.isabs(path) and not Path(path).is_relative_to(root))
    git = shutil.which("git", path=os.pathsep.join(outside)) or shutil.which("git", path=os.defpath)
    if not git:
        return ""
    # A file system monitor is a program that the repository names.
    command = [git, "-C", str(folder), "-c", "core.fsmonitor=false", "--literal-pathspecs", *arguments]
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(result.stdout)


def tracked_versions(top: Path, root: Path, paths: Collection[Path]) -> dict[Path, str]:
    """The object id in git's index of each of these files that the repository at `top` tracks."""
    named = [str(path) for path in paths] if len(paths) <= _MAX_PATHS_NAMED else []
    lines = run_git(top, root, "ls-files", "--stage", "-z", "--", *named).split("\0")[:-1]
    versions = {f"{top}/{name}": facts.split()[1] for facts, _, name in (line.partition("\t") for line in lines)}
    return {path: versions[str(path)] for path in paths if str(path) in versions}


def is_version(data: bytes, object_id: str) -> bool:
    """Whether git gives a file with this content that id. A checkout may have changed its line ends."""
    algorithm = "sha1" if len(object_id) == _SHA_1_LENGTH else "sha256"
    contents = {data, data.replace(b"\r\n", b"\n")}
    return any(hashlib.new(algorithm, b"blob %d\0%s" % (len(one), one)).hexdigest() == object_id for one in contents)
