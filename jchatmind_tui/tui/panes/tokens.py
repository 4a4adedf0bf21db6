"""The token pane: what fills the context, what has been used, how fast, and at what cost."""

from dataclasses import dataclass, field
from itertools import accumulate

from jchatmind_tui.core.events import (
    ContextCompacted,
    Delta,
    Event,
    ReplyReceived,
    RequestFailed,
    RequestSent,
    Rewound,
    Signal,
    TurnStarted,
)
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import Usage, total_usage
from jchatmind_tui.core.text import abbreviated, dollars
from jchatmind_tui.tui.drawing.blocks import Block
from jchatmind_tui.tui.drawing.lines import Line, Span, padded, spread, width_of
from jchatmind_tui.tui.lineview import LineView
from jchatmind_tui.tui.panes.trace_rows import BYTES_PER_TOKEN, rough_tokens

PARTS = {"system": "thought", "tools": "warning", "talk": "accent", "results": "success"}
_LABEL_WIDTH = 9
_SPARKS = "▁▂▃▄▅▆▇█"


def _with_estimate_mark(figure: str, *, is_estimate: bool) -> str:
    return f"~{figure}" if is_estimate else figure


def _with_fixed_parts_of(sizes: tuple[int, ...], tokens: int) -> tuple[int, ...]:
    system, tools, *_ = sizes
    return system, tools, max(0, tokens * BYTES_PER_TOKEN - system - tools), 0


