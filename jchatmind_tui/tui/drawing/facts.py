"""The block of facts that ends a turn which changed files."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from jchatmind_tui.core.events import Entry
from jchatmind_tui.core.language import tr
from jchatmind_tui.tui.drawing.blocks import Block, Clipped, Words
from jchatmind_tui.tui.drawing.lines import Line, Span, padded, width_of

if TYPE_CHECKING:
    from jchatmind_tui.agent.facts import Fact

_TONES = {"plain": ("•", "muted"), "good": ("✓", "success"), "bad": ("✗", "error"), "warning": ("!", "warning")}
_SIGN_COLOURS = {"-": "error", "+": "success"}


class FactsBlock(Block):
    """The facts of one turn, worked out when they come into view."""

    def __init__(self, turn: Sequence[Entry]) -> None:
        self._turn = turn

    @cached_property
    def _facts(self) -> "list[Fact]":
        from jchatmind_tui.agent.facts import facts_of

        return facts_of(self._turn)

    def draw(self, width: int) -> list[Line]:
        facts = self._facts
        column = max(width_of([Span(tr(fact.label))]) for fact in facts) + 4
        title = [Span("── ", "border"), Span(tr("This turn"), "bold"), Span(" ")]
        lines = [[*title, Span("─" * (width - width_of(title)), "border")]]
        for fact in facts:
            mark, colour = _TONES[fact.tone]
            label = padded([Span(f"{mark} ", f"bold {colour}"), Span(tr(fact.label), colour)], column)
            remark = tr(fact.remark)
            text = [Span(f"{fact.subject}  "), Span(remark, "muted")] if fact.subject else [Span(remark, colour)]
            lines += Words(text, label).draw(width)
            for quoted in fact.quoted:
                sign = quoted[0]
                quote = Span(f"{sign} {quoted[1:]}", _SIGN_COLOURS.get(sign, ""))
                lines += Clipped([Span(" " * column), quote]).draw(width)
        return lines
