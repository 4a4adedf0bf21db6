"""`undo` and `redo`: take back the last turn that changed this folder, or the last undo, in any conversation."""

import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import click

from jchatmind_tui.agent.recovery import recover, unfinished_agents
from jchatmind_tui.changes.timeline import Timeline
from jchatmind_tui.changes.undo import Direction, Restoration, plan_next
from jchatmind_tui.core.events import Entry, Noticed
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.text import visible
from jchatmind_tui.core.threads import OnProgress, StoppedError
from jchatmind_tui.core.wording import describe_change, describe_loss, describe_notice
from jchatmind_tui.store.catalogue import ConversationInfo, listings, open_database
from jchatmind_tui.store.contents import Contents
from jchatmind_tui.store.conversation import Conversation, InUseError, load_entries
from jchatmind_tui.store.database import Database
from jchatmind_tui.workspace.shell.mount_points import remove_mount_points

_HOW_TO_REVERT: dict[Direction, str] = {
    "undo": "To take this back, run: jchatmind-tui redo",
    "redo": "To take this back, run: jchatmind-tui undo",
}


class _Target(NamedTuple):
    listing: ConversationInfo
    restoration: Restoration


def run(root: Path, by: Direction = "undo", *, dry_run: bool = False) -> int:
    """Undo or redo the latest change in a folder. Returns the exit status: 1 if a file has to be left as it is."""
    remove_mount_points(root)
    with closing(open_database()) as database:
        target = _latest(database, root, by)
        if target is None:
            _print_to_stderr(f"There is nothing to {by} in this folder.")
            return 0
        if dry_run:
            _preview(target.restoration)
        else:
            with closing(Conversation(database, target.listing)) as log:
                _restore(target.restoration, log)
    return 0 if target.restoration.is_complete else 1


def _preview(restoration: Restoration) -> None:
    for change in restoration.changes:
        click.echo(visible(tr(f"Would {'restore' if change.after else 'remove'} {change.name}")))
    for name, reason in restoration.left.items():
        _print_to_stderr(f"Would leave {name} as it is: {reason}.")
    for loss in restoration.beyond_undo:
        _print_to_stderr(describe_loss(loss))
    if not restoration.changes:
        _print_to_stderr("No file would change.")


def _restore(restoration: Restoration, log: Conversation) -> None:
    with _deferred_interrupt() as on_progress:
        restoration.write(on_progress)
        since = len(log.entries)
        event = restoration.record(log)
    for change in event.files:
        click.echo(visible(tr(describe_change(change, event.by))))
    for entry in log.entries[since:]:
        if isinstance(entry.event, Noticed):
            _print_to_stderr(describe_notice(entry.event))
    for loss in event.beyond_undo:
        _print_to_stderr(describe_loss(loss))
    if event.is_revertible:
        _print_to_stderr(_HOW_TO_REVERT[restoration.by])


@contextmanager
def _deferred_interrupt() -> Iterator[OnProgress]:
    """Ctrl+C stops the work between two files, so that what was done is still recorded."""
    interrupted = threading.Event()

    def on_progress(done: int, total: int) -> None:
        if interrupted.is_set():
            raise StoppedError

    previous = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield on_progress
    finally:
        signal.signal(signal.SIGINT, previous)


def _latest(database: Database, root: Path, by: Direction) -> _Target | None:
    """The most recent change that can be undone or redone, across all conversations of the folder."""
    found = None
    latest = 0.0
    for listing in listings(database, root):
        if listing.updated < latest:
            break
        timeline = Timeline(_recovered(database, listing))
        candidates = timeline.turns if by == "undo" else timeline.undos
        later = [records for records in candidates if records[-1].time > latest]
        if restoration := plan_next(root, later, by, Contents(database)):
            found = _Target(listing, restoration)
            latest = restoration.records[-1].time
    return found


def _recovered(database: Database, listing: ConversationInfo) -> list[Entry]:
    """A conversation's entries, with the changes of a command that a crash cut short."""
    entries = load_entries(database, listing.id)
    if unfinished_agents(entries):
        with suppress(InUseError), closing(Conversation(database, listing)) as log:
            recover(log)
            return log.entries
    return entries


def _print_to_stderr(text: str) -> None:
    click.echo(visible(tr(text)), err=True)
