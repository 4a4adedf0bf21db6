"""The pending action. It never takes the focus, so typing cannot answer it."""

import asyncio
from itertools import islice

from msgspec.structs import replace
from textual.content import Content
from textual.message import Message
from textual.style import Style

from jchatmind_tui.core.language import tr
from jchatmind_tui.core.proposals import Answer, Changes, Question
from jchatmind_tui.core.rules import obvious_rules
from jchatmind_tui.tui.actions import Keymap
from jchatmind_tui.tui.drawing.blocks import Block, printable, rehearse
from jchatmind_tui.tui.drawing.lines import Line, Span
from jchatmind_tui.tui.drawing.proposal import presented
from jchatmind_tui.tui.lineview import LineView
from jchatmind_tui.workspace.review import Review

_FRAME_ROWS = 2
_KEY_COLOURS = {"approve": "success", "always": "success", "reject": "error", "review": "accent"}
_MAX_HEIGHT_SHARE = 0.55


class ApprovalPane(LineView):
    """The pane that shows the action waiting for approval."""

    class Opened(Message):
        """Posted when a question appears."""

    class Closed(Message):
        """Posted when the question is answered or cancelled."""

    def __init__(self, keymap: Keymap) -> None:
        super().__init__(id="approval")
        self._keymap = keymap
        self.display = False
        self.question: Question | None = None
        self.review = Review(())
        self._answer: asyncio.Future[Answer] | None = None
        self._one_at_a_time = asyncio.Lock()

    @property
    def is_pending(self) -> bool:
        return self._answer is not None and not self._answer.done()

    @property
    def rules_on_offer(self) -> list[str]:
        """The rules that the key for "always" would save."""
        return obvious_rules(self.question.proposal) if self.question else []

    async def ask(self, question: Question) -> Answer:
        """Show a question and wait for the answer. An approval covers only the hunks accepted in the review."""
        async with self._one_at_a_time:
            return await self._ask(question)

    async def _ask(self, question: Question) -> Answer:
        changes = question.proposal.files if isinstance(question.proposal, Changes) else ()
        review = await asyncio.to_thread(Review, changes)
        title, blocks = await asyncio.to_thread(presented, question, review)
        await asyncio.to_thread(rehearse, blocks)
        self.question = question
        self.review = review
        self.display = True
        self._show(title, blocks)
        self._answer = asyncio.get_running_loop().create_future()
        self.post_message(self.Opened())
        try:
            answer = await self._answer
        finally:
            self.display = False
            self.show([])
            self.post_message(self.Closed())
        if answer.verdict != "approved":
            return answer
        return replace(await asyncio.to_thread(review.answer), rule=answer.rule, always=answer.always)

    async def present(self) -> None:
        """Show what Ctrl+Y would do, with any marks made in the full review."""
        if question := self.question:
            title, blocks = await asyncio.to_thread(presented, question, self.review)
            if self.is_pending and self.question is question:
                self._show(title, blocks)

    def answer(self, answer: Answer) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(answer)

    def fit(self) -> None:
        """Set the pane's height to that of its content, up to a share of the screen."""
        max_rows = max(1, int(self.app.size.height * _MAX_HEIGHT_SHARE) - _FRAME_ROWS)
        width = max(2, (self.size.width or self.app.size.width // 2) - 1)
        rows = sum(len(block.strips(width, self.palette)) for block in islice(self.blocks, max_rows))
        self.styles.height = min(rows, max_rows) + _FRAME_ROWS

    def on_resize(self) -> None:
        self.fit()

    def draw_frame(self) -> None:
        super().draw_frame()
        keys: Line = []
        for name, colour in _KEY_COLOURS.items():
            if name != "always" or self.rules_on_offer:
                keys += [Span(self._keymap.short(name), f"bold {colour}"), Span(f" {tr(name)}  ")]
        if self.has_more_below:
            keys.append(Span(f"{self._keymap.short('down')} {tr('more below')}", "warning"))
        self.border_subtitle = self._content(keys).rstrip()

    def _show(self, title: Line, blocks: list[Block]) -> None:
        self.border_title = self._content(title)
        self.show(blocks)
        self.fit()

    def _content(self, line: Line) -> Content:
        spans = (
            (printable(text).replace("\n", " "), Style.from_rich_style(self.palette[roles])) for text, roles in line
        )
        return Content.assemble(*spans)
