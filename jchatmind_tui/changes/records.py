"""Turning file changes into their records in the log, and storing the contents that undo needs."""

import os
from collections.abc import Iterable

from jchatmind_tui.core.diff import tally
from jchatmind_tui.core.events import StoredChange
from jchatmind_tui.core.proposals import FileChange
from jchatmind_tui.store.contents import Contents, Priority, identify
from jchatmind_tui.workspace.textfile import displayed_lines

_MAX_SOURCE_BYTES = 1 << 20
_BUILD_FOLDERS = {"build", "dist", "out", "target", "coverage", ".next"}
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
        or not _BUILD_FOLDERS.isdisjoint(name.split("/")[:-1])
    )
    return Priority.BULK if is_bulk else Priority.SOURCE


def summarize_change(change: FileChange) -> StoredChange:
    """A change as the log holds it: digests and line counts. This does not store its contents."""
    states = change.before, change.after
    old, new = (displayed_lines(state, change.encoding) or [] for state in states)
    before, after = (identify(state) if state else None for state in states)
    added, removed = tally(old, new)
    return StoredChange(change.name, before, after, added=added, removed=removed, encoding=change.encoding)


def store_contents(changes: Iterable[FileChange], contents: Contents) -> None:
    """Store both versions of each file."""
    for change in changes:
        for state in filter(None, (change.before, change.after)):
            contents.keep([state], priority_of(change.name, len(state.data)))
