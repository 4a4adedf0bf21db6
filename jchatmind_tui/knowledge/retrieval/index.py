"""The tables of the index, and the queries on them."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import msgspec

from jchatmind_tui.knowledge.retrieval.passages import Passage
from jchatmind_tui.knowledge.retrieval.terms import indexed

SCHEMA = """
    CREATE TABLE sources (key TEXT PRIMARY KEY, version INTEGER) WITHOUT ROWID;
    CREATE TABLE passages (
        id INTEGER PRIMARY KEY,
        digest BLOB NOT NULL,
        source TEXT NOT NULL,
        title TEXT NOT NULL,
        first_line INTEGER NOT NULL,
        text TEXT NOT NULL
    );
    CREATE INDEX passages_by_source ON passages (source);
    CREATE INDEX passages_by_digest ON passages (digest);
    CREATE VIRTUAL TABLE words USING fts5 (title, text, content = '', tokenize = 'porter unicode61');
    CREATE TABLE vectors (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        digest BLOB NOT NULL,
        model TEXT NOT NULL,
        vector BLOB NOT NULL,
        UNIQUE (digest, model)
    )
"""
_PASSAGE = "source, title, first_line, text"
_LISTED = "(SELECT value FROM json_each(?))"

Versions = dict[str, int | None]
"""For each source's key, a number that changes when it does. None if that cannot be told yet."""


@dataclass
class Index:
    """An open connection to the retrieval index: its sources, passages, keywords and vectors."""

    sql: sqlite3.Connection
    identity: str
    """A random id that changes when the index file is rebuilt."""
    _released: list[tuple[bytes]] = field(default_factory=list)

    def versions(self) -> Versions:
        return dict(self.sql.execute("SELECT key, version FROM sources"))

    def texts(self) -> Iterator[tuple[str, str]]:
        """The source key and the text of every passage."""
        return self.sql.execute("SELECT source, text FROM passages")

    def add(self, key: str, version: int | None, passages: Iterable[Passage]) -> None:
        self.sql.execute("INSERT INTO sources VALUES (?, ?)", (key, version))
        for passage in passages:
            row = self.sql.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)", (_digest(passage), *passage))
            self.sql.execute(
                "INSERT INTO words (rowid, title, text) VALUES (?, ?, ?)",
                (row.lastrowid, *_indexed_title_and_text(passage)),
            )

    def remove(self, key: str) -> None:
        """Remove a source. Its vectors stay until `commit`, so passages that are added back unchanged keep theirs."""
        self.sql.execute("DELETE FROM sources WHERE key = ?", (key,))
        rows = self.sql.execute(f"DELETE FROM passages WHERE source = ? RETURNING id, digest, {_PASSAGE}", (key,))
        for passage_id, digest, *fields in rows.fetchall():
            self.sql.execute(
                "INSERT INTO words (words, rowid, title, text) VALUES ('delete', ?, ?, ?)",
                (passage_id, *_indexed_title_and_text(Passage(*fields))),
            )
            self._released.append((digest,))

    def purge(self) -> None:
        """Erase deleted words from the file. FTS5 only marks them as deleted until its next merge."""
        self.sql.execute("INSERT INTO words (words) VALUES ('optimize')")

    def commit(self) -> None:
        """Delete the vectors that no passage uses any more, and commit."""
        self.sql.executemany(
            "DELETE FROM vectors WHERE digest = ?1 AND NOT EXISTS (SELECT 1 FROM passages WHERE digest = ?1)",
            self._released,
        )
        self._released.clear()
        self.sql.commit()

    def matching(self, expression: str, hidden: Iterable[str], limit: int) -> list[Passage]:
        """The best passages for an FTS5 expression, except the ones from `hidden` sources."""
        rows = self.sql.execute(
            f"""
            SELECT {_PASSAGE} FROM (
                SELECT rowid AS id, bm25(words) AS score FROM words
                WHERE words MATCH ? AND +rowid NOT IN (SELECT id FROM passages WHERE source IN {_LISTED})
                ORDER BY score LIMIT ?
            ) JOIN passages USING (id) ORDER BY score
            """,
            (expression or '""', json.dumps(list(hidden)), limit),
        )
        return msgspec.convert(rows.fetchall(), list[Passage])

    def passages_with(self, digests: Iterable[bytes], limit: int | None = None) -> dict[bytes, Passage]:
        """One passage for each digest that is still in use."""
        query = f"SELECT {_PASSAGE} FROM passages WHERE digest = ?"
        rows = ((digest, self.sql.execute(query, (digest,)).fetchone()) for digest in digests)
        return dict(islice(((digest, msgspec.convert(row, Passage)) for digest, row in rows if row), limit))

    def unembedded(self, model: str) -> tuple[list[bytes], int]:
        """The digests that have no vector, and the number of all passages."""
        rows = self.sql.execute(
            "SELECT DISTINCT digest FROM passages"
            " WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE digest = passages.digest AND model = ?)",
            (model,),
        )
        return [digest for (digest,) in rows], self.sql.execute("SELECT count(*) FROM passages").fetchone()[0]

    def add_vectors(self, model: str, digests: Sequence[bytes], vectors: Sequence[bytes]) -> None:
        """Store the vectors, except those already stored and those whose passage is gone."""
        self.sql.executemany(
            "INSERT OR IGNORE INTO vectors (digest, model, vector)"
            " SELECT ?1, ?2, ?3 WHERE EXISTS (SELECT 1 FROM passages WHERE digest = ?1)",
            [(digest, model, vector) for digest, vector in zip(digests, vectors, strict=True)],
        )

    def keep_only_vectors_of(self, model: str, size: int) -> None:
        self.sql.execute("DELETE FROM vectors WHERE model != ? OR length(vector) != ?", (model, size))

    def vectors_after(self, last_id: int, model: str, size: int) -> list[tuple[int, bytes, bytes]]:
        """The id, digest and vector of each of a model's rows added after `last_id`."""
        return self.sql.execute(
            "SELECT id, digest, vector FROM vectors WHERE id > ? AND model = ? AND length(vector) = ? ORDER BY id",
            (last_id, model, size),
        ).fetchall()


def _digest(passage: Passage) -> bytes:
    return hashlib.sha256(f"{passage.title}\n{passage.text}".encode()).digest()[:12]


def _indexed_title_and_text(passage: Passage) -> tuple[str, str]:
    return indexed(passage.title), indexed(passage.text)
