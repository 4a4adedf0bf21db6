"""Comparing the snapshots from before and after a command: what it changed, and what of that is beyond undo."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.changes.birth_time import birth_time_ns
from jchatmind_tui.changes.ignored import IgnoredTree
from jchatmind_tui.changes.records import change_kind
from jchatmind_tui.changes.snapshot import Snapshot
from jchatmind_tui.core.events import Loss, LossReason, StoredChange, StoredState
from jchatmind_tui.workspace.boundary import Boundary, has_secret_name
from jchatmind_tui.workspace.signatures import CLOCK_LAG_NS, Signature

_MAX_NAMED_IN_A_FOLDER = 10
_ABSENT = IgnoredTree({}, [])


class Difference(NamedTuple):
    """What a command did to the project, by the names that are shown."""

    files: list[StoredChange]
    beyond_undo: list[Loss]
    folders_made: list[str]
    folders_removed: list[str]


def compare(boundary: Boundary, before: Snapshot, after: Snapshot) -> Difference:
    """The differences between the snapshots from before and after a command."""
    return _Comparison(boundary, before, after).difference()


class _Comparison:
    def __init__(self, boundary: Boundary, before: Snapshot, after: Snapshot) -> None:
        self._boundary = boundary
        self._before = before
        self._after = after
        self._unwatched = set(after.scan.unwatched)

    def difference(self) -> Difference:
        before, after = self._before, self._after
        files: list[StoredChange] = []
        losses: list[Loss] = []
        for path in sorted(filter(self._has_changed, before.copies.keys() | after.copies.keys())):
            old, new = before.copies.get(path), after.copies.get(path)
            if isinstance(old, str):
                losses.append(self._loss(path, old, existed=True, exists=new is not None))
            elif isinstance(new, str):
                losses.append(self._loss(path, new, existed=old is not None, exists=True))
            elif new and self._was_moved_in(path):
                losses.append(self._loss(path, "moved_in", existed=old is not None, exists=True))
            else:
                files.append(StoredChange(self._name(path), old, new))
        losses += self._ignored_losses()
        losses += self._unwatched_losses()
        made = after.scan.folders.keys() - before.scan.folders.keys()
        removed = filter(self._is_watched, before.scan.folders.keys() - after.scan.folders.keys())
        return Difference(files, losses, sorted(map(self._name, made)), sorted(map(self._name, removed)))

    def _has_changed(self, path: str) -> bool:
        old, new = self._before.copies.get(path), self._after.copies.get(path)
        if isinstance(old, StoredState) and isinstance(new, StoredState):
            return old != new
        before, after = self._before.scan, self._after.scan
        return before.files.get(path) != after.files.get(path) and self._is_watched(path)

    def _is_watched(self, path: str) -> bool:
        return not self._unwatched or self._unwatched.isdisjoint([path, *map(str, Path(path).parents)])

    def _was_moved_in(self, path: str) -> bool:
        """Whether a file came from a place whose content is not kept, so that undo would remove the only copy."""
        signature = self._after.scan.files[path]
        if signature.inode in self._kept_inodes:
            return False
        unkept = self._unkept_by_inode.get(signature.inode)
        if unkept and unkept.modified_ns == signature.modified_ns:
            return True
        # An inode alone proves nothing, since a freed one is soon used again.
        began_ns = self._before.scan.began_ns - CLOCK_LAG_NS
        born_ns = birth_time_ns(path)
        if born_ns is not None:
            return born_ns < began_ns
        return signature.modified_ns < began_ns or (unkept is not None and path not in self._before.copies)

    @cached_property
    def _kept_inodes(self) -> set[int]:
        scan, copies = self._before
        return {scan.files[path].inode for path, copy in copies.items() if isinstance(copy, StoredState)}

    @cached_property
    def _unkept_by_inode(self) -> dict[int, Signature]:
        scan, copies = self._before
        signatures = [scan.files[path] for path, copy in copies.items() if not isinstance(copy, StoredState)]
        signatures += [signature for tree in scan.ignored.values() for signature in tree.files.values()]
        return {signature.inode: signature for signature in signatures}

    def _ignored_losses(self) -> Iterator[Loss]:
        """A loss for each changed ignored file, or one for the folder if its files are many or generated."""
        before, after = self._before.scan.ignored, self._after.scan.ignored
        for top in sorted(filter(self._is_watched, before.keys() | after.keys())):
            old, new = before.get(top, _ABSENT), after.get(top, _ABSENT)
            changed = sorted({path for path, _ in old.files.items() ^ new.files.items()})
            is_complete = old.is_complete and new.is_complete
            if not changed and (is_complete or old.folders == new.folders):
                continue
            if is_complete and len(changed) <= _MAX_NAMED_IN_A_FOLDER and not (old.is_generated or new.is_generated):
                for path in changed:
                    reason: LossReason = "secret" if has_secret_name(path) else "ignored"
                    yield self._loss(path, reason, existed=path in old.files, exists=path in new.files)
            else:
                reason = "git" if top.endswith("/.git") else "ignored"
                yield self._loss(top, reason, existed=top in before, exists=top in after, suffix="/")

    def _unwatched_losses(self) -> list[Loss]:
        """A loss for each unwatched folder. If there are many, their parent folders are named instead."""
        folders = {Path(folder) for folder in self._unwatched.union(self._before.scan.unwatched)}
        depth = max((len(folder.parts) for folder in folders), default=0)
        while len(folders) > _MAX_NAMED_IN_A_FOLDER and depth > len(self._boundary.root.parts) + 1:
            depth -= 1
            folders = {Path(*folder.parts[:depth]) for folder in folders}
        return [Loss(f"{self._boundary.name(folder)}/", "unwatched", "unknown") for folder in sorted(folders)]

    def _loss(self, path: str, reason: LossReason, *, existed: bool, exists: bool, suffix: str = "") -> Loss:
        kind = change_kind(existed=existed, exists=exists)
        return Loss(self._name(path) + suffix, reason, kind)

    def _name(self, path: str) -> str:
        return self._boundary.name(Path(path))
