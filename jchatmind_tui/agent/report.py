"""The result of a turn, read from its events."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from jchatmind_tui.core.events import (
    ApprovalAnswered,
    CallFinished,
    ConnectionTried,
    Entry,
    Event,
    FilesChanged,
    Noticed,
    ReplyReceived,
    RequestFailed,
    TurnOutcome,
)
from jchatmind_tui.core.messages import ToolCall, Usage, total_usage
from jchatmind_tui.core.wording import describe_failure, describe_notice
from jchatmind_tui.tools.labels import describe_call

_MAX_LISTED_CALLS = 8


@dataclass(frozen=True)
class TurnReport:
    """The facts of one turn: its answer, its cost and what it changed."""

    entries: Sequence[Entry]
    """The entries of the agent that began the turn, and of its subagents."""

    @property
    def events(self) -> list[Event]:
        return [entry.event for entry in self.entries]

    @property
    def own_events(self) -> list[Event]:
        """The events of the agent that began the turn, without those of its subagents."""
        return [entry.event for entry in self.entries if entry.agent == self.entries[0].agent]

    @property
    def replies(self) -> list[ReplyReceived]:
        """The finished replies of the agent that began the turn, one for each step."""
        return [
            e for e in self.own_events if isinstance(e, ReplyReceived) and (e.state, e.purpose) == ("finished", "step")
        ]

    @property
    def answer(self) -> str:
        """The model's final reply, or the stop notice if the turn was stopped."""
        for event in reversed(self.own_events):
            if isinstance(event, Noticed) and event.code.startswith("stopped_"):
                return describe_notice(event)
            if isinstance(event, ReplyReceived) and event.purpose == "step":
                return "" if event.message.calls or event.state == "discarded" else event.message.text
        return ""

    @property
    def failure_text(self) -> str:
        """The reason why the turn failed, as text for the user."""
        for event in reversed(self.own_events):
            if isinstance(event, RequestFailed):
                return describe_failure(event)
            if isinstance(event, Noticed) and not event.in_trace_only:
                return describe_notice(event)
        return ""

    @property
    def usage(self) -> Usage:
        return total_usage([event.usage for event in self.events if isinstance(event, ReplyReceived) and event.usage])

    @property
    def changed_files(self) -> list[str]:
        writes = (event for event in self.events if isinstance(event, FilesChanged))
        return list(dict.fromkeys(change.name for write in writes for change in write.files))

    @property
    def beyond_undo(self) -> list[str]:
        """The files and folders that the turn changed and that undo does not cover."""
        changes = (event for event in self.events if isinstance(event, FilesChanged))
        return list(dict.fromkeys(loss.name for change in changes for loss in change.beyond_undo))

    @property
    def failed_calls(self) -> list[ToolCall]:
        failed = {
            event.call_id for event in self.events if isinstance(event, CallFinished) and event.outcome == "failed"
        }
        calls = (call for reply in self.replies for call in reply.message.calls)
        return [call for call in calls if call.id in failed]

    @property
    def lacked_approval(self) -> bool:
        """Whether something needed approval while nobody was there to give it.

        A connection does not count if its command succeeded without it, as after a check for updates.
        """
        succeeded = {
            event.call_id for event in self.events if isinstance(event, CallFinished) and event.outcome == "ok"
        }
        for event, following in pairwise([*self.events, None]):
            was_needless = isinstance(following, ConnectionTried) and following.call_id in succeeded
            if isinstance(event, ApprovalAnswered) and event.verdict == "unattended" and not was_needless:
                return True
        return False

    def stop_notice(self, outcome: TurnOutcome) -> Noticed:
        """A notice of what a stopped turn did and found, written without asking the model."""
        calls = {call.id: describe_call(call) for reply in self.replies for call in reply.message.calls}
        results = {
            calls[e.call_id]: e.summary for e in self.events if isinstance(e, CallFinished) and e.call_id in calls
        }
        found = "\n".join(f"- {call}: {summary}" for call, summary in list(results.items())[-_MAX_LISTED_CALLS:])
        if outcome == "hook" and not self.replies:
            return Noticed("stopped_before_start", in_trace_only=True)
        files = ", ".join(self.changed_files + self.beyond_undo) or "none"
        return Noticed(f"stopped_{outcome}", {"steps": len(self.replies), "files": files, "calls": found or "none"})
