"""What is known of ignored files. Their content is not kept, but a change to one is noticed and named."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from jchatmind_tui.workspace.listing import ALWAYS_SKIPPED, CACHES, MARKS_OF_GENERATED, entries_of, is_folder
from jchatmind_tui.workspace.signatures import Signature, signature_of

MAX_ENTRIES = 5000
MAX_GENERATED_ENTRIES = 500
# Not the index or the objects, which git rewrites even when it only reads.
_WATCHED_IN_GIT = ("HEAD", "config", "packed-refs", "refs")


class IgnoredTree(NamedTuple):
    """One ignored file, or one ignored folder with what is below it."""

    files: dict[str, Signature]
    folders: list[str]
    is_complete: bool = True
    """Whether every entry is listed. If not, only the entries nearest the top are."""
    is_generated: bool = False
    """Whether the folder holds installed packages, build caches or git's data, and not files of the user's own."""


def scan_ignored(paths: Iterable[str]) -> dict[str, IgnoredTree]:
    """The present state of these ignored files and folders, by path. Caches are left out."""
    return {path: _scan(path) for path in paths if os.path.basename(path) not in CACHES}


def _scan(top: str) -> IgnoredTree:
    if os.path.islink(top) or not os.path.isdir(top):
        signature = signature_of(top)
        return IgnoredTree({top: signature} if signature else {}, [])
    is_generated = os.path.basename(top) in ALWAYS_SKIPPED or any(
        os.path.exists(f"{top}/{mark}") for mark in MARKS_OF_GENERATED
    )
    entries = _breadth_first(top)
    files: dict[str, Signature] = {}
    folders = []
    for entry in islice(entries, MAX_GENERATED_ENTRIES if is_generated else MAX_ENTRIES):
        if is_folder(entry):
            folders.append(entry.path)
        elif signature := signature_of(entry.path):
            files[entry.path] = signature
    return IgnoredTree(files, folders, next(entries, None) is None, is_generated)


def _breadth_first(top: str) -> Iterator[os.DirEntry[str]]:
    pending = deque([top])
    while pending:
        folder = pending.popleft()
        for entry in sorted(entries_of(folder), key=lambda entry: entry.name):
            if entry.name in CACHES or (folder.endswith("/.git") and entry.name not in _WATCHED_IN_GIT):
                continue
            yield entry
            if is_folder(entry):
                pending.append(entry.path)
