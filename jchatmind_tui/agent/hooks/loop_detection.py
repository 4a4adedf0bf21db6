"""Noticing a model that goes round in circles."""

import contextlib
import json
from collections.abc import Hashable

from jchatmind_tui.agent.context.history import History
from jchatmind_tui.agent.hook import Hook, Stop
from jchatmind_tui.core.events import (
    ContextCompacted,
    Entry,
    FilesChanged,
    ModelNudged,
    ReplyReceived,
    Signal,
    TurnStarted,
    UserSpoke,
)
from jchatmind_tui.store.conversation import AgentLog

STOP_AFTER = 3
NUDGE = (
    "You have made that call before, with the same result. Repeating it will not help. "
    "Use what you have: try something different, or answer with what you know."
)


class LoopDetectionHook(Hook):
    """Warns a model whose step only repeats earlier calls, and stops it after several such steps in a row.

    A call repeats another if its arguments, its result and the state of the edited files are all the same.
    So a test that is run again after an edit is new, and an edit that is made, undone and made again is not.
    """

    def __init__(self, log: AgentLog, history: History) -> None:
        self._log = log
        self._history = history
        self._has_new_step = False
        self._repeats_in_a_row = 0
        self._seen: set[Hashable] = set()
        self._files: dict[str, tuple[object, object]] = {}
        """The first and the latest state of each changed file."""

        log.follow(self._observe, from_start=False)

    async def before_request(self) -> Stop | None:
        if not self._has_new_step:
            return None
        self._has_new_step = False
        step = self._latest_step()
        if not step:
            return None
        self._repeats_in_a_row = self._repeats_in_a_row + 1 if step <= self._seen else 0
        self._seen |= step
        if self._repeats_in_a_row >= STOP_AFTER:
            return Stop("loop")
        if self._repeats_in_a_row:
            self._log.record(ModelNudged(NUDGE))
        return None

    def _latest_step(self) -> set[Hashable]:
        """A value for each call of the latest step, except a wait. It equals that of any call that it repeats."""
        files = frozenset((name, latest) for name, (first, latest) in self._files.items() if latest != first)
        return {
            (files, call.name, _canonical(call.arguments), result.viewed or result.output)
            for call, result in self._history.last_results
            if not result.is_waiting
        }

    def _observe(self, item: Entry | Signal) -> None:
        match item.event if isinstance(item, Entry) else None:
            case TurnStarted() | UserSpoke():
                self._has_new_step = False
                self._repeats_in_a_row = 0
                self._seen.clear()
            case ReplyReceived(message=message, purpose="step", state="finished"):
                self._has_new_step = bool(message.calls)
            case ContextCompacted() if not self._repeats_in_a_row:
                # What was removed may rightly be asked for again.
                self._seen.clear()
            case FilesChanged(files=files):
                for change in files:
                    first, _ = self._files.get(change.name, (change.before, None))
                    self._files[change.name] = first, change.after


def _canonical(arguments: str) -> str:
    with contextlib.suppress(ValueError, RecursionError):
        return json.dumps(json.loads(arguments), sort_keys=True)
    return arguments
