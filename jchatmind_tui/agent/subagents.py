"""delegate: the same loop with a fresh context, of which only the report comes back."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from jchatmind_tui.agent.context.system_prompt import Role
from jchatmind_tui.agent.loop import Agent
from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import RequestFailed
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.core.text import counted
from jchatmind_tui.core.wording import describe_failure, some_of
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.registry import tool

MAX_AT_ONCE = 4


@dataclass
class SubagentPool:
    hire: Callable[[Role, str], Agent]
    """Makes an agent for a role, under a name."""
    places: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_AT_ONCE))


@tool
async def delegate(
    crew: SubagentPool, call: ToolCall, limits: ToolLimits, task: str, role: Literal["explore", "execute"] = "explore"
) -> ToolOutput:
    """Hand a self-contained task to a fresh agent, which reports back. Explorers only read, and run in parallel."""
    if not task.strip():
        raise ToolError("The task is empty. Say what to do, with all that the agent needs to know.")
    async with crew.places:
        agent = crew.hire(role, call.id)
        agent.inbox.append(task)
        outcome = await agent.run_turn()
    report = TurnReport(agent.log.current_turn())
    remarks = [f"[It changed: {', '.join(report.changed_files)}]"] * bool(report.changed_files)
    if report.beyond_undo:
        remarks.append(f"[It changed, beyond undo: {some_of(report.beyond_undo)}]")
    remarks += [f"[The user rejected a step, saying: {s.text}]" for s in agent.history.said if not s.is_message]
    if outcome in ("answered", "needs_approval"):
        return ToolOutput("\n".join([limits.fitted(report.answer), *remarks]), counted(len(report.replies), "step"))
    failures = [describe_failure(event) for event in report.own if isinstance(event, RequestFailed)]
    raise ToolError("\n".join([f"The agent did not finish ({outcome}).", report.answer, *failures[-1:], *remarks]))


DELEGATE = replace(delegate, effect="act", only_reads=lambda given: given.get("role") != "execute")
"""An executor works alone, as a command does."""
