"""Where the product keeps its own files."""

import os
import tempfile
from pathlib import Path

import platformdirs

from jchatmind_tui.core.errors import SetupError

APP = "jchatmind"
PROJECT_FOLDER = ".jchatmind"


def config_folder() -> Path:
    return platformdirs.user_config_path(APP)


def data_folder() -> Path:
    return platformdirs.user_data_path(APP)


def cache_folder() -> Path:
    return platformdirs.user_cache_path(APP)


def store_path() -> Path:
    """The path of the conversation database."""
    return data_folder() / "conversations.db"


def save_private(path: Path, text: str) -> None:
    """Replace a file atomically. Only the current user can read the new file."""
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=target.parent, delete=False) as draft:
            draft.write(text)
        os.replace(draft.name, target)
    except OSError as error:
        raise SetupError(f"Cannot save {path}: {error.strerror}. Make it writable and try again.") from error
