"""What the settings files add to the set-up: rules and hooks, and the parts of Claude Code's that are not used."""

import os
from collections.abc import Iterator
from pathlib import Path

from jchatmind_tui.config.claude import RULE_LISTS, claude_settings
from jchatmind_tui.config.files import read_toml
from jchatmind_tui.config.folders import CLAUDE_FOLDER, claude_folder, down_from_git_root, shown_path
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.layers import PROJECT_CONFIG, USER_ONLY, Layer
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.messages import Json
from jchatmind_tui.core.setup import NEEDS_TRUST, SetupItem

_NOT_READ = {
    "output-styles": "Write how you want replies to read in AGENTS.md.",
    "plugins": "Plugins are not loaded. Copy their commands, agents or skills into .claude.",
    "workflows": "Workflows are not run.",
    "agent-memory": "Claude Code's memory is not read. Put what matters in CLAUDE.md.",
    "keybindings.json": "Set keys under [keys] in your settings.",
}


def setup_items(launch: Launch) -> list[SetupItem]:
    """Every rule and hook with its file, and everything in the settings that is ignored, with the reason."""
    items = [item for layer in launch.layers() for item in _items(layer.values, _source(layer, launch.root))]
    if question := launch.trust_question():
        items += [SetupItem("settings", os.path.basename(file), file, NEEDS_TRUST) for file in question.files]
    is_trusted = launch.claude_question() is None
    for file in claude_settings(launch.root):
        problem = NEEDS_TRUST if file.in_project and not is_trusted else "Hooks are turned off by disableAllHooks."
        written = _items(file.rules | {"hooks": file.hooks, "add_dirs": file.add_dirs}, file.name)
        items += [item._replace(problem=problem) for item in written if item not in items]
        items += file.ignored
    return [*items, *_user_only(launch.root), *_not_read(launch.root)]


def rule_sources(launch: Launch) -> dict[tuple[str, str], str]:
    """Where each rule in use comes from, by its list, such as `deny`, and its text."""
    return {
        (effect, rule): _source(layer, launch.root)
        for layer in reversed(launch.layers())
        for effect in RULE_LISTS
        for rule in layer.values.get(effect, ())
    }


def _source(layer: Layer, root: Path) -> str:
    return shown_path(Path(layer.source), root) if os.path.isabs(layer.source) else layer.source


def _items(values: Json, file: str) -> Iterator[SetupItem]:
    for effect in RULE_LISTS:
        yield from (SetupItem("permissions", f"{effect} {rule}", file) for rule in values.get(effect, ()))
    yield from (SetupItem("permissions", f"add-dir {folder}", file) for folder in values.get("add_dirs", ()))
    for hook in values.get("hooks", ()):
        name = f"{hook['event']} {hook.get('matcher', '')}".strip()
        yield SetupItem("hooks", name, file, note=f"Runs: {hook['command']}")


def _user_only(root: Path) -> list[SetupItem]:
    """The settings in the project's own file that only the user may set."""
    try:
        written = read_toml(root / PROJECT_CONFIG)
    except SetupError:
        # The error is reported when the project is trusted.
        return []
    reason = "A project cannot set this. Move it to your own settings."
    return [SetupItem("settings", name, PROJECT_CONFIG, reason) for name in USER_ONLY if name in written]


def _not_read(root: Path) -> Iterator[SetupItem]:
    """The files and folders that Claude Code reads, and we do not."""
    for folder in dict.fromkeys([*(top / CLAUDE_FOLDER for top in down_from_git_root(root)), claude_folder()]):
        for name, reason in _NOT_READ.items():
            if os.path.exists(folder / name):
                yield SetupItem("settings", name, shown_path(folder / name, root), reason)
