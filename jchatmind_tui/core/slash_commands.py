"""A message that begins with a slash and a name."""

import re

SKILL_PREFIX = "skill:"
"""Reaches a skill that has the name of one of the app's own commands."""

_COMMAND = re.compile(rf"/((?:{SKILL_PREFIX})?[\w-]+)(?:\s+(.*))?", re.DOTALL)


def parse_command(text: str) -> tuple[str, str] | None:
    """A name and its argument. A message that begins with a path, such as /usr/bin, is no command."""
    match = _COMMAND.fullmatch(text)
    return (match[1], match[2] or "") if match else None
