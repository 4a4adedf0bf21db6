"""API keys that the user saved. Each belongs to one server, and is sent to no other."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from jchatmind_tui.config.files import read_toml, update_toml, validated
from jchatmind_tui.config.folders import config_folder
from jchatmind_tui.config.logins import saved_tokens
from jchatmind_tui.config.settings import Settings

_SECRET_HEADER = re.compile("auth|key|token|secret|cookie|password", re.IGNORECASE)


def _path() -> Path:
    return config_folder() / "credentials.toml"


def saved_keys() -> dict[str, str]:
    """The saved API keys, by base URL."""
    return validated(read_toml(_path()), dict[str, str], _path())


def save_key(base_url: str, key: str) -> None:
    update_toml(_path(), {base_url: key})


def header_secrets(headers: Mapping[str, str]) -> list[str]:
    """The credentials among the values of these headers, without a scheme such as `Bearer`."""
    return [value.rpartition(" ")[2] for name, value in headers.items() if _SECRET_HEADER.search(name)]


def known_keys(settings: Settings) -> list[str]:
    """Every API key or token that is configured, saved or exported, so that it can be redacted."""
    exported = [value for name, value in os.environ.items() if name.endswith(("_API_KEY", "_AUTH_TOKEN"))]
    return [settings.api_key, *saved_keys().values(), *saved_tokens(), *exported, *header_secrets(settings.headers)]
