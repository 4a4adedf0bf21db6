"""Claude Code's settings files, read as settings of ours. What cannot be used is listed, and never stops the rest."""

import json
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import msgspec

from jchatmind_tui.config.files import line_of, read_text
from jchatmind_tui.config.folders import CLAUDE_FOLDER, claude_folder, down_from_git_root, shown_path
from jchatmind_tui.config.hooks import HookEvent, HookSetting
from jchatmind_tui.core.claude_names import READING_TOOLS, WRITING_TOOLS, claude_rule
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.messages import Json
from jchatmind_tui.core.rules import problem_with
from jchatmind_tui.core.setup import NO_SUCH_SETTING, SetupItem, SetupKind
from jchatmind_tui.core.text import well_formed

RULE_LISTS = ("deny", "ask", "allow")
_FILE_NAMES = ("settings.local.json", "settings.json")
MANAGED_FILES = (
    Path("/etc/claude-code/managed-settings.json"),
    Path("/Library/Application Support/ClaudeCode/managed-settings.json"),
)
"""Where an organisation puts its rules, on Linux and on macOS."""
_INSTEAD = {
    "model": "Choose a model with /model, or with -m.",
    "env": "Export these variables in your shell.",
    "defaultMode": "Set `mode` in your own settings.",
    "sandbox": "Commands run in our own sandbox, where one works.",
    "enabledPlugins": "Plugins are not loaded. Copy their commands, agents or skills into .claude.",
    "enableAllProjectMcpServers": "A project's MCP servers start once you trust it.",
    "enabledMcpjsonServers": "A project's MCP servers start once you trust it.",
}
# The last two only change how Claude Code shows a hook.
_HOOK_FIELDS = {"type", "command", "args", "timeout", "async", "if", "statusMessage", "description"}


@dataclass
class ClaudeSettings:
    """What one of their settings files says."""

    name: str
    in_project: bool
    is_managed: bool = False
    """Whether it is an organisation's."""
    rules: dict[str, list[str]] = field(default_factory=lambda: {name: [] for name in RULE_LISTS})
    hooks: list[Json] = field(default_factory=list)
    add_dirs: list[str] = field(default_factory=list)
    disabled_servers: list[str] = field(default_factory=list)
    disables_hooks: bool = False
    ignored: list[SetupItem] = field(default_factory=list)
    warnings: list[SetupItem] = field(default_factory=list)
    """The ignored things that the user must hear of at each start, since they were meant to forbid something."""


def claude_settings(root: Path) -> list[ClaudeSettings]:
    """The settings files of the project, the nearest first, and then the user's and the organisation's."""
    folders = [folder for folder in down_from_git_root(root)[::-1] if folder != Path.home()]
    places = [(folder / CLAUDE_FOLDER / name, folder, True) for folder in folders for name in _FILE_NAMES]
    places += [(path, root, False) for path in (claude_folder() / "settings.json", *MANAGED_FILES)]
    return [_Reader(path, root, top, in_project).read() for path, top, in_project in places if os.path.lexists(path)]


