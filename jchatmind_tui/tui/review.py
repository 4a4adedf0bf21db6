"""The full review. It was opened on purpose, so here plain letters work."""

import asyncio
from itertools import islice, takewhile
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from jchatmind_tui.core.errors import SetupError, ToolError
from jchatmind_tui.core.proposals import Answer, Question
from jchatmind_tui.core.rules import rules_for, rules_for_write
from jchatmind_tui.tui.dialogs import Chooser, Dialog, Option, Page, ask_for_text
from jchatmind_tui.tui.drawing.blocks import Block, Words, printable, rehearse
from jchatmind_tui.tui.drawing.diff import body, heading
from jchatmind_tui.tui.drawing.lines import Line, Span, clipped, width_of
from jchatmind_tui.tui.drawing.proposal import presented, warnings
from jchatmind_tui.tui.editor import edit
from jchatmind_tui.tui.language import tr
from jchatmind_tui.tui.lineview import Place
from jchatmind_tui.workspace.review import FileReview, Hunk, Review
from jchatmind_tui.workspace.syntax import syntax_error

_STATES = {"accepted": ("✓", "success"), "edited": ("✎", "accent"), "rejected": ("✗", "error")}
_HUNK_KEYS = "y/n hunk · e edit · r reason · a always · j/k move · Enter apply · Esc"
_WHOLE_KEYS = "y approve · n reject · r reject with a reason · a always allow · Esc back"


class _Heading(Block):
    """Its counts follow the marks."""

    def __init__(self, file: FileReview) -> None:
        self._file = file

    def draw(self, width: int) -> list[Line]:
        return Words(heading(self._file)).draw(width)


class _HunkBar(Block):
    def __init__(self, hunk: Hunk, label: str) -> None:
        self._hunk, self._label, self.is_current = hunk, label, False

    def draw(self, width: int) -> list[Line]:
        mark, colour = _STATES[self._hunk.state]
        state = f"{mark} {tr(self._hunk.state)}" + f": {printable(self._hunk.reason)}" * bool(self._hunk.reason)
        frame = "bold accent" if self.is_current else "muted"
        line = clipped(
            [Span(f"{'▶' if self.is_current else ' '} {self._label}  ", frame), Span(f"{state} ", colour)], width
        )
        rule = Span("━", "accent") if self.is_current else Span("─", "border")
        return [[*line, Span(rule.text * (width - width_of(line)), rule.roles)]]


class ReviewScreen(Dialog[Answer]):
    """Marks are made on the `Review` itself, so they hold if the user goes back and presses Ctrl+Y."""

    DEFAULT_CLASSES = "-reviewing"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "mark(True)"),
        Binding("n", "mark(False)"),
        Binding("j,right", "move(1)"),
        Binding("k,left", "move(-1)"),
        Binding("e", "edit"),
        Binding("r", "reject_with_reason"),
        Binding("a", "always"),
        Binding("enter", "apply"),
    ]

    def __init__(self, question: Question, review: Review) -> None:
        super().__init__(tr("Review"), tr(_HUNK_KEYS if review.files else _WHOLE_KEYS))
        self._question, self._review, self._current = question, review, 0
        self._page = Page()
        self._problem = ""
        self._hunks: list[tuple[FileReview, Hunk]] = []
        self._bars: list[_HunkBar] = []
        self._headings: dict[FileReview, _Heading] = {}
        self._blocks: list[Block] = []

    def compose(self) -> ComposeResult:
        yield self.framed(self._page)

    def on_mount(self) -> None:
        self._show(0)

    def action_mark(self, accepted: bool, reason: str = "") -> None:
        if not self._review.files:
            self.dismiss(Answer("approved" if accepted else "rejected", reason))
            return
        _, hunk = self._hunks[self._current]
        hunk.accepted, hunk.reason = accepted, reason
        self.action_move(1)

    def action_move(self, step: int) -> None:
        self._problem = ""
        self._show(self._current + step)

    async def action_edit(self) -> None:
        if not self._review.files:
            return
        file, hunk = self._hunks[self._current]
        try:
            if not file.is_editable:
                raise SetupError("Only text that is being written can be edited.")
            text = edit(self.app, file.text, file.change.name, hunk.start + 1)
            await asyncio.to_thread(file.rewrite, text)
            self._problem = await asyncio.to_thread(lambda: " ".join(map(syntax_error, file.outcome())))
        except (SetupError, ToolError) as error:
            self._problem = str(error)
        await asyncio.to_thread(self.lay_out)
        self._show(self._current)

    def action_reject_with_reason(self) -> None:
        def reject(reason: str | None) -> None:
            if reason is not None:
                self.action_mark(False, reason)

        self.app.push_screen(ask_for_text(tr("Reject"), tr("Why? The model is told.")), reject)

    def action_always(self) -> None:
        if self._review.files:
            rules = rules_for_write(self._hunks[self._current][0].change.name)
        else:
            rules = rules_for(self._question.proposal)

        def allow(picked: int | None) -> None:
            if picked is not None:
                self.dismiss(Answer("approved", rule=rules[picked]))

        if rules:
            text = tr("Apply this, and from now on allow in this project:")
            self.app.push_screen(Chooser(tr("Always allow"), text, [*map(Option, rules)]), allow)

    def action_apply(self) -> None:
        self.dismiss(Answer("approved"))

    def lay_out(self) -> None:
        """Call it before it is shown. Only an edit needs it again: marks and moves redraw what they touch."""
        self._hunks, blocks = self._review.hunks, warnings(self._question)
        self._bars = [_HunkBar(hunk, f"{n} / {len(self._hunks)}") for n, (_, hunk) in enumerate(self._hunks, 1)]
        bars = iter(self._bars)
        self._headings = {file: _Heading(file) for file in self._review.files}
        for file in self._review.files:
            blocks += [Block(), self._headings[file], *body(file, lambda _: next(bars))]
        if not self._hunks:
            title, blocks = presented(self._question, self._review)
            blocks = [Block(), Words(title), Block(), *blocks]
        rehearse(blocks)
        self._blocks, self._current = blocks, min(self._current, len(self._hunks) - 1)

    def _show(self, current: int) -> None:
        page = self._page
        page.blocks = self._blocks
        if self._hunks:
            self._set_current(False)
            self._current = max(0, min(current, len(self._hunks) - 1))
            position, places = self._set_current(True), page.places
            accepted = sum(hunk.accepted for _, hunk in self._hunks)
            self.retitle(tr(self._problem or f"Review · {accepted} of {len(self._hunks)} will be applied"))
            if not (places and places[0].block <= position <= (places[0].block + places[-1].block) // 2):
                page.top = Place(max(0, position - 2) if self._current else 0, 0)
        page.draw_frame()

    def _set_current(self, is_current: bool) -> int:
        """Returns where the hunk's bar is."""
        bar = self._bars[self._current]
        self._headings[self._hunks[self._current][0]].forget()
        bar.is_current, position = is_current, self._blocks.index(bar)
        for block in [bar, *takewhile(lambda b: not isinstance(b, _HunkBar), islice(self._blocks, position + 1, None))]:
            block.forget()
        return position
