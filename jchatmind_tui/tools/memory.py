"""remember."""

from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import MemoryChange, Scope, ToolOutput
from jchatmind_tui.knowledge.memory import Memory
from jchatmind_tui.tools.definition import tool


@tool(effect="act", is_for_subagents=False)
def remember(memory: Memory, call: ToolCall, /, key: str, value: str, scope: Scope = "project") -> MemoryChange:
    """Keep a lasting fact or preference for later conversations. An empty value forgets."""
    memo = memory.checked_memo(scope, key, value)
    output = ToolOutput("Remembered.", "remembered") if memo.value else ToolOutput("Forgotten.", "forgotten")
    return MemoryChange(memo, before=memory.facts(scope).get(memo.key, ""), tool_name=call.name, output=output)
