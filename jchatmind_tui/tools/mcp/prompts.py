"""A server's prompts as slash commands: their names, their hints and their arguments."""

import re

from jchatmind_tui.core.claude_names import MCP_PREFIX
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import Json
from jchatmind_tui.core.slash_commands import SlashCommand
from jchatmind_tui.core.text import one_line, visible

_MAX_DESCRIPTION_LENGTH = 200
_QUOTED = r""""[^"]*"|'[^']*'|“[^”]*”"""
_WORD = re.compile(rf"(?:{_QUOTED})(?!\S)|\S+")


def command_of(server: str, prompt: Json) -> SlashCommand:
    """The command for a prompt, named `mcp__server__prompt` as in Claude Code."""
    name = re.sub(r"[^\w-]", "_", f"{MCP_PREFIX}{server}__{prompt['name']}")
    description = prompt.get("description") or prompt.get("title") or ""
    hints = (f"<{one['name']}>" if one.get("required") else f"[{one['name']}]" for one in prompt.get("arguments", ()))
    return SlashCommand(name, visible(one_line(description, _MAX_DESCRIPTION_LENGTH)), visible(" ".join(hints)))


def arguments_for(command: SlashCommand, prompt: Json, typed: str) -> dict[str, str]:
    """A prompt's arguments from what was typed: a word or a quoted phrase for each, and all the rest for the last."""
    wanted = prompt.get("arguments", [])
    usage = f"/{command.name} {command.hint}".strip()
    words = list(_WORD.finditer(typed))
    values = [word[0][1:-1] if re.fullmatch(_QUOTED, word[0]) else word[0] for word in words]
    if wanted and len(words) > len(wanted):
        values[len(wanted) - 1] = typed[words[len(wanted) - 1].start() :].strip()
    given = {argument["name"]: value for argument, value in zip(wanted, values, strict=False) if value}
    missing = [visible(one["name"]) for one in wanted if one.get("required") and one["name"] not in given]
    if missing:
        raise ToolError(f"This prompt needs {', '.join(missing)}. Write it as {usage}")
    return given
