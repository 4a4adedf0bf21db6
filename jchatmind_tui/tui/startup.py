"""The questions that may come before the first message: trust, and which conversation."""

import asyncio
from datetime import datetime

from jchatmind_tui.config.trust import TrustQuestion
from jchatmind_tui.core.language import tr
from jchatmind_tui.store.catalogue import ConversationInfo, listings, spoken_text
from jchatmind_tui.store.database import Database
from jchatmind_tui.tui.base import BaseApp
from jchatmind_tui.tui.dialogs import Chooser, Option


async def ask_trust(app: BaseApp, question: TrustQuestion) -> None:
    """Ask whether to trust the project's own settings, and record a yes."""
    lead = tr(f"{question.root} has settings of its own, in {', '.join(question.files)}. They would:")
    text = "\n".join([lead, "", *(f"• {tr(effect)}" for effect in question.effects)])
    # "Ignore" comes first, so that an Enter typed ahead trusts nothing.
    options = [Option(tr("Ignore them")), Option(tr("Trust them"), tr("you are asked again if they change"))]
    if await app.ask(Chooser(tr("Trust this folder's settings?"), text, options)) == 1:
        question.grant()


async def pick_conversation(app: BaseApp, database: Database, title: str) -> ConversationInfo | None:
    """Let the user choose one of this project's conversations. None if the user cancels."""
    found = listings(database, app.launch.root)
    said = await asyncio.to_thread(spoken_text, database, app.launch.root)
    options = [
        Option(
            one.title,
            f"{datetime.fromtimestamp(one.updated):%Y-%m-%d %H:%M}  {one.name or one.id}",
            said.get(one.id, ""),
        )
        for one in found
    ]
    picked = await app.ask(
        Chooser(tr(title), "" if found else tr("There is no conversation here yet."), options, searches=True)
    )
    return None if picked is None else found[picked]
