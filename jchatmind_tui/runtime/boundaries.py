"""The boundaries that the settings give to the tools and to sandboxed commands."""

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path

from jchatmind_tui.changes.records import BUILD_FOLDERS
from jchatmind_tui.config.hooks import scripts_of
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.claude_names import claude_rule
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.denied_paths import DeniedPaths

_GENERATED_FOLDERS = {*BUILD_FOLDERS, "node_modules", "vendor", ".venv", "venv", "__pycache__"}


def boundary_for(root: Path, settings: Settings) -> Boundary:
    """The folders that the tools may use, with the paths that the user's rules and hooks protect."""
    return Boundary(
        root=root,
        added=existing_folders(root, settings.add_dirs, "--add-dir or add_dirs"),
        denied=DeniedPaths(root, settings.deny),
        asked=DeniedPaths(root, settings.ask),
        hook_scripts=tuple(scripts_of(settings.hooks, root)),
    )


def for_commands(boundary: Boundary, settings: Settings) -> Boundary:
    """The boundary of sandboxed commands.

    Claude Code's users deny `Read(./node_modules/**)` to save tokens, and still expect their tests and builds to run.
    """
    rules = [rule for rule in settings.deny if not _names_a_generated_folder(rule)]
    return dataclasses.replace(boundary, denied=DeniedPaths(boundary.root, rules))


def _names_a_generated_folder(rule: str) -> bool:
    theirs = claude_rule(rule)
    return theirs is not None and os.path.basename(theirs.pattern.rstrip("*/")) in _GENERATED_FOLDERS


def existing_folders(root: Path, written: Iterable[str], setting: str) -> tuple[Path, ...]:
    """The real paths of the folders that a setting names. Raises `SetupError` if one is missing."""
    folders = tuple((root / os.path.expanduser(folder)).resolve() for folder in written)
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise SetupError(f"The added folder {missing[0]} does not exist. Correct {setting}.")
    return folders
