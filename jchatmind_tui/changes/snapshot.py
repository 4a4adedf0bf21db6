"""Seeing what a command changed, by comparing the project before and after it."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.changes.ignored import Ignored, sorted_out, with_all_below
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import StoredState
from jchatmind_tui.core.proposals import FileState
from jchatmind_tui.workspace.boundary import Boundary, OwnFileError, has_secret_name
from jchatmind_tui.workspace.files import read_state
from jchatmind_tui.workspace.listing import Rules, entries_in, entries_of, is_folder, rules_above, rules_in
from jchatmind_tui.workspace.signatures import Signature, has_settled, signature_of

MOST_FILE_BYTES = 4 << 20
MOST_TOTAL_BYTES = 256 << 20
MOST_FILES = 100_000
# Files are stamped by a clock that moves in ticks.
CLOCK_LAG_NANOSECONDS = 10_000_000


class Tracked(NamedTuple):
    signature: Signature
    state: StoredState | None
    """None if its content is not kept."""
    holds_key: bool = False


class Snapshot(NamedTuple):
    files: dict[str, Tracked]
    rules: dict[str, Rules]
    """By folder, for every folder."""
    complete: bool
    ignored: Ignored
    nanoseconds: int

    def holding_keys(self) -> list[Path]:
        """It reads ignored files, so call it in a thread."""
        tracked = [path for path, file in self.files.items() if file.holds_key]
        return [*map(Path, tracked + self.ignored.holding_keys())]


class Difference(NamedTuple):
    changed: list[tuple[Path, StoredState | None, StoredState | None]]
    untracked: list[Path]
    """Changed too, but their content is not kept, or came from a file that is not tracked."""
    new_secrets: list[Path]
    folders_made: list[Path]
    folders_removed: list[Path]


class _Listing(NamedTuple):
    signature: Signature
    rules: Rules
    files: list[str]
    folders: list[str]
    ignored: Ignored


class _Seen(NamedTuple):
    """A folder's files at the last look."""

    settled: dict[str, Signature]
    files: dict[str, Tracked]
    kept_bytes: int


_NOTHING_SEEN = _Seen({}, {}, 0)


class Tracker:
    """Only the files and folders whose size, times or identity have changed since the last look are read."""

    def __init__(self, boundary: Boundary, keep: Callable[[FileState | None], StoredState | None]) -> None:
        self._boundary, self._keep = boundary, keep
        self._seen: dict[str, _Seen] = {}
        self._listings: dict[str, _Listing] = {}
        self._lock = threading.Lock()

    def snapshot(self, like: Snapshot | None = None) -> Snapshot:
        """`like` lends its ignore rules: a file must not seem new because a command stopped ignoring it."""
        files: dict[str, Tracked] = {}
        rules: dict[str, Rules] = {}
        seen: dict[str, _Seen] = {}
        ignored: list[Ignored] = []
        tops, room = (self._boundary.root, *self._boundary.added), MOST_TOTAL_BYTES
        pending = [(str(top), rules_above(self._boundary, top)) for top in tops]
        with self._lock:
            while pending and len(files) <= MOST_FILES:
                folder, inherited = pending.pop()
                rules[folder] = like.rules[folder] if like and folder in like.rules else inherited + rules_in(folder)
                listing = self._list(folder, rules[folder])
                pending += [(inner, rules[folder]) for inner in listing.folders]
                ignored.append(listing.ignored)
                seen[folder] = self._look_at(listing.files, self._seen.get(folder, _NOTHING_SEEN), room)
                files |= seen[folder].files
                room -= seen[folder].kept_bytes
            self._seen = seen
        return Snapshot(files, rules, len(files) <= MOST_FILES, with_all_below(ignored), time.time_ns())

    def _list(self, folder: str, rules: Rules) -> _Listing:
        signature, known = signature_of(folder), self._listings.get(folder)
        if known and (known.signature, known.rules) == (signature, rules):
            return known
        entries = {entry.name: entry for entry in entries_in(folder, rules)}
        ignored = sorted_out(entry for entry in entries_of(folder) if entry.name not in entries)
        listing = _Listing(signature, rules, [], [], ignored)
        if has_settled(signature):
            self._listings[folder] = listing
        for entry in entries.values():
            (listing.folders if is_folder(entry) else listing.files).append(entry.path)
        return listing

    def _look_at(self, paths: list[str], last: _Seen, room: int) -> _Seen:
        signatures = {path: signature for path in paths if (signature := signature_of(path))}
        if signatures == last.settled and len(signatures) == len(last.files):
            return last
        settled = {path: signature for path, signature in signatures.items() if has_settled(signature)}
        files, kept = {}, 0
        for path, signature in signatures.items():
            is_same = last.settled.get(path) == signature
            files[path] = last.files[path] if is_same else self._read(path, signature, room - kept)
            kept += signature[0] if files[path].state else 0
        return _Seen(settled, files, kept)

    def _read(self, path: str, signature: Signature, room: int) -> Tracked:
        if self._boundary.is_secret(Path(path)):
            return Tracked(signature, None)
        try:
            # A name that is not valid text could not be stored, and so not restored.
            path.encode()
            state = read_state(Path(path), path) if signature[0] <= min(room, MOST_FILE_BYTES) else None
        except OwnFileError:
            return Tracked(signature, None, holds_key=True)
        except (ToolError, UnicodeError):
            state = None
        if state and self._boundary.holds_secret(Path(path), state.data):
            return Tracked(signature, None, holds_key=True)
        return Tracked(signature, self._keep(state))


def difference(before: Snapshot, after: Snapshot) -> Difference:
    made, removed = after.rules.keys() - before.rules.keys(), before.rules.keys() - after.rules.keys()
    secrets = sorted(map(Path, {*after.ignored.secret_names} - {*before.ignored.secret_names}))
    found = Difference([], [*secrets], secrets, sorted(map(Path, made)), sorted(map(Path, removed)))
    unkept = {*before.ignored.inodes, *(file.signature[1] for file in before.files.values() if not file.state)}
    moved_folders = tuple(f"{folder}/" for folder in made if unkept.intersection(signature_of(folder)[1:2]))

    def was_moved_in(path: str, signature: Signature) -> bool:
        """Undo would remove the only copy. A freed inode is soon used again, so a file's age counts too."""
        _, inode, _, modified, _ = signature
        if modified < before.nanoseconds - CLOCK_LAG_NANOSECONDS:
            return inode in unkept or path.startswith(moved_folders)
        return inode in unkept and path not in before.files

    for path in sorted(path for path in before.files | after.files if before.files.get(path) != after.files.get(path)):
        old, new = before.files.get(path), after.files.get(path)
        if old and new and (old.state == new.state if old.state else old.signature == new.signature):
            continue
        if not old and has_secret_name(path):
            found.new_secrets.append(Path(path))
        if any(side and side.state is None for side in (old, new)) or (new and was_moved_in(path, new.signature)):
            found.untracked.append(Path(path))
        else:
            found.changed.append((Path(path), old.state if old else None, new.state if new else None))
    return found
