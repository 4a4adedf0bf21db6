"""The sandbox back end for Linux. Nothing is visible inside unless it is mounted here."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from jchatmind_tui.core.proposals import digest_of
from jchatmind_tui.workspace.shell.mount_points import mount_points
from jchatmind_tui.workspace.shell.process import Invocation
from jchatmind_tui.workspace.shell.sandbox import Access

# Not --new-session: a command has a session with no terminal already, and one that was killed while starting
# would be out of our process group before it had been tied to its parent.
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent")
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix", "/sys/devices/system/cpu")
_HIDDEN_IN_SYSTEM = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private", "/usr/src")


class Bubblewrap:
    """A `Sandbox` that runs each command under `bwrap`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._home = Path.home()
        self._cleanup = contextlib.ExitStack()

    @staticmethod
    def is_available() -> bool:
        return _working_program() is not None

    @contextlib.contextmanager
    def confine(self, arguments: list[str], access: Access) -> Iterator[Invocation]:
        root = access.project[0]
        reserved = list(dict.fromkeys(map(_first_missing, access.reserved)))
        flags = [*_ISOLATION]
        if access.has_network:
            flags += ["--share-net", *_bind("--ro-bind-try", [Path("/etc/resolv.conf").resolve()])]
        flags += self._mounts(access, reserved)
        environment = {**access.environment, "TMPDIR": "/tmp", "npm_config_cache": f"{self._home}/.cache/npm"}
        with mount_points(root, reserved):
            yield Invocation([str(_working_program()), *flags, "--chdir", str(root), "--", *arguments], environment)

    def close(self) -> None:
        self._cleanup.close()

    def _mounts(self, access: Access, reserved: list[Path]) -> list[str]:
        """The flags that build the command's view of the disk. A later mount covers an earlier one."""

        def is_in_project(path: Path) -> bool:
            return any(map(path.is_relative_to, access.project))

        # A mount point cannot be renamed. Without these, a command could move a parent away and make it anew.
        pinned = {parent for path in reserved for parent in path.parents if is_in_project(parent.parent)}
        # Without these, a write beside a project under /tmp would land in the private /tmp, and seem to work.
        neighbours = {self._home, *(folder.parent for folder in access.project)}
        fences = sorted(folder for folder in neighbours if Path("/tmp") in folder.parents and not is_in_project(folder))

        flags = _bind("--ro-bind-try", map(Path, _SYSTEM))
        flags += ["--proc", "/proc", "--dev", "/dev"]
        flags += self._hide(Path(path) for path in _HIDDEN_IN_SYSTEM if os.path.exists(path))
        flags += ["--bind", str(self._temporary / "tmp"), "/tmp"]
        for fence in fences:
            flags += ["--tmpfs", str(fence)]
        flags += ["--bind", str(self._folder / "cache"), str(self._home / ".cache")]
        flags += _bind("--ro-bind-try", access.readable)
        flags += _bind("--bind-try", [*access.writable, *access.project, *sorted(pinned)])
        flags += _bind("--ro-bind-try", [*reserved, *access.read_only])
        for path, text in access.replaced.items():
            copy = self._temporary / digest_of(bytes(path))
            copy.write_text(text)
            flags += ["--ro-bind", str(copy), str(path)]
        flags += self._hide(access.hidden)
        for folder in (*fences, Path("/")):
            flags += ["--remount-ro", str(folder)]
        return flags

    def _hide(self, paths: Iterable[Path]) -> list[str]:
        """The flags that make these paths look empty. Many programs give up on a file that they may not read."""
        flags = []
        for path in paths:
            flags += (
                ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", str(self._temporary / "empty"), str(path)]
            )
        return flags

    @cached_property
    def _temporary(self) -> Path:
        (self._folder / "cache").mkdir(parents=True, exist_ok=True, mode=0o700)
        directory = tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True)
        folder = Path(self._cleanup.enter_context(directory))
        (folder / "tmp").mkdir()
        (folder / "empty").touch()
        return folder


@cache
def _working_program() -> str | None:
    """The path of `bwrap`, if it really works here. Some systems install it and forbid its namespaces."""
    path = shutil.which("bwrap")
    if path is None:
        return None
    probe = [path, *_ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"]
    try:
        return path if subprocess.run(probe, capture_output=True, timeout=10).returncode == 0 else None
    except (OSError, subprocess.TimeoutExpired):
        return None


def _first_missing(path: Path) -> Path:
    """The path itself if its folder exists, and otherwise the first missing folder on the way to it."""
    while not os.path.lexists(path.parent):
        path = path.parent
    return path


def _bind(flag: str, paths: Iterable[Path]) -> list[str]:
    return [word for path in paths for word in (flag, str(path), str(path))]
