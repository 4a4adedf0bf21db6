"""Deciding what a sandboxed command may see and write, whichever back end confines it."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.config.own_files import own_folders, read_bytes
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.git_hooks import hook_paths
from jchatmind_tui.workspace.shell.mount_points import NEVER_WRITTEN
from jchatmind_tui.workspace.shell.protected_paths import protected_paths
from jchatmind_tui.workspace.shell.sandbox import Access
from jchatmind_tui.workspace.shell.toolchains import activated, toolchains
from jchatmind_tui.workspace.shell.worktree import git_paths

_SECRET_VARIABLE = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|COOKIE|^JCHAT_|^LLM_|^XDG_|^DBUS_", re.IGNORECASE
)
_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/\s@]+@")
_EXTRA_HEADER = re.compile(r"^\s*extraheader\b.*", re.IGNORECASE | re.MULTILINE)


class Grants(NamedTuple):
    """What the user's settings allow beyond the project."""

    network: bool = False
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: Settings) -> "Grants":
        return cls(settings.sandbox_network, settings.sandbox_read, settings.sandbox_write)


class AccessPolicy:
    """Works out the `Access` of each sandboxed command in one project."""

    def __init__(self, boundary: Boundary, grants: Grants) -> None:
        self._boundary = boundary
        self._grants = grants

    def access(self, more_secrets: Iterable[Path]) -> Access:
        """The access for the next command. This looks through the whole project, so call it in a thread."""
        boundary = self._boundary
        protected = protected_paths(boundary)
        secrets = [*protected.secrets, *more_secrets, *filter(boundary.contains, own_folders())]
        git_configs = [repository / "config" for repository in protected.repositories]
        git_configs += [path for path in self._git_paths if path.name == "config"]
        return Access(
            readable=[*self._toolchains, *self._granted(self._grants.read), *self._git_paths],
            writable=self._granted(self._grants.write),
            project=[boundary.root, *boundary.added],
            read_only=protected.repositories,
            reserved=self._reserved([repository.parent for repository in protected.repositories]),
            replaced=_without_passwords(git_configs),
            hidden=[path for path in dict.fromkeys(secrets) if os.path.exists(path)],
            has_network=self._grants.network,
            environment=activated(boundary.root, _variables_without_secrets()),
        )

    @cached_property
    def _toolchains(self) -> list[Path]:
        """Found once, before any command could have planted a link for this to follow."""
        return toolchains(self._boundary.root, Path.home(), os.environ)

    @cached_property
    def _git_paths(self) -> list[Path]:
        return git_paths(self._boundary)

    def _reserved(self, repositories: list[Path]) -> list[Path]:
        """Git's data and hooks and our own settings, where a command could otherwise write them."""
        root = self._boundary.root
        granted = self._granted(self._grants.write)
        paths = [Path(os.path.realpath(root / name)) for name in NEVER_WRITTEN]
        paths += [path for path in hook_paths(root, repositories) if ".git" not in path.parts]
        return [path for path in paths if self._boundary.contains(path) or any(map(path.is_relative_to, granted))]

    def _granted(self, written: tuple[str, ...]) -> list[Path]:
        return [Path(os.path.normpath(self._boundary.root / os.path.expanduser(path))) for path in written]


def _without_passwords(git_configs: list[Path]) -> dict[Path, str]:
    """For each of these files that holds a password or a token, its text without that."""
    cleaned = {}
    for path in git_configs:
        if path.is_file() and not path.is_symlink():
            text = read_bytes(path).decode(errors="replace")
            clean_text = _EXTRA_HEADER.sub("", _PASSWORD_IN_URL.sub("", text))
            if clean_text != text:
                cleaned[path] = clean_text
    return cleaned


def _variables_without_secrets() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not (_SECRET_VARIABLE.search(name) or _PASSWORD_IN_URL.search(value))
    }
