"""Markdown emphasis in Chinese text.

CommonMark reads `**` beside punctuation as emphasis only if a space or more punctuation is on its other side.
Chinese has no spaces, so `**注意：**这里` would keep its asterisks.
"""

from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_inline.state_inline import Scanned, StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType


class _State(StateInline):
    def scanDelims(self, start: int, canSplitWord: bool) -> Scanned:  # noqa: N802, N803
        scanned = super().scanDelims(start, canSplitWord)
        end = start + scanned.length
        before = self.src[start - 1] if start else " "
        after = self.src[end] if end < self.posMax else " "
        if scanned.length == 1 and after in "./" and _is_chinese(before):
            # A glob, such as `*.py`.
            return scanned._replace(can_open=False)
        if not (canSplitWord and _is_chinese_emphasis(before, after, scanned.length)):
            return scanned
        return Scanned(not after.isspace(), not before.isspace(), scanned.length)


def _is_chinese_emphasis(before: str, after: str, length: int) -> bool:
    """Whether a run of marks between these two characters is emphasis, and no glob such as `**/a`."""
    chinese = [character for character in (before, after) if _is_chinese(character)]
    if length == 1:
        return any(not character.isalnum() for character in chinese)
    return bool(chinese) and after != "/"


def _is_chinese(character: str) -> bool:
    return east_asian_width(character) in ("W", "F") or character in "“”‘’…—"


def allow_chinese_emphasis(parser: MarkdownIt) -> None:
    """Make a parser accept emphasis and strikethrough between Chinese text and punctuation."""

    def parse(src: str, md: MarkdownIt, env: EnvType, tokens: list[Token]) -> list[Token]:
        state = _State(src, md, env, tokens)
        md.inline.tokenize(state)
        for rule in md.inline.ruler2.getRules(""):
            rule(state)
        return state.tokens

    parser.inline.parse = parse  # type: ignore[method-assign]
