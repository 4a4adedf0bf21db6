"""Seeing changes, and taking them back. Each is previewed first."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from jchatmind_tui.agent.history import Said
from jchatmind_tui.changes.timeline import Record, Timeline
from jchatmind_tui.changes.undo import Restoration
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Rewound
from jchatmind_tui.core.text import one_line
from jchatmind_tui.tui.dialogs import Chooser, Confirmation, Option, Reader
from jchatmind_tui.tui.drawing.asides import warning
from jchatmind_tui.tui.drawing.blocks import plain
from jchatmind_tui.tui.drawing.diff import joined, stored_diff
from jchatmind_tui.tui.language import tr
from jchatmind_tui.workspace.review import Review

if TYPE_CHECKING:
    from jchatmind_tui.tui.app import ChatApp


async def diff(app: "ChatApp", _: str) -> None:
    log = app.runtime.log
    if not (changes := Timeline(log.entries).net_changes()):
        raise SetupError(tr("This conversation has changed no file."))
    blocks = await asyncio.to_thread(stored_diff, changes, log.contents)
    await app.ask(Reader(tr("What this conversation changed"), blocks))


async def undo(app: "ChatApp", _: str) -> None:
    await _restore(app, tr("Undo the last turn"), _timeline(app).last_turn)


async def redo(app: "ChatApp", _: str) -> None:
    await _restore(app, tr("Redo"), _timeline(app).undos[-1:], "redo")


async def revert(app: "ChatApp", _: str) -> None:
    await _restore(app, tr("Revert the last command"), _timeline(app).last_command)


async def rewind(app: "ChatApp", _: str) -> None:
    if not (said := await pick_message(app, tr("Rewind"))):
        return
    records = _timeline(app).since(said.position)
    scopes = [Option(tr("Files and conversation")), Option(tr("Files only")), Option(tr("Conversation only"))]
    scope = await app.ask(Chooser(tr("Rewind"), "", scopes)) if records else 2
    if scope is None or (scope != 2 and not await _restore(app, tr("Rewind the files"), records)) or scope == 1:
        return
    app.idle_runtime.log.record(Rewound(said.position))
    app.main.composer.put_back([said.text])


async def permissions(app: "ChatApp", _: str) -> None:
    kept = app.runtime.policy.permissions
    while rules := dict.fromkeys(kept.saved, "") | dict.fromkeys(kept.given, tr("settings or --allow")):
        text = tr("These pass without asking in this project. Enter removes one; one from the settings, for this run.")
        if (
            picked := await app.ask(Chooser(tr("Permissions"), text, [Option(*rule) for rule in rules.items()]))
        ) is None:
            return
        kept.remove([*rules][picked])
    raise SetupError(tr("There are no standing rules. To give one, open the full review and press a."))


async def pick_message(app: "ChatApp", title: str) -> Said | None:
    if not (messages := [said for said in reversed(app.idle_runtime.agent.history.said) if said.is_message]):
        raise SetupError(tr("Nothing has been said yet."))
    options = [Option(one_line(said.text, 68), haystack=said.text) for said in messages]
    picked = await app.ask(Chooser(title, tr("From just before which message?"), options))
    return None if picked is None else messages[picked]


def _timeline(app: "ChatApp") -> Timeline:
    return Timeline(app.idle_runtime.log.entries)


async def _restore(app: "ChatApp", title: str, records: Sequence[Record], by: Literal["undo", "redo"] = "undo") -> bool:
    if not records:
        raise SetupError(tr("There is nothing to take back."))
    restoration = Restoration(app.launch.root, records, by)
    await asyncio.to_thread(restoration.plan, app.runtime.log.contents)
    blocks = [b for name, why in restoration.left.items() for b in warning(f"{name} stays as it is: {tr(why)}.")]
    blocks += await asyncio.to_thread(lambda: joined(Review(tuple(restoration.changes)).files))
    if agreed := await app.ask(Confirmation(title, blocks or plain(tr("No file would change."), "muted"))):
        restoration.carry_out(app.idle_runtime.log)
    return bool(agreed)
