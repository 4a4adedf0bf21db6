"""The index's file: locked while in use, and rebuilt whenever it cannot be used."""

import hashlib
import secrets
import sqlite3
import threading
import unicodedata
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from jchatmind_tui.config.folders import cache_folder
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.knowledge.retrieval.index import SCHEMA, Index

# Raise it whenever the schema, the cutting or the terms change: a row is deleted by repeating its terms.
VERSION = f"1 {unicodedata.unidata_version}"
_SHUT_DOWN = "Retrieval has been shut down."
# SQLite keeps no checksums, so damage may also show as a value of the wrong type or size.
_CORRUPTION_ERRORS = (sqlite3.DatabaseError, TypeError, ValueError, AttributeError, MemoryError)

Result = TypeVar("Result")


def index_path(root: Path) -> Path:
    return cache_folder() / "retrieval" / f"{hashlib.sha256(bytes(root)).hexdigest()[:24]}.db"


class Cache:
    """The index file of one project, used under a lock and rebuilt if it is damaged."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._closed = threading.Event()

    def use(self, work: Callable[[Index], Result]) -> Result:
        """Run `work` on the index, blocking until the lock is free.

        No connection outlives the lock, so the file may be deleted or replaced at any time.
        """
        path = index_path(self._root)
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with FileLock(path.with_suffix(".lock")).acquire(cancel_check=self._closed.is_set):
                with suppress(*_CORRUPTION_ERRORS):
                    return _run(path, work)
                path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                path.unlink(missing_ok=True)
                Path(f"{path}-journal").unlink(missing_ok=True)
                return _run(path, work)
        except Timeout:
            raise ToolError(_SHUT_DOWN) from None
        except (sqlite3.DatabaseError, OSError) as error:
            raise ToolError(
                f"The index {path} cannot be used: {error}. Use search instead. XDG_CACHE_HOME moves it."
            ) from error

    def check_open(self) -> None:
        """Raise `ToolError` if retrieval has been shut down."""
        if self._closed.is_set():
            raise ToolError(_SHUT_DOWN)

    def close(self) -> None:
        """Mark the cache as closed, so that work on it stops. This does not wait for that work."""
        self._closed.set()


def _run(path: Path, work: Callable[[Index], Result]) -> Result:
    """Open the index, creating it if new, run `work` on it and commit. An index of another version raises."""
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path)) as sql, sql:
        sql.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; PRAGMA cache_size = -32000")
        if not path.stat().st_size:
            sql.executescript(f"BEGIN; {SCHEMA}; CREATE TABLE about (version TEXT, identity TEXT); COMMIT")
            sql.execute("INSERT INTO about VALUES (?, ?)", (VERSION, secrets.token_hex(8)))
            sql.commit()
        about = sql.execute("SELECT identity FROM about WHERE version = ?", (VERSION,)).fetchone()
        if not about:
            raise sqlite3.DatabaseError("it is of another version")
        return work(Index(sql, identity=about[0]))
