"""Where the product keeps its own files."""

import os
import tempfile
from pathlib import Path

import platformdirs

from jchatmind_tui.core.errors import SetupError

APP = "jchatmind"
PROJECT_FOLDER = ".jchatmind"
CLAUDE_FOLDER = ".claude"
SETTINGS_PATHS = (
    *(PROJECT_FOLDER, f"{PROJECT_FOLDER}/config.toml", ".mcp.json", ".claude.json"),
    *(CLAUDE_FOLDER, f"{CLAUDE_FOLDER}/settings.json", f"{CLAUDE_FOLDER}/settings.local.json"),
)
"""What in a project holds settings. The files in the two folders are named too, since each may be a link."""


def config_folder() -> Path:
    return platformdirs.user_config_path(APP)


def data_folder() -> Path:
    return platformdirs.user_data_path(APP)


def cache_folder() -> Path:
    return platformdirs.user_cache_path(APP)


def claude_folder() -> Path:
    """The user's own folder of Claude Code. It is only ever read."""
    return Path(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or f"~/{CLAUDE_FOLDER}"))


def user_skill_folders() -> list[Path]:
    """Where the user keeps skills for every project, the strongest first."""
    return [Path.home() / ".agents/skills", claude_folder() / "skills"]


def down_from_git_root(root: Path) -> list[Path]:
    """The folders from the git root down to `root`. A home folder that is kept in git is not a git root here."""
    chain = [root, *root.parents]
    tops = (index for index, folder in enumerate(chain) if folder != Path.home() and os.path.exists(folder / ".git"))
    return chain[: next(tops, 0) + 1][::-1]


def shown_path(path: Path, root: Path) -> str:
    """A path for display: relative to the project if it is in the repository, or else with `~` for home."""
    if path.is_relative_to(down_from_git_root(root)[0]):
        return os.path.relpath(path, root)
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)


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
