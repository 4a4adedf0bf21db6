"""Finding conversations."""

import logging
import os
import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.config.folders import store_path
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.store import images
from jchatmind_tui.store.database import DamagedError, Database

_LOG = logging.getLogger(__name__)
_SELECT = "SELECT id, folder, name, title, updated FROM conversations"
_LINES = """
    WITH RECURSIVE line (conversation, id) AS (
        SELECT id, head FROM conversations WHERE folder = coalesce(?, folder) AND head IS NOT NULL
        UNION ALL
        SELECT conversation, parent_id FROM line JOIN events USING (id) WHERE parent_id IS NOT NULL
    )
"""


class ConversationInfo(NamedTuple):
    """A conversation's row in the list: its id, folder, name, title and time of last update."""

    id: str
    folder: str
    name: str | None
    title: str = ""
    updated: float = 0.0


class ConversationChoice(NamedTuple):
    """Which conversation the user asked for. With nothing set, a new one."""

    latest: bool = False
    id: str | None = None
    """An id, its beginning, or a name. Empty if the user wants to pick from a list."""
    name: str | None = None


def open_database(warn: Callable[[str], None] = _LOG.warning) -> Database:
    """Open the store. If it is damaged, call `warn` and open a new one."""
    path = store_path()
    try:
        return Database(path)
    except DamagedError as error:
        warn(str(error))
        return Database(path)


def listings(database: Database, folder: Path | None = None) -> list[ConversationInfo]:
    """The conversations in which anything was said, latest first."""
    return [listing for listing in _all(database, folder) if listing.title]


def choose(database: Database, folder: Path, choice: ConversationChoice) -> ConversationInfo:
    """The conversation that the user asked for, or a new one."""
    if choice.id:
        listing = find(database, folder, choice.id)
        if listing.folder != str(folder) and os.path.isdir(listing.folder):
            raise SetupError(f"Conversation {listing.id} belongs to {listing.folder}. Start there, or use -C.")
        return listing
    if choice.name:
        return reserve(database, folder, choice.name)
    earlier = listings(database, folder) if choice.latest else []
    return earlier[0] if earlier else ConversationInfo(_new_id(), str(folder), None)


def reserve(database: Database, folder: Path, name: str | None = None) -> ConversationInfo:
    """The folder's conversation of this id or name. If there is none, an empty one that can be found from now on."""
    with database.transaction() as sql:
        for row in sql.execute(f"{_SELECT} WHERE folder = ? AND ? IN (id, name)", (str(folder), name)):
            return ConversationInfo(*row)
        listing = ConversationInfo(_new_id(), str(folder), name)
        sql.execute("INSERT INTO conversations (id, folder, name, title, updated) VALUES (?, ?, ?, ?, ?)", listing)
    return listing


def find(database: Database, folder: Path, wanted: str) -> ConversationInfo:
    """The conversation with this name in this folder, or the one in any folder whose id starts with `wanted`."""
    named = [listing for listing in _all(database, folder) if listing.name == wanted]
    match named or [listing for listing in _all(database, None) if listing.id.startswith(wanted)]:
        case [listing]:
            return listing
        case []:
            raise SetupError(f"There is no conversation {wanted}. `jchatmind-tui sessions` lists them.")
        case several:
            raise SetupError(f"{len(several)} conversations begin with {wanted}. Give more of the id.")


def _all(database: Database, folder: Path | None) -> list[ConversationInfo]:
    """The folder's conversations, or those of every folder if it is None, the latest updated first."""
    rows = database.query(f"{_SELECT} WHERE folder = coalesce(?, folder) ORDER BY updated DESC", folder and str(folder))
    return [ConversationInfo(*row) for row in rows]


def _new_id() -> str:
    return secrets.token_hex(5)


def spoken_text(database: Database, folder: Path) -> dict[str, str]:
    """All that was said in each of the folder's conversations, by id, for searching."""
    rows = database.query(
        f"""
        {_LINES} SELECT line.conversation, group_concat(
            coalesce(json_extract(body, '$.text'), json_extract(body, '$.message.text')), ' '
        ) FROM line JOIN events USING (id) GROUP BY line.conversation
        """,
        str(folder),
    )
    return {conversation_id: text or "" for conversation_id, text in rows}


def rename(database: Database, conversation_id: str, title: str) -> None:
    with database.transaction() as sql:
        sql.execute("UPDATE conversations SET title = ? WHERE id = ?", (title, conversation_id))


def move(database: Database, conversation_id: str, old: Path, new: Path) -> None:
    """Attach a conversation to the project's new folder, with a copy of what was remembered in the old one."""
    with database.transaction() as sql:
        sql.execute(
            """
            UPDATE conversations SET folder = :new, name = CASE
                WHEN name IN (SELECT name FROM conversations WHERE folder = :new) THEN name || '-' || id ELSE name
            END WHERE id = :id
            """,
            {"new": str(new), "id": conversation_id},
        )
        sql.execute(
            "INSERT OR IGNORE INTO memories SELECT ?, key, value FROM memories WHERE folder = ?", (str(new), str(old))
        )


def fork(database: Database, conversation_id: str, head: int | None) -> str:
    """A new conversation that shares the events up to `head`. Returns its id."""
    new_id = _new_id()
    with database.transaction() as sql:
        sql.execute(
            "INSERT INTO conversations (id, folder, title, head, updated)"
            " SELECT ?, folder, '⑂ ' || ltrim(title, '⑂ '), ?, ? FROM conversations WHERE id = ?",
            (new_id, head, time.time(), conversation_id),
        )
    return new_id


def delete(database: Database, listing: ConversationInfo) -> None:
    """Delete a conversation with its events and pictures, except those that a fork in any folder shares."""
    with database.transaction() as sql:
        own = "SELECT id FROM line GROUP BY id HAVING count(*) = 1 AND conversation = ?"
        event_ids = sql.execute(f"{_LINES} {own}", (None, listing.id)).fetchall()
        images.release(sql, [event_id for (event_id,) in event_ids])
        sql.executemany("DELETE FROM requests WHERE event_id = ?", event_ids)
        sql.executemany("DELETE FROM events WHERE id = ?", event_ids)
        sql.execute("DELETE FROM holds WHERE holder = ?", (listing.id,))
        sql.execute("DELETE FROM conversations WHERE id = ?", (listing.id,))
