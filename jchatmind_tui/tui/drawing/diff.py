"""A file's change, as numbered lines with its syntax, its changed words and its invisible characters marked."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, islice, repeat

from jchatmind_tui.core.diff import runs
from jchatmind_tui.core.events import StoredChange
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.proposals import FileState
from jchatmind_tui.core.text import visible
from jchatmind_tui.store.contents import ContentGoneError, Contents
from jchatmind_tui.tui.drawing.blocks import Block, Indented, Words
from jchatmind_tui.tui.drawing.code import Code
from jchatmind_tui.tui.drawing.lines import Line, Span, cut, hanging, padded, restyled, text_of, wrapped
from jchatmind_tui.tui.drawing.long_lines import CHANGED, LONG_LINE, WORD, changed_parts, shortened_context
from jchatmind_tui.workspace.comments import FileLine, Target
from jchatmind_tui.workspace.review import FileReview, Hunk, Review

CONTEXT = 3
_LOOK = {"+": ("success", "added"), "-": ("error", "removed"), " ": ("muted", "background")}
_MAX_COMPARED_CHARS = 1000
_MAX_PIECE_CHARS = 2000
_INVISIBLE = re.compile(
    "(\t|[\u00a0\u00ad\u034f\u2000-\u200d\u202f\u205f\u3000\u3164\ufe00-\ufe0f\U000e0000-\U000e01ef])"
)


Notes = Mapping[Target, Sequence[Block]]
"""The errors and comments that stand below each line."""


class DiffLine(Block):
    """One line of a diff: its number, its sign and its text."""

    def __init__(
        self,
        sign: str,
        code: Code,
        index: int,
        digits: int,
        target: FileLine,
        *,
        other: str = "",
        hunk: Hunk | None = None,
    ) -> None:
        """`other` is the line that this one replaces, or is replaced by."""
        self.target = target
        self.hunk = hunk
        self._sign = sign
        self._code = code
        self._index = index
        self._digits = digits
        self._other = other

    @property
    def gutter_width(self) -> int:
        """The cells that the number and the sign take."""
        return self._digits + 2

    def draw(self, width: int) -> list[Line]:
        colour, fill = _LOOK[self._sign]
        applies = self.hunk is None or self.hunk.accepted
        gutter = [Span(f"{self._number:>{self._digits}} ", "muted"), Span(f"{self._sign} ", colour)]
        line = _revealed(self._text(f"text on {fill}_word" if applies else ""), trailing=self._sign != " ")
        if self._sign != " " and self._lacks_newline:
            line = [*line, Span(f"  {tr('no final newline')}", "italic muted")]
        lines = hanging(gutter, wrapped(line, width - self._digits - 3, words=False))
        if not applies:
            return [restyled(line, "muted strike" if self._sign == "+" else "muted") for line in lines]
        return [[Span(text, f"on {fill} {roles}") for text, roles in padded(line, width)] for line in lines]

    def in_pieces(self, line: Line) -> Iterator["DiffLine"]:
        """Blocks that show `line` in place of this one's text. Each is short enough to be drawn quickly."""
        length = len(text_of(line))
        pieces = list(cut(line, range(_MAX_PIECE_CHARS, length, _MAX_PIECE_CHARS)))
        for number, piece in enumerate(pieces):
            yield _Piece(self, piece, is_first=number == 0, is_last=number == len(pieces) - 1)

    @property
    def _number(self) -> str:
        return str(self._index + 1)

    @property
    def _lacks_newline(self) -> bool:
        return not self._code.lines[self._index].endswith("\n")

    def _text(self, changed_roles: str) -> Line:
        line = self._code.line(self._index)
        return _with_changed_words(line, self._other, changed_roles) if changed_roles else line


class _Piece(DiffLine):
    """A part of a long line of a diff."""

    def __init__(self, whole: DiffLine, line: Line, *, is_first: bool, is_last: bool) -> None:
        super().__init__(whole._sign, whole._code, whole._index, whole._digits, whole.target, hunk=whole.hunk)
        self._line = line
        self._is_first = is_first
        self._is_last = is_last

    @property
    def _number(self) -> str:
        return super()._number if self._is_first else ""

    @property
    def _lacks_newline(self) -> bool:
        return self._is_last and super()._lacks_newline

    def _text(self, changed_roles: str) -> Line:
        return [Span(visible(text), changed_roles if roles == CHANGED else roles) for text, roles in self._line]


