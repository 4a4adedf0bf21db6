"""What one run of the program may spend."""

from dataclasses import dataclass

from jchatmind_tui.agent.hook import Hook, Stop
from jchatmind_tui.core.events import Entry, ReplyReceived, Signal
from jchatmind_tui.core.proposals import Approver, BudgetExtension, Question
from jchatmind_tui.core.text import dollars
from jchatmind_tui.store.conversation import AgentLog


@dataclass
class Budget:
    """Counts cost and tokens against the user's limits. All the agents of one run share it."""

    max_cost: float | None = None
    max_tokens: int | None = None
    _cost: float = 0.0
    _tokens: int = 0
    _granted_at: tuple[float, int] = (0.0, 0)

    def observe(self, entry: Entry | Signal) -> None:
        if isinstance(entry, Entry) and isinstance(entry.event, ReplyReceived) and (usage := entry.event.usage):
            self._cost += usage.cost_usd or 0.0
            self._tokens += usage.input_tokens + usage.output_tokens

    @property
    def overrun(self) -> tuple[str, str] | None:
        """What has been spent and the limit, in words, if a limit is reached."""
        cost, tokens = self._granted_at
        if self.max_cost is not None and self._cost - cost >= self.max_cost:
            return dollars(self._cost), dollars(self.max_cost)
        if self.max_tokens is not None and self._tokens - tokens >= self.max_tokens:
            return f"{self._tokens:,} tokens", f"{self.max_tokens:,} tokens"
        return None

    def extend(self) -> None:
        """Allow the same amount again, counted from now."""
        self._granted_at = self._cost, self._tokens


class BudgetHook(Hook):
    """At the limit of the budget, asks the user whether to go on."""

    def __init__(self, budget: Budget, approve: Approver, inbox: list[str], log: AgentLog) -> None:
        self._budget = budget
        self._approve = approve
        self._inbox = inbox
        self._log = log
        log.follow(budget.observe, from_start=False)

    async def before_request(self) -> Stop | None:
        overrun = self._budget.overrun
        if overrun is None:
            return None
        if self._log.is_subagent:
            # Its parent meets the same limit next, so the user is asked only once.
            return Stop("cost_limit")
        answer = await self._approve(Question(BudgetExtension(*overrun)))
        if answer.reason:
            self._inbox.append(answer.reason)
        if answer.verdict != "approved":
            return Stop("cost_limit")
        self._budget.extend()
        return None
