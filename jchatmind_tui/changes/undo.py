"""Taking changes back. Undo, redo and rewind are one operation: reverting some records of the log."""

import contextlib
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal

from jchatmind_tui.changes.records import store_contents, summarize_change
from jchatmind_tui.changes.timeline import Record, Timeline, chains_of
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import FilesChanged, Loss, Noticed, StoredChange
from jchatmind_tui.core.proposals import FileChange, digest_of
from jchatmind_tui.core.threads import OnProgress, StoppedError, ignore_progress
from jchatmind_tui.store.contents import ContentGoneError, Contents, identify
from jchatmind_tui.store.conversation import Conversation
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.files import read_state
from jchatmind_tui.workspace.listing import entries_of
from jchatmind_tui.workspace.writing import apply

Direction = Literal["undo", "redo"]

_CONFLICT = "it has been changed since"
_MAY_BE_LAST_COPY = "it may be the only copy of a file that cannot be restored"


class Restoration:
    """The reverting of some records, in three stages: `plan` reads the disk, `write` changes it, `record` logs that."""

    def __init__(self, root: Path, records: Sequence[Record], by: Direction, contents: Contents) -> None:
        self.root = root
        self.records = records
        self.by = by
        self._contents = contents
        self.changes: list[FileChange] = []
        """What `write` would do."""
        self.left: dict[str, str] = {}
        """The files that will not be restored, each with the reason."""
        self.restored: list[StoredChange] = []
        """What `write` really did."""
        self._not_reached: list[str] = []
        # A folder that these records removed and made again was there before them, so its first mention decides.
        self._folder_existed: dict[str, bool] = {}
        for record in reversed(records):
            self._folder_existed |= dict.fromkeys(record.event.folders_made, False)
            self._folder_existed |= dict.fromkeys(record.event.folders_removed, True)
        self._folders_before = self._folders_after = self._present_folders()

    @property
    def beyond_undo(self) -> list[Loss]:
        """The changes of these records that undo does not cover. They stay as they are."""
        if self.by == "redo":
            return []
        return list({loss.name: loss for record in self.records for loss in record.event.beyond_undo}.values())

    @property
    def has_work(self) -> bool:
        """Whether `write` would change any file or folder."""
        missing = (folder for folder, existed in self._folder_existed.items() if existed)
        extra = (folder for folder in self._folders_before if not self._folder_existed[folder])
        return (
            bool(self.changes)
            or any(not os.path.lexists(self.root / folder) for folder in missing)
            or any(not entries_of(str(self.root / folder)) for folder in extra)
        )

    @property
    def is_complete(self) -> bool:
        """Whether no file of the records is left as it is."""
        return not (self.left or self._not_reached)

    def plan(self, on_progress: OnProgress = ignore_progress) -> "Restoration":
        """Work out `changes` and `left`. Nothing is written."""
        removed: set[Path] = set()
        chains = chains_of(self.records)
        # In order of name, so that a link is dealt with before the files of the folder that it replaced.
        for done, name in enumerate(sorted(chains)):
            on_progress(done, len(chains))
            try:
                change = self._reverted(name, chains[name], removed)
            except (ToolError, ContentGoneError) as error:
                self.left[name] = str(error)
                continue
            if change:
                self.changes.append(change)
            if change and not change.after:
                removed.add(change.path)
        removed |= {self.root / folder for record in self.records for folder in record.event.folders_made}
        for change in self.changes:
            if _is_real_folder(change.path) and not removed.issuperset([change.path, *change.path.rglob("*")]):
                self.left[change.name] = _CONFLICT
        self._keep_last_copies()
        return self

    def write(self, on_progress: OnProgress = ignore_progress) -> None:
        """Restore the files, each checked again as it is written. If stopped, it ends between two files."""
        removals = [change for change in self.changes if not change.after]
        removed_paths = {change.path for change in removals}
        writes = sorted((change for change in self.changes if change.after), key=lambda change: bool(change.before))
        # Copies are put back before any is removed, unless a file needs a folder's place, or a folder a file's.
        waiting = {c.name: c for c in writes if _is_real_folder(c.path) or removed_paths.intersection(c.path.parents)}
        self._folders_before = self._present_folders()
        try:
            self._write_files([change for change in writes if change.name not in waiting] + removals, on_progress)
            for folder in sorted(self._folder_existed, reverse=True):
                if not self._folder_existed[folder]:
                    self._apply_to_folder(folder, Path.rmdir)
            for folder in sorted(self._folder_existed):
                if self._folder_existed[folder]:
                    self._apply_to_folder(folder, Path.mkdir)
            # The files that these replace are gone by now, so there is no stopping.
            self._write_files(list(waiting.values()), ignore_progress)
        except StoppedError:
            done = {change.name for change in self.restored}
            self._not_reached = [change.name for change in self.changes if change.name not in done]
        self._folders_after = self._present_folders()
        self._contents.trim()

    def record(self, log: Conversation) -> FilesChanged:
        """Put in the log what `write` did, and what it had to leave."""
        event = FilesChanged(
            files=tuple(self.restored),
            by=self.by,
            folders_made=tuple(sorted(self._folders_after - self._folders_before)),
            folders_removed=tuple(sorted(self._folders_before - self._folders_after)),
            reverts=tuple(record.id for record in self.records),
            beyond_undo=tuple(self.beyond_undo),
            turns=self._whole_turns(log) if self.restored else (),
            left=(*self.left, *self._not_reached),
        )
        log.record(event)
        for name, reason in self.left.items():
            log.record(Noticed("not_restored", {"file": name, "reason": reason, "by": self.by}))
        if not (event.is_revertible or event.left):
            log.record(Noticed("nothing_to_restore", {"command": self.by}))
        if self._not_reached:
            log.record(Noticed("undo_stopped", {"count": len(self._not_reached), "command": self.by}))
        return event

    def _whole_turns(self, log: Conversation) -> tuple[int, ...]:
        """The turns that this takes back whole. Reverting one command may leave other work of its turn."""
        if self.by == "redo":
            return tuple(turn for record in self.records for turn in record.event.turns)
        reverted = {record.id for record in self.records}
        others = (record for record in Timeline(log.entries).in_effect if record.id not in reverted)
        unfinished = {record.turn for record in others if record.event.files and not record.tries}
        return tuple(sorted({record.turn for record in self.records} - unfinished))

    def _present_folders(self) -> set[str]:
        return {folder for folder in self._folder_existed if _is_real_folder(self.root / folder)}

    def _keep_last_copies(self) -> None:
        """Leave each file that may hold the content of one that cannot be restored."""
        holders = _holders(self.records, set(self.left)) - {change.name for change in self.restored}
        for change in self.changes:
            if change.before and change.name in holders:
                self.left.setdefault(change.name, _MAY_BE_LAST_COPY)
        self.changes = [change for change in self.changes if change.name not in self.left]

    def _reverted(self, name: str, chain: list[StoredChange], removed: set[Path]) -> FileChange | None:
        path = self.root / name
        is_cleared = not removed.isdisjoint(path.parents)
        if not is_cleared and os.path.realpath(path.parent) != str(path.parent):
            raise ToolError("its folder has been replaced by a link")
        is_file = not is_cleared and (os.path.islink(path) or os.path.isfile(path))
        present = read_state(path, name) if is_file else None
        state = identify(present) if present else None
        if state == chain[0].before:
            return None
        for change in reversed(chain):
            # Anything else is a version that none of these records made: the user's.
            if state not in (change.after, change.before):
                raise ToolError(_CONFLICT)
            state = change.before
        return FileChange(path, name, present, self._contents.fetch(state), encoding=chain[0].encoding)

    def _write_files(self, changes: list[FileChange], on_progress: OnProgress) -> None:
        for change in changes:
            on_progress(len(self.restored), len(self.changes))
            if change.name in self.left:
                continue
            # The record is the authority here: a folder that was added for that turn need not be added now.
            boundary = Boundary(self.root, added=(change.path.parent,))
            try:
                store_contents([change], self._contents)
                apply(boundary, [change], on_commit=lambda: None)
                self.restored.append(summarize_change(change))
            except ToolError as error:
                self.left[change.name] = str(error).partition(". ")[0].rstrip(".")
                self._keep_last_copies()

    def _apply_to_folder(self, folder: str, action: Callable[[Path], None]) -> None:
        path = self.root / folder
        with contextlib.suppress(OSError):
            if os.path.realpath(path) == str(path):
                action(path)


def plan_next(
    root: Path,
    candidates: Iterable[Sequence[Record]],
    by: Direction,
    contents: Contents,
    on_progress: OnProgress = ignore_progress,
) -> Restoration | None:
    """The plan for the first of `candidates` that is worth trying, such as the turns of a `Timeline`.

    One that has been tried is skipped while none of it can be restored. If it has conflicts, it is
    offered once more first, since the user may be resolving them.
    """
    for records in candidates:
        restoration = Restoration(root, records, by, contents).plan(on_progress)
        tries_allowed = 2 if restoration.left else 1
        if restoration.has_work or min(record.tries for record in records) < tries_allowed:
            return restoration
    return None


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
