"""Our tool calls as a hook written for Claude Code expects them: under their names, with their arguments."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jchatmind_tui.config.hooks import HookSetting
from jchatmind_tui.core.claude_names import MCP_PREFIX, claude_rule
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import Json, ToolCall
from jchatmind_tui.core.proposals import Command
from jchatmind_tui.core.rules import covers_call, denies_command
from jchatmind_tui.tools.definition import Tool
from jchatmind_tui.tools.patch import patch_in
from jchatmind_tui.workspace.denied_paths import DeniedPaths
from jchatmind_tui.workspace.patch import parse_patch

# Their name for each tool that has a twin, and their names for its arguments where those differ.
_TWINS: dict[str, tuple[str, dict[str, str]]] = {
    "execute_command": ("Bash", {"background": "run_in_background"}),
    "read_file": ("Read", {}),
    "write_file": ("Write", {}),
    "edit_file": ("Edit", {}),
    "search": ("Grep", {"ignore_case": "-i", "context": "-C"}),
    "list_dir": ("Glob", {}),
    "fetch_url": ("WebFetch", {}),
    "delegate": ("Agent", {"task": "prompt", "role": "subagent_type"}),
    "load_skill": ("Skill", {"name": "skill"}),
    "update_plan": ("TodoWrite", {"steps": "todos"}),
}
_OLDER_NAMES = {"Agent": "Task"}
_MILLISECONDS = 1000


class ToolView(NamedTuple):
    """A call, or its work on one file, as one of their tools."""

    name: str
    arguments: Json
    call: ToolCall

    def is_for(self, hook: HookSetting, root: Path) -> bool:
        """Whether a hook's matcher takes the tool, under their name or ours, and its condition holds."""
        names = (self.name, _OLDER_NAMES.get(self.name, self.name), self.call.name)
        return any(map(hook.matches, names)) and (not hook.only_if or self._meets(hook.only_if, root))

    def _meets(self, rule: str, root: Path) -> bool:
        if self.name == "Bash":
            return denies_command(rule, Command(str(self.arguments.get("command", "")), 0))
        theirs = claude_rule(rule)
        if (paths := DeniedPaths(root, [rule])) and theirs:
            is_same_kind = (theirs.tool == "Read") == (self.name == "Read")
            return is_same_kind and bool(paths.against_writing(str(self.arguments.get("file_path"))))
        return covers_call(rule, self.call)


def views_of(call: ToolCall, tool: Tool, arguments: Json, root: Path) -> list[ToolView]:
    """A call as their tools. A patch or a move is one for each file, so that a guard of paths sees them all."""
    views = [
        ToolView(name, _with_absolute_path(given, root), call) for name, given in _as_theirs(call, tool, arguments)
    ]
    return views or [ToolView(call.name, arguments, call)]


def _as_theirs(call: ToolCall, tool: Tool, arguments: Json) -> Iterator[tuple[str, Json]]:
    if tool.source:
        yield (f"{MCP_PREFIX}{call.name}" if "__" in call.name else call.name), arguments
    elif call.name in _TWINS:
        name, renamed = _TWINS[call.name]
        theirs = {renamed.get(argument, argument): value for argument, value in arguments.items()}
        yield name, theirs | ({"timeout": theirs["timeout"] * _MILLISECONDS} if "timeout" in theirs else {})
    elif call.name == "apply_patch":
        with suppress(ToolError):
            yield from _files_of_patch(patch_in(call))
    elif call.name in ("move_file", "delete_file"):
        paths = filter(None, (arguments.get("file_path"), arguments.get("new_path")))
        yield from (("Write", {"file_path": path, "content": ""}) for path in paths)
    elif call.name == "job" and arguments.get("input"):
        yield "Bash", {"command": arguments["input"]}


def _files_of_patch(patch: str) -> Iterator[tuple[str, Json]]:
    for file in parse_patch(patch):
        if file.action != "Update":
            yield "Write", {"file_path": file.path, "content": file.new_text}
            continue
        for path in filter(None, (file.path, file.new_path)):
            yield "Edit", {"file_path": path, "old_string": file.old_text, "new_string": file.new_text}


def _with_absolute_path(arguments: Json, root: Path) -> Json:
    path = arguments.get("file_path")
    if not isinstance(path, str) or "\0" in path:
        return arguments
    # With links followed, since a hook that guards a file must not be passed by another name for it.
    return arguments | {"file_path": os.path.realpath(root / os.path.expanduser(path))}


def with_input(view: ToolView, tool: Tool, theirs: Json) -> ToolCall:
    """The call with the arguments that a hook has given it. Raises `ToolError` if they cannot be put into it."""
    call = view.call
    if not tool.source and view.name != call.name and call.name not in _TWINS:
        raise ToolError(f"A hook changed this call, which {call.name} does not allow. Use another tool.")
    ours = view.arguments | theirs
    if not tool.source:
        renamed = {their: our for our, their in _TWINS.get(call.name, ("", {}))[1].items()}
        ours = {renamed.get(name, name): value for name, value in ours.items()}
        ours = {name: value for name, value in ours.items() if name in tool.spec.parameters["properties"]}
        if isinstance(ours.get("timeout"), int | float):
            ours["timeout"] /= _MILLISECONDS
    return replace(call, arguments=json.dumps(ours))
