"""/context: what the model is sent, item by item, with the user's say over each."""

import asyncio
from itertools import groupby
from typing import ClassVar, Literal, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Label, OptionList

from jchatmind_tui.agent.context.manager import ContextManager
from jchatmind_tui.core.events import ContextEdited
from jchatmind_tui.core.messages import AssistantMessage, Message, schema_text
from jchatmind_tui.core.text import abbreviated, one_line
from jchatmind_tui.llm.tokens import count_tokens, message_tokens, prompt_tokens
from jchatmind_tui.tools.labels import describe_call
from jchatmind_tui.tui.dialogs import Dialog
from jchatmind_tui.tui.drawing.blocks import as_content
from jchatmind_tui.tui.language import tr


class _Part(NamedTuple):
    position: int | None
    """None for what cannot be pinned or dropped."""
    label: str
    tokens: int


class ContextScreen(Dialog[bool]):
    """Gives True if the user asks to compact."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("p", "pin"), Binding("d", "drop"), Binding("c", "dismiss(True)")]

    def __init__(self, context: ContextManager) -> None:
        super().__init__(tr("Context"), tr("p pin · d drop · c compact · Esc close"))
        self._sent, self._parts = context, list[_Part]()
        self._total, self._list = Label(), OptionList(compact=True)

    def compose(self) -> ComposeResult:
        yield self.framed(Vertical(self._total, self._list))

    async def on_mount(self) -> None:
        await self._fill()

    async def action_pin(self) -> None:
        await self._edit("pin")

    async def action_drop(self) -> None:
        await self._edit("drop")

    async def _edit(self, action: Literal["pin", "drop"]) -> None:
        position = self._parts[self._list.highlighted or 0].position
        if position is not None and (position or action == "drop"):
            unpins = action == "pin" and position in self._sent.history.pinned
            self._sent.log.record(ContextEdited(position, "unpin" if unpins else action))
            await self._fill()

    async def _fill(self) -> None:
        self._parts, at = await asyncio.to_thread(self._measured), self._list.highlighted or 0
        total, size = abbreviated(sum(part.tokens for part in self._parts)), self._sent.window.size
        figure = f"~{total} / {abbreviated(size)}" if size else f"~{total}"
        self._total.update(as_content(tr(f"{figure} tokens. What you pin outlasts compaction.")))
        self._list.set_options(
            as_content(
                f"{abbreviated(part.tokens):>6} {'◆' if part.position in self._sent.history.pinned else ' '} ",
                "$accent",
            )
            + as_content(part.label, "$text-muted" * (part.position is None))
            for part in self._parts
        )
        self._list.highlighted = min(at, len(self._parts) - 1)

    def _measured(self) -> list[_Part]:
        prompt = self._sent.prompt()
        parts = [
            _Part(None, tr("system prompt"), count_tokens(prompt.system)),
            _Part(None, tr("tool schemas"), count_tokens(schema_text(prompt.tools))),
        ]
        for position, items in groupby(self._sent.history.items, key=lambda item: item.position):
            messages = [item.message for item in items]
            parts.append(_Part(position, _label(messages[0]), sum(map(message_tokens, messages))))
        scale = self._sent.window.measure(prompt) / prompt_tokens(prompt)
        return [part._replace(tokens=round(part.tokens * scale)) for part in parts]


def _label(message: Message) -> str:
    if not isinstance(message, AssistantMessage):
        return f"› {one_line(message.text, 120)}"
    return f"  {one_line(', '.join(map(describe_call, message.calls)) or message.text, 120)}"
