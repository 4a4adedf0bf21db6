"""Request bodies, exactly as sent. Each is kept as what it adds to the one before, so the store grows linearly."""

import re
from base64 import b64encode
from bisect import bisect_left
from collections.abc import Iterable

from jchatmind_tui.core.messages import Image
from jchatmind_tui.store.database import Database
from jchatmind_tui.store.images import Images

ENCODED_IMAGE = rb"(?:iVBORw0KGgo|/9j/)[A-Za-z0-9+/]{64,}=*"
"""Matches a PNG or a JPEG as base64."""
# JSON cannot hold a bare NUL, so no text in a body can look like this.
_IMAGE_REFERENCE = rb"\0([0-9a-f]+)\0"


class Requests:
    """Stores and reads one agent's request bodies."""

    def __init__(self, database: Database, latest_id: int | None) -> None:
        self._database = database
        self._latest_id = latest_id
        self._latest: bytes | None = None

    def keep(self, event_id: int, body: bytes) -> None:
        """Store the body of the request that the entry `event_id` records. It may be `with_references`."""
        previous = self._latest or (self._stored(self._latest_id) if self._latest_id else b"")
        shared = common_prefix(previous, body)
        with self._database.transaction() as sql:
            sql.execute("INSERT INTO requests VALUES (?, ?, ?, ?)", (event_id, self._latest_id, shared, body[shared:]))
        self._latest_id = event_id
        self._latest = body

    def body(self, event_id: int) -> bytes:
        """The body of the request that the entry `event_id` records."""
        images = Images(self._database)
        return re.sub(_IMAGE_REFERENCE, lambda match: b64encode(images.data(match[1].decode())), self._stored(event_id))

    def _stored(self, event_id: int) -> bytes:
        chain = self._database.query(
            """
            WITH RECURSIVE chain AS (
                SELECT * FROM requests WHERE event_id = ?
                UNION ALL
                SELECT requests.* FROM requests JOIN chain ON requests.event_id = chain.base_id
                WHERE chain.shared_bytes > 0
            )
            SELECT shared_bytes, new_bytes FROM chain ORDER BY event_id
            """,
            event_id,
        )
        body = bytearray()
        for shared, new in chain:
            body[shared:] = new
        return bytes(body)


def with_references(body: bytes, images: Iterable[Image]) -> bytes:
    """A body with the digest of each of these stored pictures in the place of its base64."""
    references = {b64encode(image.data): b"\0%s\0" % image.digest.encode() for image in images}
    return re.sub(ENCODED_IMAGE, lambda match: references.get(match[0], match[0]), body)


def common_prefix(left: bytes, right: bytes) -> int:
    """The number of leading bytes that both values share."""
    view = memoryview(left)
    return bisect_left(range(len(left)), True, key=lambda last: not right.startswith(view[: last + 1]))
