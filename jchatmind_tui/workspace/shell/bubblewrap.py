"""Confining a command with bubblewrap. Nothing is visible inside unless it is listed here."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.config.folders import cache_folder
from jchatmind_tui.config.own_files import own_folders, read_bytes
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.proposals import digest_of
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.git_hooks import hook_paths
from jchatmind_tui.workspace.shell.mount_points import NEVER_WRITTEN
from jchatmind_tui.workspace.shell.protected_paths import protected_paths
from jchatmind_tui.workspace.shell.toolchains import activated, toolchains
from jchatmind_tui.workspace.shell.worktree import git_paths

# Not --new-session: a command has a session with no terminal already, and one that was killed while starting
# would be out of our process group before it had been tied to its parent.
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent")
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix", "/sys/devices/system/cpu")
_HIDDEN_IN_SYSTEM = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private", "/usr/src")
_SECRET_VARIABLE = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|COOKIE|^JCHAT_|^LLM_|^XDG_|^DBUS_", re.IGNORECASE
)
_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/\s@]+@")


class Grants(NamedTuple):
    """What the user's settings allow beyond the project."""

    network: bool = False
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: Settings) -> "Grants":
        return cls(settings.sandbox_network, settings.sandbox_read, settings.sandbox_write)


class Invocation(NamedTuple):
    arguments: list[str]
    environment: Mapping[str, str]
    masked: tuple[Path, ...] = ()
    """What looks empty to the command."""
    read_only: tuple[Path, ...] = ()
    """What it must neither write nor create. Each needs a placeholder if it does not exist."""


