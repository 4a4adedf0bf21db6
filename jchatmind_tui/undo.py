"""`undo`: takes back the last turn that changed this folder, whichever conversation it was in."""

from contextlib import closing, suppress
from pathlib import Path

import click

from jchatmind_tui.agent.ending import recover, unfinished_agents
from jchatmind_tui.changes.timeline import Timeline
from jchatmind_tui.changes.undo import Restoration
from jchatmind_tui.core.events import Entry, Noticed
from jchatmind_tui.core.text import visible
from jchatmind_tui.core.wording import describe_change, describe_notice
from jchatmind_tui.store.catalogue import Listing, listings, open_database
from jchatmind_tui.store.conversation import Conversation, InUseError, load_entries
from jchatmind_tui.store.database import Database
from jchatmind_tui.workspace.commands.placeholders import remove_placeholders


def run(root: Path) -> int:
    remove_placeholders(root)
    with closing(open_database()) as database:
        if not (listing := _last_to_change(database, root)):
            click.echo("There is nothing to undo in this folder.", err=True)
            return 0
        with closing(Conversation(database, listing)) as log:
            restoration = Restoration(root, Timeline(log.entries).last_turn, "undo").plan(log.contents)
            restored = restoration.carry_out(log)
    for change in restored:
        click.echo(visible(describe_change(change, "undo")))
    for name, reason in restoration.left.items():
        click.echo(visible(describe_notice(Noticed("not_restored", {"file": name, "reason": reason}))), err=True)
    if not (restored or restoration.left):
        click.echo("No file differed from how it was before that turn.", err=True)
    return 1 if restoration.left else 0


def _last_to_change(database: Database, root: Path) -> Listing | None:
    found, latest = None, 0.0
    for listing in listings(database, root):
        if listing.updated < latest:
            break
        records = Timeline(_recovered(database, listing)).in_effect
        if records and records[-1].time > latest:
            found, latest = listing, records[-1].time
    return found


def _recovered(database: Database, listing: Listing) -> list[Entry]:
    """With the changes of a command that a crash cut short."""
    if unfinished_agents(entries := load_entries(database, listing.id)):
        with suppress(InUseError), closing(Conversation(database, listing)) as log:
            recover(log)
            return log.entries
    return entries
