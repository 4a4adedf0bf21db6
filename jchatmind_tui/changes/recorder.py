"""Recording what another program changes in the project, the way a file tool's write is recorded."""

import asyncio
import contextlib
from collections import defaultdict

from msgspec.structs import replace

from jchatmind_tui.changes.baseline import PULSE_SECONDS, Baseline
from jchatmind_tui.changes.comparison import compare
from jchatmind_tui.changes.records import MAX_FILES_WITH_LINE_COUNTS, priority_of, summarize_change
from jchatmind_tui.changes.snapshot import Snapshot, Snapshotter
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import CallStarted, Changer, FilesChanged, StoredChange
from jchatmind_tui.core.threads import OnProgress, StoppedError, run_in_thread
from jchatmind_tui.store.contents import ContentGoneError, Contents, Priority
from jchatmind_tui.store.conversation import AgentLog, Conversation
from jchatmind_tui.workspace.boundary import Boundary


class ChangeRecorder:
    """Takes a snapshot before a call, and records in the log what differs after it."""

    def __init__(self, boundary: Boundary, snapshotter: Snapshotter, log: AgentLog, encoding: str) -> None:
        self._boundary = boundary
        self._snapshotter = snapshotter
        self._log = log
        self._encoding = encoding
        self._conversation = log.conversation
        self._contents = log.contents
        self._baseline = _baseline_of(log.conversation)
        self._ignored_files_of_hooks: set[str] = set()
        self._next_pulse: asyncio.TimerHandle | None = None

    async def begin(self, call_id: str) -> Snapshot:
        """Take the snapshot to pass to `end`. Esc cancels this, before anything has been run."""

        def take(on_progress: OnProgress) -> Snapshot:
            try:
                before = self._snapshotter.before(self._conversation.id, on_progress)
                self._baseline.save(call_id, self._boundary, before)
            except StoppedError:
                _clean_up(self._conversation)
                raise
            except OSError as error:
                _clean_up(self._conversation)
                raise ToolError(f"Not run, since it could not be undone: {error.strerror}. Tell the user.") from error
            return before

        before = await run_in_thread(take, "Saving the files for undo", self._log.signal)
        self._pulse()
        return before

    async def end(self, before: Snapshot, call_id: str, by: Changer = "command") -> FilesChanged | None:
        """Record what changed, if anything did. This cannot be stopped, since undo would then miss the changes."""

        def find_changes(on_progress: OnProgress) -> FilesChanged | None:
            def without_stopping(done: int, total: int) -> None:
                with contextlib.suppress(StoppedError):
                    on_progress(done, total)

            after = self._snapshotter.after(before, without_stopping)
            event = _event_for(self._boundary, self._contents, call_id, before=before, after=after)
            if event and by == "hook":
                event = self._without_known_losses(event)
            if event:
                event = replace(event, by=by, files=_with_line_counts(event.files, self._contents, self._encoding))
            self._contents.trim()
            return event

        if self._next_pulse:
            self._next_pulse.cancel()
        event = await run_in_thread(find_changes, "Looking for changes", self._log.signal)
        if event:
            self._log.record(event)
        self._baseline.discard()
        self._contents.release(self._conversation.id)
        return event

    def _without_known_losses(self, event: FilesChanged) -> FilesChanged | None:
        """Many hooks add to an ignored log at every call, so each such file is reported once."""
        losses = tuple(loss for loss in event.beyond_undo if loss.name not in self._ignored_files_of_hooks)
        self._ignored_files_of_hooks |= {loss.name for loss in losses if loss.reason == "ignored"}
        is_news = event.files or event.folders_made or event.folders_removed or losses
        return replace(event, beyond_undo=losses) if is_news else None

    def _pulse(self) -> None:
        if self._baseline.pulse():
            self._next_pulse = asyncio.get_running_loop().call_later(PULSE_SECONDS, self._pulse)


def record_crashed_command(conversation: Conversation) -> None:
    """Record the changes of the command that was running when the program died, if one was."""
    contents = conversation.contents
    if command := _baseline_of(conversation).crashed_command(conversation.folder, contents):
        event = _event_for(command.boundary, contents, command.call_id, before=command.before, after=command.after)
        turn = conversation.current_turn()
        call_entries = [entry for entry in turn if getattr(entry.event, "call_id", None) == command.call_id]
        if event and call_entries and isinstance(call_entries[-1].event, CallStarted):
            event = replace(event, files=_with_line_counts(event.files, contents, ""))
            conversation.record(event, call_entries[-1].agent)
    _clean_up(conversation)


def _baseline_of(conversation: Conversation) -> Baseline:
    return Baseline(conversation.own_file(".baseline"))


def _clean_up(conversation: Conversation) -> None:
    _baseline_of(conversation).discard()
    conversation.contents.release(conversation.id)
    conversation.contents.trim()


def _event_for(
    boundary: Boundary, contents: Contents, call_id: str, before: Snapshot, after: Snapshot
) -> FilesChanged | None:
    """The record of what differs, if anything does. The earlier contents that it needs become worth keeping."""
    found = compare(boundary, before, after)
    if not any(found):
        return None
    needed: dict[Priority, list[str]] = defaultdict(list)
    for change in found.files:
        if change.before:
            size = before.scan.files[str(boundary.root / change.name)].size
            needed[priority_of(change.name, size)].append(change.before.digest)
    for priority, digests in needed.items():
        contents.promote(digests, priority)
    return FilesChanged(
        files=tuple(found.files),
        by="command",
        folders_made=tuple(found.folders_made),
        folders_removed=tuple(found.folders_removed),
        call_id=call_id,
        beyond_undo=tuple(found.beyond_undo),
    )


def _with_line_counts(files: tuple[StoredChange, ...], contents: Contents, encoding: str) -> tuple[StoredChange, ...]:
    changes = [replace(change, encoding=encoding) for change in files]
    for index, change in enumerate(changes[:MAX_FILES_WITH_LINE_COUNTS]):
        with contextlib.suppress(ContentGoneError):
            changes[index] = summarize_change(contents.fetch_change(change))
    return tuple(changes)
