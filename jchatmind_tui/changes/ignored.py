"""The little that must be known of ignored files, whose content is not kept."""

import os
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.workspace.boundary import has_secret_name, holds_private_key
from jchatmind_tui.workspace.commands.guarded import MARKS_OF_GENERATED
from jchatmind_tui.workspace.files import read_state
from jchatmind_tui.workspace.listing import ALWAYS_SKIPPED, entries_of, is_folder
from jchatmind_tui.workspace.signatures import until_it_changes

_MOST_KEY_BYTES = 32 << 10
_MOST_SEARCHED_FOR_KEYS = 2000


class Ignored(NamedTuple):
    files: list[str]
    folders: list[str]
    secret_names: list[str]
    inodes: list[int]
    """Of the files, and of the folders that are not looked into."""

    def holding_keys(self) -> list[str]:
        return [*filter(_holds_key, self.files[:_MOST_SEARCHED_FOR_KEYS])]


def sorted_out(entries: Iterable[os.DirEntry[str]]) -> Ignored:
    found = Ignored([], [], [], [])
    for entry in entries:
        if not is_folder(entry):
            found.files.append(entry.path)
            found.secret_names.extend([entry.path] * has_secret_name(entry.path))
            found.inodes.append(entry.inode())
        elif entry.name in ALWAYS_SKIPPED or any(os.path.exists(f"{entry.path}/{m}") for m in MARKS_OF_GENERATED):
            found.inodes.append(entry.inode())
        else:
            found.folders.append(entry.path)
    return found


def with_all_below(tops: Iterable[Ignored]) -> Ignored:
    """The shallowest come first."""
    found, pending = Ignored([], [], [], []), deque(tops)
    while pending:
        part = pending.popleft()
        found.files.extend(part.files)
        found.secret_names.extend(part.secret_names)
        found.inodes.extend(part.inodes)
        pending.extend(map(_inside, part.folders))
    return found


@until_it_changes
def _inside(folder: str) -> Ignored:
    return sorted_out(entries_of(folder))


@until_it_changes
def _holds_key(path: str) -> bool:
    try:
        state = read_state(Path(path), path) if os.lstat(path).st_size <= _MOST_KEY_BYTES else None
    except (OSError, ToolError):
        return False
    return bool(state and holds_private_key(state.data.decode("latin-1")))