class _Reader:
    """Reads one settings file."""

    def __init__(self, path: Path, root: Path, top: Path, in_project: bool) -> None:
        """`top` is the folder from which the file's own paths count."""
        self._path = path
        self._root = root
        self._top = top
        self._text = ""
        self._found = ClaudeSettings(shown_path(path, root), in_project, is_managed=path in MANAGED_FILES)

    def read(self) -> ClaudeSettings:
        for key, value in self._document().items():
            match key, value:
                case "permissions", dict():
                    self._read_permissions(value)
                case "hooks", dict():
                    self._read_hooks(value)
                case "disableAllHooks", bool():
                    self._found.disables_hooks = value
                case "disabledMcpjsonServers", list():
                    self._found.disabled_servers = [str(name) for name in value]
                case "disableAllHooks", _:
                    self._ignore("settings", key, "It must be true or false.", key)
                case "permissions" | "hooks", _:
                    self._ignore("settings", key, "It must be an object.", key, is_serious=True)
                case _ if key != "$schema":
                    self._ignore("settings", key, _INSTEAD.get(key, NO_SUCH_SETTING), key)
        return self._found

    def _document(self) -> Json:
        if not os.path.isfile(self._path):
            self._ignore("settings", self._path.name, "It is not a file, or a link to one.", is_serious=True)
            return {}
        try:
            self._text = read_text(self._path)
            document = json.loads(self._text) if self._text.strip() else {}
            problem = "" if isinstance(document, dict) else "It must be a JSON object."
        except json.JSONDecodeError as error:
            problem = f"It is not valid JSON, at line {error.lineno}: {error.msg}. None of its rules and hooks apply."
        except (SetupError, ValueError, RecursionError) as error:
            problem = str(error)
        if problem:
            self._ignore("settings", self._path.name, problem, is_serious=True)
            return {}
        return dict(document)

    def _read_permissions(self, permissions: Json) -> None:
        for key, value in permissions.items():
            entries = value if isinstance(value, list) else [value]
            if key in RULE_LISTS:
                for rule in filter(None, entries):
                    self._read_rule(key, well_formed(str(rule)))
            elif key == "additionalDirectories":
                for folder in filter(None, entries):
                    self._read_folder(well_formed(str(folder)))
            else:
                self._ignore("permissions", key, _INSTEAD.get(key, NO_SUCH_SETTING), "permissions", key)

    def _read_rule(self, effect: str, written: str) -> None:
        rule = claude_rule(written)
        name = f"{effect} {written}"
        if rule is None:
            is_mistyped = written.count("(") != written.count(")") or not written[:1].isupper()
            problem = "It is not written as Tool or Tool(pattern)." if is_mistyped else "There is no such tool here."
            self._ignore("permissions", name, problem, effect, is_serious=is_mistyped and effect != "allow")
        elif "\0" in written or (problem := problem_with(written, is_deny=effect != "allow")):
            problem = "It holds a control character" if "\0" in written else problem
            self._ignore("permissions", name, f"{problem}.", effect, is_serious=effect != "allow")
        elif effect == "allow" and rule.tool in READING_TOOLS and rule.pattern.startswith(("//", "~", "..")):
            self._ignore("permissions", name, "The tools read only in the project, and where --add-dir says.", effect)
        elif self._top != self._root and rule.pattern and rule.tool in (*READING_TOOLS, *WRITING_TOOLS):
            self._found.rules[effect] += [f"{rule.tool}({one})" for one in self._from_top(effect, rule.pattern)]
        else:
            self._found.rules[effect].append(written)

    def _from_top(self, effect: str, pattern: str) -> list[str]:
        """The patterns that mean the same paths as one from a folder above the working one."""
        relative = pattern.removeprefix("./")
        if pattern.startswith(("//", "~")) or (effect == "allow" and "/" not in pattern):
            return [pattern]
        if effect != "allow" and "/" not in relative:
            # A command can read the rest of the repository. Only the first also covers where a link here leads.
            return [pattern, f"/{self._top}/**/{relative}"]
        return [f"/{self._top}/{relative.removeprefix('/')}"]

    def _read_folder(self, written: str) -> None:
        folder = self._top / os.path.expanduser(written)
        if os.path.isdir(folder):
            self._found.add_dirs.append(os.path.normpath(folder))
        else:
            self._ignore("permissions", written, "There is no such folder.", "additionalDirectories")

    def _read_hooks(self, hooks: Json) -> None:
        for event, groups in hooks.items():
            if event not in get_args(HookEvent):
                self._ignore("hooks", event, "There is no such event here.", "hooks", event)
                continue
            for matcher, entry in _entries(groups):
                try:
                    self._found.hooks.append(self._hook(event, matcher, entry))
                except ValueError as error:
                    is_guard = event in ("PreToolUse", "UserPromptSubmit")
                    self._ignore("hooks", f"{event} {matcher}".strip(), str(error), "hooks", event, is_serious=is_guard)

    def _hook(self, event: str, matcher: object, entry: Any) -> Json:
        """One hook, as the value of a `HookSetting`. Raises `ValueError` if it cannot be run."""
        if not isinstance(entry, dict) or entry.get("type", "command") != "command" or not _has_command(entry):
            raise ValueError('Only a hook of the type "command", with a command, can be run.')
        if entry.get("if") and not claude_rule(str(entry["if"])):
            raise ValueError("Its `if` is not written as Tool or Tool(pattern).")
        for name in entry.keys() - _HOOK_FIELDS:
            self._ignore("hooks", f"{event} {name}", NO_SUCH_SETTING, "hooks", event, name)
        command = entry["command"]
        if isinstance(arguments := entry.get("args"), list):
            words = (str(word).replace("${CLAUDE_PROJECT_DIR}", str(self._top)) for word in (command, *arguments))
            command = shlex.join(words)
        values = {
            "event": event,
            "command": well_formed(str(command)),
            "matcher": matcher,
            "only_if": entry.get("if"),
            "timeout": entry.get("timeout"),
            "background": entry.get("async"),
            "project_dir": str(self._top) if self._top != self._root else None,
        }
        values = {name: value for name, value in values.items() if value}
        try:
            msgspec.convert(values, HookSetting, strict=False)
        except msgspec.ValidationError as error:
            raise ValueError(f"{str(error).replace('$.', '')}.") from None
        return values

    def _ignore(self, kind: SetupKind, name: str, problem: str, *keys: str, is_serious: bool = False) -> None:
        place = f"{self._found.name}:{line_of(self._text, *keys)}" if keys else self._found.name
        item = SetupItem(kind, well_formed(name), place, problem)
        self._found.ignored.append(item)
        if is_serious:
            self._found.warnings.append(item)


def _has_command(entry: Json) -> bool:
    return isinstance(entry.get("command"), str) and bool(entry["command"].strip())


def _entries(groups: Any) -> Iterator[tuple[object, Any]]:
    """Each hook of one event, with its matcher. A group that has no list of hooks is taken for a hook itself."""
    for group in groups if isinstance(groups, list) else [groups]:
        if isinstance(group, dict) and isinstance(group.get("hooks"), list):
            yield from ((group.get("matcher") or "", entry) for entry in group["hooks"])
        else:
            yield "", group
