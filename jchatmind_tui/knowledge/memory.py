"""Facts and preferences that outlast a conversation."""

from pathlib import Path

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.proposals import Memo, Scope
from jchatmind_tui.llm.tokens import count_tokens
from jchatmind_tui.store.database import Database

MAX_TOKENS = 800
"""The size limit of each scope. Every prompt holds the whole memory, so no fact is silently left out."""


class Memory:
    """The remembered facts of the user and of one project."""

    def __init__(self, database: Database, root: Path, user: str = "") -> None:
        self._database = database
        self._folders: dict[Scope, str] = {"user": user, "project": str(root)}

    def all(self) -> list[Memo]:
        return [Memo(scope, *item) for scope in self._folders for item in self.facts(scope).items()]

    def checked_memo(self, scope: Scope, key: str, value: str) -> Memo:
        """A fact that can be kept, or else `ToolError`. This counts tokens, so call it in a thread."""
        key = " ".join(key.split())
        value = " ".join(value.split())
        known = self.facts(scope)
        keys = ", ".join(known) or "none"
        if not key:
            raise ToolError("The key is empty. Nothing was remembered. Give the fact a short name.")
        if not (value or key in known):
            raise ToolError(f"Nothing is remembered as {key!r} for the {scope}. Its keys: {keys}.")
        after = "\n".join(f"- {name}: {fact}" for name, fact in (known | {key: value}).items())
        if value and count_tokens(after[: MAX_TOKENS * 50]) > MAX_TOKENS:
            raise ToolError(
                f"That would take the {scope}'s memory past {MAX_TOKENS} tokens, so it was not kept. "
                f"Shorten it, or first forget another by giving it an empty value. Its keys: {keys}."
            )
        return Memo(scope, key, value)

    def keep(self, memo: Memo) -> None:
        """Store a fact, or delete it if its value is empty."""
        with self._database.transaction() as sql:
            sql.execute("REPLACE INTO memories VALUES (?, ?, ?)", (self._folders[memo.scope], memo.key, memo.value))
            sql.execute("DELETE FROM memories WHERE value = ''")

    def facts(self, scope: Scope) -> dict[str, str]:
        """The values that are remembered in one scope, by key."""
        return dict(
            self._database.query("SELECT key, value FROM memories WHERE folder = ? ORDER BY key", self._folders[scope])
        )
