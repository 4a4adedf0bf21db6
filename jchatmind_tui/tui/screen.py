"""The main screen: lays the panes out, and hands each of them the log."""

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import Screen
from textual.timer import Timer
from textual.widgets import Static

from jchatmind_tui.core.events import MAIN_AGENT, Entry, JobsChanged, Progress, Signal, agent_of
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.proposals import Mode, Plan
from jchatmind_tui.tui.actions import Keymap
from jchatmind_tui.tui.drawing.blocks import Openable, as_content
from jchatmind_tui.tui.drawing.guide import welcome
from jchatmind_tui.tui.key_hints import clickable, follow_click
from jchatmind_tui.tui.panes.approval import ApprovalPane
from jchatmind_tui.tui.panes.composer import Composer
from jchatmind_tui.tui.panes.conversation import ConversationPane
from jchatmind_tui.tui.panes.jobs import JobsPane
from jchatmind_tui.tui.panes.plan import PlanPane
from jchatmind_tui.tui.panes.status import Hint, StatusLine
from jchatmind_tui.tui.panes.tokens import TokenPane
from jchatmind_tui.tui.panes.trace import TracePane
from jchatmind_tui.tui.panes.tray import Tray

NARROW_BELOW = 100
FLASH_SECONDS = 2.5
_ENTRIES_AT_ONCE = 500
MODES: dict[Mode, str] = {
    "ask": "writes and commands need approval",
    "preview": "commands run first; changes need approval",
    "edit": "writes pass",
    "auto": "writes and sandboxed commands pass",
    "plan": "read only",
}
# Each key is the name of an action, or else is shown as it is.
HINTS = {
    "idle": {"Enter": "send", "help": "help", "trace": "trace", "palette": "actions", "mode": "mode", "^J": "new line"},
    "busy": {"stop": "interrupt", "Enter": "steer", "output": "output", "trace": "trace"},
    "pending": {"approve": "approve", "reject": "reject", "review": "review", "Enter": "reject with a reason"},
    "trace": {"Enter": "inspect", "trace": "back", "Space": "fold", "filter": "filter", "find": "find", "zoom": "zoom"},
    "replay": {"→": "next", "←": "back", "End": "to the end", "trace": "trace", "q": "quit"},
}


