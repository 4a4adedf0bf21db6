"""Copying the project's files into the store before a command, and the changed ones after it."""

import threading
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.changes.records import priority_of
from jchatmind_tui.changes.scan import Scan, Scanner
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import LossReason, StoredState
from jchatmind_tui.core.proposals import FileState
from jchatmind_tui.core.threads import OnProgress
from jchatmind_tui.store.contents import Contents, Priority
from jchatmind_tui.workspace import files as workspace_files
from jchatmind_tui.workspace.boundary import Boundary, OwnFileError, holds_private_key
from jchatmind_tui.workspace.signatures import Signature, has_settled

MAX_FILE_BYTES = 4 << 20
_BATCH_FILES = 200
_BATCH_BYTES = 2 << 20

Copy = StoredState | LossReason
"""A file's content in the store, or the reason why it is not there."""


class Snapshot(NamedTuple):
    """A scan of the project, with a copy of each file that undo can cover."""

    scan: Scan
    copies: dict[str, Copy]


class Snapshotter:
    """Takes the snapshots of one project. A file is read again only when its signature has changed."""

    def __init__(self, boundary: Boundary, contents: Contents) -> None:
        self._boundary = boundary
        self._contents = contents
        self._scanner = Scanner(boundary)
        self._known: dict[str, tuple[Signature, Copy]] = {}
        self._lock = threading.Lock()

    def before(self, holder: str, on_progress: OnProgress) -> Snapshot:
        """The project before a command. Its copies cannot be evicted until `holder` is released."""
        with self._lock:
            scan = self._scanner.scan(on_progress)
            self._known = {path: known for path, known in self._known.items() if path in scan.files}
            copies = self._copy(scan, scan.files, (), on_progress)
            digests = _digests(copies)
            self._contents.hold(holder, digests)
            # Between commands nothing is held, so any project may have evicted a copy that was made earlier.
            if evicted := self._contents.missing(digests):
                again = [path for path, copy in copies.items() if _digest(copy) in evicted]
                copies |= self._read_all(scan, again, on_progress)
            self._contents.trim()
            return Snapshot(scan, copies)

    def after(self, before: Snapshot, on_progress: OnProgress) -> Snapshot:
        """The project after a command. Only the files that may have changed are read."""
        earlier = before.scan
        with self._lock:
            scan = self._scanner.scan_after(earlier.folders, earlier.unwatched, on_progress)
            touched = {
                path
                for path, signature in scan.files.items()
                if earlier.files.get(path) != signature or not has_settled(signature, earlier.began_ns)
            }
            restorable = {path for path in touched if isinstance(before.copies.get(path), StoredState)}
            created = touched - before.copies.keys()
            copies = {path: before.copies[path] for path in scan.files if path in before.copies}
            return Snapshot(scan, copies | self._copy(scan, restorable | created, restorable, on_progress))

    def _copy(
        self, scan: Scan, paths: Collection[str], restorable: Collection[str], on_progress: OnProgress
    ) -> dict[str, Copy]:
        copies = self._left_out({path: scan.files[path].size for path in paths}, restorable)
        unread = []
        for path in paths:
            if path in copies:
                continue
            known = self._known.get(path)
            if known and known[0] == scan.files[path]:
                copies[path] = known[1]
            else:
                unread.append(path)
        return copies | self._read_all(scan, unread, on_progress)

    def _left_out(self, sizes: Mapping[str, int], restorable: Collection[str]) -> dict[str, Copy]:
        """The files that are too large, and those that do not fit in half of the store.

        A `restorable` file has its earlier content stored. It may grow as large as any file that undo can replace.
        """
        left_out: dict[str, Copy] = {
            path: "too_large"
            for path, size in sizes.items()
            if size > (workspace_files.MAX_FILE_BYTES if path in restorable else MAX_FILE_BYTES)
        }
        candidates = sizes.keys() - left_out.keys()
        room = self._contents.capacity // 2
        if sum(sizes[path] for path in candidates) <= room:
            return left_out
        root = f"{self._boundary.root}/"

        def rank(path: str) -> tuple[int, bool, int, str]:
            return -priority_of(path.removeprefix(root), sizes[path]), path not in restorable, sizes[path], path

        for path in sorted(candidates, key=rank):
            if sizes[path] > room:
                left_out[path] = "no_room"
            else:
                room -= sizes[path]
        return left_out

    def _read_all(self, scan: Scan, paths: list[str], on_progress: OnProgress) -> dict[str, Copy]:
        copies: dict[str, Copy] = {}
        for batch in _batches(paths, scan):
            on_progress(len(copies), len(paths))
            found = {path: self._read(path) for path in batch}
            states = {path: state for path, state in found.items() if isinstance(state, FileState)}
            copies.update((path, reason) for path, reason in found.items() if isinstance(reason, str))
            copies.update(zip(states, self._contents.keep(states.values(), Priority.SPARE), strict=True))
            for path in batch:
                if has_settled(scan.files[path], scan.began_ns):
                    self._known[path] = scan.files[path], copies[path]
        return copies

    def _read(self, path: str) -> FileState | LossReason:
        file = Path(path)
        if self._boundary.is_secret(file) or self._boundary.denied.against_reading(file):
            return "secret"
        try:
            # A name that is not valid text could not be stored, and so not restored.
            path.encode()
            state = workspace_files.read_state(file, path)
        except OwnFileError:
            return "secret"
        except (ToolError, UnicodeError):
            return "unreadable"
        if state is None:
            return "unreadable"
        return "secret" if holds_private_key(state.data) else state


def _batches(paths: list[str], scan: Scan) -> Iterator[list[str]]:
    """Groups of files that are small enough for one short transaction."""
    batch: list[str] = []
    size = 0
    for path in paths:
        batch.append(path)
        size += scan.files[path].size
        if len(batch) == _BATCH_FILES or size >= _BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def _digest(copy: Copy) -> str | None:
    return copy.digest if isinstance(copy, StoredState) else None


def _digests(copies: Mapping[str, Copy]) -> set[str]:
    return {copy.digest for copy in copies.values() if isinstance(copy, StoredState)}
