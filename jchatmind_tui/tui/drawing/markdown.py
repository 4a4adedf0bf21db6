"""Cutting Markdown into blocks as it streams, so that only its open tail is ever drawn again."""

import re
import textwrap
from functools import cache

from jchatmind_tui.tui.drawing.blocks import Block, rehearse, runs_of
from jchatmind_tui.tui.drawing.code import Code, CodeLine
from jchatmind_tui.tui.drawing.lines import Line
from jchatmind_tui.tui.drawing.prose import Prose

_OPENING_FENCE = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,})\s*(\S*)")
_MAX_PROSE_LINES = 80
_MAX_LAZY_CHARS = 4000


class _Fence:
    def __init__(self, opening: re.Match[str]) -> None:
        self._margin = len(opening[1])
        self._marker = opening[2]
        self._code = Code(opening[3])
        self._blocks: list[Block] = []

    def is_closed_by(self, line: str) -> bool:
        indent = len(line) - len(line.lstrip())
        return indent < self._margin + 4 and line.strip().startswith(self._marker) and self.may_close(line)

    def may_close(self, line: str) -> bool:
        """Whether the line has only fence characters and blanks, and so may turn out to be the closing fence."""
        return not line.strip().strip(self._marker[0])

    def add(self, line: str) -> Block:
        self._code.lines.append(self._dedented(line))
        self._blocks.append(CodeLine(self._code, len(self._blocks), self._margin))
        return self._blocks[-1]

    def preview(self, line: str) -> Block:
        """A block for an unfinished line, without adding the line to the code."""
        return CodeLine(Code(self._code.language, [self._dedented(line)]), 0, self._margin)

    def close(self) -> None:
        """Mark the code as finished, and have its lines drawn afresh."""
        self._code.finished = True
        for block in self._blocks:
            block.forget()

    def _dedented(self, line: str) -> str:
        return line[: self._margin].lstrip(" ") + line[self._margin :]


class MarkdownStream:
    """An incremental splitter that turns streamed Markdown into blocks."""

    def __init__(self) -> None:
        self._partial = ""
        self._prose: list[str] = []
        self._fence: _Fence | None = None
        self._needs_gap = True

    def feed(self, text: str) -> list[Block]:
        """Add text, and return the blocks that it completes."""
        *lines, rest = (self._partial + text).split("\n")
        *runs, self._partial = runs_of(rest)
        whole = [run for line in lines for run in runs_of(line.removesuffix("\r"))]
        return [block for line in whole + runs for block in self._take(line)]

    def tail(self) -> list[Block]:
        """Temporary blocks for the text that is not complete yet."""
        if self._fence:
            return [] if self._fence.may_close(self._partial) else [self._fence.preview(self._partial)]
        opening = self._partial.lstrip().startswith(("``", "~~~"))
        return self._prose_blocks(self._prose if opening else [*self._prose, self._partial])

    def finish(self) -> list[Block]:
        """End the stream, and return the remaining blocks."""
        blocks = self.feed("\n") if self._partial else []
        if self._fence:
            self._fence.close()
        return blocks + self._flush()

    def _take(self, line: str) -> list[Block]:
        """Take in one complete line, and return the blocks that it finishes."""
        if self._fence and self._fence.is_closed_by(line):
            self._fence.close()
            self._fence = None
            return []
        if self._fence:
            return [self._fence.add(line)]
        if opening := _OPENING_FENCE.match(line):
            self._fence = _Fence(opening)
            return [*self._flush(), Block()]
        blocks = []
        if self._prose and line[:1].strip() and (not self._prose[-1].strip() or self._prose[0].startswith(" ")):
            blocks = self._flush()
        elif len(self._prose) >= _MAX_PROSE_LINES and (line[:1].strip() or len(self._prose) >= 3 * _MAX_PROSE_LINES):
            header = self._prose[:2] if line.startswith("|") and re.fullmatch(r"[ :|-]+", self._prose[1]) else []
            blocks = self._flush()
            self._prose = header
            self._needs_gap = False
        if self._prose or line.strip():
            self._prose.append(line)
        return blocks

    def _flush(self) -> list[Block]:
        """Return the pending prose as blocks, and begin a new stretch of prose."""
        blocks = self._prose_blocks(self._prose)
        self._prose = []
        self._needs_gap = True
        return blocks

    def _prose_blocks(self, lines: list[str]) -> list[Block]:
        source = "\n".join(lines).strip("\n")
        if not source.strip():
            return []
        # Text that goes on with a list item after a fence keeps the item's margin.
        dedented = textwrap.dedent(source) if source[0] == " " else source
        prose = Prose(dedented, margin=source.find(source.lstrip()[0]) - dedented.find(dedented.lstrip()[0]))
        return [Block(), prose] if self._needs_gap else [prose]


def markdown(text: str) -> list[Block]:
    """Blocks for a complete Markdown text. Each paragraph, also the first, has a blank line before it."""
    stream = MarkdownStream()
    return stream.feed(text) + stream.finish()


class _LazyMarkdown(Block):
    def __init__(self, text: str) -> None:
        self._text = text

    def draw(self, width: int) -> list[Line]:
        return [line for block in markdown(self._text) for line in block.draw(width)]


def whole_reply(text: str) -> list[Block]:
    """Blocks for a finished reply. A short reply is parsed only when it comes into view, to make resuming fast."""
    return [_LazyMarkdown(text)] if 0 < len(text.strip()) <= _MAX_LAZY_CHARS else markdown(text)


@cache
def load_ahead() -> None:
    """Load the Markdown parser and lexers early, so that their first use does not stall the screen."""
    # Python's lexer is by far the slowest to load.
    rehearse(markdown("Prose\n```python\n1\n```\n```unknown\n1\n```"))
