"""Noticing a model that goes round in circles."""

import contextlib
import json
from collections.abc import Hashable

from jchatmind_tui.core.events import CallFinished, ContextCompacted, Entry, FilesChanged, Signal, UserSpoke
from jchatmind_tui.core.messages import ToolCall

STOP_AFTER = 3
NUDGE = (
    "You have made that call before, with the same result. Repeating it will not help. "
    "Use what you have: try something different, or answer with what you know."
)


class Repeats:
    """A call repeats another if its arguments, its result and the state of the edited files are all the same.

    So a test run again after an edit is new, and an edit that is made, undone and made again is not.
    """

    def __init__(self) -> None:
        self.in_a_row = 0
        """Steps that brought nothing new."""
        self._seen: set[Hashable] = set()
        self._files: dict[str, tuple[object, object]] = {}

    def observe(self, entry: Entry | Signal) -> None:
        match entry.event if isinstance(entry, Entry) else None:
            case UserSpoke():
                self.reset()
            case ContextCompacted() if not self.in_a_row:
                # What was removed may rightly be asked for again.
                self._seen.clear()
            case FilesChanged(files=files):
                for change in files:
                    original, _ = self._files.get(change.name, (change.before, None))
                    self._files[change.name] = original, change.after

    def reset(self) -> None:
        self.in_a_row = 0
        self._seen.clear()

    def note_step(self, results: list[tuple[ToolCall, CallFinished]]) -> None:
        state = frozenset((name, now) for name, (original, now) in self._files.items() if now != original)
        step = {(state, call.name, _canonical(call.arguments), end.viewed or end.output) for call, end in results}
        self.in_a_row = self.in_a_row + 1 if step <= self._seen else 0
        self._seen |= step


def _canonical(arguments: str) -> str:
    with contextlib.suppress(ValueError, RecursionError):
        return json.dumps(json.loads(arguments), sort_keys=True)
    return arguments
