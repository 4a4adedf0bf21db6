"""A row of the trace, in full."""

import asyncio
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import msgspec
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from jchatmind_tui.core.language import tr
from jchatmind_tui.core.text import dollars, duration
from jchatmind_tui.core.wording import describe_failure, describe_notice
from jchatmind_tui.store.requests import common_prefix
from jchatmind_tui.store.transcript import Transcript
from jchatmind_tui.tui.clipboard import copy_to_clipboard
from jchatmind_tui.tui.dialogs import Dialog, Page, TextViewer
from jchatmind_tui.tui.drawing import request
from jchatmind_tui.tui.drawing.blocks import Block, Words, plain, section
from jchatmind_tui.tui.drawing.diff import stored_diff
from jchatmind_tui.tui.drawing.lines import Span, padded
from jchatmind_tui.tui.panes.trace_rows import CallRow, RequestRow, Row

_LABEL_WIDTH = 10


class _Bodies(NamedTuple):
    """A request's body, as it was sent and as it is shown, and what it is compared with."""

    exact: bytes
    text: str
    earlier_text: str
    shared_bytes: int


async def inspector(row: Row, transcript: Transcript) -> Dialog[bool]:
    """The dialog that shows a trace row in full."""
    if isinstance(row, RequestRow):
        return RequestInspector(row, await asyncio.to_thread(_bodies, row, transcript))
    if isinstance(row, CallRow):
        return TextViewer(row.call.name, await asyncio.to_thread(_call_details, row, transcript))
    return TextViewer(tr("In full"), plain(row.text.strip()))


class RequestInspector(Dialog[bool]):
    """A dialog that shows one model request: overview, messages, JSON and changes since the previous one."""

    DEFAULT_CLASSES = "-reader"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,tab", "turn(1)"),
        Binding("left", "turn(-1)"),
        Binding("c", "copy"),
    ]

    def __init__(self, row: RequestRow, bodies: _Bodies) -> None:
        super().__init__(tr(f"Request {row.number}"), tr("←→ view · ↑↓ scroll · c copy as curl · Esc close"))
        self._row = row
        self._body = bodies.exact
        text = bodies.text
        self._views: dict[str, Callable[[], list[Block]]] = {
            tr("Overview"): lambda: _overview(row, len(self._body)),
            tr("Messages"): lambda: request.as_messages(text),
            tr("JSON"): lambda: [*request.as_json(text), *section(tr("Response"), _response_json(row))],
        }
        if row.previous:
            self._views[tr("Since the last")] = lambda: request.since(
                bodies.earlier_text, text, bodies.shared_bytes, len(bodies.exact)
            )
        self._current = 0
        self._page = Page()

    def compose(self) -> ComposeResult:
        yield self.framed(self._page)

    def on_mount(self) -> None:
        self.action_turn(0)

    def action_turn(self, step: int) -> None:
        """Switch to the next or the previous tab."""
        self._current = (self._current + step) % len(self._views)
        current = [*self._views][self._current]
        tabs = [Span(f" {name} ", "bold accent on selection" if name == current else "muted") for name in self._views]
        self._page.show([Words(tabs), Block(), *self._views[current]()])

    async def action_copy(self) -> None:
        is_copied = await copy_to_clipboard(self.app, request.as_curl(self._row.sent, self._body))
        self.retitle(tr("Copied as a curl command" if is_copied else "Sent to the terminal, as there is no clipboard"))


def _bodies(row: RequestRow, transcript: Transcript) -> _Bodies:
    body = transcript.body(row.entry.id)
    earlier = transcript.body(row.previous.entry.id) if row.previous else b""
    return _Bodies(body, request.readable(body), request.readable(earlier), common_prefix(earlier, body))


def _overview(row: RequestRow, size: int) -> list[Block]:
    facts = {tr("model"): row.sent.model, tr("to"): row.sent.url, tr("size"): tr(f"{size:,} bytes")}
    if row.attempt > 1:
        facts[tr("attempt")] = str(row.attempt)
    response: list[Block] = []
    if reply := row.reply:
        first = tr(f"first token after {duration(reply.first_token_seconds)}") if reply.first_token_seconds else ""
        facts |= {
            tr("time"): f"{duration(reply.seconds)}  {first}",
            tr("ended"): reply.finish_reason or tr(reply.state),
        }
        if usage := reply.usage:
            counts = tr(
                f"{usage.input_tokens:,} in, of which {usage.cached_tokens:,} cached; {usage.output_tokens:,} out"
            )
            facts |= {
                tr("tokens"): f"~{counts}" if usage.estimated else counts,
                tr("cost"): tr(dollars(usage.cost_usd)),
            }
        message = reply.message
        if message.reasoning.text and not reply.written:
            response += plain(message.reasoning.text, "italic thought")
        if text := reply.written or message.text:
            response += plain(text)
        response += [block for call in message.calls for block in plain(f"→ {call.name} {call.arguments}", "accent")]
    failure = plain(tr(describe_failure(row.failure)), "error") if row.failure else []
    repairs = [
        block for notice in row.repairs for block in plain(tr(describe_notice(notice)), mark=Span("↻ ", "warning"))
    ]
    return (
        _fact_rows(facts)
        + section(tr("Failure"), failure)
        + section(tr("Retries and repairs"), repairs)
        + section(tr("Response"), response)
    )


def _response_json(row: RequestRow) -> list[Block]:
    ending = row.failure or row.reply
    return request.as_json(msgspec.json.encode(ending).decode()) if ending else []


def _call_details(row: CallRow, transcript: Transcript) -> list[Block]:
    result = row.result
    facts = {tr("outcome"): tr(result.outcome), tr("time"): duration(result.seconds)} if result else {}
    blocks = _fact_rows(facts or {tr("outcome"): tr(row.state)}) + section(
        tr("Arguments"), request.as_json(row.call.arguments)
    )
    blocks += section(tr("Changes"), stored_diff(row.files, transcript.contents) if transcript.contents else [])
    blocks += section(tr("Output so far"), plain(row.output) if row.output and not result else [])
    return blocks + section(tr("Result, as the model saw it"), plain(result.output) if result else [])


def _fact_rows(facts: dict[str, str]) -> list[Block]:
    return [Words([Span(value)], padded([Span(name, "muted")], _LABEL_WIDTH)) for name, value in facts.items()]
