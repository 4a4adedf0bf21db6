"""Facts and preferences that outlast a conversation."""

from pathlib import Path

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.proposals import Memo, Scope
from jchatmind_tui.llm.tokens import count_tokens
from jchatmind_tui.store.database import Database

MAX_TOKENS = 800
"""For each scope. All of it is in every prompt, so nothing is ever left out unseen."""


class Memory:
    def __init__(self, database: Database, root: Path, user: str = "") -> None:
        self._database = database
        self._folders: dict[Scope, str] = {"user": user, "project": str(root)}

    def all(self) -> list[Memo]:
        return [Memo(scope, *item) for scope in self._folders for item in self._in(scope).items()]

    def proposal(self, scope: Scope, key: str, value: str) -> Memo:
        """It loads the vocabulary, so call it in a thread."""
        key, value, known = " ".join(key.split()), " ".join(value.split()), self._in(scope)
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
        return Memo(scope, key, value, known.get(key, ""))

    def keep(self, memo: Memo) -> None:
        with self._database.transaction() as sql:
            sql.execute("REPLACE INTO memories VALUES (?, ?, ?)", (self._folders[memo.scope], memo.key, memo.value))
            sql.execute("DELETE FROM memories WHERE value = ''")

    def _in(self, scope: Scope) -> dict[str, str]:
        return dict(
            self._database.query("SELECT key, value FROM memories WHERE folder = ? ORDER BY key", self._folders[scope])
        )
