"""Syntax highlighting that costs only what is on the screen."""

from bisect import bisect_right
from functools import cache, lru_cache
from pathlib import PurePath
from typing import TYPE_CHECKING

from jchatmind_tui.core.text import visible
from jchatmind_tui.tui.drawing.blocks import Block, runs_of
from jchatmind_tui.tui.drawing.lines import Line, Span, padded, restyled, text_of, wrapped

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_ROLES = {
    "Comment.Preproc": "keyword",
    "Comment": "italic comment",
    "Keyword.Type": "type",
    "Keyword.Constant": "number",
    "Keyword": "keyword",
    "Operator.Word": "keyword",
    "Operator": "operator",
    "Literal.String": "string",
    "Literal.Number": "number",
    "Name.Function": "function",
    "Name.Tag": "function",
    "Name.Decorator": "number",
    "Name.Attribute": "type",
    "Name.Builtin": "type",
    "Name.Class": "type",
    "Name.Exception": "type",
    "Generic.Inserted": "success",
    "Generic.Deleted": "error",
    "Generic.Heading": "bold accent",
    "Generic.Subheading": "accent",
}
_MIN_LINES = 30
_ENOUGH_LINES = 70
_MAX_LINES = 110
_MAX_LEXED_LINE_CHARS = 1000


@cache
def _roles(token: object) -> str:
    """The palette roles for a Pygments token type, or "" if it has no style."""
    return next((roles for kind, roles in _ROLES.items() if str(token).startswith(f"Token.{kind}")), "")


@lru_cache(64)
def _lexer(language: str) -> "Lexer | None":
    """The lexer for a language name such as `python`, or for a file name."""
    from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
    from pygments.util import ClassNotFound

    name = PurePath(language).name
    attempts = (get_lexer_by_name, name.rpartition(".")[2]), (get_lexer_for_filename, name)
    for find, key in attempts if name else ():
        try:
            return find(key, stripnl=False)
        except ClassNotFound:
            continue
    return None


class Code:
    """Lines of one language. Until it is `finished`, each is lexed alone, as it arrives."""

    def __init__(self, language: str, lines: list[str] | None = None) -> None:
        self.language = language
        self.lines = lines or []
        self.finished = lines is not None
        self._starts = self._chunk_starts() if self.finished else []
        self._chunks: dict[int, list[Line]] = {}

    def line(self, index: int) -> Line:
        """The highlighted line at `index`."""
        if not self.finished:
            return self._lex(self.lines[index : index + 1])[0]
        self._starts = self._starts or self._chunk_starts()
        number = bisect_right(self._starts, index) - 1
        start, end = self._starts[number : number + 2]
        if start not in self._chunks:
            self._chunks[start] = self._lex(self.lines[start:end])
        return self._chunks[start][index - start]

    def _chunk_starts(self) -> list[int]:
        """Line indexes where lexing can restart: after a blank line, preferably at an unindented line."""
        starts = [0]
        for index, line in enumerate(self.lines):
            length = index - starts[-1]
            follows_a_gap = length >= _MIN_LINES and not self.lines[index - 1].strip()
            if (follows_a_gap and (line[:1].strip() or length >= _ENOUGH_LINES)) or length == _MAX_LINES:
                starts.append(index)
        return [*starts, len(self.lines)]

    def _lex(self, source: list[str]) -> list[Line]:
        """The lines with syntax colours, or plain if the language is unknown or a line is too long."""
        texts = [visible(line.removesuffix("\n")) for line in source]
        lexer = _lexer(self.language)
        if lexer is None or max(map(len, texts)) > _MAX_LEXED_LINE_CHARS:
            return [[Span(text)] for text in texts]
        lines: list[Line] = [[]]
        for token, value in lexer.get_tokens("\n".join(texts) + "\n"):
            for index, piece in enumerate(value.split("\n")):
                if index:
                    lines.append([])
                lines[-1].append(Span(piece, _roles(token)))
        # What is shown must be the text, even where a lexer drops some of it.
        lines += [[]] * len(texts)
        return [line if text_of(line) == text else [Span(text)] for line, text in zip(lines, texts, strict=False)]


class CodeLine(Block):
    """A block that shows one highlighted line of code."""

    def __init__(self, code: Code, index: int, margin: int = 0) -> None:
        self._code = code
        self._index = index
        self._margin = margin

    def draw(self, width: int) -> list[Line]:
        inner = width - self._margin
        spans = [Span(text.replace("\t", "    "), roles) for text, roles in self._code.line(self._index)]
        lines = wrapped(spans, inner - 2, words=False)
        return [
            [Span(" " * self._margin), *restyled(padded([Span(" "), *line], inner), "on surface")] for line in lines
        ]


def highlighted(text: str, language: str) -> list[Block]:
    """Blocks that show `text` with syntax highlighting."""
    lines = [run for line in text.split("\n") for run in runs_of(line)]
    code = Code(language, lines)
    return [CodeLine(code, index) for index in range(len(lines))]
