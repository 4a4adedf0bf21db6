"""Deciding what a sandboxed command may see and write, whichever back end confines it."""

import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.config.folders import SETTINGS_PATHS
from jchatmind_tui.config.own_files import own_folders
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.rules import NET, PORT
from jchatmind_tui.workspace.boundary import Boundary, is_inside
from jchatmind_tui.workspace.git import index_without
from jchatmind_tui.workspace.git_hooks import hook_paths
from jchatmind_tui.workspace.shell import tool_configs
from jchatmind_tui.workspace.shell.mount_points import NEVER_WRITTEN
from jchatmind_tui.workspace.shell.protected_paths import ProtectedPathFinder
from jchatmind_tui.workspace.shell.sandbox import Access
from jchatmind_tui.workspace.shell.toolchains import (
    SYSTEM_FOLDERS,
    activated,
    enclosing_repository,
    package_folders,
    toolchains,
)
from jchatmind_tui.workspace.shell.variables import without_secrets
from jchatmind_tui.workspace.shell.worktree import git_paths

_MIRROR_VARIABLES = ("PIP_", "UV_", "NPM_CONFIG_", "GOPROXY", "CARGO_REGISTRIES_")


class Grants(NamedTuple):
    """What the user's settings allow beyond the project."""

    network: bool = False
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: Settings) -> "Grants":
        # Only the proxy can enforce a deny rule, so with one of those the user's network is never shared.
        shares_network = settings.sandbox_network and not any(rule.startswith((NET, PORT)) for rule in settings.deny)
        return cls(shares_network, settings.sandbox_read, settings.sandbox_write)


class AccessPolicy:
    """Works out the `Access` of each sandboxed command in one project.

    What lies outside the project is found once, before any command could have planted a link for this to follow.
    """

    def __init__(self, boundary: Boundary, grants: Grants) -> None:
        self._boundary = boundary
        self._grants = grants
        self._finder = ProtectedPathFinder(boundary)

    def access(self) -> Access:
        """The access for the next command. This looks through the whole project, so call it in a thread."""
        boundary = self._boundary
        project = [boundary.root, *boundary.added]
        protected = self._finder.find([*project, *self._repository])
        granted = self._granted(self._grants.read)
        writable = self._granted(self._grants.write)
        visible = [*project, *self._repository, *granted, *writable]
        readable = [*self._repository, *self._toolchains, *granted, *self._git_paths]

        hidden = [*protected.hidden, *(folder for folder in own_folders() if is_inside(folder, visible))]
        hidden += [path for path in self._unreadable if is_inside(path, [*readable, *writable, *SYSTEM_FOLDERS])]
        hidden = [path for path in dict.fromkeys(hidden) if os.path.exists(path)]
        hidden_folders = [path for path in hidden if path.is_dir()]

        environment = dict(activated(boundary.root, without_secrets(os.environ)))
        if os.getuid() == 0:
            # The sandbox has one user, so root cannot give files the owners that an archive names.
            environment.setdefault("TAR_OPTIONS", "--no-same-owner")
        if self._repository:
            # A layer is a file system of its own, and git would stop looking for its data at the edge of that.
            environment["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1"

        configs = [repository / "config" for repository in protected.repositories]
        configs += [path for path in self._git_paths if path.name == "config"]
        own_folders_of_tools, stores = self._package_folders
        return Access(
            scratch=[folder for folder in own_folders_of_tools if not is_inside(folder, visible)],
            stores=[store for store in stores if not is_inside(store, visible)],
            readable=readable,
            writable=writable,
            project=project,
            read_only=[*protected.repositories, *protected.unwritable],
            reserved=self._reserved([repository.parent for repository in protected.repositories]),
            replaced=self._user_configs | _cleaned([*configs, *protected.npm_configs]) | self._index_for(hidden),
            hidden=[path for path in hidden if not is_inside(path.parent, hidden_folders)],
            has_network=self._grants.network,
            environment=environment,
        )

    @cached_property
    def mirror_ports(self) -> set[int]:
        """The ports of the package mirrors that the user runs on this machine."""
        return tool_configs.loopback_mirrors(self._mirror_settings)

    @cached_property
    def _user_configs(self) -> dict[Path, str]:
        paths = tool_configs.user_configs(self._boundary.root, Path.home(), os.environ)
        # A link cannot be mounted over. Inside a folder that commands see, its target takes the text.
        visible = [*SYSTEM_FOLDERS, *self._repository, *self._granted((*self._grants.read, *self._grants.write))]
        return {
            path.resolve() if is_inside(path, visible) else path: tool_configs.cleaned_text(path)
            for path in paths
            if not self._boundary.denied.against_reading(path)
        }

    @cached_property
    def _mirror_settings(self) -> list[str]:
        variables = [value for name, value in os.environ.items() if name.upper().startswith(_MIRROR_VARIABLES)]
        system = tool_configs.read_config(Path("/etc/pip.conf"))
        return [*self._user_configs.values(), *variables, system]

    @cached_property
    def _toolchains(self) -> list[Path]:
        mirrors = tool_configs.local_mirrors(self._mirror_settings)
        return toolchains(self._boundary.root, Path.home(), os.environ, mirrors)

    @cached_property
    def _package_folders(self) -> tuple[list[Path], list[Path]]:
        return package_folders(self._boundary.root, Path.home(), os.environ)

    @cached_property
    def _repository(self) -> list[Path]:
        """The top of the repository around the project, if there is one."""
        top = enclosing_repository(self._boundary.root)
        return [top] if top else []

    @property
    def _git_top(self) -> Path:
        """The top of the repository around the project, or else the project's own folder."""
        return self._repository[0] if self._repository else self._boundary.root

    @cached_property
    def _git_paths(self) -> list[Path]:
        return git_paths(self._boundary, self._git_top)

    @property
    def _unreadable(self) -> list[Path]:
        denied = self._boundary.denied
        return [path for path in denied.named if denied.against_reading(path)]

    def _index_for(self, hidden: list[Path]) -> dict[Path, str]:
        """Git's index with the denied paths marked as skipped. Otherwise `git diff` would print them, as deleted."""
        top = self._git_top
        denied = [path for path in hidden if self._boundary.denied.against_reading(path) and path.is_relative_to(top)]
        index = index_without(top, self._boundary.root, denied)
        return {top / ".git/index": os.fsdecode(index)} if index else {}

    def _reserved(self, repositories: list[Path]) -> list[Path]:
        """Git's data and hooks, our own settings and denied paths, where a command could otherwise write them."""
        root = self._boundary.root
        writable = [root, *self._boundary.added, *self._granted(self._grants.write)]
        paths = [Path(os.path.realpath(root / name)) for name in NEVER_WRITTEN]
        paths += [path for path in hook_paths(root, repositories) if ".git" not in path.parts]
        paths += [Path(os.path.realpath(root / name)) for name in SETTINGS_PATHS if os.path.lexists(root / name)]
        paths += [*self._boundary.hook_scripts, *self._boundary.denied.named]
        return [path for path in paths if is_inside(path, writable)]

    def _granted(self, written: tuple[str, ...]) -> list[Path]:
        return [Path(os.path.normpath(self._boundary.root / os.path.expanduser(path))) for path in written]


def _cleaned(configs: list[Path]) -> dict[Path, str]:
    """For each of these files that holds a password or a token, its text without that."""
    texts = {path: tool_configs.cleaned_text(path) for path in configs if path.is_file() and not path.is_symlink()}
    return {path: text for path, text in texts.items() if text != tool_configs.read_config(path)}
