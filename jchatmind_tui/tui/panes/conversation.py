"""The conversation: what the user said, what the model answered, and what came of it."""

from collections.abc import Callable

from textual import events
from textual.message import Message

from jchatmind_tui.core.events import (
    MAIN_AGENT,
    CallAdded,
    CallFinished,
    CommandOutput,
    ContextCompacted,
    Delta,
    Entry,
    Event,
    MessagesWithdrawn,
    Noticed,
    PlanAnswered,
    ReplyReceived,
    RequestFailed,
    RequestSent,
    Rewound,
    Signal,
    TurnEnded,
    TurnStarted,
    UserSpoke,
    agent_of,
    ends_with_facts,
)
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import Image
from jchatmind_tui.core.wording import describe_compaction, describe_notice
from jchatmind_tui.store.contents import Contents
from jchatmind_tui.tui.drawing import asides
from jchatmind_tui.tui.drawing.blocks import Block, Openable
from jchatmind_tui.tui.drawing.facts import FactsBlock
from jchatmind_tui.tui.drawing.markdown import MarkdownStream, markdown, whole_reply
from jchatmind_tui.tui.drawing.picture import PictureBlock, PictureSurface
from jchatmind_tui.tui.lineview import LineView, Place
from jchatmind_tui.tui.panes.work_log import WorkLog


class _OpenReply:
    """The blocks of a reply that is still streaming, as a growing slice of the pane's blocks."""

    def __init__(self, blocks: list[Block]) -> None:
        self._blocks = blocks
        self._stream = MarkdownStream()
        self._start = self._settled = self._end = len(blocks)
        self.pieces: list[str] = []
        self._drawn = 0

    def catch_up(self, *, final: bool = False) -> None:
        if self._drawn == len(self.pieces) and not final:
            return
        finished = self._stream.feed("".join(self.pieces[self._drawn :]))
        finished += self._stream.finish() if final else []
        tail = [] if final else self._stream.tail()
        self._blocks[self._settled : self._end] = finished + tail
        self._drawn = len(self.pieces)
        self._settled = self._settled + len(finished)
        self._end = self._settled + len(tail)

    def close(self, text: str) -> None:
        """Finish with the stored text, which wins: the streamed text may have been reasoning, or discarded."""
        if "".join(self.pieces).strip() != text.strip():
            self._blocks[self._start : self._end] = whole_reply(text)
        else:
            self.catch_up(final=True)


