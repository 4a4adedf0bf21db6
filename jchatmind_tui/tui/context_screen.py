"""/context: what the model is sent, item by item, with the user's say over each."""

import asyncio
from itertools import groupby
from typing import ClassVar, Literal, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Label, OptionList

from jchatmind_tui.agent.context.manager import ContextManager
from jchatmind_tui.agent.context.pictures import pictures_of
from jchatmind_tui.core.events import ContextEdited
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import AssistantMessage, Message, schema_text
from jchatmind_tui.core.text import abbreviated, one_line
from jchatmind_tui.llm.tokens import count_tokens, message_tokens, prompt_tokens
from jchatmind_tui.tools.labels import describe_call
from jchatmind_tui.tui.dialogs import Dialog
from jchatmind_tui.tui.drawing.blocks import as_content


class _Part(NamedTuple):
    position: int | None
    """The position in the history, or None for a part that cannot be pinned or dropped."""
    label: str
    tokens: int


class ContextScreen(Dialog[bool]):
    """A dialog to pin or drop parts of the context. Its result is True if the user asks to compact."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("p", "pin"), Binding("d", "drop"), Binding("c", "dismiss(True)")]

    def __init__(self, context: ContextManager) -> None:
        super().__init__(tr("Context"), tr("p pin · d drop · c compact · Esc close"))
        self._context_manager = context
        self._parts = list[_Part]()
        self._total = Label()
        self._list = OptionList(compact=True)

    def compose(self) -> ComposeResult:
        yield self.framed(Vertical(self._total, self._list))

    async def on_mount(self) -> None:
        await self._fill()

    async def action_pin(self) -> None:
        await self._edit("pin")

    async def action_drop(self) -> None:
        await self._edit("drop")

    async def _edit(self, action: Literal["pin", "drop"]) -> None:
        """Drop the highlighted part or toggle its pin. Fixed parts allow neither, and the summary cannot be pinned."""
        position = self._parts[self._list.highlighted or 0].position
        if position is not None and (position or action == "drop"):
            context = self._context_manager
            unpins = action == "pin" and position in context.history.pinned
            context.log.record(ContextEdited(position, "unpin" if unpins else action))
            await self._fill()

    async def _fill(self) -> None:
        """Measure the context again, and redraw the list and the total."""
        self._parts = await asyncio.to_thread(self._measured)
        highlighted = self._list.highlighted or 0
        context = self._context_manager
        total = abbreviated(sum(part.tokens for part in self._parts))
        size = context.window.size
        figure = f"~{total} / {abbreviated(size)}" if size else f"~{total}"
        self._total.update(as_content(tr(f"{figure} tokens. What you pin outlasts compaction.")))
        self._list.set_options(
            as_content(
                f"{abbreviated(part.tokens):>6} {'◆' if part.position in context.history.pinned else ' '} ",
                "$accent",
            )
            + as_content(part.label, "$text-muted" if part.position is None else "")
            for part in self._parts
        )
        self._list.highlighted = min(highlighted, len(self._parts) - 1)

    def _measured(self) -> list[_Part]:
        """The parts of the context, with token counts scaled to add up to the window's measure of the whole."""
        context = self._context_manager
        prompt = context.prompt()
        parts = [
            _Part(None, tr("system prompt"), count_tokens(prompt.system)),
            _Part(None, tr("tool schemas"), count_tokens(schema_text(prompt.tools))),
        ]
        for position, items in groupby(context.history.items, key=lambda item: item.position):
            messages = [item.message for item in items]
            parts.append(_Part(position, _label(messages), sum(map(message_tokens, messages))))
        scale = context.window.measure(prompt) / prompt_tokens(prompt)
        return [part._replace(tokens=round(part.tokens * scale)) for part in parts]


def _label(messages: list[Message]) -> str:
    """The start of a message or a step, after a mark for each picture that it holds."""
    message = messages[0]
    marks = "▣ " * len(pictures_of(messages))
    if not isinstance(message, AssistantMessage):
        return f"› {marks}{one_line(message.text, 120)}"
    return f"  {marks}{one_line(', '.join(map(describe_call, message.calls)) or message.text, 120)}"
