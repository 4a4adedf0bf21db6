"""Recording what another program changes in the project, the way a file tool's write is recorded."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

from jchatmind_tui.changes.baseline import PULSE_SECONDS, Baseline
from jchatmind_tui.changes.records import stored_change
from jchatmind_tui.changes.snapshot import Snapshot, Tracker, difference
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import FilesChanged, StoredChange
from jchatmind_tui.core.proposals import FileChange
from jchatmind_tui.store.contents import ContentGoneError, Contents
from jchatmind_tui.store.conversation import Conversation, Strand
from jchatmind_tui.workspace.boundary import Boundary

_MOST_NAMED = 10
_MOST_TALLIED = 200

T = TypeVar("T")


class Watcher:
    def __init__(self, boundary: Boundary, tracker: Tracker, log: Strand) -> None:
        self._boundary, self._tracker, self._log = boundary, tracker, log
        self._baseline = baseline_of(log.conversation)
        self._next_pulse: asyncio.TimerHandle | None = None

    async def begin(self, call_id: str) -> Snapshot:
        before = await asyncio.to_thread(self._tracker.snapshot)
        try:
            self._baseline.save(call_id, self._boundary, before)
        except OSError as error:
            raise ToolError(f"Not run, since it could not be undone: {error.strerror}. Tell the user.") from error
        self._pulse()
        return before

    async def end(self, before: Snapshot, call_id: str) -> tuple[list[str], asyncio.CancelledError | None]:
        """Remarks for the model. It is seen through, and a cancellation that comes meanwhile is handed back."""

        def look() -> tuple[FilesChanged | None, list[str]]:
            return changes(self._boundary, self._log.contents, call_id, before, self._tracker.snapshot(like=before))

        if self._next_pulse:
            self._next_pulse.cancel()
        looking, cancelled = asyncio.ensure_future(asyncio.to_thread(look)), None
        while not looking.done():
            try:
                await asyncio.wait([looking])
            except asyncio.CancelledError as error:
                cancelled = error
        event, remarks = looking.result()
        if event:
            self._log.record(event)
        self._baseline.discard()
        return remarks, cancelled

    async def during(self, call_id: str, work: Callable[[], Awaitable[T]]) -> T:
        before = await self.begin(call_id)
        try:
            return await work()
        finally:
            if cancelled := (await self.end(before, call_id))[1]:
                raise cancelled

    def _pulse(self) -> None:
        if self._baseline.pulse():
            self._next_pulse = asyncio.get_running_loop().call_later(PULSE_SECONDS, self._pulse)


def baseline_of(conversation: Conversation) -> Baseline:
    return Baseline(conversation.own_file(".baseline"))


def changes(
    boundary: Boundary, contents: Contents, call_id: str, before: Snapshot, after: Snapshot
) -> tuple[FilesChanged | None, list[str]]:
    if not (before.complete and after.complete):
        return None, ["[The project has too many files to track, so what this changed cannot be undone.]"]
    found, name = difference(before, after), boundary.name
    files = [StoredChange(name(path), old, new) for path, old, new in found.changed]
    for index, (path, old, new) in enumerate(found.changed[:_MOST_TALLIED]):
        with contextlib.suppress(ContentGoneError):
            change = FileChange(path, name(path), contents.fetch(old), contents.fetch(new))
            files[index] = stored_change(change, contents)
    listed = {
        "It changed": [file.name for file in files],
        "It changed, beyond undo": [*map(name, found.untracked)],
        "It created secret files": [*map(name, found.new_secrets)],
    }
    remarks = [f"[{title}: {some_of(names)}]" for title, names in listed.items() if names]
    made, removed = (tuple(map(name, folders)) for folders in (found.folders_made, found.folders_removed))
    event = FilesChanged(tuple(files), "command", made, removed, call_id)
    return event if files or made or removed else None, remarks


def some_of(names: list[str]) -> str:
    """Those nearest the top first, since a build leaves many deep ones."""
    shown = sorted(names, key=lambda name: name.count("/"))[:_MOST_NAMED]
    return ", ".join(shown) + f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
