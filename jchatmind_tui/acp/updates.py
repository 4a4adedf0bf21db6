"""A conversation's events, as updates for an editor. Live and loaded ones go the same way."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from acp import schema

from jchatmind_tui.acp.display import Shown, Update, diffs, findings_text, literal, notice, text_block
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
    HookRan,
    Noticed,
    PlanAnswered,
    PlanUpdated,
    ProposalChecked,
    ReplyReceived,
    RequestSent,
    Signal,
    UserSpoke,
    agent_of,
)
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import Image, ToolCall, new_call_id
from jchatmind_tui.core.text import one_line, visible
from jchatmind_tui.core.wording import describe_changes, describe_compaction, describe_losses, describe_notice, some_of
from jchatmind_tui.store.contents import ContentGoneError
from jchatmind_tui.store.conversation import Conversation
from jchatmind_tui.tools.labels import describe_call, label_of

_MAX_DIFFS = 50


class UpdateTranslator:
    """Turns a conversation's events into updates for an editor."""

    def __init__(self, root: Path, log: Conversation, *, is_replay: bool = False) -> None:
        """Only a replay has the user's messages. The editor has already shown those that are typed in it."""
        self._root = root
        self._log = log
        self._is_replay = is_replay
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
                    shown = diffs(map(self._log.contents.fetch_change, files), self._root)
                    self._with_diffs.add(first)
                    yield schema.ToolCallProgress(tool_call_id=first, content=shown)
            case ProposalChecked(outcome="applied", findings=findings) if findings.has_problems:
                yield notice(findings_text(findings))
            case FilesChanged():
                yield from self._change_updates(event)
            case HookRan(outcome="denied" | "failed"):
                yield _hook_row(event)
            case CallFinished():
                yield self._finish(event)

    def _message_updates(self, event: object) -> Iterator[Update]:
        match event:
            case UserSpoke(text=text, images=images) if self._is_replay:
                yield schema.UserMessageChunk(content=text_block(text))
                yield from (schema.UserMessageChunk(content=picture) for picture in self._pictures(images))
            case RequestSent(purpose=purpose):
                self._is_for_the_user = purpose == "step"
                self._streamed.clear()
            case Delta(channel="text" | "reasoning" as channel, text=text) if self._is_for_the_user:
                self._streamed.add(channel)
                yield _chunk(channel, text)
            case ReplyReceived(state="discarded") if self._streamed:
                yield notice(tr("That reply broke off, and is discarded."))
            case ReplyReceived(message=message, purpose="step", state="finished" | "interrupted"):
                whole = {"reasoning": message.reasoning.text, "text": message.text}
                yield from (_chunk(kind, text) for kind, text in whole.items() if text and kind not in self._streamed)
            case PlanUpdated(steps=steps):
                entries = [schema.PlanEntry(content=s.step, status=s.status, priority="medium") for s in steps]
                yield schema.AgentPlanUpdate(entries=entries)
            case PlanAnswered(mode=mode) if mode != "plan" and not self._is_replay:
                yield schema.CurrentModeUpdate(current_mode_id=mode)
            case Noticed(in_trace_only=False):
                yield notice(tr(describe_notice(event)))
            case ContextCompacted():
                yield notice(tr(describe_compaction(event)))

    def _change_updates(self, event: FilesChanged) -> Iterator[Update]:
        """What a command, a hook or an undo changed. A tool's own changes are shown when it proposes them."""
        if event.files and event.by in ("command", "hook"):
            # The command's own row goes back to showing its output.
            if event.by == "command":
                self._with_diffs.discard(event.call_id)
            yield self._change_row(event)
        elif event.files and event.by in ("undo", "redo"):
            yield notice("\n".join(tr(line) for line, _ in describe_changes(event)))
        if event.beyond_undo:
            yield notice("\n".join(map(tr, describe_losses(event.beyond_undo))))

    def _change_row(self, event: FilesChanged) -> Update:
        names = some_of([change.name for change in event.files])
        title = tr(f"A hook changed {names}" if event.by == "hook" else f"A command changed {names}")
        content: list[Shown] = []
        for change in [change for change in event.files if not change.is_ignored][:_MAX_DIFFS]:
            with suppress(ContentGoneError):
                content += diffs([self._log.contents.fetch_change(change)], self._root)
        return schema.ToolCallStart(
            tool_call_id=new_call_id(), title=visible(title), kind="edit", status="completed", content=content
        )

    def _finish(self, result: CallFinished) -> Update:
        if result.outcome == "ok" and result.call_id in self._with_diffs:
            return schema.ToolCallProgress(tool_call_id=result.call_id, status="completed")
        pictures = [schema.ContentToolCallContent(content=picture) for picture in self._pictures(result.images)]
        return schema.ToolCallProgress(
            tool_call_id=result.call_id,
            status="completed" if result.outcome == "ok" else "failed",
            content=[*literal(result.output), *pictures],
        )

    def _pictures(self, images: tuple[Image, ...]) -> Iterator[schema.ImageContentBlock]:
        for image in images:
            if data := self._log.images.data(image.digest):
                yield schema.ImageContentBlock(data=base64.b64encode(data).decode(), mime_type=image.media_type)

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


def _hook_row(run: HookRan) -> Update:
    return schema.ToolCallStart(
        tool_call_id=new_call_id(),
        title=visible(tr(f"Hook for {run.when}: {one_line(run.command, 80)}")),
        kind="execute",
        status="failed",
        content=literal(f"{tr(run.summary)}\n{run.output}".strip()),
    )


def _chunk(channel: str, text: str) -> Update:
    if channel == "text":
        return schema.AgentMessageChunk(content=text_block(text))
    return schema.AgentThoughtChunk(content=text_block(text))
