"""Taking changes back. Undo, redo and rewind are one operation: reverting some records of the log."""

import contextlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from jchatmind_tui.changes.records import stored_change
from jchatmind_tui.changes.timeline import Record, chains_of
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import FilesChanged, Noticed, StoredChange, StoredState
from jchatmind_tui.core.proposals import FileChange, digest_of
from jchatmind_tui.store.contents import ContentGoneError, Contents
from jchatmind_tui.store.conversation import Conversation
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.files import read_state
from jchatmind_tui.workspace.writing import apply

_CONFLICT = "it has been changed since"
_MAY_BE_LAST_COPY = "it may be the only copy of a file that cannot be restored"


@dataclass
class Restoration:
    """What reverting some records would do. Nothing is written until `carry_out`."""

    root: Path
    records: Sequence[Record]
    by: Literal["undo", "redo"]
    changes: list[FileChange] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)
    """The files that will not be restored, each with the reason."""
    _restored: list[StoredChange] = field(default_factory=list)

    def plan(self, contents: Contents) -> "Restoration":
        removed: set[Path] = set()
        # In order of name, so that a link is dealt with before the files of the folder that it replaced.
        for name, chain in sorted(chains_of(self.records).items()):
            try:
                if change := self._reverted(name, chain, contents, removed):
                    self.changes.append(change)
                    removed.update([] if change.after else [change.path])
            except (ToolError, ContentGoneError) as error:
                self.left[name] = str(error)
        removed |= {self.root / folder for record in self.records for folder in record.event.folders_made}
        for change in self.changes:
            if _is_real_folder(change.path) and not removed.issuperset([change.path, *change.path.rglob("*")]):
                self.left[change.name] = _CONFLICT
        self._spare_copies()
        return self

    def carry_out(self, log: Conversation) -> list[StoredChange]:
        """Returns what was really restored. Each file is checked again as it is written."""
        events = [record.event for record in self.records]
        made = {folder for event in events for folder in event.folders_made}
        removed = {folder for event in events for folder in event.folders_removed}
        # A folder that these records removed and made again was there before them.
        first_seen = {f: f in e.folders_removed for e in events[::-1] for f in (*e.folders_made, *e.folders_removed)}
        existed = {folder for folder in made | removed if _is_real_folder(self.root / folder)}
        removals = [change for change in self.changes if not change.after]
        going = {change.path for change in removals}
        writes = sorted((change for change in self.changes if change.after), key=lambda change: bool(change.before))
        # Copies are put back before any is removed, unless a file needs a folder's place, or a folder a file's.
        waiting = {c.name: c for c in writes if _is_real_folder(c.path) or going.intersection(c.path.parents)}
        self._write([change for change in writes if change.name not in waiting] + removals, log)
        for folder in sorted((folder for folder in made if not first_seen[folder]), reverse=True):
            self._within(folder, Path.rmdir)
        for folder in sorted(folder for folder in removed if first_seen[folder]):
            self._within(folder, Path.mkdir)
        self._write([*waiting.values()], log)
        exists = {folder for folder in made | removed if _is_real_folder(self.root / folder)}
        # A redo that could do nothing stays on offer.
        if self.records and (self.by == "undo" or self._restored or exists != existed or not self.left):
            folders = tuple(sorted(exists - existed)), tuple(sorted(existed - exists))
            log.record(
                FilesChanged(tuple(self._restored), self.by, *folders, reverts=tuple(r.id for r in self.records))
            )
        for name, reason in self.left.items():
            log.record(Noticed("not_restored", {"file": name, "reason": reason, "by": self.by}))
        return self._restored

    def _spare_copies(self) -> None:
        holders = _holders(self.records, {*self.left}) - {*self.left, *(c.name for c in self._restored)}
        self.left |= {c.name: _MAY_BE_LAST_COPY for c in self.changes if c.before and c.name in holders}
        self.changes = [change for change in self.changes if change.name not in self.left]

    def _reverted(
        self, name: str, chain: list[StoredChange], contents: Contents, removed: set[Path]
    ) -> FileChange | None:
        path = self.root / name
        is_cleared = not removed.isdisjoint(path.parents)
        if not is_cleared and os.path.realpath(path.parent) != str(path.parent):
            raise ToolError("its folder has been replaced by a link")
        is_file = not is_cleared and (os.path.islink(path) or os.path.isfile(path))
        present = read_state(path, name) if is_file else None
        state = found = StoredState(digest_of(present.data), present.mode) if present else None
        if found == chain[0].before:
            return None
        for change in reversed(chain):
            # Anything else is a version that none of these records made: the user's.
            if state not in (change.after, change.before):
                raise ToolError(_CONFLICT)
            state = change.before
        return FileChange(path, name, present, contents.fetch(state))

    def _write(self, changes: list[FileChange], log: Conversation) -> None:
        for change in changes:
            if change.name in self.left:
                continue
            # The record is the authority here: a folder that was added for that turn need not be added now.
            boundary = Boundary(self.root, added=(change.path.parent,))
            try:
                stored = stored_change(change, log.contents)
                apply(boundary, [change], on_commit=lambda: None)
                self._restored.append(stored)
            except ToolError as error:
                self.left[change.name] = str(error).partition(". ")[0].rstrip(".")
                self._spare_copies()

    def _within(self, folder: str, act: Callable[[Path], None]) -> None:
        path = self.root / folder
        with contextlib.suppress(OSError):
            if os.path.realpath(path) == str(path):
                act(path)


def _is_real_folder(path: Path) -> bool:
    return os.path.isdir(path) and os.path.realpath(path) == str(path)


def _holders(records: Sequence[Record], names: set[str]) -> set[str]:
    """These files, and all to which their content may have gone. A move with an edit is a removal and a creation."""
    found = set(names)
    for record in records:
        sources = [change for change in record.event.files if change.name in found and change.before]
        digests = {change.before.digest for change in sources if change.before} - {digest_of(b"")}
        was_removed = any(not change.after for change in sources)
        found |= {
            change.name
            for change in record.event.files
            if change.after and (change.after.digest in digests or (was_removed and not change.before))
        }
    return found if found == names else _holders(records, found)
