"""The full review of a proposal that waits for an answer."""

import asyncio
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType

from jchatmind_tui.core.errors import SetupError, ToolError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.proposals import Answer, Plan
from jchatmind_tui.core.rules import rules_for, rules_for_write
from jchatmind_tui.tui.details import DetailsViewer
from jchatmind_tui.tui.dialogs import Chooser, Option, ask_for_text
from jchatmind_tui.tui.drawing.findings import CheckBlock, summary_blocks
from jchatmind_tui.tui.editor import edit
from jchatmind_tui.tui.review.base import CommentingScreen
from jchatmind_tui.tui.review.layout import HunkBar, Layout
from jchatmind_tui.tui.review.state import ReviewState
from jchatmind_tui.workspace.syntax import syntax_error

_HUNK_KEYS = "y/n hunk · j/k move · c comment · e edit · a always · Enter apply · Esc"
_PLAN_KEYS = "↑↓ step · c comment · y approve · n send back with the comments · Esc"
_WHOLE_KEYS = "y approve · n reject · r reject with a reason · a always allow · Esc back"
_SCREEN_ROWS_PER_OUTPUT_LINE = 7


class ReviewScreen(CommentingScreen[Answer]):
    """A proposal in full, hunk by hunk, with its checks below it."""

    CAN_MARK = True
    DEFAULT_CLASSES = "-reviewing"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "mark(True)"),
        Binding("n", "mark(False)"),
        Binding("e", "edit"),
        Binding("r", "reject_with_reason"),
        Binding("a", "always"),
        Binding("o", "open_check"),
        Binding("enter", "apply"),
    ]

    def __init__(self, state: ReviewState, content: Layout) -> None:
        self._is_plan = isinstance(state.question.proposal, Plan)
        other_keys = _PLAN_KEYS if self._is_plan else _WHOLE_KEYS
        super().__init__(tr(_HUNK_KEYS if state.review.files else other_keys), state, content)
        self._problem = ""

    @property
    def _bar(self) -> HunkBar:
        return self.content.bars[self.bar_number]

    def heading(self) -> str:
        bars = self.content.bars
        accepted = sum(bar.hunk.accepted for bar in bars)
        return tr(self._problem or (f"Review · {accepted} of {len(bars)} will be applied" if bars else "Review"))

    def on_mount(self) -> None:
        self.state.listeners.append(self._show_findings)
        self._show_findings()

    def on_unmount(self) -> None:
        if self._show_findings in self.state.listeners:
            self.state.listeners.remove(self._show_findings)

    def action_mark(self, accepted: bool, reason: str = "") -> None:
        """Accept or reject the current hunk, or the whole proposal if it changes no file."""
        if not self.content.bars:
            self.dismiss(Answer("approved" if accepted else "rejected", reason))
            return
        hunk = self._bar.hunk
        hunk.accepted = accepted
        hunk.reason = reason
        self.content.redraw(self.bar_number)
        # The app's worker, since the user may leave this screen at once.
        self.app.run_worker(self.state.check_the_choice())
        self.action_move(1)

    def action_move(self, step: int) -> None:
        if step:
            self._problem = ""
        super().action_move(step)

    async def action_edit(self) -> None:
        if not self.content.bars:
            return
        file = self._bar.file
        try:
            if not file.is_editable:
                raise SetupError("Only text that is being written can be edited.")
            text = await edit(self.app, file.text, file.change.name, self._bar.hunk.start + 1)
            await asyncio.to_thread(file.rewrite, text)
            self.state.move_comments()
            self._problem = await asyncio.to_thread(lambda: " ".join(map(syntax_error, file.outcome())))
        except (SetupError, ToolError) as error:
            self._problem = str(error)
        await self.state.check_the_choice()
        await self.lay_out_again()

    def action_reject_with_reason(self) -> None:
        def reject(reason: str | None) -> None:
            if reason is not None:
                self.action_mark(False, reason)

        self.app.push_screen(ask_for_text(tr("Reject"), tr("Why? The model is told.")), reject)

    def action_always(self) -> None:
        """Approve, and save a rule that allows such actions from now on."""
        if self.content.bars:
            rules = rules_for_write(self._bar.file.change.name)
        else:
            rules = rules_for(self.state.question.proposal)

        def allow(picked: int | None) -> None:
            if picked is not None:
                self.dismiss(Answer("approved", rule=rules[picked]))

        if rules:
            text = tr("Apply this, and from now on allow in this project:")
            self.app.push_screen(Chooser(tr("Always allow"), text, [*map(Option, rules)]), allow)

    def action_open_check(self) -> None:
        """Show all that the check command printed."""
        if self.state.findings.run:
            block = CheckBlock(self.state.findings, output_lines=0)
            self.app.push_screen(DetailsViewer([block], block))

    def action_apply(self) -> None:
        """Apply what is marked. A plan with comments goes back to the model instead, since they may change it."""
        self.dismiss(Answer("rejected" if self._is_plan and self.state.comments else "approved"))

    def _show_findings(self) -> None:
        findings = self.state.findings
        self.page.pinned = summary_blocks(findings, max(1, self.app.size.height // _SCREEN_ROWS_PER_OUTPUT_LINE))
        self.page.draw_frame()
        self._show_errors()

    @work(group="errors", exclusive=True)
    async def _show_errors(self) -> None:
        if self.state.findings.errors != self.content.errors:
            await self.lay_out_again()
