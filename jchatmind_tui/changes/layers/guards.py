"""Holding back the changes of a layer that would lose data if they landed."""

import contextlib
import os
from collections.abc import Iterable, Iterator

from jchatmind_tui.changes.layers.landing import Step
from jchatmind_tui.changes.layers.scan import LayerScan
from jchatmind_tui.config.own_files import read_bytes
from jchatmind_tui.workspace.shell.layer import Layer
from jchatmind_tui.workspace.signatures import signature_of

_IS_OPEN = "a running program has this database open. Stop that program first, or run the command unconfined"
_WAS_MOVED = "it was moved to a place that does not land"
_SQLITE_HEADER = b"SQLite format 3\0"
_SQLITE_SIDE_FILES = ("-wal", "-shm", "-journal")


def withhold_unsafe(scan: LayerScan, layer: Layer) -> None:
    """Add to `scan.withheld`, and take the steps of all that is withheld out of their items."""
    steps = [step for item in scan.items for step in item.steps]
    scan.withheld |= dict.fromkeys(_of_open_databases(steps), _IS_OPEN)
    if removals := [step for step in steps if step.action == "remove" and step.path not in scan.withheld]:
        # A rename keeps a file's size and time.
        staying = set(_sizes_and_times(f"{layer.upper}{path}" for path in (*scan.withheld, *scan.caches)))
        for step in removals:
            if step.old and (step.old.size, step.old.modified_ns) in staying:
                scan.withheld[step.path] = _WAS_MOVED
    for item in scan.items:
        item.steps = [step for step in item.steps if step.path not in scan.withheld]


def _of_open_databases(steps: list[Step]) -> list[str]:
    """The paths that belong to a SQLite database which some process has open.

    Locks do not cross a layer, and that process would go on writing to the files that were replaced.
    """
    databases = {step.path: _database_of(step.path) for step in steps if step.action in ("move", "remove")}
    existing = {step.path for step in steps if step.old}
    candidates = {database for path, database in databases.items() if database != path or path in existing}
    changed = set(filter(_is_sqlite, candidates))
    in_use = changed.intersection(_open_files()) if changed else set()
    return [path for path, database in databases.items() if database in in_use]


def _database_of(path: str) -> str:
    return path.rpartition("-")[0] if path.endswith(_SQLITE_SIDE_FILES) else path


def _is_sqlite(path: str) -> bool:
    with contextlib.suppress(OSError):
        return read_bytes(path, len(_SQLITE_HEADER)) == _SQLITE_HEADER
    return False


def _open_files() -> Iterator[str]:
    """The paths that the user's processes have open."""
    for process in filter(str.isdecimal, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            for descriptor in os.listdir(f"/proc/{process}/fd"):
                with contextlib.suppress(OSError):
                    yield os.readlink(f"/proc/{process}/fd/{descriptor}")


def _sizes_and_times(paths: Iterable[str]) -> Iterator[tuple[int, int]]:
    """The size and the modification time of each file at or below these paths."""
    for path in paths:
        below = (
            [] if os.path.islink(path) else [f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names]
        )
        for signature in filter(None, map(signature_of, [path, *below])):
            yield signature.size, signature.modified_ns
