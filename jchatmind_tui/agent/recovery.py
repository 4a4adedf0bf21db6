"""Closing a turn so that every call has its one result, however the turn ended."""

from collections.abc import Sequence
from pathlib import Path

from jchatmind_tui.agent.context.history import History
from jchatmind_tui.changes.layers.landing import finish_landings
from jchatmind_tui.changes.recorder import record_crashed_command
from jchatmind_tui.core.events import (
    CallFinished,
    CallStarted,
    ChangesProposed,
    Entry,
    TurnEnded,
    TurnOutcome,
    TurnStarted,
)
from jchatmind_tui.store.conversation import AgentLog, Conversation
from jchatmind_tui.workspace.writing import remove_drafts

_UNKNOWN = "The program stopped during this call, so its outcome is unknown. Check before you redo it."


def end_turn(log: AgentLog, history: History, outcome: TurnOutcome, *, crashed: bool = False) -> None:
    """Record a result for each unanswered call, and then the end of the turn. Those calls never run later."""
    if crashed:
        record_crashed_command(log.conversation)
    started = {entry.event.call_id for entry in log.current_turn() if isinstance(entry.event, CallStarted)}
    for call in history.unanswered:
        if crashed and call.id in started:
            log.record(CallFinished(call.id, "unknown", _UNKNOWN, "outcome unknown"))
        else:
            log.record(CallFinished(call.id, "cancelled", "Interrupted: this was not done.", "interrupted"))
    log.record(TurnEnded(outcome))


def recover(conversation: Conversation) -> None:
    """Close what a crash or a failing store left open, subagents first. It may read the whole project."""
    finish_landings(conversation.folder)
    entries = conversation.current_turn()
    agents = unfinished_agents(entries)
    if not agents:
        return
    _remove_drafts(conversation.folder, entries)
    for agent in reversed(agents):
        log = conversation.agent_log(agent)
        history = History()
        for entry in log.entries:
            history.observe(entry)
        end_turn(log, history, "interrupted", crashed=True)


def unfinished_agents(entries: Sequence[Entry]) -> list[str]:
    """The agents whose latest turn started and never ended."""
    marks = {entry.agent: entry.event for entry in entries if isinstance(entry.event, TurnStarted | TurnEnded)}
    return [agent for agent, last in marks.items() if isinstance(last, TurnStarted)]


def _remove_drafts(root: Path, entries: Sequence[Entry]) -> None:
    proposed = (file for entry in entries if isinstance(entry.event, ChangesProposed) for file in entry.event.files)
    for folder in {root / folder for file in proposed for folder in Path(file.name).parents}:
        remove_drafts(folder)
