"""Keeping the user's API keys out of the conversation."""

from collections.abc import Iterable
from typing import Any, ClassVar

from jchatmind_tui.core.text import well_formed

REDACTED = "[redacted API key]"
# Anything shorter is a placeholder such as `ollama`, and an ordinary word elsewhere.
_MIN_KEY_LENGTH = 12


class Redactor:
    """Replaces known API keys in text with a placeholder."""

    every_key: ClassVar[set[str]] = set()
    """All keys that this process has seen. A crash report needs them, since it has no conversation to ask."""

    _keys_of_all: ClassVar[tuple[str, ...]] = ()

    def __init__(self, keys: Iterable[str]) -> None:
        self._keys: list[str] = []
        self.add(keys)

    def add(self, keys: Iterable[str]) -> None:
        real = {key for key in (*self._keys, *keys) if len(key) >= _MIN_KEY_LENGTH}
        self._keys = sorted(real, key=len, reverse=True)
        self.every_key.update(real)

    @classmethod
    def add_to_all(cls, keys: Iterable[str]) -> None:
        """Have every redactor replace these keys, also those that exist already. It is for tokens that are renewed."""
        if new := {key for key in keys if len(key) >= _MIN_KEY_LENGTH}.difference(cls._keys_of_all):
            cls._keys_of_all += tuple(new)

    def clean(self, value: Any) -> Any:
        """`value`, which is JSON data, with no key and no lone surrogate in any of its strings."""
        match value:
            case str():
                for key in (*self._keys, *self._keys_of_all):
                    value = value.replace(key, REDACTED)
                return value if value.isascii() else well_formed(value)
            case dict():
                return {name: self.clean(item) for name, item in value.items()}
            case list() | tuple():
                return [self.clean(item) for item in value]
            case _:
                return value
