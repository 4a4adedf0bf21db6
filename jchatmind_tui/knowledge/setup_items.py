"""What the user's and the project's Markdown files give the assistant, as `doctor` and `/setup` list it."""

from jchatmind_tui.core.setup import SetupItem
from jchatmind_tui.knowledge.documents import DocumentReader
from jchatmind_tui.knowledge.instructions import Instructions
from jchatmind_tui.knowledge.skills import Skills
from jchatmind_tui.workspace.boundary import Boundary


def setup_items(boundary: Boundary) -> list[SetupItem]:
    """All that was found, and all that is ignored. This reads the disk, so call it in a thread."""
    reader = DocumentReader(boundary, reads_user_files=True)
    instructions = Instructions(reader)
    instructions.reload()
    skills = Skills(reader)
    skills.reload()
    items = [SetupItem("instructions", name, name) for name, _ in instructions.standing]
    return items + [SetupItem("skills", s.name, reader.name(s.folder)) for s in skills.by_name.values() if s.folder]
