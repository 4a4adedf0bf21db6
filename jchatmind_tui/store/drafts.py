"""What the user typed in one project: the messages sent, and the draft that was not."""

from pathlib import Path

from jchatmind_tui.store.database import Database

MAX_REMEMBERED = 500


class Drafts:
    """One project's input history and unsent drafts."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._folder = str(folder)

    def sent(self) -> list[str]:
        """The messages that the user sent, latest first."""
        rows = self._database.query("SELECT text FROM typed WHERE folder = ? AND sent ORDER BY id DESC", self._folder)
        return [text for (text,) in rows]

    def remember(self, text: str, *, sent: bool = True) -> None:
        """Save a sent message, or an unsent draft. The oldest are deleted past `MAX_REMEMBERED`."""
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM typed WHERE folder = ? AND text = ? AND sent = ?", (self._folder, text, sent))
            sql.execute("INSERT INTO typed (folder, text, sent) VALUES (?, ?, ?)", (self._folder, text, sent))
            sql.execute(
                "DELETE FROM typed WHERE id IN"
                " (SELECT id FROM typed WHERE folder = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                (self._folder, MAX_REMEMBERED),
            )

    def take_drafts(self) -> list[str]:
        """Remove and return the unsent drafts, oldest first. Each closed app may have left one."""
        with self._database.transaction() as sql:
            rows = sql.execute("DELETE FROM typed WHERE folder = ? AND NOT sent RETURNING id, text", (self._folder,))
            return [text for _, text in sorted(rows)]
