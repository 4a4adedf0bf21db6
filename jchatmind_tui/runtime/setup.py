"""The whole set-up of a project, as its files stand now."""

from jchatmind_tui.config import mcp_items
from jchatmind_tui.config import setup_items as from_settings
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.setup import SetupItem
from jchatmind_tui.knowledge import setup_items as from_documents
from jchatmind_tui.runtime.boundaries import boundary_for


def setup_of(launch: Launch) -> list[SetupItem]:
    """Everything that was found, used or not. This reads the disk, and starts nothing."""
    settings = launch.settings()
    items = [
        *from_documents.setup_items(boundary_for(launch.root, settings)),
        *from_settings.setup_items(launch),
        *mcp_items.setup_items(launch.root, settings),
    ]
    return list(dict.fromkeys(items))
