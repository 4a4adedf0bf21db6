"""Plan mode: telling the model of it, and asking the user to approve the plan. The policy enforces the mode."""

from dataclasses import dataclass

from jchatmind_tui.agent.calls.policy import Policy
from jchatmind_tui.agent.context.history import History
from jchatmind_tui.agent.hook import Continue, Hook
from jchatmind_tui.core.events import PlanAnswered, ReplyReceived
from jchatmind_tui.core.plan import PLAN_MODE, PLAN_MODE_OFF
from jchatmind_tui.core.proposals import Approver, Plan, Question
from jchatmind_tui.store.conversation import AgentLog


@dataclass(kw_only=True)
class PlanModeHook(Hook):
    """Puts a new plan to the user, and leaves plan mode if they approve it."""

    policy: Policy
    approve: Approver
    history: History
    inbox: list[str]
    log: AgentLog

    def mode_note(self) -> str:
        """The note to send with the user's next message. Empty if the model knows the mode already."""
        is_planning = self.policy.mode == "plan"
        if is_planning == self.history.told_of_plan_mode or self.log.is_subagent:
            return ""
        return PLAN_MODE if is_planning else PLAN_MODE_OFF

    async def before_answer(self, reply: ReplyReceived) -> Continue | None:
        has_new_plan = self.policy.mode == "plan" and self.history.plan_awaits_approval and self.history.plan
        # A waiting message may change the plan, so the model sees that first.
        if not has_new_plan or self.inbox:
            return None
        answer = await self.approve(Question(Plan(self.history.plan, self.policy.mode_after_planning)))
        if answer.comments:
            self.inbox.append(answer.comments)
        if answer.verdict == "approved":
            self.policy.mode = self.policy.mode_after_planning
            self.log.record(PlanAnswered(self.policy.mode, answer.reason))
            return Continue()
        if answer.verdict == "rejected":
            self.log.record(PlanAnswered("plan", answer.reason))
        return Continue() if answer.reason else None
