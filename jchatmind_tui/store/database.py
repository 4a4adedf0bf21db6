"""Opening the one database, and bringing its schema up to date."""

import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from filelock import FileLock

from jchatmind_tui.core.errors import SetupError

# Append only. A database's `user_version` is the number of these that it has had.
MIGRATIONS = (
    """
    CREATE TABLE conversations (
        id TEXT PRIMARY KEY,
        folder TEXT NOT NULL,
        name TEXT,
        title TEXT NOT NULL DEFAULT '',
        head INTEGER REFERENCES events,
        updated REAL NOT NULL,
        UNIQUE (folder, name)
    );
    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        parent_id INTEGER REFERENCES events,
        turn INTEGER NOT NULL,
        agent TEXT NOT NULL,
        time REAL NOT NULL,
        body TEXT NOT NULL
    );
    CREATE TABLE requests (
        event_id INTEGER PRIMARY KEY REFERENCES events,
        base_id INTEGER REFERENCES requests,
        shared_bytes INTEGER NOT NULL,
        new_bytes BLOB NOT NULL
    );
    CREATE TABLE contents (
        digest TEXT PRIMARY KEY,
        used REAL NOT NULL,
        size INTEGER NOT NULL,
        compressed BLOB NOT NULL
    );
    CREATE INDEX contents_by_use ON contents (used, size);
    CREATE TABLE typed (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        folder TEXT NOT NULL,
        text TEXT NOT NULL,
        sent INTEGER NOT NULL
    )
    """,
    """
    CREATE TABLE memories (
        folder TEXT NOT NULL,
        key TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (folder, key)
    )
    """,
    """
    CREATE TABLE holds (
        holder TEXT PRIMARY KEY,
        time REAL NOT NULL,
        digests TEXT NOT NULL
    )
    """,
    """
    CREATE TABLE images (
        digest TEXT PRIMARY KEY,
        data BLOB NOT NULL
    );
    CREATE TABLE image_uses (
        event_id INTEGER NOT NULL REFERENCES events,
        digest TEXT NOT NULL REFERENCES images,
        PRIMARY KEY (event_id, digest)
    );
    CREATE INDEX image_uses_by_digest ON image_uses (digest);
    CREATE TABLE image_labels (
        label TEXT PRIMARY KEY,
        digest TEXT NOT NULL REFERENCES images,
        time REAL NOT NULL,
        description BLOB NOT NULL
    )
    """,
)
_BUSY_SECONDS = 10
_WHEN_LOCKED = "Another program holds it. Close that, and try again."
_WHEN_UNWRITABLE = "Check that its disk has room and can be written to. XDG_DATA_HOME chooses another place."


class StoreError(SetupError):
    """The conversation cannot be read or saved."""


class DamagedError(StoreError):
    """The database file was damaged and has been moved away, so opening the store again gives an empty one."""


class Database:
    """The SQLite connection that all threads share. Opening it applies any missing migrations."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        with self.explaining_errors():
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            # Two processes that switch a new database to WAL at once get "locked", with no waiting.
            with FileLock(path.with_suffix(".lock")):
                self._connect()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """A write transaction under the lock. Raises StoreError if the file has been moved or deleted."""
        with self._lock, self.explaining_errors():
            if not self._is_in_place():
                raise StoreError(f"{self.path} has been moved or deleted, so nothing can be saved. Start again.")
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield self._connection

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._lock, self.explaining_errors():
            return self._connection.execute(sql, parameters).fetchall()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Turn SQLite and OS errors into a `StoreError` that tells the user what to do."""
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            # The low byte is the kind, and the rest is detail.
            kind = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if kind in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) and self._is_in_place():
                raise self._set_aside(error) from error
            advice = _WHEN_LOCKED if kind == sqlite3.SQLITE_BUSY else _WHEN_UNWRITABLE
            cause = getattr(error, "strerror", None) or error
            raise StoreError(f"Cannot use the conversation store {self.path}: {cause}. {advice}") from error

    def _connect(self) -> None:
        """Open the file, creating it if needed, and migrate it. One written by a newer version is refused."""
        self.path.touch(mode=0o600)
        self._inode = self.path.stat().st_ino
        self._connection = sqlite3.connect(
            self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        ((version,),) = self.query("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise StoreError(f"{self.path} was written by a newer jchatmind-tui. Upgrade to open it.")
        self.query("PRAGMA journal_mode = WAL")
        self.query("PRAGMA synchronous = NORMAL")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            self._connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
        self.query("SELECT count(*) FROM conversations")

    def _is_in_place(self) -> bool:
        """Whether the path still leads to the file that was opened."""
        return self.path.exists() and self.path.stat().st_ino == self._inode

    def _set_aside(self, cause: Exception) -> DamagedError:
        """Move the damaged files to a new folder. Call it before `close`, which would write the journal into them."""
        with self.explaining_errors():
            folder = Path(tempfile.mkdtemp(prefix=f"damaged-{date.today()}-", dir=self.path.parent))
            for file in sorted(self.path.parent.glob(f"{self.path.name}*"), reverse=True):
                file.rename(folder / file.name)
        return DamagedError(
            f"The conversation store was damaged ({cause}). It has been set aside, as it was, in {folder}; "
            "sqlite3's .recover may save most of it. Each start now uses a new one."
        )
