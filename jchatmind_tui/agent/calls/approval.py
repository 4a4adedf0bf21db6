"""Putting a proposal to the policy and, if that says so, to the user."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from jchatmind_tui.agent.calls.policy import Policy
from jchatmind_tui.core.events import ApprovalAnswered, ApprovalAsked
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import Answer, Approver, Proposal, Question, ToolOutput
from jchatmind_tui.store.conversation import AgentLog

_UNATTENDED = "Not done: this needs the user's approval, and nobody is here to give it. Say what you would do."


class DeniedError(Exception):
    """The policy or the user has said no to a proposal. `output` is what the model is told."""

    def __init__(self, text: str, summary: str) -> None:
        self.output = ToolOutput(text, summary, outcome="denied")


@dataclass
class ApprovalGate:
    """Every proposal passes through here before it is carried out."""

    policy: Policy
    approve: Approver
    log: AgentLog
    one_at_a_time: asyncio.Lock
    """Shared by all the agents of a conversation, since there is one user to ask."""

    async def admit(self, proposal: Proposal, calls: Sequence[ToolCall], remarks: Sequence[str] = ()) -> Answer:
        """Get a proposal approved, or raise `DeniedError`. If the user is asked, `remarks` are shown with it."""
        decision = await asyncio.to_thread(self.policy.decide, proposal)
        if decision.verdict == "allow":
            return Answer("approved")
        if decision.verdict == "refuse":
            raise DeniedError(f"Refused. {decision.reason}", "refused")
        async with self.one_at_a_time:
            self.log.record(ApprovalAsked(tuple(call.id for call in calls)))
            answer = await self.approve(Question(proposal, "\n".join(filter(None, [decision.reason, *remarks]))))
            self.log.record(ApprovalAnswered(answer.verdict, answer.reason, answer.rule))
        if answer.rule:
            self.policy.permissions.save(answer.rule)
        if answer.verdict == "unattended":
            raise DeniedError(f"{_UNATTENDED} {decision.reason}".strip(), "needs approval")
        if answer.verdict == "rejected":
            why = f"They said: {answer.reason}" if answer.reason else "Do not repeat it; ask what they want."
            raise DeniedError(f"The user rejected this, so it was not done. {why}", "rejected")
        return answer
