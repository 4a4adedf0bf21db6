"""The saved logins to MCP servers. The MCP SDK makes the keys and the values, and all our processes share them."""

import re
import time
from pathlib import Path

import msgspec

from jchatmind_tui.config.files import read_text
from jchatmind_tui.config.folders import config_folder, save_private
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.secrets import Redactor

_SECRET = re.compile(r'"(?:access_token|refresh_token|id_token|client_secret)": ?"([^"]+)"')
_LOCK_SECONDS = 5


class _Saved(msgspec.Struct, omit_defaults=True):
    value: str
    expires_at: float | None = None


def logins_path() -> Path:
    return config_folder() / "mcp-logins.json"


def saved_tokens() -> list[str]:
    """Every token and client secret in the file."""
    return [secret for saved in _read().values() for secret in _SECRET.findall(saved.value)]


def saved_value(key: str) -> str | None:
    """The value under a key, or None. Its tokens are redacted from then on, since another process may have got them."""
    saved = _read().get(key)
    if saved is None:
        return None
    Redactor.add_to_all(_SECRET.findall(saved.value))
    return saved.value


def replace_value(key: str, expected: str | None, value: str | None, seconds: int | None) -> bool:
    """Save a value for `seconds`, or remove it if it is None, provided that the old one is `expected`."""
    from filelock import FileLock

    Redactor.add_to_all(_SECRET.findall(value or ""))
    config_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(logins_path().with_suffix(".lock"), timeout=_LOCK_SECONDS, mode=0o600):
        entries = _read()
        old = entries.pop(key, None)
        if (old.value if old else None) != expected:
            return False
        if value is not None:
            entries[key] = _Saved(value, time.time() + seconds if seconds else None)
        save_private(logins_path(), msgspec.json.encode(entries).decode())
    return True


def _read() -> dict[str, _Saved]:
    """The entries that have not expired. A damaged file has none, so that logging in again repairs it."""
    try:
        entries = msgspec.json.decode(read_text(logins_path()) or "{}", type=dict[str, _Saved])
    except (SetupError, msgspec.DecodeError):
        return {}
    return {key: saved for key, saved in entries.items() if saved.expires_at is None or saved.expires_at > time.time()}
