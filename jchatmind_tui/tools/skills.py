"""load_skill."""

from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.core.text import counted
from jchatmind_tui.knowledge.skills import Skills
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.definition import tool
from jchatmind_tui.tools.limits import ToolLimits


@tool(kind="read")
def load_skill(skills: Skills, limits: ToolLimits, log: AgentLog, /, name: str) -> ToolOutput:
    """Get the instructions of a listed skill."""
    text = skills.load(name, log.conversation.id)
    summary = counted(len(text.splitlines()), "line")
    return ToolOutput(limits.truncate(text), summary, skill=name.strip().removeprefix("/"))
