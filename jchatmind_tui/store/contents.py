"""The bytes of files before and after each change, kept once each, apart from the events, and up to a cap."""

import time
import zlib
from contextlib import suppress
from pathlib import Path

from jchatmind_tui.core.events import StoredChange, StoredState
from jchatmind_tui.core.proposals import FileChange, FileState, digest_of
from jchatmind_tui.store.database import Database

MOST_BYTES = 512 << 20
_TRIM_EVERY_SHARE = 32


class ContentGoneError(Exception):
    def __init__(self) -> None:
        super().__init__("its earlier content is no longer kept")


class Contents:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._until_trim = 0

    def keep(self, state: FileState | None) -> StoredState | None:
        """Copy a file's content into the store."""
        if state is None:
            return None
        digest = digest_of(state.data)
        with self._database.transaction() as sql:
            if not sql.execute("UPDATE contents SET used = ? WHERE digest = ?", (time.time(), digest)).rowcount:
                compressed = zlib.compress(state.data, 1)
                sql.execute(
                    "INSERT INTO contents VALUES (?, ?, ?, ?)", (digest, time.time(), len(compressed), compressed)
                )
                self._until_trim -= len(compressed)
        if self._until_trim < 0:
            self._trim()
        return StoredState(digest, state.mode)

    def fetch(self, stored: StoredState | None) -> FileState | None:
        if stored is None:
            return None
        for (compressed,) in self._database.query("SELECT compressed FROM contents WHERE digest = ?", stored.digest):
            with suppress(zlib.error):
                return FileState(zlib.decompress(compressed), stored.mode)
        raise ContentGoneError

    def fetch_change(self, change: StoredChange) -> FileChange:
        return FileChange(Path(change.name), change.name, self.fetch(change.before), self.fetch(change.after))

    def _trim(self) -> None:
        """Drop what was used longest ago, leaving room for all that comes before the next trim."""
        self._until_trim = MOST_BYTES // _TRIM_EVERY_SHARE
        with self._database.transaction() as sql:
            sql.execute(
                """
                DELETE FROM contents WHERE rowid IN (
                    SELECT rowid FROM (SELECT rowid, sum(size) OVER (ORDER BY used DESC) AS total FROM contents)
                    WHERE total > ?
                )
                """,
                (MOST_BYTES - self._until_trim,),
            )
