"""Turning a file change into its record in the log."""

from collections.abc import Sequence

from jchatmind_tui.core.diff import tally
from jchatmind_tui.core.events import StoredChange, StoredState
from jchatmind_tui.core.proposals import FileChange, FileState, digest_of
from jchatmind_tui.store.contents import Contents
from jchatmind_tui.workspace.textfile import displayed_lines


def summarize_change(change: FileChange) -> StoredChange:
    """A change as the log holds it: digests and line counts. Its contents are not stored by this."""
    counts = tally(displayed_lines(change.before) or [], displayed_lines(change.after) or [])
    return StoredChange(change.name, _identify(change.before), _identify(change.after), *counts)


def stored_change(change: FileChange, contents: Contents) -> StoredChange:
    store_contents([change], contents)
    return summarize_change(change)


def _identify(state: FileState | None) -> StoredState | None:
    return StoredState(digest_of(state.data), state.mode) if state else None


def store_contents(changes: Sequence[FileChange], contents: Contents) -> None:
    for change in changes:
        contents.keep(change.before)
        contents.keep(change.after)
