"""The things that shape the assistant in a project, as `doctor` and `/setup` list them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from jchatmind_tui.core.language import tr

SetupKind = Literal["instructions", "skills", "commands", "agents", "permissions", "hooks", "MCP", "settings"]
NEEDS_TRUST = "This folder's settings are not trusted."
NO_SUCH_SETTING = "There is no such setting here."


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

    @property
    def detail(self) -> str:
        """The problem or the note, in the user's language."""
        return tr(self.problem or self.note)


def in_sections(items: Sequence[SetupItem]) -> list[tuple[str, list[SetupItem]]]:
    """The items under their titles: first all that are ignored, and then the others by kind."""
    used = [item for item in items if not item.problem]
    sections = {"ignored": [item for item in items if item.problem]}
    sections |= {kind: [item for item in used if item.kind == kind] for kind in get_args(SetupKind)}
    return [(title, members) for title, members in sections.items() if members]
