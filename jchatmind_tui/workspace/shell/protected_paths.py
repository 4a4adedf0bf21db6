"""Finding what a confined command must not see or write, inside the folders that it otherwise may."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Literal, NamedTuple

from jchatmind_tui.config.own_files import is_own_hard_link, own_folders, read_bytes
from jchatmind_tui.workspace.boundary import SECRET_NAME, Boundary, has_secret_name, holds_private_key, is_inside
from jchatmind_tui.workspace.git import is_version, repositories_above, tracked_versions
from jchatmind_tui.workspace.listing import ALWAYS_SKIPPED, KERNEL_FOLDERS, MARKS_OF_GENERATED
from jchatmind_tui.workspace.signatures import UNSETTLED_NS, has_settled, signature_of, until_it_changes

MAX_SEARCHED_FOR_KEYS = 2000
_KEY_SIZES = range(32, 32 << 10)
_MAX_READ_BYTES = 1 << 20
# Few files with these endings hold a key, so they are searched last.
_SOURCE_ENDINGS = (
    *(".py", ".js", ".jsx", ".ts", ".tsx", ".vue", ".go", ".rs", ".java", ".kt", ".c", ".h", ".cpp", ".cs", ".rb"),
    *(".php", ".css", ".html", ".md", ".rst", ".png", ".jpg", ".svg"),
)


_Kind = Literal["secret", "npm", "repository", "unreadable", "unwritable"]


class ProtectedPaths(NamedTuple):
    """What needs protection in some folders."""

    hidden: list[Path]
    """Secret files, what may not be read, and sockets, through which a command could reach out."""
    unwritable: list[Path]
    """What `deny` rules let a command read, and not change."""
    repositories: list[Path]
    npm_configs: list[Path]
    """These are needed, and only some of their lines are secret."""


class _Folder(NamedTuple):
    changed_ns: int | None
    """None if it changed so recently that its time cannot be trusted."""
    folders: list[str]
    files: list[str]
    """Its ordinary files, apart from source."""
    sources: list[str]
    special: list[tuple[_Kind, str]]
    is_generated: bool


class ProtectedPathFinder:
    """Looks through a project, ignored files included. This runs before every command, so it remembers what it can."""

    def __init__(self, boundary: Boundary) -> None:
        self._boundary = boundary
        self._skipped = {*KERNEL_FOLDERS, *map(str, own_folders())}
        self._folders: dict[str, _Folder] = {}
        self._without_keys: dict[str, int] = {}
        """The files that were searched and hold no key, each with its time of change then."""
        self._versions: dict[Path, tuple[object, dict[Path, str]]] = {}
        self._lock = threading.Lock()

    def find(self, tops: Sequence[Path]) -> ProtectedPaths:
        """What needs protection below these folders."""
        with self._lock:
            folders = self._walk(tops)
            files = chain.from_iterable(folder.files for folder in folders)
            sources = chain.from_iterable(folder.sources for folder in folders)
            with_keys = self._holding_keys(islice(chain(files, sources), MAX_SEARCHED_FOR_KEYS))
        found: dict[_Kind, list[str]] = defaultdict(list)
        for folder in folders:
            for kind, path in folder.special:
                found[kind].append(path)

        def resolved(paths: Iterable[str]) -> list[Path]:
            real = (Path(os.path.realpath(path) if os.path.islink(path) else path) for path in paths)
            return [path for path in dict.fromkeys(real) if is_inside(path, tops) and os.path.exists(path)]

        secrets = resolved([*(path for path in found["secret"] if not _is_public_certificate(path)), *with_keys])
        committed = self._committed(secrets)
        denied = self._boundary.denied
        unreadable = [*found["unreadable"], *filter(denied.against_reading, map(str, denied.named))]
        return ProtectedPaths(
            hidden=[path for path in secrets if path not in committed] + resolved(unreadable),
            unwritable=resolved(found["unwritable"]),
            repositories=[Path(path) for path in found["repository"]],
            npm_configs=resolved(found["npm"]),
        )

    def tracked(self, paths: Iterable[Path]) -> dict[Path, str]:
        """The object id in git's index of each of these files that is tracked."""
        by_folder = defaultdict(list)
        for path in paths:
            by_folder[path.parent].append(path)
        by_repository: dict[Path, list[Path]] = defaultdict(list)
        for folder, files in by_folder.items():
            for top in repositories_above(folder)[:1]:
                by_repository[top] += files

        versions: dict[Path, str] = {}
        for top, files in by_repository.items():
            index = signature_of(f"{top}/.git/index")
            key = index, files
            if not has_settled(index) or top not in self._versions or self._versions[top][0] != key:
                self._versions[top] = key, tracked_versions(top, self._boundary.root, files)
            versions |= self._versions[top][1]
        return versions

    def _committed(self, secrets: list[Path]) -> set[Path]:
        """The files that are as git has them. Git shows those anyway, and would take a masked one to be changed."""
        versions = self.tracked(path for path in secrets if path.is_file())
        return {path for path, version in versions.items() if is_version(_start_of(path), version)}

    def _holding_keys(self, paths: Iterable[str]) -> list[str]:
        """The small files that hold a private key, and any that is a second name for one of our own files."""
        found = []
        settled_ns = time.time_ns() - UNSETTLED_NS
        for path in paths:
            try:
                status = os.lstat(path)
            except OSError:
                continue
            if self._without_keys.get(path) == status.st_ctime_ns:
                continue
            if is_own_hard_link(status) or (status.st_size in _KEY_SIZES and holds_private_key(_start_of(path))):
                found.append(path)
            elif status.st_ctime_ns < settled_ns:
                self._without_keys[path] = status.st_ctime_ns
        return found

    def _walk(self, tops: Sequence[Path]) -> list[_Folder]:
        """The folders below `tops`, nearest first. Generated ones are large and full of harmless keys, and left out."""
        top_names = {str(top) for top in tops}
        settled_ns = time.time_ns() - UNSETTLED_NS
        pending = list(top_names)
        seen: dict[str, _Folder] = {}
        entered = []
        for path in pending:
            if path in seen or path in self._skipped:
                continue
            try:
                changed_ns = os.lstat(path).st_ctime_ns
                folder = self._folders.get(path)
                if not folder or folder.changed_ns != changed_ns:
                    folder = self._list(path, changed_ns if changed_ns < settled_ns else None)
            except OSError:
                continue
            seen[path] = folder
            if not folder.is_generated or path in top_names:
                entered.append(folder)
                pending += folder.folders
        self._folders = seen
        return entered

    def _list(self, path: str, changed_ns: int | None) -> _Folder:
        entries = list(os.scandir(path))
        is_generated = not MARKS_OF_GENERATED.isdisjoint(entry.name for entry in entries)
        folder = _Folder(changed_ns, [], [], [], [], is_generated)
        goes_by_name = "/." not in path and not (self._boundary.denied or self._boundary.asked)
        for entry in entries:
            name = entry.name
            is_file = entry.is_file(follow_symlinks=False)
            may_be_special = not (goes_by_name and is_file) or name == ".git" or SECRET_NAME.fullmatch(name.casefold())
            if may_be_special and (kinds := list(self._kinds_of(entry))):
                folder.special.extend((kind, entry.path) for kind in kinds)
                if kinds != ["unwritable"]:
                    continue
            if is_file:
                (folder.sources if name.endswith(_SOURCE_ENDINGS) else folder.files).append(entry.path)
            elif entry.is_dir(follow_symlinks=False) and name not in ALWAYS_SKIPPED:
                folder.folders.append(entry.path)
        return folder

    def _kinds_of(self, entry: os.DirEntry[str]) -> Iterator[_Kind]:
        """The ways in which an entry needs protection."""
        denied = self._boundary.denied
        if denied.against_reading(entry.path):
            yield "unreadable"
            return
        if denied.against_writing(entry.path) and not denied.against_writing(os.path.dirname(entry.path)):
            yield "unwritable"
        if entry.name == ".git" and not entry.is_symlink():
            yield "repository"
        elif entry.is_dir(follow_symlinks=False):
            return
        elif entry.name == ".npmrc":
            yield "npm"
        elif self._boundary.asked.against_reading(entry.path):
            yield "unreadable"
        elif has_secret_name(entry.path) or not (entry.is_symlink() or entry.is_file()):
            yield "secret"


@until_it_changes
def _is_public_certificate(path: str) -> bool:
    text = _start_of(path) if path.endswith((".pem", ".key")) else b""
    return (b"-----BEGIN CERTIFICATE" in text or b"PUBLIC KEY-----" in text) and b"PRIVATE KEY" not in text


def _start_of(path: str | Path) -> bytes:
    try:
        return read_bytes(path, min(os.stat(path).st_size, _MAX_READ_BYTES)) or b""
    except OSError:
        return b""
