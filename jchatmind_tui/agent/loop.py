"""The agent loop: ask the model, run its calls, and repeat. It knows no wire format, screen, tool or model."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from jchatmind_tui.agent.calls.executor import ToolExecutor
from jchatmind_tui.agent.calls.policy import Policy
from jchatmind_tui.agent.context.history import History
from jchatmind_tui.agent.context.manager import ContextManager, TooLongError
from jchatmind_tui.agent.hook import Hook
from jchatmind_tui.agent.recovery import end_turn, recover
from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.core.events import (
    MessagesWithdrawn,
    ModelNudged,
    Noticed,
    ReplyReceived,
    RequestFailed,
    TurnOutcome,
    TurnStarted,
)
from jchatmind_tui.core.messages import AssistantMessage, ToolCall
from jchatmind_tui.store.conversation import AgentLog

MAX_NUDGES_IN_A_ROW = 2
# A provider that has refused a prompt would only refuse it again.
_REFUSALS = ("refusal", "content_filter", "sensitive")


class MessageError(Exception):
    """A hook has found that the user's message cannot be sent. It goes back to the user, with the notice."""

    def __init__(self, notice: Noticed) -> None:
        self.notice = notice


@dataclass(kw_only=True)
class Agent:
    """Runs the turns of the main agent, or of a subagent."""

    log: AgentLog
    history: History
    context: ContextManager
    next_reply: Callable[[], Awaitable[ReplyReceived | RequestFailed]]
    executor: ToolExecutor
    policy: Policy
    hooks: list[Hook]
    """In the order in which they are called. The executor holds the same list."""

    inbox: list[str]
    """Messages that the user has sent and the model has not yet been given."""

    max_steps: int
    timeout: float | None = None

    async def run_turn(self) -> TurnOutcome:
        """Answer what is in the inbox or, if it is empty, go on with the work. Cancel the task to interrupt."""
        if not (self.inbox or self.history.items):
            return "answered"
        return await self._as_turn(self._run_steps_in_time)

    async def run_for_user(self, call: ToolCall) -> None:
        """Run a call that the user made. It is a turn of its own, so that it can be undone by itself."""

        async def run() -> TurnOutcome:
            await self.executor.run_added(call, by="user")
            return "answered"

        await self._as_turn(run)

    async def _as_turn(self, work: Callable[[], Awaitable[TurnOutcome]]) -> TurnOutcome:
        """Run `work` between the recorded start and end of a turn. The end is recorded whatever happens."""
        if not self.log.is_subagent:
            recover(self.log.conversation)
        self.log.record(TurnStarted(self.policy.mode))
        outcome: TurnOutcome = "failed"
        try:
            outcome = await work()
        except (TooLongError, MessageError) as error:
            outcome = "too_long" if isinstance(error, TooLongError) else "failed"
            self.inbox[:0] = [message.text for message in self.history.unheard]
            self.log.record(MessagesWithdrawn())
            self.log.record(error.notice)
        except asyncio.CancelledError:
            outcome = "interrupted"
            raise
        finally:
            end_turn(self.log, self.history, outcome, crashed=isinstance(sys.exception(), Exception))
        return outcome

    async def _run_steps_in_time(self) -> TurnOutcome:
        try:
            async with asyncio.timeout(self.timeout) as limit:
                return await self._run_steps()
        except TimeoutError:
            if not limit.expired():
                raise
        return self._stop("time_limit")

    async def _run_steps(self) -> TurnOutcome:
        if not self.inbox and isinstance(self.history.messages[-1], AssistantMessage):
            self.log.record(ModelNudged("Continue."))
        self.context.refresh_prefix()
        nudges = 0
        for _ in range(self.max_steps):
            for hook in self.hooks:
                if stop := await hook.before_request():
                    return self._stop(stop.outcome, stop.notice)
            reply = await self.next_reply()
            if nudge := _nudge_for(reply):
                nudges += 1
                if nudges > MAX_NUDGES_IN_A_ROW:
                    self.log.record(Noticed("no_answer", {"tries": nudges}))
                    return "failed"
                self.log.record(ModelNudged(nudge))
            elif isinstance(reply, RequestFailed):
                return "failed"
            elif reply.message.calls:
                nudges = 0
                await self.executor.run(reply.message.calls)
            elif await self._accept_answer(reply):
                if not reply.message.text:
                    return "failed"
                return "needs_approval" if TurnReport(self.log.current_turn()).lacked_approval else "answered"
        return self._stop("step_limit")

    async def _accept_answer(self, reply: ReplyReceived) -> bool:
        """Whether an answer ends the turn. It does, unless a hook has more for the model to do."""
        for hook in self.hooks:
            if more := await hook.before_answer(reply):
                if more.message:
                    self.log.record(ModelNudged(more.message))
                return False
        return True

    def _stop(self, outcome: TurnOutcome, notice: Noticed | None = None) -> TurnOutcome:
        self.log.record(notice or TurnReport(self.log.current_turn()).stop_notice(outcome))
        return outcome


def _nudge_for(reply: ReplyReceived | RequestFailed) -> str:
    """What to tell a model whose reply was empty or unreadable. Empty for any other reply."""
    if isinstance(reply, RequestFailed):
        return f"Your tool call could not be read: {reply.message} Try again." if reply.kind == "bad_call" else ""
    if reply.message.calls or reply.message.text or reply.finish_reason in _REFUSALS:
        return ""
    if reply.finish_reason == "length":
        return "Your reply was cut off by the output limit, and nothing was run. Send less at once."
    return "Your reply was empty. Call a tool, or give your answer."
