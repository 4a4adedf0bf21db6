"""The snapshot from before a running command, kept on disk so that undo covers the command even after a crash."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec

from jchatmind_tui.changes.ignored import Ignored
from jchatmind_tui.changes.snapshot import CLOCK_LAG_NANOSECONDS, Snapshot, Tracked, Tracker
from jchatmind_tui.core.events import StoredState
from jchatmind_tui.core.proposals import FileState
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.signatures import Signature, signature_of

PULSE_SECONDS = 0.25
_AFTER_THE_LAST_PULSE_NANOSECONDS = 1_000_000_000


class _Saved(msgspec.Struct):
    """Paths are bytes, since a file's name need not be text."""

    call_id: str
    tops: list[bytes]
    files: dict[bytes, Tracked]
    folders: list[bytes]
    unkept_inodes: list[int]
    complete: bool
    nanoseconds: int


class CutShort(NamedTuple):
    call_id: str
    boundary: Boundary
    before: Snapshot
    after: Snapshot


class Baseline:
    def __init__(self, path: Path) -> None:
        self._path = path

    def save(self, call_id: str, boundary: Boundary, before: Snapshot) -> None:
        tops, folders = ([*map(os.fsencode, paths)] for paths in ((boundary.root, *boundary.added), before.rules))
        files = {os.fsencode(path): file for path, file in before.files.items()}
        saved = _Saved(call_id, tops, files, folders, before.ignored.inodes, before.complete, before.nanoseconds)
        self._path.write_bytes(msgspec.msgpack.encode(saved))

    def pulse(self) -> bool:
        """The file's time says until when the command ran. What changed later is the user's doing."""
        with contextlib.suppress(OSError):
            os.utime(self._path)
            return True
        return False

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)

    def cut_short(self, keep: Callable[[FileState | None], StoredState | None]) -> CutShort | None:
        """The project as the command found it and as it left it, if one was running."""
        try:
            saved = msgspec.msgpack.decode(self._path.read_bytes(), type=_Saved)
            ended = self._path.stat().st_mtime_ns + _AFTER_THE_LAST_PULSE_NANOSECONDS
        except (FileNotFoundError, msgspec.DecodeError):
            return None

        def is_its_doing(signature: Signature) -> bool:
            return bool(signature) and saved.nanoseconds - CLOCK_LAG_NANOSECONDS <= signature[-1] <= ended

        root, *added = (Path(os.fsdecode(top)) for top in saved.tops)
        boundary, old = Boundary(root, tuple(added)), {os.fsdecode(path): file for path, file in saved.files.items()}
        folders = {os.fsdecode(folder): () for folder in saved.folders}
        before = Snapshot(old, {**folders}, saved.complete, Ignored([], [], [], saved.unkept_inodes), saved.nanoseconds)
        now = Tracker(boundary, keep).snapshot()
        files = {path: old[path] for path in now.files if path in old}
        files |= {path: file for path, file in now.files.items() if is_its_doing(file.signature)}
        rules = {path: own for path, own in now.rules.items() if path in folders or is_its_doing(signature_of(path))}
        return CutShort(saved.call_id, boundary, before, now._replace(files=files, rules=rules))
