"""Finding what a confined command must not see or write, inside the folders that it otherwise may."""

import os
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.config.own_files import is_own_hard_link, own_folders, read_bytes
from jchatmind_tui.workspace.boundary import Boundary, has_secret_name, holds_private_key, is_inside
from jchatmind_tui.workspace.git import is_version, tracked_versions
from jchatmind_tui.workspace.git_hooks import repositories_above
from jchatmind_tui.workspace.listing import ALWAYS_SKIPPED, KERNEL_FOLDERS, MARKS_OF_GENERATED
from jchatmind_tui.workspace.signatures import Signature, has_settled, signature_of, until_it_changes

MAX_SEARCHED_FOR_KEYS = 2000
_MAX_KEY_BYTES = 32 << 10
_MAX_COMPARED_BYTES = 1 << 20
# Few files with these endings hold a key, so they are searched last. No secret name has one, except below a dot.
_SOURCE_ENDINGS = (
    *(".py", ".js", ".jsx", ".ts", ".tsx", ".vue", ".go", ".rs", ".java", ".kt", ".c", ".h", ".cpp", ".cs", ".rb"),
    *(".php", ".css", ".html", ".md", ".rst", ".png", ".jpg", ".svg"),
)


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
    signature: Signature | None
    by_kind: dict[str, list[str]]
    """The paths of its entries, by what `_kind_of` says of them."""
    is_generated: bool


class ProtectedPathFinder:
    """Looks through a project, ignored files included. A folder is listed again only when it has changed."""

    def __init__(self, boundary: Boundary) -> None:
        self._boundary = boundary
        self._skipped = {*KERNEL_FOLDERS, *map(str, own_folders())}
        self._folders: dict[str, _Folder] = {}
        self._versions: dict[Path, tuple[object, dict[Path, str]]] = {}
        self._lock = threading.Lock()

    def find(self, tops: Sequence[Path]) -> ProtectedPaths:
        """What needs protection below these folders."""
        with self._lock:
            folders = self._walk(tops)

        def of_kind(kind: str) -> Iterable[str]:
            return chain.from_iterable(folder.by_kind.get(kind, ()) for folder in folders)

        def resolved(paths: Iterable[str]) -> list[Path]:
            real = (Path(os.path.realpath(path) if os.path.islink(path) else path) for path in paths)
            return [path for path in dict.fromkeys(real) if is_inside(path, tops) and os.path.exists(path)]

        searched = islice(chain(of_kind("file"), of_kind("source")), MAX_SEARCHED_FOR_KEYS)
        named = [path for path in of_kind("secret") if not _is_public_certificate(path)]
        secrets = resolved([*named, *filter(_holds_key, searched)])
        committed = self._committed(secrets)
        denied = self._boundary.denied
        unreadable = [*of_kind("unreadable"), *filter(denied.against_reading, map(str, denied.named))]
        return ProtectedPaths(
            hidden=[path for path in secrets if path not in committed] + resolved(unreadable),
            unwritable=resolved(path for path in of_kind("unwritable") if not denied.against_reading(path)),
            repositories=[Path(path) for path in of_kind("repository")],
            npm_configs=resolved(of_kind("npm")),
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
        return {path for path, version in versions.items() if is_version(_start_of(path, _MAX_COMPARED_BYTES), version)}

    def _walk(self, tops: Sequence[Path]) -> list[_Folder]:
        """The folders below `tops`, nearest first. Generated ones are large and full of harmless keys, and left out."""
        top_names = {str(top) for top in tops}
        pending = deque(top_names)
        seen: dict[str, _Folder] = {}
        while pending:
            path = pending.popleft()
            if path in seen or path in self._skipped:
                continue
            signature = signature_of(path)
            folder = self._folders.get(path)
            if not folder or folder.signature != signature:
                folder = self._list(path, signature if has_settled(signature) else None)
            seen[path] = folder
            if path in top_names or not folder.is_generated:
                pending += folder.by_kind.get("folder", ())
        self._folders = seen
        return [folder for path, folder in seen.items() if path in top_names or not folder.is_generated]

    def _list(self, path: str, signature: Signature | None) -> _Folder:
        try:
            entries = list(os.scandir(path))
        except OSError:
            entries = []
        is_plain = not self._boundary.denied and not has_secret_name(f"{path}/any.py")
        is_writable = not self._boundary.denied.against_writing(path)
        by_kind = defaultdict(list)
        for entry in entries:
            name = entry.name
            if is_plain and name.endswith(_SOURCE_ENDINGS) and name[0] != "." and entry.is_file(follow_symlinks=False):
                by_kind["source"].append(entry.path)
            else:
                by_kind[self._kind_of(entry)].append(entry.path)
                if is_writable and self._boundary.denied.against_writing(entry.path):
                    by_kind["unwritable"].append(entry.path)
        return _Folder(signature, dict(by_kind), any(entry.name in MARKS_OF_GENERATED for entry in entries))

    def _kind_of(self, entry: os.DirEntry[str]) -> str:
        if self._boundary.denied.against_reading(entry.path):
            return "unreadable"
        if entry.name == ".git" and not entry.is_symlink():
            return "repository"
        if entry.is_dir(follow_symlinks=False):
            return "other" if entry.name in ALWAYS_SKIPPED else "folder"
        if entry.name == ".npmrc":
            return "npm"
        if has_secret_name(entry.path) or not (entry.is_symlink() or entry.is_file()):
            return "secret"
        return "other" if entry.is_symlink() else "file"


@until_it_changes
def _is_public_certificate(path: str) -> bool:
    text = _start_of(path, _MAX_COMPARED_BYTES) if path.endswith((".pem", ".key")) else b""
    return (b"-----BEGIN CERTIFICATE" in text or b"PUBLIC KEY-----" in text) and b"PRIVATE KEY" not in text


@until_it_changes
def _holds_key(path: str) -> bool:
    """Whether a small file holds a private key, or is a second name for one of our own files."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    if is_own_hard_link(status):
        return True
    return status.st_size <= _MAX_KEY_BYTES and holds_private_key(_start_of(path, _MAX_KEY_BYTES))


def _start_of(path: str | Path, size: int) -> bytes:
    try:
        return read_bytes(path, size) or b""
    except OSError:
        return b""
