"""Going from one conversation to another."""

from typing import TYPE_CHECKING

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.text import one_line
from jchatmind_tui.store import catalogue
from jchatmind_tui.store.catalogue import ConversationChoice
from jchatmind_tui.store.conversation import lock
from jchatmind_tui.tui.commands.changes import pick_message
from jchatmind_tui.tui.dialogs import Chooser, Option, ask_for_text
from jchatmind_tui.tui.startup import pick_conversation

if TYPE_CHECKING:
    from jchatmind_tui.tui.app import ChatApp


async def resume(app: "ChatApp", wanted: str) -> None:
    """Open the conversation named by `wanted`, or let the user choose one."""
    current = app.idle_runtime.log.id
    picked = (
        catalogue.find(app.database, app.launch.root, wanted)
        if wanted
        else await pick_conversation(app, app.database, "Resume")
    )
    if picked and picked.id != current:
        await _open(app, ConversationChoice(id=picked.id))


async def new(app: "ChatApp", _: str) -> None:
    await _open(app, ConversationChoice())


async def fork(app: "ChatApp", _: str) -> None:
    """Open a new conversation that branches off just before a chosen message."""
    if not (said := await pick_message(app, tr("Fork"))):
        return
    await _open(app, ConversationChoice(id=app.idle_session.fork(said.position)))
    app.main.composer.put_back([said.text])


async def rename(app: "ChatApp", title: str) -> None:
    log = app.runtime.log
    if not log.entries:
        raise SetupError(tr("Nothing has been said yet."))
    old = catalogue.find(app.database, app.launch.root, log.id).title
    if not title:
        title = await app.ask(ask_for_text(tr("Rename"), tr("Title"), old)) or ""
    if title:
        catalogue.rename(app.database, log.id, one_line(log.redactor.clean(title), 80))
        app.main.flash(tr("Renamed."))


async def delete(app: "ChatApp", _: str) -> None:
    if not (picked := await pick_conversation(app, app.database, "Delete")):
        return
    text = tr(f"Delete “{picked.title}”? Its changes can then no longer be undone. Your files stay as they are.")
    if await app.ask(Chooser(tr("Delete"), text, [Option(tr("Keep it")), Option(tr("Delete it"))])) != 1:
        return
    if picked.id == app.runtime.log.id:
        await _open(app, ConversationChoice())
    with lock(app.database, picked.id):
        catalogue.delete(app.database, picked)
    app.main.flash(tr("Deleted."))


async def _open(app: "ChatApp", choice: ConversationChoice) -> None:
    app.require_idle()
    await app.open_conversation(choice)
