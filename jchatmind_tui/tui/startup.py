"""The questions that may come before the first message: trust, and which conversation."""

import asyncio
from datetime import datetime
from typing import ClassVar

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, Vertical, VerticalScroll
from textual.widgets import Label, OptionList, Static

from jchatmind_tui.config.trust import TrustQuestion
from jchatmind_tui.core.language import tr
from jchatmind_tui.store.catalogue import ConversationInfo, listings, spoken_text
from jchatmind_tui.store.database import Database
from jchatmind_tui.tui.base import BaseApp
from jchatmind_tui.tui.dialogs import Chooser, Dialog, Option, option_row
from jchatmind_tui.tui.drawing.blocks import as_content


class _TrustDialog(Dialog[bool]):
    """Shows what the project's settings would do, however much that is, above the two answers."""

    DEFAULT_CLASSES = "-trust"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "turn_page(-1)", priority=True),
        Binding("pagedown", "turn_page(1)", priority=True),
    ]

    def __init__(self, lead: str, effects: list[str]) -> None:
        super().__init__(tr("Trust this folder's settings?"), tr("↑↓ move · PgUp PgDn scroll · Enter choose · Esc"))
        bullets = (HorizontalGroup(Static("•"), Label(as_content(effect))) for effect in effects)
        self._text = VerticalScroll(Label(as_content(lead)), *bullets, can_focus=False)

    def compose(self) -> ComposeResult:
        # "Ignore" comes first, so that an Enter typed ahead trusts nothing.
        answers = [
            Option(tr("Ignore them"), tr("deny and ask rules hold anyway")),
            Option(tr("Trust them"), tr("you are asked again if they change")),
        ]
        column = max(cell_len(answer.label) for answer in answers)
        rows = (option_row(answer, column) for answer in answers)
        yield self.framed(Vertical(self._text, OptionList(*rows, compact=True)))

    def action_turn_page(self, pages: int) -> None:
        self._text.scroll_relative(y=pages * (self._text.size.height - 1), animate=False)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index == 1)


async def ask_trust(app: BaseApp, questions: list[TrustQuestion]) -> None:
    """Ask whether to trust the project's own settings, and record a yes."""
    files = ", ".join(file for question in questions for file in question.files)
    lead = tr(f"{app.launch.root} has settings of its own, in {files}. They would:")
    if await app.ask(_TrustDialog(lead, [tr(effect) for question in questions for effect in question.effects])):
        for question in questions:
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
