"""A file's change, as numbered lines with its syntax, its changed words and its invisible characters marked."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain, islice, repeat

from jchatmind_tui.core.diff import runs
from jchatmind_tui.core.events import StoredChange
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.proposals import FileState
from jchatmind_tui.core.text import visible
from jchatmind_tui.store.contents import ContentGoneError, Contents
from jchatmind_tui.tui.drawing.blocks import Block, Words
from jchatmind_tui.tui.drawing.code import Code
from jchatmind_tui.tui.drawing.lines import Line, Span, cut, hanging, padded, restyled, text_of, wrapped
from jchatmind_tui.tui.drawing.long_lines import CHANGED, LONG_LINE, WORD, changed_parts, shortened_context
from jchatmind_tui.workspace.review import FileReview, Hunk, Review

_CONTEXT = 3
_LOOK = {"+": ("success", "added"), "-": ("error", "removed"), " ": ("muted", "background")}
_MAX_COMPARED_CHARS = 1000
_MAX_PIECE_CHARS = 2000
_INVISIBLE = re.compile(
    "(\t|[\u00a0\u00ad\u034f\u2000-\u200d\u202f\u205f\u3000\u3164\ufe00-\ufe0f\U000e0000-\U000e01ef])"
)


class _DiffLine(Block):
    """One line of a diff: its number, its sign and its text."""

    def __init__(
        self, sign: str, code: Code, index: int, digits: int, *, other: str = "", hunk: Hunk | None = None
    ) -> None:
        """`other` is the line that this one replaces, or is replaced by."""
        self._sign = sign
        self._code = code
        self._index = index
        self._digits = digits
        self._other = other
        self._hunk = hunk

    def draw(self, width: int) -> list[Line]:
        colour, fill = _LOOK[self._sign]
        applies = self._hunk is None or self._hunk.accepted
        gutter = [Span(f"{self._number:>{self._digits}} ", "muted"), Span(f"{self._sign} ", colour)]
        line = _revealed(self._text(f"text on {fill}_word" if applies else ""), trailing=self._sign != " ")
        if self._sign != " " and self._lacks_newline:
            line = [*line, Span(f"  {tr('no final newline')}", "italic muted")]
        lines = hanging(gutter, wrapped(line, width - self._digits - 3, words=False))
        if not applies:
            return [restyled(line, "muted strike" if self._sign == "+" else "muted") for line in lines]
        return [[Span(text, f"on {fill} {roles}") for text, roles in padded(line, width)] for line in lines]

    def in_pieces(self, line: Line) -> Iterator["_DiffLine"]:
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


class _Piece(_DiffLine):
    """A part of a long line of a diff."""

    def __init__(self, whole: _DiffLine, line: Line, *, is_first: bool, is_last: bool) -> None:
        super().__init__(whole._sign, whole._code, whole._index, whole._digits, hunk=whole._hunk)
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


def body(file: FileReview, before_hunk: Callable[[Hunk], Block] | None = None) -> Iterator[Block]:
    """Blocks for a file's hunks with their context. Slow for a large file, so use a thread."""
    new = []
    position = 0
    for hunk in file.hunks:
        new += file.old[position : hunk.start] + hunk.lines
        position = hunk.end
    new += file.old[position:]
    old_code = Code(file.change.name, file.old)
    new_code = Code(file.change.name, new)
    digits = len(str(max(len(file.old), len(new))))
    shift = 0
    shown = 0
    for hunk, following in zip(file.hunks, [*(hunk.start for hunk in file.hunks[1:]), len(file.old)], strict=True):
        first = max(shown, hunk.start - _CONTEXT)
        if before_hunk:
            yield before_hunk(hunk)
        elif hunk is not file.hunks[0] and first > shown:
            yield _remark(f"{'⋮':>{digits}}")
        yield from _context(new_code, range(first + shift, hunk.start + shift), digits)
        removed = file.old[hunk.start : hunk.end]
        for index, other in enumerate(_paired(hunk.lines, len(removed)), hunk.start):
            block = _DiffLine("-", old_code, index, digits, other=other, hunk=hunk)
            yield from _changed(block, file.old[index], other)
        for index, other in enumerate(_paired(removed, len(hunk.lines)), hunk.start + shift):
            block = _DiffLine("+", new_code, index, digits, other=other, hunk=hunk)
            yield from _changed(block, new[index], other)
        shift = shift + len(hunk.lines) - len(removed)
        shown = min(hunk.end + _CONTEXT, following)
        yield from _context(new_code, range(hunk.end + shift, shown + shift), digits)
    yield from map(_remark, _remarks(file))


def _paired(others: list[str], count: int) -> Iterator[str]:
    """For each of `count` lines of one side of a hunk, the line across from it, or an empty one."""
    return islice(chain(others, repeat("")), count)


def _context(code: Code, indices: range, digits: int) -> Iterator[Block]:
    for index in indices:
        block = _DiffLine(" ", code, index, digits)
        text = code.lines[index].removesuffix("\n")
        yield from block.in_pieces(shortened_context(text)) if len(text) > LONG_LINE else [block]


def _changed(block: _DiffLine, text: str, other: str) -> Iterable[Block]:
    if len(text) <= LONG_LINE:
        return [block]
    return block.in_pieces(changed_parts(text.removesuffix("\n"), other.removesuffix("\n")))


def joined(files: Iterable[FileReview]) -> list[Block]:
    """Blocks for the diffs of several files, each under its heading."""
    return [block for file in files for block in (Block(), Words(heading(file)), *body(file))][1:]


def stored_diff(changes: Iterable[StoredChange], contents: Contents) -> list[Block]:
    """Blocks for the diffs of stored changes, with a note for each whose content is gone."""
    kept = []
    gone = []
    for change in changes:
        try:
            kept.append(contents.fetch_change(change))
        except ContentGoneError as error:
            gone.append(_remark(f"{change.name}: {error}."))
    return joined(Review(tuple(kept)).files) + gone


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
