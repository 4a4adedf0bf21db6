"""The pending action. It never takes the focus, so typing cannot answer it."""

import asyncio
import contextlib
from itertools import islice

from textual import work
from textual.content import Content
from textual.message import Message
from textual.style import Style

from jchatmind_tui.core.findings import Diagnostic
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.proposals import Answer, Changes, Question
from jchatmind_tui.core.rules import obvious_rules
from jchatmind_tui.core.text import counted
from jchatmind_tui.tui.actions import Keymap
from jchatmind_tui.tui.drawing.blocks import printable, rehearse
from jchatmind_tui.tui.drawing.diff import CONTEXT
from jchatmind_tui.tui.drawing.findings import summary_blocks
from jchatmind_tui.tui.drawing.lines import Line, Span
from jchatmind_tui.tui.drawing.proposal import presented
from jchatmind_tui.tui.key_hints import clickable
from jchatmind_tui.tui.lineview import LineView
from jchatmind_tui.tui.review.state import ReviewState
from jchatmind_tui.workspace.comments import as_message
from jchatmind_tui.workspace.review import Review

_FRAME_ROWS = 2
_KEY_COLOURS = {"approve": "success", "always": "success", "reject": "error", "fix": "error", "review": "accent"}
_KEY_LABELS = {"fix": "send back"}
_MAX_HEIGHT_SHARE = 0.5
_CHECK_OUTPUT_LINES = 2
_SHORT_SCREEN_ROWS = 30


class ApprovalPane(LineView):
    """The pane that shows the action waiting for approval."""

    class Opened(Message):
        """Posted when a question appears."""

    class Closed(Message):
        """Posted when the question is answered or cancelled."""

        def __init__(self, unsent: str) -> None:
            super().__init__()
            self.unsent = unsent
            """The comments on a question that was cancelled."""

    def __init__(self, keymap: Keymap) -> None:
        super().__init__(id="approval")
        self._keymap = keymap
        self.display = False
        self.state: ReviewState | None = None
        """The open question, if there is one."""
        self._answer: asyncio.Future[Answer] | None = None
        self._one_at_a_time = asyncio.Lock()
        self._shown_errors: tuple[Diagnostic, ...] = ()

    @property
    def is_pending(self) -> bool:
        return self._answer is not None and not self._answer.done()

    @property
    def rules_on_offer(self) -> list[str]:
        """The rules that the key for "always" would save."""
        return obvious_rules(self.state.question.proposal) if self.state else []

    @property
    def has_problems(self) -> bool:
        """Whether the checks have found something with which the proposal could be sent back."""
        return self.state is not None and self.state.findings.has_problems

    async def ask(self, question: Question) -> Answer:
        """Show a question and wait for the answer. An approval covers only the hunks accepted in the review."""
        async with self._one_at_a_time:
            changes = question.proposal.files if isinstance(question.proposal, Changes) else ()
            state = ReviewState(question, await asyncio.to_thread(Review, changes))
            with question.checks.watched(state.announce) if question.checks else contextlib.nullcontext():
                answer = await self._ask(state)
            return await asyncio.to_thread(state.completed, answer)

    async def _ask(self, state: ReviewState) -> Answer:
        await self._lay_out(state)
        self.state = state
        self.display = True
        self._answer = asyncio.get_running_loop().create_future()
        state.listeners.append(self._show_findings)
        self._show_findings()
        self.post_message(self.Opened())
        try:
            return await self._answer
        finally:
            state.listeners.clear()
            self.workers.cancel_group(self, "layout")
            self.state = None
            self.display = False
            self.show([])
            self.post_message(self.Closed(as_message(state.comments) if self._answer.cancelled() else ""))

    @work(group="layout", exclusive=True)
    async def present(self) -> None:
        """Show what Ctrl+Y would do, with the latest errors, and any marks and comments from the full review."""
        if self.state:
            await self._lay_out(self.state)

    def answer(self, answer: Answer) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(answer)

    def fit(self) -> None:
        """Set the pane's height to that of its content, up to a share of the screen."""
        max_rows = max(1, int(self.app.size.height * _MAX_HEIGHT_SHARE) - _FRAME_ROWS)
        width = max(2, (self.size.width or self.app.size.width // 2) - 1)
        blocks = [*self.pinned, *islice(self.blocks, max_rows)]
        rows = sum(len(block.strips(width, self.palette)) for block in blocks)
        self.styles.height = min(rows, max_rows) + _FRAME_ROWS

    def on_resize(self) -> None:
        self.fit()

    def draw_frame(self) -> None:
        super().draw_frame()
        is_offered = {"always": bool(self.rules_on_offer), "fix": self.has_problems}
        buttons = [
            self._button(name, f"bold {colour}", tr(_KEY_LABELS.get(name, name)))
            for name, colour in _KEY_COLOURS.items()
            if is_offered.get(name, True)
        ]
        if self.has_more_below:
            buttons.append(self._button("down", "warning", tr("more below")))
        self.border_subtitle = Content("  ").join(buttons)

    async def _lay_out(self, state: ReviewState) -> None:
        self._shown_errors = state.findings.errors
        context = 1 if self.app.size.height < _SHORT_SCREEN_ROWS else CONTEXT
        title, blocks = await asyncio.to_thread(presented, state.question, state.review, state.notes(), context)
        await asyncio.to_thread(rehearse, blocks)
        if state.comments:
            title = [*title, Span(f"  {tr(counted(len(state.comments), 'comment'))}", "accent")]
        self.border_title = self._content(title)
        self.blocks = blocks
        self.draw_frame()
        self.fit()

    def _show_findings(self) -> None:
        assert self.state
        self.pinned = summary_blocks(self.state.findings, _CHECK_OUTPUT_LINES)
        self.draw_frame()
        self.fit()
        if self.state.findings.errors != self._shown_errors:
            self.present()

    def _button(self, action: str, roles: str, label: str) -> Content:
        return clickable(self._content([Span(self._keymap.short(action), roles), Span(f" {label}")]), action=action)

    def _content(self, line: Line) -> Content:
        spans = (
            (printable(text).replace("\n", " "), Style.from_rich_style(self.palette[roles])) for text, roles in line
        )
        return Content.assemble(*spans)
