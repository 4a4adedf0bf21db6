"""get_current_time. A system prompt has at most the date on which its conversation began."""

from datetime import datetime

from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.tools.definition import tool


@tool(aliases="time now date get_time current_time get_date")
def get_current_time() -> ToolOutput:
    """The local date and time."""
    now = datetime.now().astimezone()
    return ToolOutput(f"{now.isoformat(timespec='seconds')} ({now:%A}, {now:%Z})", f"{now:%H:%M}")
