"""Think, act, observe. The loop knows no wire format, no screen and no particular tool."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from jchatmind_tui.agent.calls.executor import ToolExecutor
from jchatmind_tui.agent.calls.policy import PLAN_MODE
from jchatmind_tui.agent.context.history import History
from jchatmind_tui.agent.context.manager import ContextManager, TooLongError
from jchatmind_tui.agent.context.request import ask
from jchatmind_tui.agent.hooks import loop_detection as repeats
from jchatmind_tui.agent.hooks.budget import Budget
from jchatmind_tui.agent.hooks.check_command import sent_back_by_check
from jchatmind_tui.agent.hooks.instructions import Briefer
from jchatmind_tui.agent.recovery import end_turn, recover
from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.agent.small_model.handed_back import correction
from jchatmind_tui.core.events import (
    MessagesWithdrawn,
    ModelNudged,
    Noticed,
    PlanAnswered,
    ReplyReceived,
    RequestFailed,
    TurnOutcome,
    TurnStarted,
    UserSpoke,
)
from jchatmind_tui.core.messages import AssistantMessage, UserMessage
from jchatmind_tui.core.proposals import BudgetExtension, Plan, Question
from jchatmind_tui.store.conversation import AgentLog

MAX_NUDGES_IN_A_ROW = 2
_ORDINARY_ENDINGS = ("", "stop", "tool_calls", "function_call", "eos")


@dataclass
class Agent:
    context: ContextManager
    executor: ToolExecutor
    briefer: Briefer
    log: AgentLog
    max_steps: int
    budget: Budget
    check_command: str = ""
    timeout: float | None = None
    attaches_files: bool = False
    """Whether `@name` in a message attaches that file. Not for piped text, which nobody has read over."""
    inbox: list[str] = field(default_factory=list)
    """Messages that the user has sent and the model has not yet been given."""
    _repeats: repeats.Repeats = field(default_factory=repeats.Repeats)

    def __post_init__(self) -> None:
        self.log.follow(self._repeats.observe, from_start=False)
        self.log.follow(self.budget.observe, from_start=False)

    @property
    def history(self) -> History:
        return self.context.history

    async def run_turn(self) -> TurnOutcome:
        """Answer what is in the inbox or, if it is empty, carry on. Cancel the task to interrupt."""
        if not (self.inbox or self.history.items):
            return "answered"
        return await self._turn(self._steps_in_time)

    async def run_for_user(self, command: str) -> None:
        """A turn of its own, so that it can be undone by itself. The model sees it with the next message."""

        async def run() -> TurnOutcome:
            await self.executor.run_aside(command, "user")
            return "answered"

        await self._turn(run)

    async def _turn(self, work: Callable[[], Awaitable[TurnOutcome]]) -> TurnOutcome:
        if not self.log.is_subagent:
            recover(self.log.conversation)
        self.log.record(TurnStarted(self.executor.gate.policy.mode))
        outcome: TurnOutcome = "failed"
        try:
            outcome = await work()
        except TooLongError as error:
            outcome = "too_long"
            self.inbox[:0] = [said.text for said in self.history.unheard]
            self.log.record(MessagesWithdrawn())
            self.log.record(error.notice)
        except asyncio.CancelledError:
            outcome = "interrupted"
            raise
        finally:
            end_turn(self.log, self.history, outcome, crashed=isinstance(sys.exception(), Exception))
        return outcome

    async def warm_up(self) -> None:
        """Have a local server read the prompt's fixed beginning before it is needed."""
        prompt = replace(self.context.prompt(), messages=(UserMessage("hi"),), max_tokens=1)
        await ask(self.context.model.stream, prompt, self.log, "warm-up")

    async def _steps_in_time(self) -> TurnOutcome:
        try:
            async with asyncio.timeout(self.timeout) as limit:
                return await self._steps()
        except TimeoutError:
            if not limit.expired():
                raise
        return self._stopped("time_limit")

    async def _steps(self) -> TurnOutcome:
        if not self.inbox and isinstance(self.history.messages[-1], AssistantMessage):
            self.log.record(ModelNudged("Continue."))
        self._repeats.reset()
        self.context.renew()
        nudges = 0
        for step in range(self.max_steps):
            if not await self._may_spend():
                return self._stopped("cost_limit")
            await self._deliver_inbox()
            await self.briefer.catch_up()
            reply = await self.context.ask()
            if nudge := correction(reply, is_first_step=step == 0):
                if (nudges := nudges + 1) > MAX_NUDGES_IN_A_ROW:
                    self.log.record(Noticed("no_answer", {"tries": nudges}))
                    return "failed"
                self.log.record(ModelNudged(nudge))
            elif isinstance(reply, RequestFailed):
                return "failed"
            elif reply.message.calls:
                nudges = 0
                await self.executor.run(reply.message.calls)
                self._repeats.note_step(self.history.last_results)
                if self._repeats.in_a_row >= repeats.STOP_AFTER:
                    return self._stopped("loop")
                if self._repeats.in_a_row:
                    self.log.record(ModelNudged(repeats.NUDGE))
            elif not await self._has_more_to_do():
                return self._answered(reply)
        return self._stopped("step_limit")

    async def _has_more_to_do(self) -> bool:
        sent_back = await sent_back_by_check(self.check_command, self.executor)
        return sent_back or bool(self.inbox) or await self._put_plan_to_user() or bool(self.inbox)

    async def _put_plan_to_user(self) -> bool:
        """Whether the answer gives the model something to go on with."""
        policy = self.executor.gate.policy
        if policy.mode != "plan" or not (self.history.plan_awaits_approval and self.history.plan):
            return False
        answer = await self.executor.gate.approve(Question(Plan(self.history.plan, policy.mode_after_planning)))
        if answer.verdict == "approved":
            policy.mode = policy.mode_after_planning
        if answer.verdict != "unattended":
            self.log.record(PlanAnswered(policy.mode if answer.verdict == "approved" else "plan", answer.reason))
        return answer.verdict == "approved" or bool(answer.reason)

    async def _may_spend(self) -> bool:
        """A delegate just stops, so that the user is asked once, by its parent."""
        if not (overrun := self.budget.overrun) or self.log.is_subagent:
            return not overrun
        answer = await self.executor.gate.approve(Question(BudgetExtension(*overrun)))
        self.inbox += [answer.reason] * bool(answer.reason)
        if answer.verdict == "approved":
            self.budget.grant_as_much_again()
        return answer.verdict == "approved"

    async def _deliver_inbox(self) -> None:
        while self.inbox:
            self.log.record(UserSpoke(self.inbox[0], self._news()))
            text = self.inbox.pop(0)
            if self.attaches_files:
                await self.executor.attach_files(text)

    def _news(self) -> str:
        """The mode is told when it changes. The policy enforces it either way."""
        planning = self.executor.gate.policy.mode == "plan"
        if planning == self.history.told_of_plan_mode or self.log.is_subagent:
            return ""
        return PLAN_MODE if planning else "Plan mode is off: you may change files."

    def _stopped(self, outcome: TurnOutcome) -> TurnOutcome:
        self.log.record(TurnReport(self.log.current_turn()).account(f"stopped_{outcome}"))
        return outcome

    def _answered(self, reply: ReplyReceived) -> TurnOutcome:
        if reply.finish_reason == "length":
            self.log.record(Noticed("reply_cut_off"))
        elif reply.finish_reason.lower() not in _ORDINARY_ENDINGS:
            self.log.record(Noticed("reply_filtered", {"reason": reply.finish_reason}))
        report = TurnReport(self.log.current_turn())
        if any(self.executor.registry.effect_of(call) == "write" for call in report.tried_in_vain):
            # Small models announce success all the same.
            self.log.record(Noticed("nothing_changed"))
        return "needs_approval" if report.lacked_approval else "answered"
