"""remember and load_skill."""

from jchatmind_tui.core.proposals import Memo, Report, Scope
from jchatmind_tui.core.text import counted
from jchatmind_tui.knowledge.memory import Memory
from jchatmind_tui.knowledge.skills import Skills
from jchatmind_tui.tools.limits import Limits
from jchatmind_tui.tools.registry import tool


@tool
def remember(memory: Memory, key: str, value: str, scope: Scope = "project") -> Memo:
    """Keep a lasting fact or preference for later conversations. An empty value forgets."""
    return memory.proposal(scope, key, value)


@tool
def load_skill(skills: Skills, limits: Limits, name: str) -> Report:
    """Get the instructions of a listed skill."""
    text = skills.load(name)
    return Report(limits.fitted(text), counted(len(text.splitlines()), "line"), skill=name.strip().removeprefix("/"))
