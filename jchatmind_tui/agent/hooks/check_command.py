"""The project's own check, such as its tests, which runs before the model may call its changes done."""

from dataclasses import dataclass

from jchatmind_tui.agent.calls.executor import ToolExecutor
from jchatmind_tui.agent.hook import Continue, Hook
from jchatmind_tui.core.events import CallAdded, CallFinished, FilesChanged, Noticed, ReplyReceived, TurnEnded
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.shell import MAX_SECONDS, execute_command

MAX_ROUNDS = 3
"""How often in one turn a failed check sends the model back."""


@dataclass
class CheckCommandHook(Hook):
    """Runs the check command if files have changed, and sends the model back if it fails."""

    command: str
    executor: ToolExecutor
    log: AgentLog

    async def before_answer(self, reply: ReplyReceived) -> Continue | None:
        has_failed, has_changes = self._state()
        if has_changes:
            rounds = sum(_is_check(entry.event) for entry in self.log.current_turn())
            call = execute_command.make_call(command=self.command, timeout=MAX_SECONDS)
            result = await self.executor.run_added(call, by="check")
            has_failed = result.outcome == "failed"
            if has_failed and rounds < MAX_ROUNDS:
                return Continue(f"The project's check, `{self.command}`, fails. Fix that.\n{result.output}")
        if has_failed:
            self.log.record(Noticed("check_failed", {"command": self.command}))
        return None

    def _state(self) -> tuple[bool, bool]:
        """Whether the latest check failed, and whether files have changed since then.

        This looks back to the last answer, so that the changes of a turn that was cut short are checked in the next.
        The changes of subagents count too.
        """
        last_answer = self._last_answer()
        checks = set()
        has_failed = has_changes = False
        for event in (entry.event for entry in self.log.conversation.entries if entry.id >= last_answer):
            if isinstance(event, CallAdded) and _is_check(event):
                checks.add(event.call.id)
            elif isinstance(event, CallFinished) and event.call_id in checks and event.outcome != "cancelled":
                has_failed = event.outcome == "failed"
                has_changes = False
            elif isinstance(event, FilesChanged) and event.files and not (event.reverts or event.is_only_ignored):
                has_changes = True
        return has_failed, has_changes

    def _last_answer(self) -> int:
        """Where the model last ended a turn with an answer. A turn that only ran the user's `!command` has none."""
        replied_in = {entry.turn for entry in self.log.entries if isinstance(entry.event, ReplyReceived)}
        endings = (entry for entry in reversed(self.log.entries) if entry.event == TurnEnded("answered"))
        return next((entry.id for entry in endings if entry.turn in replied_in), 0)


def _is_check(event: object) -> bool:
    return isinstance(event, CallAdded) and event.by == "check"
