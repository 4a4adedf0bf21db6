"""Pictures, kept once each, apart from the events, for as long as a conversation has them."""

import sqlite3
import time
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from jchatmind_tui.core.mentions import image_label, image_labels
from jchatmind_tui.core.messages import Image
from jchatmind_tui.store.database import Database

_UNSENT_SECONDS = 30 * 24 * 3600


class Images:
    """The bytes of pictures by digest, and the labels by which the user's messages attach them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def data(self, digest: str) -> bytes:
        """A picture's bytes. Empty if the store does not have it."""
        rows = self._database.query("SELECT data FROM images WHERE digest = ?", digest)
        return rows[0][0] if rows else b""

    def attach(self, images: Sequence[Image], text: str = "") -> str:
        """Store pictures that the user chose, and return `text` with their labels on a line after it."""
        labels = [image_label(image) for image in images]
        for label, image in zip(labels, images, strict=True):
            # The label has the name in a form that is safe to store.
            description = msgspec.json.encode(replace(image, data=b"", name=label.partition(": ")[2][:-1]))
            with self._database.transaction() as sql:
                _remove_unsent(sql)
                _insert(sql, image)
                row = (label, image.digest, time.time(), description)
                sql.execute("INSERT OR REPLACE INTO image_labels VALUES (?, ?, ?, ?)", row)
        return "\n".join(filter(None, [text, " ".join(labels)]))

    def labelled_in(self, text: str) -> dict[str, Image]:
        """The pictures, without their bytes, whose labels are in a text. Only a label from `attach` counts."""
        query = "SELECT description FROM image_labels WHERE label = ?"
        return {
            label: msgspec.json.decode(description, type=Image)
            for label in image_labels(text)
            for (description,) in self._database.query(query, label)
        }


def keep_for_event(sql: sqlite3.Connection, event_id: int, images: Iterable[Image]) -> None:
    """Store the pictures that are new, and note that an event has all of them."""
    for image in images:
        if image.data:
            _insert(sql, image)
        sql.execute("INSERT OR IGNORE INTO image_uses VALUES (?, ?)", (event_id, image.digest))


def release(sql: sqlite3.Connection, event_ids: Iterable[int]) -> None:
    """Remove the pictures that only these events have."""
    delete = "DELETE FROM image_uses WHERE event_id = ? RETURNING digest"
    _remove_unused(sql, {digest for event_id in event_ids for (digest,) in sql.execute(delete, (event_id,))})


def _insert(sql: sqlite3.Connection, image: Image) -> None:
    sql.execute("INSERT OR IGNORE INTO images VALUES (?, ?)", (image.digest, image.data))


def _remove_unsent(sql: sqlite3.Connection) -> None:
    """Remove the pictures that were put in the composer long ago, and never sent."""
    query = "SELECT digest FROM image_labels GROUP BY digest HAVING max(time) < ?"
    _remove_unused(sql, [digest for (digest,) in sql.execute(query, (time.time() - _UNSENT_SECONDS,))])


def _remove_unused(sql: sqlite3.Connection, digests: Iterable[str]) -> None:
    for digest in digests:
        if not sql.execute("SELECT 1 FROM image_uses WHERE digest = ?", (digest,)).fetchone():
            sql.execute("DELETE FROM images WHERE digest = ?", (digest,))
            sql.execute("DELETE FROM image_labels WHERE digest = ?", (digest,))
