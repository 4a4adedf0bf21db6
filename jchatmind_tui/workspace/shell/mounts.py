"""What a command sees of the disk under bubblewrap. Nothing is visible unless it is mounted here."""

import contextlib
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from jchatmind_tui.core.proposals import digest_of
from jchatmind_tui.workspace.boundary import is_inside
from jchatmind_tui.workspace.shell.folders import TEMPORARY_FOLDERS, SandboxFolders, mirrored, remove_tree
from jchatmind_tui.workspace.shell.sandbox import Access
from jchatmind_tui.workspace.shell.toolchains import SYSTEM_FOLDERS

_HIDDEN_IN_SYSTEM = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private", "/usr/src")
# bubblewrap takes at most 9,000 arguments, and each mount is slower than the one before.
_MAX_HIDDEN_MOUNTS = 300


class Mounts:
    """The mounts that give one command its `Access`."""

    def __init__(self, folders: SandboxFolders, access: Access, *, has_overlays: bool) -> None:
        self._folders = folders
        self._access = access
        self._has_overlays = has_overlays
        self._home = Path.home()
        self._empty = folders.temporary / "empty"

        def is_on_layer(path: Path) -> bool:
            return access.layer is not None and is_inside(path, access.project)

        self.masked = {path for path in access.hidden if is_on_layer(path) and not path.is_dir()}
        """The hidden files that the layer masks, so that they need no mount."""
        # On a layer, a missing path needs no placeholder, since whatever is made there does not land.
        needed = (path for path in access.reserved if os.path.lexists(path) or not is_on_layer(path))
        self.reserved = list(dict.fromkeys(map(_first_missing, needed)))
        """The reserved paths to mount read-only. Those that are missing need placeholders."""

    def store_plan(self, cleanup: contextlib.ExitStack) -> list[object]:
        """The overlays that put each of the user's package stores below the sandbox's private one."""
        work = Path(tempfile.mkdtemp(prefix="work-", dir=self._folders.temporary))
        cleanup.callback(remove_tree, work)
        plan: list[object] = []
        for store in filter(os.path.isdir, self._access.stores):
            private = str(self._private_store(store))
            plan.append((private, private, tempfile.mkdtemp(dir=work), [str(store.resolve())]))
        return plan

    def flags(self) -> list[str]:
        """The flags that build the command's view of the disk. A later mount covers an earlier one."""
        access = self._access
        reserved = self.reserved
        self._empty.touch()
        (self._folders.lasting / "cache").mkdir(exist_ok=True)
        # A mount point cannot be renamed. Without these, a command could move a parent away and make it anew.
        parents = {parent for path in reserved for parent in path.parents}
        pinned = [] if access.layer else sorted(path for path in parents if is_inside(path.parent, access.project))
        # Without these, a write beside a project under /tmp would land in the private /tmp, and seem to work.
        neighbours = {self._home, *(folder.parent for folder in access.project)}
        visible = [*access.project, *access.readable, *access.writable]
        temporary = (folder for folder in neighbours if is_inside(folder.parent, TEMPORARY_FOLDERS))
        fences = sorted(folder for folder in temporary if not is_inside(folder, visible))

        flags = _bind("--ro-bind-try", [*SYSTEM_FOLDERS, Path("/sys/devices/system/cpu")])
        if access.has_network:
            flags += _bind("--ro-bind-try", [Path("/etc/resolv.conf").resolve()])
        flags += ["--proc", "/proc", "--dev", "/dev"]
        for folder in TEMPORARY_FOLDERS:
            flags += ["--bind", str(self._folders.private(folder)), str(folder)]
        for folder in (*fences, *access.scratch):
            flags += ["--tmpfs", str(folder)]
        flags += ["--bind", str(self._folders.lasting / "cache"), str(self._home / ".cache")]
        flags += _bind("--ro-bind-try", access.readable)
        flags += self._hide(Path(path) for path in _HIDDEN_IN_SYSTEM if os.path.exists(path))
        for store in access.stores:
            if self._has_overlays or not store.is_dir():
                flags += ["--bind", str(self._private_store(store)), str(store)]
            else:
                flags += _bind("--ro-bind", [store])
        flags += _bind("--bind-try", [*access.writable, *access.project, *pinned])
        flags += _bind("--ro-bind-try", [*reserved, *access.read_only])
        for path, text in access.replaced.items():
            copy = self._folders.temporary / digest_of(os.fsencode(text))
            if not copy.exists():
                copy.write_bytes(os.fsencode(text))
            flags += ["--ro-bind", str(copy), str(path)]
        flags += self._hide(_fewer([path for path in access.hidden if path not in self.masked], access.project))
        for folder in (*fences, Path("/")):
            flags += ["--remount-ro", str(folder)]
        return flags

    def _private_store(self, store: Path) -> Path:
        private = mirrored(self._folders.lasting / "stores", store)
        private.mkdir(parents=True, exist_ok=True)
        return private

    def _hide(self, paths: Iterable[Path]) -> list[str]:
        """The flags that make these paths look empty. Many programs give up on a file that they may not read."""
        flags = []
        for path in sorted(paths, reverse=True):
            if path.is_dir():
                flags += ["--tmpfs", str(path), "--remount-ro", str(path)]
            else:
                flags += ["--ro-bind", str(self._empty), str(path)]
        return flags


def _fewer(hidden: list[Path], project: Sequence[Path]) -> set[Path]:
    """Paths that cover these with few enough mounts. If they are too many, the fullest folders are hidden whole."""
    paths = set(hidden)
    while len(paths) > _MAX_HIDDEN_MOUNTS:
        counts = Counter(path.parent for path in paths)
        excess = len(paths) - _MAX_HIDDEN_MOUNTS
        whole = set()
        for folder, count in counts.most_common():
            if excess > 0 and not any(top.is_relative_to(folder) for top in project):
                whole.add(folder)
                excess -= count - 1
        if not whole:
            break
        paths = {path.parent if path.parent in whole else path for path in paths}
    return paths


def _first_missing(path: Path) -> Path:
    """The path itself if its folder exists, and otherwise the first missing folder on the way to it."""
    while not os.path.lexists(path.parent):
        path = path.parent
    return path


def _bind(flag: str, paths: Iterable[Path]) -> list[str]:
    return [word for path in paths for word in (flag, str(path), str(path))]
