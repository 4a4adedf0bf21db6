"""/diff: what the latest turn or the whole conversation changed, with comments as in any review."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar, Literal

from textual.binding import Binding, BindingType

from jchatmind_tui.changes.timeline import Timeline, net_changes
from jchatmind_tui.core.events import Entry
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.proposals import Changes, Question
from jchatmind_tui.store.contents import Contents
from jchatmind_tui.tui.drawing.diff import stored_review
from jchatmind_tui.tui.review.base import CommentingScreen
from jchatmind_tui.tui.review.layout import Layout
from jchatmind_tui.tui.review.state import ReviewState
from jchatmind_tui.workspace.comments import as_message

Extent = Literal["conversation", "turn"]
TITLES: dict[Extent, str] = {
    "conversation": "What this conversation changed",
    "turn": "What the latest turn changed",
}
_KEYS = "Tab this turn or all · j/k move · c comment · Enter send them · Esc close"


class ChangesScreen(CommentingScreen[bool]):
    """Changes that are written already. Its result is True if the user asks to send the comments."""

    CAN_MARK = False
    DEFAULT_CLASSES = "-full"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("tab", "switch"), Binding("enter", "dismiss(True)")]

    def __init__(self, states: dict[Extent, ReviewState], extent: Extent, content: Layout) -> None:
        super().__init__(tr(_KEYS), states[extent], content)
        self._states = states
        self._extent = extent

    @classmethod
    async def create(cls, entries: Sequence[Entry], contents: Contents, extent: Extent) -> "ChangesScreen":
        states = await asyncio.to_thread(_states_of, Timeline(entries), contents)
        return cls(states, extent, await cls.lay_out(states[extent]))

    @property
    def message(self) -> str:
        """All the comments, as one message."""
        return as_message(self.state.comments)

    def heading(self) -> str:
        return tr(TITLES[self._extent])

    async def action_switch(self) -> None:
        self._extent = "turn" if self._extent == "conversation" else "conversation"
        self.state = self._states[self._extent]
        self.content = await self.lay_out(self.state)
        self.show_from_start()


def _states_of(timeline: Timeline, contents: Contents) -> dict[Extent, ReviewState]:
    """A review of each extent. They share their comments."""
    states: dict[Extent, ReviewState] = {}
    for extent in TITLES:
        records = timeline.in_effect if extent == "conversation" else timeline.latest_work
        review, gone = stored_review(net_changes(records), contents)
        states[extent] = ReviewState(Question(Changes(()), "\n".join(gone)), review)
        states[extent].comments = states["conversation"].comments
    return states
