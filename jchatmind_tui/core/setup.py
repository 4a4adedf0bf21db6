"""The things that shape the assistant in a project, as `doctor` and `/setup` list them."""

from typing import Literal, NamedTuple

SetupKind = Literal["instructions", "skills", "commands", "agents", "permissions", "hooks", "MCP", "settings"]


class SetupItem(NamedTuple):
    """One thing that was found in the user's or the project's files."""

    kind: SetupKind
    name: str
    file: str
    """Where it is, as that is shown to the user."""
    problem: str = ""
    """Why it is ignored, as a sentence. Empty if it is used."""
    note: str = ""
    """More about one that is used, such as when it applies."""
