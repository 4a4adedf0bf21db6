"""remember and load_skill."""

from jchatmind_tui.core.proposals import Memo, Scope, ToolOutput
from jchatmind_tui.core.text import counted
from jchatmind_tui.knowledge.memory import Memory
from jchatmind_tui.knowledge.skills import Skills
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.registry import tool


@tool
def remember(memory: Memory, key: str, value: str, scope: Scope = "project") -> Memo:
    """Keep a lasting fact or preference for later conversations. An empty value forgets."""
    return memory.proposal(scope, key, value)


@tool
def load_skill(skills: Skills, limits: ToolLimits, name: str) -> ToolOutput:
    """Get the instructions of a listed skill."""
    text = skills.load(name)
    return ToolOutput(
        limits.fitted(text), counted(len(text.splitlines()), "line"), skill=name.strip().removeprefix("/")
    )
