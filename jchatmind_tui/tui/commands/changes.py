"""Seeing changes, and taking them back. Each is previewed first."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from jchatmind_tui.agent.context.history import UserInput
from jchatmind_tui.changes.timeline import Record, Timeline, net_changes
from jchatmind_tui.changes.undo import Direction, Restoration
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.text import one_line
from jchatmind_tui.core.wording import most_serious_first
from jchatmind_tui.tui.commands import typed_or_next
from jchatmind_tui.tui.dialogs import Chooser, Confirmation, Option
from jchatmind_tui.tui.drawing.asides import warning
from jchatmind_tui.tui.drawing.blocks import Block, plain, rehearse
from jchatmind_tui.tui.drawing.changes import beyond_undo
from jchatmind_tui.tui.drawing.diff import joined
from jchatmind_tui.workspace.review import Review

if TYPE_CHECKING:
    from jchatmind_tui.tui.app import ChatApp


async def diff(app: "ChatApp", extent: str) -> None:
    """Show what this conversation or its latest turn changed, and send the user's comments on it."""
    from jchatmind_tui.tui.review.history import TITLES, ChangesScreen

    log = app.runtime.log
    if not net_changes(Timeline(log.entries).in_effect):
        raise SetupError(tr("This conversation has changed no file."))
    chosen = typed_or_next([*TITLES], "conversation", extent or "conversation")
    screen = await ChangesScreen.create(log.entries, log.contents, chosen)
    is_sent = await app.ask(screen)
    if screen.message and is_sent:
        app.main.conversation.action_jump(to_end=True)
        app.session.send(screen.message)
    elif screen.message:
        app.main.composer.put_back([screen.message])


async def undo(app: "ChatApp", _: str) -> None:
    await _restore(app, tr("Undo the last turn"), _timeline(app).turns)


async def redo(app: "ChatApp", _: str) -> None:
    await _restore(app, tr("Redo"), _timeline(app).undos, "redo")


async def revert(app: "ChatApp", _: str) -> None:
    """Undo the file changes of the last command."""
    await _restore(app, tr("Revert the last command"), _timeline(app).commands)


async def rewind(app: "ChatApp", _: str) -> None:
    """Go back to an earlier message, for the files, the conversation or both."""
    if not (said := await pick_message(app, tr("Rewind"))):
        return
    records = [record._replace(tries=0) for record in _timeline(app).since(said.position)]
    scopes = ["Files and conversation", "Files only", "Conversation only"]
    picked = await app.ask(Chooser(tr("Rewind"), "", [Option(tr(scope)) for scope in scopes])) if records else -1
    if picked is None:
        return
    if scopes[picked] != "Conversation only" and not await _restore(app, tr("Rewind the files"), [records]):
        return
    if scopes[picked] != "Files only":
        app.idle_session.rewind(said.position)
        app.main.composer.put_back([said.text])


async def pick_message(app: "ChatApp", title: str) -> UserInput | None:
    """Let the user choose one of their earlier messages. None if the user cancels."""
    agent = app.idle_runtime.agent
    messages = [said for said in reversed(agent.history.said) if said.is_message]
    if not messages:
        raise SetupError(tr("Nothing has been said yet."))
    options = [Option(one_line(said.text, 68), haystack=said.text) for said in messages]
    picked = await app.ask(Chooser(title, tr("From just before which message?"), options))
    return None if picked is None else messages[picked]


def _timeline(app: "ChatApp") -> Timeline:
    log = app.idle_runtime.log
    return Timeline(log.entries)


async def _restore(app: "ChatApp", title: str, candidates: Sequence[Sequence[Record]], by: Direction = "undo") -> bool:
    """Preview undoing the first candidate, and undo it if the user agrees. Returns whether it was undone."""
    restoration = await app.idle_session.plan_undo(candidates, by)
    if restoration is None:
        return False
    preview = await app.session.run_in_thread(lambda _: _preview(restoration), "Comparing the files")
    if preview is None or not await app.ask(Confirmation(title, preview)):
        return False
    return await app.idle_session.undo(restoration)


def _preview(restoration: Restoration) -> list[Block]:
    blocks = [
        block for name, why in restoration.left.items() for block in warning(f"{name} stays as it is: {tr(why)}.")
    ]
    blocks += [block for loss in most_serious_first(restoration.beyond_undo) for block in beyond_undo(loss)]
    diffs = joined(Review(tuple(restoration.changes)).files) or plain(tr("No file would change."), "muted")
    blocks += [Block(), *diffs] if blocks else diffs
    rehearse(blocks)
    return blocks
