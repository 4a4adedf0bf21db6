"""Turning file changes into their records in the log, and storing the contents that undo needs."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable

from jchatmind_tui.changes.weakened_tests import edits_to_tests
from jchatmind_tui.core.diff import tally
from jchatmind_tui.core.events import ChangeKind, StoredChange
from jchatmind_tui.core.proposals import FileChange, FileState
from jchatmind_tui.store.contents import Contents, Priority, identify
from jchatmind_tui.workspace.textfile import displayed_lines

MAX_FILES_WITH_LINE_COUNTS = 200
_MAX_SOURCE_BYTES = 1 << 20
_BATCH_BYTES = 2 << 20
BUILD_FOLDERS = {"build", "dist", "out", "target", "coverage", ".next"}
_BULK_SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".heic", ".bmp", ".tif", ".tiff", ".ico", ".psd", ".pdf"),
    *(".mp3", ".wav", ".ogg", ".flac", ".mp4", ".mov", ".webm", ".mkv", ".ttf", ".otf", ".woff", ".woff2"),
    *(".zip", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".tar", ".jar", ".whl"),
    *(".o", ".a", ".so", ".dll", ".exe", ".class", ".pyc", ".wasm", ".map", ".bin", ".npy", ".pkl", ".parquet"),
}


def priority_of(name: str, size: int) -> Priority:
    """How much a file is worth to undo when space is short. `name` is its path inside the project."""
    is_bulk = (
        size > _MAX_SOURCE_BYTES
        or os.path.splitext(name)[1].lower() in _BULK_SUFFIXES
        or not BUILD_FOLDERS.isdisjoint(name.split("/")[:-1])
    )
    return Priority.BULK if is_bulk else Priority.SOURCE


def change_kind(*, existed: bool, exists: bool) -> ChangeKind:
    """What happened to a path, by whether it was there before and is there after."""
    if not existed:
        return "created"
    return "edited" if exists else "deleted"


def summarize_change(change: FileChange) -> StoredChange:
    """A change as the log holds it: digests and line counts. This does not store its contents."""
    states = change.before, change.after
    old, new = (displayed_lines(state, change.encoding) or [] for state in states)
    before, after = (identify(state) if state else None for state in states)
    added, removed = tally(old, new)
    test_edits = edits_to_tests(change.name, old, new)
    return StoredChange(change.name, before, after, added, removed, change.encoding, test_edits=test_edits)


def summarize_many(changes: Iterable[FileChange]) -> list[StoredChange]:
    """Like `summarize_change`, but lines are counted only for the first files."""
    summaries = []
    for index, change in enumerate(changes):
        if index < MAX_FILES_WITH_LINE_COUNTS:
            summaries.append(summarize_change(change))
        else:
            before, after = (identify(state) if state else None for state in (change.before, change.after))
            summaries.append(StoredChange(change.name, before, after, encoding=change.encoding))
    return summaries


def store_contents(changes: Iterable[FileChange], contents: Contents) -> None:
    """Store both versions of each file, in transactions that are few and short."""
    batches: dict[Priority, list[FileState]] = defaultdict(list)
    sizes: Counter[Priority] = Counter()
    for change in changes:
        for state in filter(None, (change.before, change.after)):
            priority = priority_of(change.name, len(state.data))
            batches[priority].append(state)
            sizes[priority] += len(state.data)
            if sizes[priority] >= _BATCH_BYTES:
                contents.keep(batches.pop(priority), priority)
                del sizes[priority]
    for priority, states in batches.items():
        contents.keep(states, priority)
