"""Subagents: the same loop with a fresh context, of which only a report comes back."""

import asyncio
from collections.abc import Callable

from jchatmind_tui.agent.loop import Agent
from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import RequestFailed
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.core.text import counted
from jchatmind_tui.core.wording import describe_failure, some_of
from jchatmind_tui.knowledge.roles import Role, Roles
from jchatmind_tui.tools.limits import ToolLimits

MAX_AT_ONCE = 4


class SubagentPool:
    """Runs the subagents of one agent, a few at a time."""

    def __init__(self, make_agent: Callable[[Role, str], Agent], roles: Roles, limits: ToolLimits) -> None:
        self._make_agent = make_agent
        self._roles = roles
        self._limits = limits
        self._slots = asyncio.Semaphore(MAX_AT_ONCE)

    async def run(self, role: str, task: str, name: str) -> ToolOutput:
        """Run a new agent on a task, and return its report. Raises `ToolError` if it does not finish."""
        if role not in self._roles.by_name:
            raise ToolError(f"There is no role {role!r}. Use one of: {', '.join(self._roles.by_name)}.")
        async with self._slots:
            agent = self._make_agent(self._roles.by_name[role], name)
            agent.inbox.append(task)
            outcome = await agent.run_turn()
        report = TurnReport(agent.log.current_turn())
        notes = _notes_for_parent(agent, report)
        if outcome in ("answered", "needs_approval"):
            answer = self._limits.truncate(report.answer)
            return ToolOutput("\n".join([answer, *notes]), counted(len(report.replies), "step"))
        failures = [describe_failure(event) for event in report.own_events if isinstance(event, RequestFailed)]
        raise ToolError("\n".join([f"The agent did not finish ({outcome}).", report.answer, *failures[-1:], *notes]))


def _notes_for_parent(agent: Agent, report: TurnReport) -> list[str]:
    """The facts that the parent must know, whether or not the subagent mentions them."""
    notes = []
    if report.changed_files:
        notes.append(f"[It changed: {', '.join(report.changed_files)}]")
    if report.beyond_undo:
        notes.append(f"[It changed, beyond undo: {some_of(report.beyond_undo)}]")
    reasons = [said.text for said in agent.history.said if not said.is_message]
    return notes + [f"[The user rejected a step, saying: {reason}]" for reason in reasons]
