"""Putting a proposal to the policy and, if that says so, to the user."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from jchatmind_tui.agent.calls.policy import ASKED, DENIED, Decision, Policy
from jchatmind_tui.core.events import ApprovalAnswered, ApprovalAsked
from jchatmind_tui.core.findings import describe_problems
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import Answer, Approver, Changes, Checks, Proposal, Question, ToolOutput
from jchatmind_tui.core.rules import obvious_rules
from jchatmind_tui.store.conversation import AgentLog

_UNATTENDED = "Not done: this needs the user's approval, and nobody is here to give it. Say what you would do."


class DeniedError(Exception):
    """The policy or the user has said no to a proposal. `output` is what the model is told."""

    def __init__(self, text: str, summary: str, *, is_unattended: bool = False) -> None:
        self.is_unattended = is_unattended
        self.output = ToolOutput(text, summary, outcome="denied")


@dataclass
class ApprovalGate:
    """Every proposal passes through here before it is carried out."""

    policy: Policy
    approve: Approver
    log: AgentLog
    one_at_a_time: asyncio.Lock
    """Shared by all the agents of a conversation, since there is one user to ask."""
    inbox: list[str]
    """The agent's waiting messages. The user's comments on a proposal join them."""

    _questions: dict[str, str] = field(default_factory=dict)
    """The calls that must be asked about whatever they propose, each with the reason."""
    _vouched_for: set[str] = field(default_factory=set)
    _seconds_asking: float = 0.0
    _asking_since: float | None = None

    def working_time(self) -> float:
        """A clock, in seconds, that stands still while the user is being asked."""
        return (self._asking_since or time.monotonic()) - self._seconds_asking

    async def admit(
        self, proposal: Proposal, calls: Sequence[ToolCall], remarks: Sequence[str] = (), checks: Checks | None = None
    ) -> Answer:
        """Get a proposal approved, or raise `DeniedError`. If the user is asked, `remarks` are shown with it."""
        return await self.enforce(await self.decide(proposal, calls), proposal, calls, remarks, checks)

    def check_call(self, call: ToolCall) -> None:
        """Raise `DeniedError` if a deny rule covers the tool that a call names, and note if an `ask` rule does."""
        if rule := self.policy.rule_against(call):
            raise DeniedError(f"Refused. {DENIED.format(rule)}", "refused")
        if rule := self.policy.rule_that_asks(call):
            self.require_question(call, ASKED.format(rule))

    def require_question(self, call: ToolCall, reason: str) -> None:
        """Have the user asked about a call's first proposal, in every mode."""
        self._questions[call.id] = reason

    def needs_question(self, call: ToolCall) -> bool:
        """Whether the user must still be asked about this call."""
        return call.id in self._questions

    def vouch_for(self, call: ToolCall) -> None:
        """Judge a call's first proposal as if an allow rule covered it."""
        self._vouched_for.add(call.id)

    async def decide(self, proposal: Proposal, calls: Sequence[ToolCall] = ()) -> Decision:
        """What the policy says of a proposal, and what hooks and rules have said of the calls that made it."""
        ids = [call.id for call in calls]
        is_vouched_for = bool(ids) and self._vouched_for.issuperset(ids)
        self._vouched_for.difference_update(ids)
        decision = await asyncio.to_thread(self.policy.decide, proposal, is_vouched_for=is_vouched_for)
        reasons = dict.fromkeys(self._questions.pop(call_id) for call_id in ids if call_id in self._questions)
        for reason in reasons:
            decision = decision if reason in decision.reason else decision.asking(reason)
        return decision

    async def enforce(
        self,
        decision: Decision,
        proposal: Proposal,
        calls: Sequence[ToolCall],
        remarks: Sequence[str] = (),
        checks: Checks | None = None,
    ) -> Answer:
        """The second half of `admit`, for a caller that needs to know the decision."""
        if decision.verdict in ("allow", "preview"):
            return Answer("approved")
        if decision.verdict == "refuse":
            raise DeniedError(f"Refused. {decision.reason}", "refused")
        async with self.one_at_a_time:
            self.log.record(ApprovalAsked(tuple(call.id for call in calls)))
            answer = await self._ask(Question(proposal, "\n".join(filter(None, [decision.reason, *remarks])), checks))
            approved = proposal if answer.files is None else Changes(answer.files)
            rules = obvious_rules(approved) if answer.always else list(filter(None, [answer.rule]))
            self.log.record(ApprovalAnswered(answer.verdict, answer.reason, ", ".join(rules)))
        for rule in rules:
            self.policy.permissions.save(rule)
        if answer.comments:
            self.inbox.append(answer.comments)
        if checks:
            checks.settle(answer)
        if answer.verdict == "unattended":
            raise DeniedError(f"{_UNATTENDED} {decision.reason}".strip(), "needs approval", is_unattended=True)
        if answer.verdict == "rejected":
            raise DeniedError(f"The user rejected this, so it was not done. {_reason_for(answer, checks)}", "rejected")
        return answer

    async def _ask(self, question: Question) -> Answer:
        began = self._asking_since = time.monotonic()
        try:
            return await self.approve(question)
        finally:
            self._asking_since = None
            self._seconds_asking += time.monotonic() - began


def _reason_for(rejection: Answer, checks: Checks | None) -> str:
    """What the model is told of why the user rejected its proposal."""
    parts = []
    if rejection.reason:
        parts.append(f"They said: {rejection.reason}")
    if rejection.comments:
        parts.append("Their comments follow.")
    if rejection.is_sent_back and checks:
        parts.append(f"Fix these problems, and propose it again.\n{describe_problems(checks.findings)}")
    return "\n".join(parts) or "Do not repeat it; ask what they want."