def heading(file: FileReview) -> Line:
    """The title of a file's diff: the kind of change, the name and the accepted line counts."""
    change = file.change
    if change.summary:
        summary = ", ".join(map(tr, change.summary.split(", ")))
        roles = "muted" if file.hunks[0].accepted else "muted strike"
        return [Span(change.name, "bold"), Span(f"  {summary}", roles)]
    verb = "Create" if change.before is None else "Delete" if change.after is None else "Edit"
    title = tr(f"Move {file.moved_from.name} → {change.name}") if file.moved_from else f"{tr(verb)} {change.name}"
    applied = [hunk for hunk in file.hunks if hunk.accepted]
    counts = sum(len(hunk.lines) for hunk in applied), sum(hunk.end - hunk.start for hunk in applied)
    line = [Span(f"{title} " if file.is_text or not file.moved_from else title, "bold"), *tally_line(*counts)]
    if file.is_text and set(file.encodings) - {"UTF-8"}:
        line.append(Span(f"  {' → '.join(file.encodings)}", "warning"))
    return line


def body(
    file: FileReview,
    before_hunk: Callable[[Hunk], Block] | None = None,
    *,
    notes: Notes | None = None,
    context: int = CONTEXT,
) -> Iterator[Block]:
    """Blocks for a file's hunks with their context, and with notes. Slow for a large file, so use a thread."""
    return _Body(file, notes or {}).blocks(before_hunk, context)


class _Body:
    """Lays out one file's diff. A line with a note is shown even if it is far from every hunk."""

    def __init__(self, file: FileReview, notes: Notes) -> None:
        new = []
        position = 0
        for hunk in file.hunks:
            new += file.old[position : hunk.start] + hunk.lines
            position = hunk.end
        new += file.old[position:]
        self._file = file
        self._notes = notes
        self._old_code = Code(file.change.name, file.old)
        self._new_code = Code(file.change.name, new)
        self._digits = len(str(max(len(file.old), len(new))))
        own = (target for target in notes if isinstance(target, FileLine) and target.file is file)
        self._noted = sorted(target.offset for target in own if not target.hunk)
        self._shift = 0
        """How many lines the hunks so far have added."""
        self._shown = 0
        """The index of the old line that follows the last one shown."""

    def blocks(self, before_hunk: Callable[[Hunk], Block] | None, context: int) -> Iterator[Block]:
        file = self._file
        for hunk, following in zip(file.hunks, [*(hunk.start for hunk in file.hunks[1:]), len(file.old)], strict=True):
            first = max(self._shown, hunk.start - context)
            yield from self._noted_lines(first)
            if before_hunk:
                yield before_hunk(hunk)
            elif self._shown and first > self._shown:
                yield self._gap()
            yield from self._unchanged(range(first, hunk.start))
            yield from self._hunk(hunk)
            yield from self._unchanged(range(hunk.end, min(hunk.end + context, following)))
        yield from self._noted_lines(len(file.old))
        yield from map(_remark, _remarks(file))
        yield from self._notes_on(FileLine.whole(file))

    def _hunk(self, hunk: Hunk) -> Iterator[Block]:
        removed = self._file.old[hunk.start : hunk.end]
        for index, other in enumerate(_paired(hunk.lines, len(removed)), hunk.start):
            target = FileLine(self._file, None, index)
            block = DiffLine("-", self._old_code, index, self._digits, target, other=other, hunk=hunk)
            yield from _changed(block, self._file.old[index], other)
            yield from self._notes_on(target)
        for offset, other in enumerate(_paired(removed, len(hunk.lines))):
            target = FileLine(self._file, hunk, offset)
            index = hunk.start + self._shift + offset
            block = DiffLine("+", self._new_code, index, self._digits, target, other=other, hunk=hunk)
            yield from _changed(block, hunk.lines[offset], other)
            yield from self._notes_on(target)
        self._shift += len(hunk.lines) - len(removed)
        self._shown = hunk.end

    def _unchanged(self, old_indices: range) -> Iterator[Block]:
        for index in old_indices:
            target = FileLine(self._file, None, index)
            block = DiffLine(" ", self._new_code, index + self._shift, self._digits, target)
            text = self._file.old[index].removesuffix("\n")
            yield from block.in_pieces(shortened_context(text)) if len(text) > LONG_LINE else [block]
            yield from self._notes_on(target)
            self._shown = index + 1

    def _noted_lines(self, end: int) -> Iterator[Block]:
        """The unchanged lines with notes that are not shown yet, up to the old index `end`."""
        for index in self._noted[bisect_left(self._noted, self._shown) : bisect_left(self._noted, end)]:
            if self._shown and index > self._shown:
                yield self._gap()
            yield from self._unchanged(range(index, index + 1))

    def _notes_on(self, target: FileLine) -> Iterator[Block]:
        return (Indented(note, self._digits + 1) for note in self._notes.get(target, ()))

    def _gap(self) -> Block:
        return _remark(f"{'⋮':>{self._digits}}")