class MainScreen(Screen[None]):
    """The screen that holds the conversation, the side panes, the composer and the status line."""

    HORIZONTAL_BREAKPOINTS: ClassVar = [(0, "-narrow"), (NARROW_BELOW, "-wide")]  # type: ignore[misc]
    AUTO_FOCUS = ""

    def __init__(self, root: Path, keymap: Keymap, *, is_live: bool) -> None:
        super().__init__(id="main", classes="" if is_live else "-replaying")
        self._keymap = keymap
        self._loaded: dict[str, list[str]] = {}
        self._ignored = 0
        self._is_live = is_live
        self._folder = "~" / root.relative_to(Path.home()) if root.is_relative_to(Path.home()) else root
        self.conversation = ConversationPane(welcome(str(self._folder), keymap, {}, 0) if is_live else [])
        self.trace = TracePane()
        self.tokens = TokenPane()
        self.plan = PlanPane()
        self.jobs = JobsPane(keymap.label("jobs"))
        self.status = StatusLine()
        self.approval = ApprovalPane(keymap)
        self._tray = Tray(keymap.label("withdraw"))
        self.composer = Composer(self._tray)
        self._input = Horizontal(Static("›", id="prompt"), self.composer, id="input")
        self.model_name = ""
        self._busy_since: float | None = None
        self._queue: list[str] = []
        self._clock: Timer | None = None
        self._flash: Timer | None = None

    def compose(self) -> ComposeResult:
        with Vertical(id="body"):
            yield self.conversation
            yield Vertical(self.trace, self.tokens, id="side")
            yield from (self.plan, self.jobs, self.approval, self._tray, self._input)
        yield self.status

    def on_mount(self) -> None:
        self.focus_composer()

    def clear(self) -> None:
        for pane in (self.conversation, self.trace, self.tokens, self.plan, self.jobs):
            pane.clear()

    def observe(self, item: Entry | Signal) -> None:
        """Show one log entry or live signal in the panes."""
        if isinstance(item, Progress):
            self.status.update(progress=item if item.label else None)
            return
        if isinstance(item, JobsChanged):
            self.jobs.show_jobs(item.jobs)
            return
        self._send_to_panes(item)
        if isinstance(item, Entry):
            self._start_clock()

    async def catch_up(self, entries: Sequence[Entry]) -> None:
        """Show stored entries, pausing for keyboard input. Entries appended during a pause are shown too."""
        with self.conversation.held(), self.trace.held(), self.tokens.held():
            for count, entry in enumerate(entries, 1):
                self._send_to_panes(entry)
                if count % _ENTRIES_AT_ONCE == 0:
                    await asyncio.sleep(0)

    def show_activity(self, *, busy: bool, queue: list[str]) -> None:
        """Show whether a turn is running, and the queued messages."""
        self._busy_since = (self._busy_since or time.monotonic()) if busy else None
        self._queue = queue
        self._start_clock()

    def show_loaded(self, loaded: dict[str, list[str]]) -> None:
        """List what was loaded, such as instructions and skills, in the welcome text."""
        self._loaded = loaded
        self.conversation.greet(welcome(str(self._folder), self._keymap, loaded, self._ignored))

    def show_ignored(self, count: int) -> None:
        """Say in the welcome text how many things of the user's set-up are ignored."""
        self._ignored = count
        self.show_loaded(self._loaded)

    def show_mode(self, mode: Mode) -> None:
        self._input.border_title = Content.assemble((mode, "bold"), (f" · {tr(MODES[mode])}", "$text-muted"))
        self._input.set_classes(f"-{mode}")

    def flash(self, text: str) -> None:
        """Show a message in the status line for a moment."""
        if self._flash:
            self._flash.stop()
        self.status.update(flash=text)
        self._flash = self.set_timer(FLASH_SECONDS, lambda: self.status.update(flash=""))

    def toggle_trace(self) -> None:
        if self.focused is self.trace:
            self.focus_composer()
        else:
            self.show_trace()

    def show_trace(self) -> None:
        self.remove_class("-no-side", "-no-trace").add_class("-tracing")
        self.set_focus(self.trace)
        self.update_status()

    def focus_composer(self) -> None:
        self.set_focus(self.composer if self._is_live else None)
        self._follow_focus()

    def close_what_is_open(self) -> bool:
        """Close the dialog, the suggestions or the trace search. If none is open, leave the trace and return False."""
        if self.app.screen is not self:
            self.app.screen.dismiss()
        elif self._tray.chosen:
            self._tray.offer([])
        elif self.focused is self.trace and self.trace.words:
            self.trace.narrow(words="")
        else:
            self.focus_composer()
            return False
        return True

    def openable_blocks(self) -> list[Openable]:
        """The commands, changes and reads of the conversation, and then the check of a pending proposal."""
        pinned = self.approval.pinned if self.approval.is_pending else []
        return [block for block in (*self.conversation.blocks, *pinned) if isinstance(block, Openable)]

    def open_in_full(self, block: Openable) -> None:
        from jchatmind_tui.tui.details import DetailsViewer

        blocks = self.openable_blocks()
        if self.app.screen is self and block in blocks:
            self.app.push_screen(DetailsViewer(blocks, block))

    def on_descendant_focus(self) -> None:
        self._follow_focus()

    def on_approval_pane_opened(self) -> None:
        self._show_pending()
        self.update_status()

    def on_approval_pane_closed(self, event: ApprovalPane.Closed) -> None:
        self._show_pending()
        if event.unsent:
            self.composer.put_back([event.unsent])

    def on_conversation_pane_opened(self, event: ConversationPane.Opened) -> None:
        self.open_in_full(event.block)

    def on_trace_pane_moved(self, event: TracePane.Moved) -> None:
        self.conversation.reveal(event.position)

    def on_trace_pane_narrowed(self) -> None:
        self._update_titles(self.size.width)

    def on_click(self, event: events.Click) -> None:
        follow_click(self, event)

    def on_key(self, event: events.Key) -> None:
        if self._is_live and self.focused is not self.composer and event.is_printable and event.key != "space":
            self.focus_composer()
            self.composer.insert(event.character or "")

    def on_resize(self, event: events.Resize) -> None:
        self._update_titles(event.size.width)
        self.approval.fit()
        self._fit_plan(event.size.width)
        self.update_status()

    def update_status(self) -> None:
        pending = self.approval.is_pending
        busy = self._busy_since is not None
        if pending:
            state = "pending"
        elif busy:
            state = "busy"
        else:
            state = "idle" if self._is_live else "replay"
        meter = self.tokens.meter
        hints = HINTS["trace" if self.focused is self.trace else state]
        folded = self._is_live and self.size.width < NARROW_BELOW and meter.context
        # The message that starts a turn is in the queue for an instant, and should not flicker there.
        self._tray.show_queue(self._queue if time.monotonic() - (self._busy_since or 0) > 0.3 else [])
        self.status.update(
            hints=[self._hint(key, text) for key, text in hints.items()],
            busy_since=None if pending else self._busy_since,
            aside=f"{meter.context_figure} tokens" if folded else self.model_name,
        )

    def _hint(self, name: str, text: str) -> Hint:
        if name in self._keymap.keys:
            return Hint(self._keymap.short(name), tr(text), action=name)
        return Hint(name, tr(text))

    def _send_to_panes(self, item: Entry | Signal) -> None:
        self.conversation.observe(item)
        self.trace.observe(item)
        self.tokens.observe(item.event if isinstance(item, Entry) else item, is_delegated=agent_of(item) != MAIN_AGENT)
        if isinstance(item, Entry):
            self.plan.observe(item)

    def _show_pending(self) -> None:
        state = self.approval.state
        question = state.question if state and self.approval.is_pending else None
        self.set_class(question is not None, "-pending")
        self.set_class(question is not None and isinstance(question.proposal, Plan), "-about-the-plan")
        self._fit_plan(self.size.width)

    def _fit_plan(self, width: int) -> None:
        """Fold the plan while a question is open, or while the trace has the conversation's place."""
        self.plan.lacks_room = self.approval.is_pending or (width < NARROW_BELOW and self.focused is self.trace)
        self.plan.fit()

    def _follow_focus(self) -> None:
        self.set_class(self.focused is self.trace, "-tracing")
        if self.focused is not self.trace:
            self.remove_class("-zoomed")
            self.trace.leave()
        self._fit_plan(self.size.width)
        self.update_status()

    def _update_titles(self, width: int) -> None:
        def title(shown: str, other: str) -> Content:
            tab = f"  {self._keymap.short('trace')} {other}" if width < NARROW_BELOW else ""
            return as_content(shown) + clickable(as_content(tab, "$text-muted not bold"), action="trace")

        filters = []
        if self.trace.kind != "all":
            filters.append(tr(self.trace.kind))
        if self.trace.words:
            filters.append(f"“{self.trace.words}”")
        self.conversation.border_title = title(tr("Conversation"), tr("Trace"))
        self.trace.border_title = title(" · ".join([tr("Trace"), *filters]), tr("Conversation"))
        self.tokens.border_title = tr("Tokens")

    def _start_clock(self) -> None:
        """Update the status line and start its timer. The timer stops when idle, to use no CPU."""
        self.update_status()
        if self._clock is None and self._is_live:
            self._clock = self.set_timer(0.5, self._tick)

    def _tick(self) -> None:
        self._clock = None
        self.conversation.tick()
        if self.trace.tick() or (self._busy_since is not None and not self.approval.is_pending):
            self._start_clock()
        else:
            self.update_status()
