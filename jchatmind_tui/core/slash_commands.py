"""A message that begins with a slash and a name."""

import re

SKILL_PREFIX = "skill:"
"""The prefix that selects a skill which has the name of one of the app's own commands."""

_COMMAND = re.compile(rf"/((?:{SKILL_PREFIX})?[\w-]+)(?:\s+(.*))?", re.DOTALL)


def parse_command(text: str) -> tuple[str, str] | None:
    """A slash command's name and argument. None for other text, including a path such as /usr/bin."""
    match = _COMMAND.fullmatch(text)
    return (match[1], match[2] or "") if match else None
