"""What the user's and the project's Markdown files give the assistant, as `doctor` and `/setup` list it."""

from jchatmind_tui.core.setup import SetupItem
from jchatmind_tui.knowledge.documents import DocumentReader
from jchatmind_tui.knowledge.instructions import Instructions
from jchatmind_tui.knowledge.roles import Roles
from jchatmind_tui.knowledge.skills import Skills
from jchatmind_tui.workspace.boundary import Boundary


def setup_items(boundary: Boundary) -> list[SetupItem]:
    """All that was found, and all that is ignored. This reads the disk, so call it in a thread."""
    reader = DocumentReader(boundary, reads_user_files=True)
    used = []
    for part in (Instructions(reader), Skills(reader), Roles(reader)):
        part.reload()
        used += part.setup_items()
    # A file that another one replaces may still be imported.
    whole_files = {(item.kind, item.name, item.file) for item in used}
    return used + [item for item in reader.ignored if (item.kind, item.name, item.file) not in whole_files]
