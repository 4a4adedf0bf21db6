"""What a turn came to, read from its events."""

from collections.abc import Sequence
from dataclasses import dataclass

from jchatmind_tui.core.events import (
    ApprovalAnswered,
    CallFinished,
    Entry,
    Event,
    FilesChanged,
    Noticed,
    ReplyReceived,
    RequestFailed,
)
from jchatmind_tui.core.messages import ToolCall, Usage, total_usage
from jchatmind_tui.core.wording import describe_call, describe_failure, describe_notice

_MAX_RECALLED = 8


@dataclass(frozen=True)
class TurnReport:
    entries: Sequence[Entry]
    """Those of the agent that began the turn, and of its delegates."""

    @property
    def events(self) -> list[Event]:
        return [entry.event for entry in self.entries]

    @property
    def own(self) -> list[Event]:
        return [entry.event for entry in self.entries if entry.agent == self.entries[0].agent]

    @property
    def replies(self) -> list[ReplyReceived]:
        return [e for e in self.own if isinstance(e, ReplyReceived) and (e.state, e.purpose) == ("finished", "step")]

    @property
    def answer(self) -> str:
        """The model's last word or, if the turn was stopped, ours."""
        for event in reversed(self.own):
            if isinstance(event, Noticed) and event.code.startswith("stopped_"):
                return describe_notice(event)
            if isinstance(event, ReplyReceived) and event.purpose == "step":
                return "" if event.message.calls or event.state == "discarded" else event.message.text
        return ""

    @property
    def trouble(self) -> str:
        """Why a turn that failed did so."""
        for event in reversed(self.own):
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
    def tried_in_vain(self) -> list[ToolCall]:
        """The calls that failed, if nothing was changed at all."""
        failed = {
            event.call_id for event in self.events if isinstance(event, CallFinished) and event.outcome == "failed"
        }
        calls = (call for reply in self.replies for call in reply.message.calls)
        return [] if self.changed_files else [call for call in calls if call.id in failed]

    @property
    def lacked_approval(self) -> bool:
        return any(isinstance(e, ApprovalAnswered) and e.verdict == "unattended" for e in self.events)

    def account(self, code: str) -> Noticed:
        """What a turn that had to be stopped did and found, told without asking the model."""
        calls = {call.id: describe_call(call) for reply in self.replies for call in reply.message.calls}
        results = {
            calls[e.call_id]: e.summary for e in self.events if isinstance(e, CallFinished) and e.call_id in calls
        }
        found = "\n".join(f"- {call}: {summary}" for call, summary in list(results.items())[-_MAX_RECALLED:])
        files = ", ".join(self.changed_files + self.beyond_undo) or "none"
        return Noticed(code, {"steps": len(self.replies), "files": files, "calls": found or "none"})
