"""A command, a change or some reads from the conversation, in full."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from jchatmind_tui.core.language import tr
from jchatmind_tui.tui.dialogs import Dialog, Page
from jchatmind_tui.tui.drawing.blocks import Openable
from jchatmind_tui.tui.drawing.calls import CallBlock
from jchatmind_tui.tui.drawing.findings import CheckBlock

_REFRESH_SECONDS = 0.5


class DetailsViewer(Dialog[None]):
    """A dialog that shows one block in full, and steps to the others."""

    DEFAULT_CLASSES = "-reader"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("left", "step(-1)"), Binding("right", "step(1)")]

    def __init__(self, blocks: Sequence[Openable], first: Openable) -> None:
        super().__init__("", tr("←→ earlier, later · ↑↓ PgUp PgDn scroll · Esc close"))
        self._blocks = blocks
        self._index = blocks.index(first)
        self._page = Page()
        self._is_changing = False

    def compose(self) -> ComposeResult:
        yield self.framed(self._page)

    async def on_mount(self) -> None:
        await self.action_step(0)
        self.set_interval(_REFRESH_SECONDS, self._follow)

    async def action_step(self, step: int) -> None:
        """Show the earlier or the later block. Output is shown from its end, where the result is."""
        self._index = max(0, min(self._index + step, len(self._blocks) - 1))
        block = self._blocks[self._index]
        self._is_changing = block.is_changing
        self._page.show(await asyncio.to_thread(block.in_full))
        self._page.action_jump(to_end=isinstance(block, CallBlock | CheckBlock))
        self.retitle(f"{self._index + 1} / {len(self._blocks)}  {block.title}")

    async def _follow(self) -> None:
        """Show a running command's new output, unless the user has scrolled away from its end."""
        if self._is_changing and not self._page.has_more_below:
            await self.action_step(0)
