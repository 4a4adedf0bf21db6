"""The blocks of the full review, and the places among them at which the cursor stops."""

from bisect import bisect_right
from itertools import islice, takewhile

from jchatmind_tui.core.findings import Diagnostic
from jchatmind_tui.core.language import tr
from jchatmind_tui.tui.drawing.blocks import Block, Words, printable, rehearse
from jchatmind_tui.tui.drawing.diff import DiffLine, Notes, body, heading
from jchatmind_tui.tui.drawing.lines import Line, Span, clipped, width_of
from jchatmind_tui.tui.drawing.proposal import StepBlock, preamble, presented
from jchatmind_tui.tui.review.state import ReviewState
from jchatmind_tui.workspace.comments import FileLine, Target
from jchatmind_tui.workspace.review import FileReview, Hunk

_STATES = {"accepted": ("✓", "success"), "edited": ("✎", "accent"), "rejected": ("✗", "error")}


class _Heading(Block):
    """A file's name, with the counts of the lines that are accepted so far."""

    def __init__(self, file: FileReview) -> None:
        self._file = file

    def draw(self, width: int) -> list[Line]:
        return Words(heading(self._file)).draw(width)


class HunkBar(Block):
    """The rule above a hunk, which shows its number and whether it is accepted."""

    def __init__(self, file: FileReview, hunk: Hunk, label: str, *, shows_state: bool) -> None:
        self.file = file
        self.hunk = hunk
        self.is_current = False
        self._label = label
        self._shows_state = shows_state

    def draw(self, width: int) -> list[Line]:
        mark, colour = _STATES[self.hunk.state]
        state = f"{mark} {tr(self.hunk.state)}"
        if self.hunk.reason:
            state += f": {printable(self.hunk.reason)}"
        line = [
            Span(f"{'▶' if self.is_current else ' '} {self._label} ", "bold accent" if self.is_current else "muted")
        ]
        if self._shows_state:
            line = clipped([*line, Span(f" {state} ", colour)], width)
        rule = Span("━", "accent") if self.is_current else Span("─", "border")
        return [[*line, Span(rule.text * (width - width_of(line)), rule.roles)]]


class Layout:
    """The blocks that show a review, with a bar above each hunk. Slow to build, so use a thread."""

    def __init__(self, state: ReviewState, notes: Notes, errors: tuple[Diagnostic, ...], *, can_mark: bool) -> None:
        """`errors` are those that the notes show."""
        self.errors = errors
        review = state.review
        hunks = review.hunks
        self.bars = [
            HunkBar(file, hunk, f"{number} / {len(hunks)}", shows_state=can_mark)
            for number, (file, hunk) in enumerate(hunks, 1)
        ]
        self._headings = {file: _Heading(file) for file in review.files}
        if hunks or not can_mark:
            bars = iter(self.bars)
            self.blocks = preamble(state.question)
            for file in review.files:
                self.blocks += [Block(), self._headings[file], *body(file, lambda _: next(bars), notes=notes)]
        else:
            title, blocks = presented(state.question, review, notes)
            self.blocks = [Block(), Words(title), Block(), *blocks]
        self.bar_positions = [index for index, block in enumerate(self.blocks) if isinstance(block, HunkBar)]
        self.targets = {index: target for index, block in enumerate(self.blocks) if (target := _target_of(block))}
        """What a comment would be about, for each block that can have one, by the block's index."""
        self.stops = list(self.targets)
        rehearse(self.blocks)

    def bar_number_at(self, position: int) -> int:
        """The index, among the bars, of the one that a block stands under."""
        return max(0, bisect_right(self.bar_positions, position) - 1)

    def first_change(self, bar_number: int) -> int:
        """The position of the first line that a hunk adds, or else removes. That of its bar if it has no lines."""
        start = self.bar_positions[bar_number]
        hunk = self.bars[bar_number].hunk
        positions = (
            start + 1 + offset for offset, block in enumerate(self._under(start)) if _is_main_line(block, hunk)
        )
        return next(positions, start)

    def redraw(self, bar_number: int) -> None:
        """Have one hunk and its file's heading drawn again. All the other blocks keep their lines."""
        bar = self.bars[bar_number]
        for block in [self._headings[bar.file], bar, *self._under(self.bar_positions[bar_number])]:
            block.forget()

    def _under(self, position: int) -> list[Block]:
        return list(takewhile(lambda block: not isinstance(block, HunkBar), islice(self.blocks, position + 1, None)))


def _is_main_line(block: Block, hunk: Hunk) -> bool:
    return isinstance(block, DiffLine) and block.hunk is hunk and (block.target.hunk is hunk or not hunk.lines)


def _target_of(block: Block) -> Target | None:
    if isinstance(block, HunkBar) and not block.hunk.lines and block.hunk.start == block.hunk.end:
        return FileLine.whole(block.file)
    return block.target if isinstance(block, DiffLine | StepBlock) else None