@cache
def bubblewrap() -> str | None:
    """Its path, if it really works here: some systems install it and forbid its namespaces."""
    if not (path := shutil.which("bwrap")):
        return None
    probe = [path, *_ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"]
    try:
        return path if subprocess.run(probe, capture_output=True, timeout=10).returncode == 0 else None
    except (OSError, subprocess.TimeoutExpired):
        return None


class Sandbox:
    def __init__(self, boundary: Boundary, grants: Grants) -> None:
        self._boundary, self._grants, self._home = boundary, grants, Path.home()
        self._folder = _folder_for(boundary.root)
        self._cleanup = contextlib.ExitStack()

    @staticmethod
    def forget(root: Path) -> None:
        """Remove what is kept between the commands of a project that is gone."""
        shutil.rmtree(_folder_for(root), ignore_errors=True)

    def close(self) -> None:
        self._cleanup.close()

    def arguments_for(self, shell: list[str], holding_keys: Iterable[Path]) -> Invocation:
        """It looks through the project for what to guard, so call it in a thread."""
        writable = [self._boundary.root, *self._boundary.added]
        guarded = protected_paths(self._boundary)
        secrets = [*guarded.secrets, *holding_keys, *filter(self._boundary.contains, own_folders())]
        masked = tuple(path for path in dict.fromkeys(secrets) if os.path.exists(path))
        read_only = self._read_only([repository.parent for repository in guarded.repositories])
        # A mount point cannot be renamed. Without these, a command could move a parent away and make it anew.
        parents = {parent for path in read_only for parent in path.parents if self._boundary.contains(parent.parent)}
        configs = [repository / "config" for repository in guarded.repositories]
        configs += [path for path in self._git_paths if path.name == "config"]
        # Without these, a write beside a project under /tmp would land in the private /tmp, and seem to work.
        beside = {self._home, *(folder.parent for folder in writable)}
        fences = sorted(
            folder for folder in beside if Path("/tmp") in folder.parents and not self._boundary.contains(folder)
        )
        mounts = [
            *(_bind("--ro-bind-try", Path(path)) for path in _SYSTEM),
            ["--proc", "/proc", "--dev", "/dev"],
            *(self._hide(Path(path)) for path in _HIDDEN_IN_SYSTEM if os.path.exists(path)),
            ["--bind", str(self._temporary / "tmp"), "/tmp"],
            *(["--tmpfs", str(fence)] for fence in fences),
            ["--bind", str(self._folder / "cache"), str(self._home / ".cache")],
            *(_bind("--ro-bind-try", path) for path in (*self._toolchains, *self._granted(self._grants.read))),
            *(_bind("--ro-bind-try", path) for path in self._git_paths),
            *(_bind("--bind-try", path) for path in (*self._granted(self._grants.write), *writable)),
            *(_bind("--bind-try", path) for path in sorted(parents)),
            *(_bind("--ro-bind-try", path) for path in (*read_only, *guarded.repositories)),
            *map(self._without_passwords, configs),
            *map(self._hide, masked),
            *(["--remount-ro", str(path)] for path in (*fences, "/")),
        ]
        network = ["--share-net", *_bind("--ro-bind-try", Path("/etc/resolv.conf").resolve())] * self._grants.network
        flags = [*_ISOLATION, *network, *(word for mount in mounts for word in mount), "--chdir", str(writable[0])]
        return Invocation([str(bubblewrap()), *flags, "--", *shell], self._environment(), masked, tuple(read_only))

    @cached_property
    def _toolchains(self) -> list[Path]:
        """Found once, before any command could have planted a link for this to follow."""
        return toolchains(self._boundary.root, self._home, os.environ)

    @cached_property
    def _git_paths(self) -> list[Path]:
        return git_paths(self._boundary)

    @cached_property
    def _temporary(self) -> Path:
        (self._folder / "cache").mkdir(parents=True, exist_ok=True, mode=0o700)
        folder = Path(
            self._cleanup.enter_context(tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True))
        )
        (folder / "tmp").mkdir()
        (folder / "empty").touch()
        return folder

    def _read_only(self, repositories: list[Path]) -> list[Path]:
        """Git's data and hooks, and our settings. For one that does not exist, the first missing folder on its way."""
        root, granted = self._boundary.root, self._granted(self._grants.write)
        places = [Path(os.path.realpath(root / name)) for name in NEVER_WRITTEN]
        places += [path for path in hook_paths(root, repositories) if ".git" not in path.parts]
        writable = (p for p in places if self._boundary.contains(p) or any(map(p.is_relative_to, granted)))
        return list(dict.fromkeys(map(_first_missing, writable)))

    def _granted(self, written: tuple[str, ...]) -> list[Path]:
        return [Path(os.path.normpath(self._boundary.root / os.path.expanduser(path))) for path in written]

    def _hide(self, path: Path) -> list[str]:
        """It looks empty, since many programs give up on a file that they may not read."""
        return ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", str(self._temporary / "empty"), str(path)]

    def _without_passwords(self, config: Path) -> list[str]:
        text = read_bytes(config).decode(errors="replace") if config.is_file() and not config.is_symlink() else ""
        if (cleaned := re.sub(r"(?im)^\s*extraheader\b.*", "", _PASSWORD_IN_URL.sub("", text))) == text:
            return []
        copy = self._temporary / digest_of(bytes(config))
        copy.write_text(cleaned)
        return ["--ro-bind", str(copy), str(config)]

    def _environment(self) -> dict[str, str]:
        kept = {
            name: value
            for name, value in os.environ.items()
            if not (_SECRET_VARIABLE.search(name) or _PASSWORD_IN_URL.search(value))
        }
        private = {"TMPDIR": "/tmp", "npm_config_cache": f"{self._home}/.cache/npm"}
        return {**activated(self._boundary.root, kept), **private}


def _first_missing(path: Path) -> Path:
    while not os.path.lexists(path.parent):
        path = path.parent
    return path


def _folder_for(root: Path) -> Path:
    return cache_folder() / "sandbox" / digest_of(bytes(root))[:16]


def _bind(flag: str, path: Path) -> list[str]:
    return [flag, str(path), str(path)]
