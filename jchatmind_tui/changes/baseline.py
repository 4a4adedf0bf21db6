"""The snapshot from before a running command, kept on disk so that undo covers the command even after a crash."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

import msgspec

from jchatmind_tui.changes.ignored import IgnoredTree
from jchatmind_tui.changes.scan import Scan
from jchatmind_tui.changes.snapshot import Copy, Snapshot, Snapshotter
from jchatmind_tui.core.threads import ignore_progress
from jchatmind_tui.store.contents import Contents
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.denied_paths import DeniedPaths
from jchatmind_tui.workspace.listing import Rules, rules_above, rules_in
from jchatmind_tui.workspace.signatures import CLOCK_LAG_NS, Signature, signature_of

PULSE_SECONDS = 0.25
_GRACE_PERIOD_NS = 1_000_000_000


class _SavedTree(msgspec.Struct, array_like=True):
    files: dict[bytes, Signature]
    folders: list[bytes]
    is_complete: bool
    is_generated: bool


class _Saved(msgspec.Struct):
    """Paths are bytes, since a file's name need not be text."""

    call_id: str
    tops: list[bytes]
    files: dict[bytes, tuple[Signature, Copy]]
    folders: list[bytes]
    unwatched: list[bytes]
    ignored: dict[bytes, _SavedTree]
    began_ns: int
    deny: list[str] = []


class CrashedCommand(NamedTuple):
    """A command that was running when the program died, with the project as it found it and as it left it."""

    call_id: str
    boundary: Boundary
    before: Snapshot
    after: Snapshot


class Baseline:
    """The file that holds the snapshot from before one conversation's running command."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def save(self, call_id: str, boundary: Boundary, before: Snapshot) -> None:
        scan = before.scan
        saved = _Saved(
            call_id=call_id,
            tops=[bytes(top) for top in (boundary.root, *boundary.added)],
            files={os.fsencode(path): (scan.files[path], copy) for path, copy in before.copies.items()},
            folders=[os.fsencode(folder) for folder in scan.folders],
            unwatched=[os.fsencode(folder) for folder in scan.unwatched],
            ignored={os.fsencode(top): _save_tree(tree) for top, tree in scan.ignored.items()},
            began_ns=scan.began_ns,
            deny=boundary.denied.rules,
        )
        self._path.write_bytes(msgspec.msgpack.encode(saved))

    def pulse(self) -> bool:
        """Set the file's time to now. That time says until when the command ran: later changes are the user's."""
        with contextlib.suppress(OSError):
            os.utime(self._path)
            return True
        return False

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)

    def crashed_command(self, root: Path, contents: Contents) -> CrashedCommand | None:
        """The command that was running in `root` when the program died, if one was."""
        try:
            saved = msgspec.msgpack.decode(self._path.read_bytes(), type=_Saved)
            ended_ns = self._path.stat().st_mtime_ns + _GRACE_PERIOD_NS
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        saved_root, *added = (Path(os.fsdecode(top)) for top in saved.tops)
        if saved_root != root:
            return None

        def changed_while_it_ran(signature: Signature | None) -> bool:
            return signature is not None and saved.began_ns - CLOCK_LAG_NS <= signature.changed_ns <= ended_ns

        boundary = Boundary(root, tuple(added), denied=DeniedPaths(root, saved.deny))
        before = _load(saved, boundary)
        now = Snapshotter(boundary, contents).after(before, ignore_progress)
        after = Snapshot(now.scan._replace(files={}, folders={}), {})
        for path, signature in now.scan.files.items():
            source = now if changed_while_it_ran(signature) else before
            if path in source.copies:
                after.scan.files[path] = source.scan.files[path]
                after.copies[path] = source.copies[path]
        for folder, rules in now.scan.folders.items():
            if folder in before.scan.folders or changed_while_it_ran(signature_of(folder)):
                after.scan.folders[folder] = rules
        return CrashedCommand(saved.call_id, boundary, before, after)


def _save_tree(tree: IgnoredTree) -> _SavedTree:
    files = {os.fsencode(path): signature for path, signature in tree.files.items()}
    folders = [os.fsencode(path) for path in tree.folders]
    return _SavedTree(files, folders, tree.is_complete, tree.is_generated)


def _load_tree(tree: _SavedTree) -> IgnoredTree:
    files = {os.fsdecode(path): signature for path, signature in tree.files.items()}
    folders = [os.fsdecode(path) for path in tree.folders]
    return IgnoredTree(files, folders, tree.is_complete, tree.is_generated)


def _load(saved: _Saved, boundary: Boundary) -> Snapshot:
    """The saved snapshot. Ignore rules are not saved, so each folder gets its current rules."""
    folders: dict[str, Rules] = {}
    for folder in map(os.fsdecode, saved.folders):
        parent = os.path.dirname(folder)
        inherited = folders[parent] if parent in folders else rules_above(boundary, Path(folder))
        folders[folder] = inherited + rules_in(folder)
    scan = Scan(
        files={os.fsdecode(path): signature for path, (signature, _) in saved.files.items()},
        folders=folders,
        unwatched=[os.fsdecode(folder) for folder in saved.unwatched],
        ignored={os.fsdecode(top): _load_tree(tree) for top, tree in saved.ignored.items()},
        began_ns=saved.began_ns,
    )
    return Snapshot(scan, {os.fsdecode(path): copy for path, (_, copy) in saved.files.items()})
