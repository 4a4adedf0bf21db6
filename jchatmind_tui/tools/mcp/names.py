"""Names that every provider accepts. They do not depend on which servers are up, since rules refer to them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from jchatmind_tui.core.proposals import digest_of

_MAX_NAME_LENGTH = 64
_MAX_PREFIX_LENGTH = 32
_HASH_DIGITS = 6


def prefixes(servers: Iterable[str]) -> dict[str, str]:
    """A tool-name prefix for each server. No prefix contains `__` or ends in `_`, so names cannot clash."""

    def sanitize(name: str) -> str:
        plain = re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_")
        return plain if plain[:1].isalpha() else f"mcp_{plain}".rstrip("_")

    return _distinct(servers, sanitize, _MAX_PREFIX_LENGTH)


def tool_names(prefix: str, tools: Iterable[str]) -> dict[str, str]:
    """The name that the model sees for each of a server's tools, as `prefix__tool`."""
    max_length = _MAX_NAME_LENGTH - len(prefix) - len("__")
    names = _distinct(tools, lambda name: re.sub(r"[^A-Za-z0-9_-]", "_", name), max_length)
    return {name: f"{prefix}__{short}" for name, short in names.items()}


def _distinct(names: Iterable[str], sanitize: Callable[[str], str], max_length: int) -> dict[str, str]:
    """Map each name to its sanitized form, with a hash at the end where that form is too long or would clash."""
    sanitized = {name: sanitize(name) for name in names}
    uses = Counter(sanitized.values())

    def fitted(name: str, plain: str) -> str:
        if len(plain) <= max_length and (plain == name or uses[plain] == 1):
            return plain
        return f"{plain[: max_length - _HASH_DIGITS - 1].rstrip('_')}_{digest_of(ascii(name).encode())[:_HASH_DIGITS]}"

    return {name: fitted(name, plain) for name, plain in sanitized.items()}
