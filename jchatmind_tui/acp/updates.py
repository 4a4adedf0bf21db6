"""A conversation's events, as updates for an editor. Live and loaded ones go the same way."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from acp import schema

from jchatmind_tui.core.events import (
    MAIN_AGENT,
    CallAdded,
    CallFinished,
    CallStarted,
    ChangesProposed,
    CommandOutput,
    ContextCompacted,
    Delta,
    Entry,
    FilesChanged,
    Noticed,
    PlanUpdated,
    ReplyReceived,
    RequestSent,
    Signal,
    UserSpoke,
    agent_of,
)
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import FileChange
from jchatmind_tui.core.text import fenced, visible, well_formed
from jchatmind_tui.core.wording import describe_compaction, describe_losses, describe_notice
from jchatmind_tui.store.contents import ContentGoneError, Contents
from jchatmind_tui.tools.labels import describe_call, label_of
from jchatmind_tui.workspace.textfile import displayed_sides

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
    | schema.CurrentModeUpdate
)
Shown = (
    schema.ContentToolCallContent
    | schema.FileEditToolCallContent
    | schema.TerminalToolCallContent
    | schema.ToolCallContentSession
)


def notice(text: str) -> Update:
    """A notice from the program, as a fenced block in the agent's message."""
    return schema.AgentMessageChunk(content=_block(f"\n\n{fenced(visible(text))}\n\n"))


def literal(text: str) -> list[Shown]:
    """Tool-call content that shows text unchanged. It is fenced, since editors render text as Markdown."""
    return [schema.ContentToolCallContent(content=_block(fenced(visible(text))))] if text else []


def diffs(changes: Iterable[FileChange], root: Path) -> list[Shown]:
    """File changes as tool-call content that an editor shows as diffs."""
    sides = ((root / change.name, *displayed_sides(change)) for change in changes if not change.summary)
    return [
        schema.FileEditToolCallContent(path=str(path), old_text=old, new_text=new or "") for path, old, new in sides
    ]


class UpdateTranslator:
    """Turns a conversation's events into updates for an editor."""

    def __init__(self, root: Path, contents: Contents) -> None:
        self._root = root
        self._contents = contents
        self._streamed: set[str] = set()
        """The channels of the current reply that were streamed."""
        self._is_for_the_user = True
        self._with_diffs: set[str] = set()

    def updates_for(self, item: Entry | Signal) -> Iterator[Update]:
        """The editor updates for one event. For a subagent, only its tool calls are shown."""
        event = item.event if isinstance(item, Entry) else item
        is_main = agent_of(item) == MAIN_AGENT
        if is_main:
            yield from self._message_updates(event)
        match event:
            case ReplyReceived(message=message):
                yield from (self._start(call, is_main) for call in message.calls)
            case CallAdded(call=call):
                yield self._start(call, is_main)
            case CallStarted(call_id=call_id):
                yield schema.ToolCallProgress(tool_call_id=call_id, status="in_progress")
            case CommandOutput(call_id=call_id, text=text):
                yield schema.ToolCallProgress(tool_call_id=call_id, content=literal(text))
            case ChangesProposed(call_ids=[first, *_], files=files):
                # A step's writes are one proposal, so its first call carries them all.
                with suppress(ContentGoneError):
                    shown = diffs(map(self._contents.fetch_change, files), self._root)
                    self._with_diffs.add(first)
                    yield schema.ToolCallProgress(tool_call_id=first, content=shown)
            case FilesChanged(beyond_undo=losses) if losses:
                yield notice("\n".join(describe_losses(losses)))
            case CallFinished(call_id=call_id, outcome=outcome, output=output):
                content = None if outcome == "ok" and call_id in self._with_diffs else literal(output)
                status: schema.ToolCallStatus = "completed" if outcome == "ok" else "failed"
                yield schema.ToolCallProgress(tool_call_id=call_id, status=status, content=content)

    def _message_updates(self, event: object) -> Iterator[Update]:
        match event:
            case UserSpoke(text=text):
                yield schema.UserMessageChunk(content=_block(text))
            case RequestSent(purpose=purpose):
                self._is_for_the_user = purpose == "step"
                self._streamed.clear()
            case Delta(channel="text" | "reasoning" as channel, text=text) if self._is_for_the_user:
                self._streamed.add(channel)
                yield _chunk(channel, text)
            case ReplyReceived(state="discarded") if self._streamed:
                yield notice("That reply broke off, and is discarded.")
            case ReplyReceived(message=message, purpose="step", state="finished" | "interrupted"):
                whole = {"reasoning": message.reasoning.text, "text": message.text}
                yield from (_chunk(kind, text) for kind, text in whole.items() if text and kind not in self._streamed)
            case PlanUpdated(steps=steps):
                entries = [schema.PlanEntry(content=s.step, status=s.status, priority="medium") for s in steps]
                yield schema.AgentPlanUpdate(entries=entries)
            case Noticed(in_trace_only=False):
                yield notice(describe_notice(event))
            case ContextCompacted():
                yield notice(describe_compaction(event))

    def _start(self, call: ToolCall, is_main: bool) -> Update:
        label = label_of(call)
        title = visible(describe_call(call))
        return schema.ToolCallStart(
            tool_call_id=call.id,
            title=title if is_main else f"↳ {title}",
            kind=label.kind,
            status="pending",
            locations=[schema.ToolCallLocation(path=str(self._root / file)) for file in label.files] or None,
            raw_input=call.parsed_arguments() or {},
        )


def _chunk(channel: str, text: str) -> Update:
    if channel == "text":
        return schema.AgentMessageChunk(content=_block(text))
    return schema.AgentThoughtChunk(content=_block(text))


def _block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=well_formed(text))
