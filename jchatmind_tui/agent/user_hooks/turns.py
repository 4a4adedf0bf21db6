"""The hooks around a conversation and its turns: start and end, a message, an answer, a compaction, a question."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from jchatmind_tui.agent.hook import Continue, Hook, Stop
from jchatmind_tui.agent.user_hooks.runner import HookRunner
from jchatmind_tui.config.hooks import HookEvent
from jchatmind_tui.core.events import (
    ApprovalAsked,
    Briefed,
    ContextCompacted,
    Entry,
    Noticed,
    ReplyReceived,
    Signal,
    TurnStarted,
)

MAX_CONTINUATIONS = 8
_SECONDS_TO_END = 10


@dataclass
class SessionHooks(Hook):
    """Runs the hooks that do not belong to a call or an answer, and ends the turn when a hook says so."""

    runner: HookRunner
    _has_started: bool = False

    def __post_init__(self) -> None:
        self.runner.log.follow(self._observe, from_start=False)

    async def before_request(self) -> Stop | None:
        runner = self.runner
        source = runner.shared.start_source
        if source and not runner.log.is_subagent:
            runner.shared.start_source = ""
            self._has_started = True
            verdict = await runner.run("SessionStart", source, source=source)
            for reason in verdict.blocks:
                runner.log.record(Noticed("hook_says", {"event": "SessionStart", "text": reason}))
            self._brief("SessionStart", verdict.context)
        return Stop("hook") if runner.stops_turn else None

    async def accepts_message(self, text: str) -> bool:
        """Whether one of the user's messages may go to the model."""
        if self.runner.log.is_subagent:
            return True
        verdict = await self.runner.run("UserPromptSubmit", prompt=text)
        if verdict.blocks:
            self.runner.log.record(Noticed("hook_refused_prompt", {"reason": verdict.reason}))
        if verdict.blocks or verdict.stops_turn:
            return False
        self._brief("UserPromptSubmit", verdict.context)
        return True

    async def accepts_compaction(self, trigger: Literal["manual", "auto"], focus: str) -> bool:
        """Whether the history may be compacted."""
        verdict = await self.runner.run("PreCompact", trigger, trigger=trigger, custom_instructions=focus)
        if verdict.blocks:
            self.runner.log.record(Noticed("hook_refused_compaction", {"reason": verdict.reason}))
        return not verdict.blocks

    async def end(self) -> None:
        """Run the `SessionEnd` hooks, if there was a turn, and give all that run in the background a moment to end."""
        runner = self.runner
        if self._has_started:
            hooks = runner.hooks_for("SessionEnd", lambda hook: hook.matches("other"))
            runner.start_in_background(hooks, {"reason": "other"})
        if running := set(runner.shared.background):
            try:
                await asyncio.wait(running, timeout=_SECONDS_TO_END)
            finally:
                for task in running:
                    task.cancel()
                await asyncio.gather(*running, return_exceptions=True)

    def announce_question(self) -> None:
        """Start the `Notification` hooks, since a question is about to wait for the user."""
        hooks = self.runner.hooks_for("Notification", lambda hook: hook.matches("permission_prompt"))
        fields = {"message": "jchatmind needs your permission", "notification_type": "permission_prompt"}
        self.runner.start_in_background(hooks, fields)

    def _brief(self, event: HookEvent, texts: list[str]) -> None:
        for text in texts:
            self.runner.log.record(Briefed(f"a {event} hook", text))

    def _observe(self, item: Entry | Signal) -> None:
        runner = self.runner
        match item.event if isinstance(item, Entry) else None:
            case TurnStarted():
                runner.stops_turn = False
            case ContextCompacted(method="summary" | "window") if not runner.log.is_subagent:
                runner.shared.start_source = "compact"
            case ApprovalAsked():
                self.announce_question()


@dataclass
class AnswerHooks(Hook):
    """Runs the `Stop` or `SubagentStop` hooks, which can send the model back to work."""

    runner: HookRunner
    role: str
    _continuations: int = 0

    def __post_init__(self) -> None:
        self.runner.log.follow(self._observe, from_start=False)

    async def before_answer(self, reply: ReplyReceived) -> Continue | None:
        fields = {"stop_hook_active": self._continuations > 0, "last_assistant_message": reply.message.text}
        if self.runner.log.is_subagent:
            verdict = await self.runner.run("SubagentStop", self.role, agent_type=self.role, **fields)
        else:
            verdict = await self.runner.run("Stop", None, **fields)
        if not verdict.blocks or verdict.stops_turn:
            return None
        if self._continuations == MAX_CONTINUATIONS:
            self.runner.log.record(Noticed("hook_unsatisfied", {"count": MAX_CONTINUATIONS, "reason": verdict.reason}))
            return None
        self._continuations += 1
        self.runner.log.record(Noticed("hook_sent_back", {"reason": verdict.reason}))
        return Continue(f"[A hook does not let you stop yet.] {verdict.reason}")

    def _observe(self, item: Entry | Signal) -> None:
        if isinstance(item, Entry) and isinstance(item.event, TurnStarted):
            self._continuations = 0
