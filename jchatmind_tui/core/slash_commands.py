"""A message that is a command: a slash and a name, or `!` and a shell command."""

import re
import unicodedata
from typing import NamedTuple

SKILL_PREFIX = "skill:"
"""The prefix that selects a skill which has the name of one of the app's own commands."""

SLASHES = "/／、"
"""What the slash key types. A Chinese input method gives one of the last two."""

_COMMAND = re.compile(r"(?:[/／]|、(?=[A-Za-z]))([\w-]+(?:[:.][\w-]+)*)(?:\s+(.*))?", re.DOTALL)


class SlashCommand(NamedTuple):
    """A command that comes from the user's files or from an MCP server, as a menu shows it."""

    name: str
    description: str
    hint: str = ""
    """What its arguments are, such as `[file] [priority]`."""


def parse_command(text: str) -> tuple[str, str] | None:
    """A slash command's name and argument. None for other text, including a path such as /usr/bin."""
    match = _COMMAND.fullmatch(text)
    return (half_width(match[1]), match[2] or "") if match else None


def parse_shell_command(text: str) -> str:
    """The shell command in a message that begins with `!`. Empty for other text."""
    command = text[1:].strip()
    # A Chinese sentence may begin with a full-width mark for emphasis, and must not be run.
    is_command = text.startswith("!") or (text.startswith("！") and command.isascii())
    return command if is_command else ""


def as_name(text: str) -> str:
    """A file's or a folder's name in a form that can be typed as a command."""
    return ".".join(re.sub(r"[^\w-]", "-", part) or "-" for part in half_width(text).split("."))


def half_width(name: str) -> str:
    """A command's name with full-width letters, such as `ｈｅｌｐ`, replaced by the usual ones."""
    return unicodedata.normalize("NFKC", name)