@dataclass(eq=False)
class Meter(Block):
    """Token counts, speed and cost, collected from events and drawn as a block."""

    window: int | None = None
    latest: Usage = field(default_factory=Usage)
    sizes: tuple[int, ...] = (0, 0, 0, 0)
    turn: Usage | None = None
    total: Usage | None = None
    requests: list[int] = field(default_factory=list)
    tokens_per_second: float | None = None
    streamed_bytes: int = 0

    def observe(self, event: Event | Signal, *, is_delegated: bool = False) -> None:
        """Update the counts from an event. A subagent's tokens count toward the totals, but not the context."""
        match event:
            case ReplyReceived(usage=Usage() as usage):
                self._count(event, usage, fills_context=event.purpose in ("step", "warm-up") and not is_delegated)
            case _ if is_delegated:
                return
            case Delta():
                self.streamed_bytes += len(event.text.encode(errors="replace"))
            case TurnStarted():
                self.turn = None
            case RequestSent(purpose="step" | "warm-up", sizes=sizes):
                self.sizes = sizes
            case ReplyReceived() | RequestFailed():
                self.streamed_bytes = 0
            case ContextCompacted(tokens_after=tokens, sizes=new_sizes):
                # An event that the first release stored has no sizes. The fixed parts stayed, and the rest is talk.
                self.sizes = new_sizes or _with_fixed_parts_of(self.sizes, tokens)
                self.latest = Usage(tokens, estimated=True)
            case Rewound():
                self.latest = Usage()
        self.forget()

    @property
    def context(self) -> int:
        """The tokens in the context now, including the reply that is streaming."""
        return self.latest.input_tokens + self.latest.output_tokens + rough_tokens(self.streamed_bytes)

    @property
    def context_figure(self) -> str:
        """The context's size as text, with the window's size if it is known."""
        used = _with_estimate_mark(
            abbreviated(self.context), is_estimate=self.latest.estimated or self.streamed_bytes > 0
        )
        return f"{used} / {abbreviated(self.window)}" if self.window else used

    def draw(self, width: int) -> list[Line]:
        total = self.total or Usage()
        hits = total.cached_tokens / total.input_tokens if total.input_tokens else 0
        input_figure = _with_estimate_mark(abbreviated(total.input_tokens), is_estimate=total.estimated)
        output_tokens = total.output_tokens + rough_tokens(self.streamed_bytes)
        output_figure = _with_estimate_mark(
            abbreviated(output_tokens), is_estimate=total.estimated or self.streamed_bytes > 0
        )
        speed = f"{abbreviated(self.tokens_per_second)} tok/s" if self.tokens_per_second else ""
        cost, turn_cost = (tr(dollars(usage.cost_usd)) if usage else "–" for usage in (self.total, self.turn))

        def row(label: str, figure: Line, aside: str) -> Line:
            return spread([*padded([Span(label, "muted")], _LABEL_WIDTH), *figure], [Span(aside, "muted")], width)

        return [
            row(tr("context"), [Span(self.context_figure)], self._free_share_label()),
            self._bar(width),
            self._legend(width),
            row(tr("input"), [Span(input_figure)], tr(f"{hits:.0%} cached")),
            row(tr("output"), [Span(output_figure)], speed),
            row(tr("requests"), [Span(self._sparkline(width - _LABEL_WIDTH - 5), "accent")], str(len(self.requests))),
            row(
                tr("cost"),
                [Span(_with_estimate_mark(cost, is_estimate=total.estimated and total.cost_usd is not None))],
                tr(f"turn {turn_cost}"),
            ),
        ]

    def _count(self, reply: ReplyReceived, usage: Usage, *, fills_context: bool) -> None:
        """Add a reply's usage to the totals and update the speed. With `fills_context` it is also the latest usage."""
        if fills_context:
            self.latest = usage
        self.streamed_bytes = 0
        self.total = total_usage([self.total, usage]) if self.total else usage
        self.turn = total_usage([self.turn, usage]) if self.turn else usage
        self.requests.append(usage.input_tokens + usage.output_tokens)
        writing = reply.seconds - reply.first_token_seconds
        # A reply that came all at once has no writing time apart from the whole.
        seconds = writing if writing > 0.05 else reply.seconds
        if usage.output_tokens > 1 and seconds:
            self.tokens_per_second = usage.output_tokens / seconds

    def _parts(self) -> list[int]:
        """Context tokens for each of `PARTS`: the provider's total, split by bytes. The reply counts as "talk"."""
        parts = [round(self.latest.input_tokens * size / (sum(self.sizes) or 1)) for size in self.sizes]
        parts[2] += self.context - sum(parts)
        return parts

    def _free_share_label(self) -> str:
        return tr(f"{max(0, 1 - self.context / self.window):.0%} free") if self.window else tr("window unknown")

    def _bar(self, width: int) -> Line:
        whole = max(self.window or 0, self.context, 1)
        bar: Line = []
        for colour, tokens, end in zip(PARTS.values(), self._parts(), accumulate(self._parts()), strict=True):
            cells = max(round(end * width / whole) - width_of(bar), 1 if tokens > 0 else 0)
            bar.append(Span("━" * min(cells, width - width_of(bar)), colour))
        return [*bar, Span("─" * (width - width_of(bar)), "border")]

    def _legend(self, width: int) -> Line:
        for with_figures in (True, False):
            legend: Line = []
            for (name, colour), tokens in zip(PARTS.items(), self._parts(), strict=True):
                figure = f" {abbreviated(tokens)}" if with_figures else ""
                legend += [Span(tr(name), colour), Span(f"{figure}  ", "muted")]
            if width_of(legend) - 2 <= width:
                break
        return legend

    def _sparkline(self, cells: int) -> str:
        shown = self.requests[-max(cells, 1) :]
        return "".join(_SPARKS[round(max(tokens, 0) * (len(_SPARKS) - 1) / max(*shown, 1))] for tokens in shown)


class TokenPane(LineView):
    """The pane that shows a `Meter`."""

    ALLOW_SELECT = False
    FRAME_SECONDS = 0.5

    def __init__(self) -> None:
        self.meter = Meter()
        super().__init__([self.meter], id="tokens")

    def clear(self) -> None:
        self.meter = Meter()
        self.show([self.meter])

    def observe(self, event: Event | Signal, *, is_delegated: bool) -> None:
        self.meter.observe(event, is_delegated=is_delegated)
        self.changed()

    def set_window(self, window: int | None) -> None:
        self.meter.window = window
        self.meter.forget()
        self.changed()