class ConversationPane(LineView):
    """The pane that shows the user's messages, the model's replies and their results."""

    FOLLOWS_END = True

    class Opened(Message):
        """Posted when the user clicks a block that can be opened in full."""

        def __init__(self, block: Openable) -> None:
            super().__init__()
            self.block = block

    def __init__(self, welcome: list[Block]) -> None:
        super().__init__(id="conversation")
        self.contents: Contents | None = None
        self.image_data: Callable[[str], bytes] = lambda _: b""
        """Gives the bytes of the picture with a digest."""
        self._welcome = welcome
        self._begin()

    def clear(self) -> None:
        self._begin()
        self.show(self.blocks)

    def greet(self, welcome: list[Block]) -> None:
        """Replace the welcome text."""
        if self._welcoming:
            self.blocks[: len(self._welcome)] = welcome
            self.changed()
        self._welcome = welcome

    def reveal(self, position: int) -> None:
        """Scroll to where the conversation stood at this entry."""
        index = max((start for entry, start in self._starts.items() if entry <= position), default=0)
        self.top = Place(min(index, max(0, len(self.blocks) - 1)), 0)
        self.draw_frame()

    def _begin(self) -> None:
        self.blocks = list(self._welcome)
        self._welcoming = True
        self._warnings: list[str] = []
        self._reply: _OpenReply | None = None
        self._failure: RequestFailed | None = None
        self._work = WorkLog(self.changed)
        self._work_ends_at = 0
        """How many blocks there were after the latest piece of work. The next piece follows it with no gap."""
        self._turn: list[Entry] = []
        self._starts: dict[int, int] = {}
        """Where each message and each reply begins, by the id of its entry."""
        self._first_unanswered: int | None = None

    def observe(self, item: Entry | Signal) -> None:
        if isinstance(item, CommandOutput):
            self._work.show_output(item)
        elif isinstance(item, Entry):
            self._turn.append(item)
            self._add_work(self._work.observe(item, self.blocks[-1] if self.blocks else None, self.contents))
        # Of a subagent, only the work belongs here. The rest is in the trace.
        if agent_of(item) == MAIN_AGENT:
            self._show(item, item.event if isinstance(item, Entry) else item)

    def tick(self) -> None:
        """Redraw the elapsed time of running calls."""
        for block in self._work.running.values():
            block.forget()
            self.changed()

    def on_click(self, event: events.Click) -> None:
        index = self.block_under(event)
        block = None if index is None else self.blocks[index]
        if isinstance(block, Openable) and event.chain == 1 and not self.text_selection:
            self.post_message(self.Opened(block))

    def _show(self, item: Entry | Signal, event: Event | Signal) -> None:
        match event:
            case Delta(channel="text", text=text) if self._reply:
                self._reply.pieces.append(text)
                self.changed()
            case RequestSent(purpose=purpose) if isinstance(item, Entry):
                self._starts[item.id] = len(self.blocks)
                self._reply = _OpenReply(self.blocks) if purpose == "step" else None
                self._failure = None
            case ReplyReceived(state=state, message=message) if self._reply:
                self._reply.close("" if state == "discarded" else message.text)
                self.changed(at_once=bool(self._reply.pieces))
                self._reply = None
                if state != "discarded":
                    self._first_unanswered = None
            case UserSpoke(text=text, images=images) if isinstance(item, Entry):
                self._leave_welcome()
                self._starts[item.id] = len(self.blocks)
                self._first_unanswered = self._first_unanswered or item.id
                self._add(asides.said(text))
                self._add(self._previews(images))
            case CallFinished(images=images):
                self._add(self._previews(images))
            case CallAdded(by="user"):
                self._leave_welcome()
            case TurnStarted():
                self._turn = []
                self._work_ends_at = 0
            case TurnEnded():
                self._add(self._aside(event))
                if ends_with_facts(self._turn):
                    self._add([FactsBlock(tuple(self._turn))])
            case MessagesWithdrawn() if self._first_unanswered:
                self._cut_back(self._first_unanswered)
            case Rewound(to=position):
                self._cut_back(position)
                self.remark("Rewound to here.")
            case _:
                self._add(self._aside(event))

    def remark(self, text: str) -> None:
        """Add a notice from the app."""
        self._add(asides.remark(text))

    def warn(self, text: str) -> None:
        """Add a notice that stays when the first message replaces the welcome text."""
        self._warnings.append(text)
        self.remark(text)

    def draw_frame(self) -> None:
        if self._reply:
            self._reply.catch_up()
        super().draw_frame()
        subtitle = "" if self.top is None else f"↓ {tr('more below')}"
        if subtitle != (self.border_subtitle or ""):
            self.border_subtitle = subtitle

    def _aside(self, event: Event | Signal) -> list[Block]:
        match event:
            case PlanAnswered(mode="plan", reason=reason):
                return asides.rejected(reason)
            case PlanAnswered():
                return asides.approved_plan()
            case RequestFailed(kind="local"):
                return asides.failed(event)
            case RequestFailed():
                # Show the failure only if no retry or repair recovers from it.
                self._failure = event
            case TurnEnded(outcome="failed") if self._failure and self._failure.kind != "bad_call":
                failure = self._failure
                self._failure = None
                return asides.failed(failure, "Your message is saved; /retry sends it again.")
            case TurnEnded(outcome="interrupted"):
                return asides.interrupted()
            case Noticed(in_trace_only=False):
                return asides.remark(describe_notice(event))
            case ContextCompacted(method="summary" | "window"):
                return asides.remark(describe_compaction(event)) + (markdown(event.summary) if event.by_hand else [])
        return []

    def _previews(self, images: tuple[Image, ...]) -> list[Block]:
        """Blocks for pictures, with a blank line between them."""
        blocks: list[Block] = []
        for image in images:
            surface = PictureSurface(self.image_data, lambda: self.app.size.height, self.changed, self.app.no_color)
            blocks += [Block(), PictureBlock(image, surface)]
        return blocks[1:]

    def _leave_welcome(self) -> None:
        if self._welcoming:
            self.blocks = []
            self._welcoming = False
            for warning in self._warnings:
                self.remark(warning)

    def _cut_back(self, position: int) -> None:
        del self.blocks[self._starts.get(position, len(self.blocks)) :]
        self._starts = {entry: start for entry, start in self._starts.items() if entry < position}
        self._first_unanswered = None

    def _add(self, blocks: list[Block]) -> None:
        if blocks:
            self.blocks += [Block(), *blocks] if self.blocks else blocks
            self.changed()

    def _add_work(self, blocks: list[Block]) -> None:
        if not blocks:
            return
        if len(self.blocks) == self._work_ends_at:
            self.blocks += blocks
            self.changed()
        else:
            self._add(blocks)
        self._work_ends_at = len(self.blocks)
