"""The project's own check, such as its tests, run before the model may call its changes done."""

from jchatmind_tui.agent.calls.executor import ToolExecutor
from jchatmind_tui.core.events import CallAdded, CallFinished, Event, FilesChanged, ModelNudged, Noticed, TurnEnded
from jchatmind_tui.store.conversation import AgentLog

MAX_ROUNDS = 3


async def sent_back_by_check(command: str, executor: ToolExecutor) -> bool:
    """Whether the check failed and the model has been asked to mend that."""
    if not command:
        return False
    log, events = executor.log, _since_last_answer(executor.log)
    checks = [event.call.id for event in events if isinstance(event, CallAdded) and event.by == "check"]
    ends = [
        (index, event)
        for index, event in enumerate(events)
        if isinstance(event, CallFinished) and event.call_id in checks and event.outcome != "cancelled"
    ]
    since, result = ends[-1] if ends else (0, None)
    changes = (event for event in events[since:] if isinstance(event, FilesChanged) and not event.reverts)
    if any(event.files for event in changes):
        rounds = sum(isinstance(e.event, CallAdded) and e.event.by == "check" for e in log.current_turn())
        result = await executor.run_aside(command, "check")
        if result.outcome == "failed" and rounds < MAX_ROUNDS:
            log.record(ModelNudged(f"The project's check, `{command}`, fails. Mend that.\n{result.output}"))
            return True
    if result and result.outcome == "failed":
        log.record(Noticed("check_failed", {"command": command}))
    return False


def _since_last_answer(log: AgentLog) -> list[Event]:
    """A turn that was cut short leaves its changes for the next to check. Those of delegates count too."""
    answered = next((entry.id for entry in reversed(log.entries) if entry.event == TurnEnded("answered")), 0)
    return [entry.event for entry in log.conversation.entries if entry.id >= answered]
