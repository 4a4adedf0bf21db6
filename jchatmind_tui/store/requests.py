"""Request bodies, exactly as sent. Each is kept as what it adds to the one before, so the store grows linearly."""

from bisect import bisect_left

from jchatmind_tui.store.database import Database


class Requests:
    """Stores and reads one agent's request bodies."""

    def __init__(self, database: Database, latest_id: int | None) -> None:
        self._database = database
        self._latest_id = latest_id
        self._latest: bytes | None = None

    def keep(self, event_id: int, body: bytes) -> None:
        """Store the body of the request that the entry `event_id` records."""
        previous = self._latest or (self.body(self._latest_id) if self._latest_id else b"")
        shared = common_prefix(previous, body)
        with self._database.transaction() as sql:
            sql.execute("INSERT INTO requests VALUES (?, ?, ?, ?)", (event_id, self._latest_id, shared, body[shared:]))
        self._latest_id = event_id
        self._latest = body

    def body(self, event_id: int) -> bytes:
        """The body of the request that the entry `event_id` records."""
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


def common_prefix(left: bytes, right: bytes) -> int:
    """The number of leading bytes that both values share."""
    view = memoryview(left)
    return bisect_left(range(len(left)), True, key=lambda last: not right.startswith(view[: last + 1]))