def _paired(others: list[str], count: int) -> Iterator[str]:
    """For each of `count` lines of one side of a hunk, the line across from it, or an empty one."""
    return islice(chain(others, repeat("")), count)


def _changed(block: DiffLine, text: str, other: str) -> Iterable[Block]:
    if len(text) <= LONG_LINE:
        return [block]
    return block.in_pieces(changed_parts(text.removesuffix("\n"), other.removesuffix("\n")))


def joined(files: Iterable[FileReview], notes: Notes | None = None, context: int = CONTEXT) -> list[Block]:
    """Blocks for the diffs of several files, each under its heading."""
    blocks: list[Block] = []
    for file in files:
        blocks += [Block(), Words(heading(file)), *body(file, notes=notes, context=context)]
    return blocks[1:]


def stored_review(changes: Iterable[StoredChange], contents: Contents) -> tuple[Review, list[str]]:
    """Stored changes as a review, and a note for each whose content is gone."""
    kept = []
    gone = []
    for change in changes:
        try:
            kept.append(contents.fetch_change(change))
        except ContentGoneError as error:
            gone.append(f"{change.name}: {error}.")
    return Review(tuple(kept)), gone


def stored_diff(changes: Iterable[StoredChange], contents: Contents) -> list[Block]:
    """Blocks for the diffs of stored changes."""
    review, gone = stored_review(changes, contents)
    return [*joined(review.files), *map(_remark, gone)]


def tally_line(added: int, removed: int) -> Line:
    """The counts of added and removed lines, such as `+3 −1`."""
    counts = ((added, "+", "success"), (removed, "−", "error"))
    return [Span(f" {sign}{count}", colour) for count, sign, colour in counts if count]


def _with_changed_words(line: Line, other: str, roles: str) -> Line:
    """Mark the words that differ from `other`. Lines with little in common are left unmarked."""
    text = text_of(line)
    if not other or max(len(text), len(other)) > _MAX_COMPARED_CHARS:
        return line
    words = WORD.findall(text)
    offsets = [0, *accumulate(map(len, words))]
    stretches = list(runs(WORD.findall(other.removesuffix("\n")), words))
    if sum(offsets[run.new_end] - offsets[run.new_start] for run in stretches if run.same) * 3 < len(text):
        return line
    parts = zip(stretches, cut(line, [offsets[run.new_end] for run in stretches]), strict=False)
    return [span for run, part in parts for span in (part if run.same else restyled(part, roles))]


def _revealed(line: Line, *, trailing: bool) -> Line:
    content, spaces = cut(line, [len(text_of(line).rstrip(" "))])
    shown: Line = []
    for text, roles in content:
        for index, piece in enumerate(_INVISIBLE.split(text)):
            spelled = (
                Span("→   ", f"{roles} muted")
                if piece == "\t"
                else Span(f"‹U+{ord(piece[:1] or ' '):04X}›", f"{roles} warning")
            )
            shown.append(spelled if index % 2 else Span(piece, roles))
    return shown + [Span("·" * len(text), f"{roles} muted") for text, roles in spaces if trailing]


def _remarks(file: FileReview) -> Iterator[str]:
    before = file.before
    after = file.change.after
    if file.change.summary:
        return
    if file.moved_from and before == after:
        yield "The content stays the same."
    elif not file.is_text:
        yield f"{_described(before)} → {_described(after)}"
    elif not any(hunk.lines or hunk.end > hunk.start for hunk in file.hunks):
        differs = before and after and before.data != after.data
        yield "Only the line endings or the encoding differ." if differs else "No line differs."
    if before and after and before.mode != after.mode:
        yield f"Mode {before.mode & 0o7777:o} → {after.mode & 0o7777:o}"


def _described(state: FileState | None) -> str:
    if state is None:
        return tr("nothing")
    return tr(f"a link to {state.data.decode(errors='replace')}" if state.is_link else f"{len(state.data):,} bytes")


def _remark(text: str) -> Block:
    return Words([Span(tr(text), "muted")])
