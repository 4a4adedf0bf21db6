"""Turning the events of tool calls into the conversation's account of the work."""

from collections.abc import Callable

from jchatmind_tui.core.events import (
    MAIN_AGENT,
    ApprovalAnswered,
    ApprovalAsked,
    CallAdded,
    CallFinished,
    CallStarted,
    ChangesProposed,
    CommandOutput,
    Entry,
    FilesChanged,
    ProposalChecked,
    ReplyReceived,
)
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.wording import some_of
from jchatmind_tui.store.contents import Contents
from jchatmind_tui.tools.labels import label_of
from jchatmind_tui.tui.drawing import asides
from jchatmind_tui.tui.drawing.blocks import Block
from jchatmind_tui.tui.drawing.calls import CallBlock, LookupsBlock
from jchatmind_tui.tui.drawing.changes import changed
from jchatmind_tui.tui.drawing.findings import checked

_LOOKUPS = ("read", "search")
_WRITES = ("edit", "move", "delete")


class WorkLog:
    """Makes the blocks for commands, reads, writes and approvals, and keeps those of running calls up to date."""

    def __init__(self, redraw: Callable[[], None]) -> None:
        self.running: dict[str, CallBlock] = {}
        self._redraw = redraw
        self._calls: dict[str, ToolCall] = {}
        self._added_by: dict[str, str] = {}
        self._lookups: dict[str, LookupsBlock] = {}
        self._proposal = ChangesProposed((), ())
        self._asked: set[str] = set()
        """The calls of the latest question that have not finished."""

    def show_output(self, output: CommandOutput) -> None:
        if block := self.running.get(output.call_id):
            block.live_output = output.text
            self._refresh(block)

    def observe(self, entry: Entry, last: Block | None, contents: Contents | None) -> list[Block]:
        """The blocks that an entry adds. `last` is the block with which the conversation ends so far."""
        match entry.event:
            case ReplyReceived(message=message):
                self._calls |= {call.id: call for call in message.calls}
            case CallAdded(call=call, by=by):
                self._calls[call.id] = call
                self._added_by[call.id] = by
            case CallStarted(call_id=call_id) if call_id in self._calls:
                return self._start(self._calls[call_id], entry, last)
            case ChangesProposed() as proposal:
                self._proposal = proposal
            case ApprovalAsked(call_ids=call_ids):
                self._asked = set(call_ids)
                self._set_waiting(is_waiting=True)
            case ApprovalAnswered() as answer:
                self._set_waiting(is_waiting=False)
                return self._rejection(answer) if answer.verdict == "rejected" else []
            case FilesChanged() as event:
                was_seen = event.by in ("undo", "redo") or (event.by != "hook" and self._was_shown_for_approval)
                return changed(event, contents, self._redraw, shows_diffs=not was_seen)
            case ProposalChecked() as event:
                return checked(event)
            case CallFinished(call_id=call_id) as result if call_id in self._calls:
                return self._finish(self._calls.pop(call_id), entry, result)
        return []

    @property
    def _was_shown_for_approval(self) -> bool:
        """Whether the latest question was about the latest proposed changes."""
        return not self._asked.isdisjoint(self._proposal.call_ids)

    def _start(self, call: ToolCall, entry: Entry, last: Block | None) -> list[Block]:
        label = label_of(call)
        if label.kind in _LOOKUPS:
            # A subagent's reads are in the trace, and an attachment has a line of its own.
            if entry.agent != MAIN_AGENT or call.id in self._added_by:
                return []
            lookups = self._lookups[call.id] = last if isinstance(last, LookupsBlock) else LookupsBlock()
            lookups.calls.append(call)
            self._refresh(lookups)
            return [] if lookups is last else [lookups]
        if label.kind in _WRITES or (label.kind == "think" and not label.subject):
            return []
        self.running[call.id] = CallBlock(call, entry.time, self._added_by.get(call.id, ""))
        return [self.running[call.id]]

    def _finish(self, call: ToolCall, entry: Entry, result: CallFinished) -> list[Block]:
        was_asked = call.id in self._asked
        self._asked.discard(call.id)
        was_added = self._added_by.pop(call.id, None)
        if block := self.running.pop(call.id, None):
            block.result = result
            block.live_output = ""
            self._refresh(block)
        elif lookups := self._lookups.pop(call.id, None):
            lookups.results[call.id] = result
            self._refresh(lookups)
        elif label_of(call).kind in _LOOKUPS and was_added:
            return asides.attached(call, result)
        elif result.outcome in ("failed", "unknown") or (result.outcome == "denied" and not was_asked):
            block = CallBlock(call, entry.time)
            block.result = result
            return [block]
        return []

    def _rejection(self, answer: ApprovalAnswered) -> list[Block]:
        files = self._proposal.files if self._was_shown_for_approval else ()
        return asides.rejected(answer.reason, some_of([change.name for change in files], limit=4))

    def _set_waiting(self, *, is_waiting: bool) -> None:
        for block in filter(None, map(self.running.get, self._asked)):
            block.is_waiting = is_waiting
            self._refresh(block)

    def _refresh(self, block: Block) -> None:
        block.forget()
        self._redraw()
