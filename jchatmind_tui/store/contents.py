"""The bytes of files before and after each change, kept once each, apart from the events, and up to a cap."""

import json
import time
import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

from jchatmind_tui.core.events import StoredChange, StoredState
from jchatmind_tui.core.proposals import FileChange, FileState, digest_of
from jchatmind_tui.store.database import Database

MAX_BYTES = 512 << 20
_DAY_SECONDS = 24 * 3600
# No command runs this long, so an older hold was left by a crash.
_HOLD_SECONDS = 2 * _DAY_SECONDS


class Priority(IntEnum):
    """How much a content is worth keeping, as seconds added to the time of its last use. The earliest goes first."""

    SPARE = -365 * _DAY_SECONDS
    """A copy of a file that no recorded change needs. It can be read from the project again."""
    BULK = 0
    """Media, build output or a large file, in a recorded change."""
    SOURCE = 365 * _DAY_SECONDS
    """Source or other small text, in a recorded change."""


class ContentGoneError(Exception):
    """A file's content is no longer in the store, or cannot be read from it."""

    def __init__(self) -> None:
        super().__init__("its earlier content is no longer kept")


def identify(state: FileState) -> StoredState:
    """The digest and mode by which the log refers to a file's content."""
    return StoredState(digest_of(state.data), state.mode)


class Contents:
    """File contents by digest, shared by all projects. Only `trim` removes any."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def capacity(self) -> int:
        """The maximum size of the stored contents, in bytes."""
        return MAX_BYTES

    def keep(self, states: Collection[FileState], priority: Priority) -> list[StoredState]:
        """Copy contents into the store, in one transaction."""
        stored = [identify(state) for state in states]
        missing = self.missing({state.digest for state in stored})
        # Compressed before the transaction, which other threads and processes wait for.
        new = {
            name.digest: zlib.compress(state.data, 1)
            for name, state in zip(stored, states, strict=True)
            if name.digest in missing
        }
        rows = [(digest, time.time() + priority, len(compressed), compressed) for digest, compressed in new.items()]
        with self._database.transaction() as sql:
            sql.executemany("INSERT OR IGNORE INTO contents VALUES (?, ?, ?, ?)", rows)
        if priority is not Priority.SPARE:
            self.promote([state.digest for state in stored if state.digest not in new], priority)
        return stored

    def promote(self, digests: Iterable[str], priority: Priority) -> None:
        """Count these contents as used now, with at least this priority."""
        rows = [(time.time() + priority, digest) for digest in digests]
        with self._database.transaction() as sql:
            sql.executemany("UPDATE contents SET used = max(used, ?) WHERE digest = ?", rows)

    def missing(self, digests: Collection[str]) -> set[str]:
        """Which of these contents the store does not have."""
        query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT digest FROM contents)"
        return {digest for (digest,) in self._database.query(query, json.dumps(list(digests)))}

    def fetch(self, stored: StoredState | None) -> FileState | None:
        """Load one version of a file. Raises `ContentGoneError` if the store no longer has it."""
        if stored is None:
            return None
        for (compressed,) in self._database.query("SELECT compressed FROM contents WHERE digest = ?", stored.digest):
            with suppress(zlib.error):
                return FileState(zlib.decompress(compressed), stored.mode)
        raise ContentGoneError

    def fetch_change(self, change: StoredChange) -> FileChange:
        """Load both versions of a changed file."""
        before, after = self.fetch(change.before), self.fetch(change.after)
        return FileChange(Path(change.name), change.name, before, after, encoding=change.encoding)

    def hold(self, holder: str, digests: Collection[str]) -> None:
        """Protect these contents from `trim`, in every process, until `release`. It replaces the holder's last hold."""
        row = holder, time.time(), json.dumps(list(digests))
        with self._database.transaction() as sql:
            sql.execute("INSERT OR REPLACE INTO holds VALUES (?, ?, ?)", row)

    def release(self, holder: str) -> None:
        """End the holder's `hold`, so that `trim` may evict those contents."""
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM holds WHERE holder = ?", (holder,))

    def trim(self) -> None:
        """Evict the contents of least worth until the rest fit the cap. What is held is never evicted."""
        [(total,)] = self._database.query("SELECT total(size) FROM contents")
        if total <= self.capacity:
            return
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM holds WHERE time < ?", (time.time() - _HOLD_SECONDS,))
            sql.execute(
                """
                WITH held AS (
                    SELECT DISTINCT contents.rowid AS id FROM holds, json_each(digests) JOIN contents ON digest = value
                ), ranked AS (
                    SELECT rowid AS id, sum(size) OVER (ORDER BY rowid IN held DESC, used DESC, size, rowid) AS total
                    FROM contents
                )
                DELETE FROM contents WHERE rowid IN (SELECT id FROM ranked WHERE total > ?) AND rowid NOT IN held
                """,
                (self.capacity,),
            )
