"""A question while it is open: the user's marks and comments, and what its checks have found."""

import asyncio
from collections import defaultdict
from collections.abc import Callable

from msgspec.structs import replace

from jchatmind_tui.core.findings import Findings
from jchatmind_tui.core.proposals import Answer, Question
from jchatmind_tui.tui.drawing.blocks import Block, Words
from jchatmind_tui.tui.drawing.diff import Notes
from jchatmind_tui.tui.drawing.findings import error_note
from jchatmind_tui.tui.drawing.lines import Span
from jchatmind_tui.workspace.comments import FileLine, Target, as_message
from jchatmind_tui.workspace.review import Review

_MAX_ERRORS_SHOWN = 200


class ReviewState:
    """What the approval pane and the full review share, so that marks made in one hold in the other."""

    def __init__(self, question: Question, review: Review) -> None:
        self.question = question
        self.review = review
        self.comments: dict[Target, str] = {}
        self.listeners: list[Callable[[], None]] = []
        """Each is called when the findings change."""
        self._in_order = asyncio.Lock()

    @property
    def findings(self) -> Findings:
        return self.question.checks.findings if self.question.checks else Findings()

    def announce(self) -> None:
        for listener in self.listeners:
            listener()

    async def check_the_choice(self) -> None:
        """Have the checks look at the hunks that are accepted now."""
        async with self._in_order:
            if self.question.checks:
                self.question.checks.choose(await asyncio.to_thread(self.review.outcome))

    def move_comments(self) -> None:
        """Keep each comment on its line after the user has edited a file. Those that meet on one line are joined."""
        moved: dict[Target, list[str]] = defaultdict(list)
        for target, text in self.comments.items():
            moved[target.after_rewrite() if isinstance(target, FileLine) else target].append(text)
        self.comments = {target: " ".join(texts) for target, texts in moved.items()}

    def notes(self) -> Notes:
        """The errors and the comments, by their lines."""
        notes: dict[Target, list[Block]] = defaultdict(list)
        files = {file.change.name: file for file in self.review.files}
        for error in self.findings.errors[:_MAX_ERRORS_SHOWN]:
            notes[FileLine.at(files[error.file], error.line)].append(error_note(error))
        for target, text in self.comments.items():
            notes[target].append(Words([Span(text, "accent")], [Span("╰ › ", "bold accent")]))
        return dict(notes)

    def completed(self, answer: Answer) -> Answer:
        """An answer with the marks and the comments. An approval covers only the accepted hunks. Use a thread."""
        if answer.verdict == "approved":
            answer = replace(self.review.answer(), rule=answer.rule, always=answer.always)
        else:
            for _, hunk in self.review.hunks:
                hunk.accepted = False
        return replace(answer, comments=as_message(self.comments))
