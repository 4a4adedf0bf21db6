"""`replay`: a finished conversation in the three panes, a step at a time. It has no runtime, so it can do nothing."""

import os
from contextlib import ExitStack, closing
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import CallFinished, ReplyReceived, RequestFailed, UserSpoke
from jchatmind_tui.core.language import tr
from jchatmind_tui.store.catalogue import open_database
from jchatmind_tui.store.transcript import Transcript, from_jsonl, stored_transcript
from jchatmind_tui.tui.actions import ACTIONS
from jchatmind_tui.tui.base import BaseApp

_STOP_EVENTS = UserSpoke | ReplyReceived | RequestFailed | CallFinished


class ReplayApp(BaseApp):
    """A read-only app that steps through a stored conversation."""

    ACTIONS = tuple(action for action in ACTIONS if action.group == "view")
    IS_LIVE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,n", "step(1)"),
        Binding("left,p", "step(-1)"),
        Binding("end,e", "step(1_000_000)"),
        Binding("home", "step(-1_000_000)"),
        Binding("escape", "close", priority=True),
        Binding("q,ctrl+c", "quit"),
    ]

    def __init__(self, launch: Launch, transcript: Transcript) -> None:
        super().__init__(launch)
        self._transcript = transcript
        stops = [count for count, entry in enumerate(transcript.entries, 1) if isinstance(entry.event, _STOP_EVENTS)]
        self._stops = [*stops[:-1], len(transcript.entries)]
        self._step = self._shown = 0

    @property
    def transcript(self) -> Transcript:
        return self._transcript

    def on_ready(self) -> None:
        self.main.conversation.contents = self._transcript.contents
        self.main.conversation.image_data = self._transcript.image_data
        self.action_step(0)

    def action_step(self, steps: int) -> None:
        """Move the replay forward or back by this many stops, unless another screen is in front."""
        if self.screen is not self.main:
            return
        self._step = max(0, min(self._step + steps, len(self._stops) - 1))
        stop = self._stops[self._step]
        if stop < self._shown:
            self.main.clear()
            self._shown = 0
        for entry in self._transcript.entries[self._shown : stop]:
            self.main.observe(entry)
        self._shown = stop
        self.main.model_name = tr(f"replay {self._step + 1} / {len(self._stops)}")
        self.main.update_status()

    def action_close(self) -> None:
        """Close whatever is open on the main screen. This does not quit the replay."""
        self.main.close_what_is_open()


def run_replay(launch: Launch, source: str) -> None:
    """Replay `source`, which is a JSONL file or a stored conversation."""
    with ExitStack() as cleanup:
        if os.path.isfile(source):
            transcript = from_jsonl(Path(source))
        else:
            transcript = stored_transcript(cleanup.enter_context(closing(open_database())), launch.root, source)
        if not transcript.entries:
            raise SetupError(f"{source} holds no events, so there is nothing to replay.")
        ReplayApp(launch, transcript).run_to_the_end()
