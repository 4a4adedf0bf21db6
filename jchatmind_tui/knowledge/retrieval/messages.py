"""The messages that may be indexed: what the user and the assistant said in the project's conversations."""

import time
from pathlib import Path

from jchatmind_tui.core.events import MAIN_AGENT
from jchatmind_tui.knowledge.retrieval.index import Versions
from jchatmind_tui.store.database import Database

_PREFIX = "message "
_EVENTS_SINCE = """
    WITH RECURSIVE line (id) AS (
        SELECT ?1 UNION ALL SELECT parent_id FROM line JOIN events USING (id) WHERE parent_id > ?2
    )
    SELECT id, time, json_extract(body, '$.to'), json_extract(body, '$.position')
    FROM line JOIN events USING (id) WHERE agent = ?3 AND CASE json_extract(body, '$.type')
        WHEN 'user_spoke' THEN 1
        WHEN 'reply_received' THEN json_extract(body, '$.message.text') != ''
            AND json_extract(body, '$.state') IS NOT 'discarded'
            AND coalesce(json_extract(body, '$.purpose'), 'step') = 'step'
        WHEN 'rewound' THEN 1
        WHEN 'context_edited' THEN json_extract(body, '$.action') = 'drop'
    END ORDER BY id
"""

_Times = dict[int, float]
"""When each message was said, by the id of its entry."""


def message_key(entry_id: int) -> str:
    return f"{_PREFIX}{entry_id}"


def is_message(key: str) -> bool:
    return key.startswith(_PREFIX)


class Messages:
    """The messages to index, from the conversations of one project."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._folder = folder
        self._lines: dict[str, tuple[int, _Times]] = {}
        """Each conversation's head and messages. A log only grows, so only its new end is read."""

    def versions(self) -> Versions:
        """The version of each message that may be indexed."""
        heads = self._database.query(
            "SELECT id, head FROM conversations WHERE folder = ? AND head IS NOT NULL", str(self._folder)
        )
        self._lines = {conversation: (head, self._up_to(head, conversation)) for conversation, head in heads}
        # An id alone would not do: a new store reuses the same ids.
        return {message_key(id_): hash(at) for _, times in self._lines.values() for id_, at in times.items()}

    def read(self, key: str) -> tuple[str, str]:
        """A message's title, which says who wrote it and when, and its text."""
        rows = self._database.query(
            "SELECT time, json_extract(body, '$.text'), json_extract(body, '$.message.text') FROM events WHERE id = ?",
            int(key.removeprefix(_PREFIX)),
        )
        at, asked, answered = rows[0] if rows else (0, "", "")
        day = time.strftime("%Y-%m-%d", time.localtime(at))
        return f"The {'user' if asked else 'assistant'} said on {day}", asked or answered or ""

    def _up_to(self, head: int, conversation: str) -> _Times:
        """The times of a conversation's messages up to `head`, without the rewound and dropped ones."""
        known_head, times = self._lines.get(conversation, (0, {}))
        if head == known_head:
            return times
        for entry_id, at, rewound_to, dropped in self._database.query(_EVENTS_SINCE, head, known_head, MAIN_AGENT):
            if rewound_to is not None:
                times = {earlier: at for earlier, at in times.items() if earlier < rewound_to}
            elif dropped is not None:
                times.pop(dropped, None)
            else:
                times[entry_id] = at
        return times
