"""The full review. It was opened on purpose, so here plain letters work."""

import asyncio
from itertools import islice, takewhile
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from jchatmind_tui.core.errors import SetupError, ToolError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.proposals import Answer, Question
from jchatmind_tui.core.rules import rules_for, rules_for_write
from jchatmind_tui.tui.dialogs import Chooser, Dialog, Option, Page, ask_for_text
from jchatmind_tui.tui.drawing.blocks import Block, Words, printable, rehearse
from jchatmind_tui.tui.drawing.diff import body, heading
from jchatmind_tui.tui.drawing.lines import Line, Span, clipped, width_of
from jchatmind_tui.tui.drawing.proposal import preamble, presented
from jchatmind_tui.tui.editor import edit
from jchatmind_tui.tui.lineview import Place
from jchatmind_tui.workspace.review import FileReview, Hunk, Review
from jchatmind_tui.workspace.syntax import syntax_error

_STATES = {"accepted": ("✓", "success"), "edited": ("✎", "accent"), "rejected": ("✗", "error")}
_HUNK_KEYS = "y/n hunk · e edit · r reason · a always · j/k move · Enter apply · Esc"
_WHOLE_KEYS = "y approve · n reject · r reject with a reason · a always allow · Esc back"


class _Heading(Block):
    """A file's name, with the counts of the lines that are accepted so far."""

    def __init__(self, file: FileReview) -> None:
        self._file = file

    def draw(self, width: int) -> list[Line]:
        return Words(heading(self._file)).draw(width)


class _HunkBar(Block):
    """The rule above a hunk, which shows its number and whether it is accepted."""

    def __init__(self, file: FileReview, hunk: Hunk, label: str) -> None:
        self.file = file
        self.hunk = hunk
        self.is_current = False
        self._label = label

    def draw(self, width: int) -> list[Line]:
        mark, colour = _STATES[self.hunk.state]
        state = f"{mark} {tr(self.hunk.state)}"
        if self.hunk.reason:
            state += f": {printable(self.hunk.reason)}"
        frame = "bold accent" if self.is_current else "muted"
        line = clipped(
            [Span(f"{'▶' if self.is_current else ' '} {self._label}  ", frame), Span(f"{state} ", colour)], width
        )
        rule = Span("━", "accent") if self.is_current else Span("─", "border")
        return [[*line, Span(rule.text * (width - width_of(line)), rule.roles)]]


class _Layout:
    """The blocks that show a review, with a bar above each hunk. Slow to build, so use a thread."""

    def __init__(self, question: Question, review: Review) -> None:
        hunks = review.hunks
        self.bars = [_HunkBar(file, hunk, f"{number} / {len(hunks)}") for number, (file, hunk) in enumerate(hunks, 1)]
        self._headings = {file: _Heading(file) for file in review.files}
        if hunks:
            bars = iter(self.bars)
            self.blocks = preamble(question)
            for file in review.files:
                self.blocks += [Block(), self._headings[file], *body(file, lambda _: next(bars))]
        else:
            title, blocks = presented(question, review)
            self.blocks = [Block(), Words(title), Block(), *blocks]
        rehearse(self.blocks)

    def redraw(self, bar: _HunkBar) -> None:
        """Have one hunk and its file's heading drawn again. All the other blocks keep their lines."""
        following = islice(self.blocks, self.blocks.index(bar) + 1, None)
        hunk_blocks = takewhile(lambda block: not isinstance(block, _HunkBar), following)
        for block in [self._headings[bar.file], bar, *hunk_blocks]:
            block.forget()


class ReviewScreen(Dialog[Answer]):
    """A proposal in full, hunk by hunk.

    Marks are made on the `Review` itself, so they hold if the user goes back and presses Ctrl+Y.
    """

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

    def __init__(self, question: Question, review: Review, layout: _Layout) -> None:
        super().__init__(tr("Review"), tr(_HUNK_KEYS if review.files else _WHOLE_KEYS))
        self._question = question
        self._review = review
        self._content = layout
        self._current = 0
        self._page = Page()
        self._problem = ""

    @classmethod
    async def create(cls, question: Question, review: Review) -> "ReviewScreen":
        """Make the screen. A long diff is laid out in a thread."""
        return cls(question, review, await asyncio.to_thread(_Layout, question, review))

    @property
    def _current_bar(self) -> _HunkBar:
        return self._content.bars[self._current]

    def compose(self) -> ComposeResult:
        yield self.framed(self._page)

    def on_mount(self) -> None:
        self._show(0)

    def action_mark(self, accepted: bool, reason: str = "") -> None:
        """Accept or reject the current hunk, or the whole proposal if it changes no file."""
        if not self._review.files:
            self.dismiss(Answer("approved" if accepted else "rejected", reason))
            return
        hunk = self._current_bar.hunk
        hunk.accepted = accepted
        hunk.reason = reason
        self.action_move(1)

    def action_move(self, step: int) -> None:
        self._problem = ""
        self._show(self._current + step)

    async def action_edit(self) -> None:
        if not self._review.files:
            return
        file = self._current_bar.file
        hunk = self._current_bar.hunk
        try:
            if not file.is_editable:
                raise SetupError("Only text that is being written can be edited.")
            text = edit(self.app, file.text, file.change.name, hunk.start + 1)
            await asyncio.to_thread(file.rewrite, text)
            self._problem = await asyncio.to_thread(lambda: " ".join(map(syntax_error, file.outcome())))
        except (SetupError, ToolError) as error:
            self._problem = str(error)
        self._content = await asyncio.to_thread(_Layout, self._question, self._review)
        self._show(self._current)

    def action_reject_with_reason(self) -> None:
        def reject(reason: str | None) -> None:
            if reason is not None:
                self.action_mark(False, reason)

        self.app.push_screen(ask_for_text(tr("Reject"), tr("Why? The model is told.")), reject)

    def action_always(self) -> None:
        """Approve, and save a rule that allows such actions from now on."""
        if self._review.files:
            file = self._current_bar.file
            rules = rules_for_write(file.change.name)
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

    def _show(self, index: int) -> None:
        """Draw the page, with the hunk nearest to `index` as the current one."""
        page = self._page
        bars = self._content.bars
        page.blocks = self._content.blocks
        if bars:
            self._current = max(0, min(index, len(bars) - 1))
            for bar in bars:
                if bar.is_current or bar is self._current_bar:
                    bar.is_current = bar is self._current_bar
                    self._content.redraw(bar)
            accepted = sum(bar.hunk.accepted for bar in bars)
            self.retitle(tr(self._problem or f"Review · {accepted} of {len(bars)} will be applied"))
            position = self._content.blocks.index(self._current_bar)
            places = page.places
            is_in_upper_half = places and places[0].block <= position <= (places[0].block + places[-1].block) // 2
            if not is_in_upper_half:
                page.top = Place(max(0, position - 2) if self._current else 0, 0)
        page.draw_frame()
