"""The model's checklist, as the log leaves it after updates, undos and rewinds."""

from typing import NamedTuple

from jchatmind_tui.core.events import Entry, FilesChanged, PlanUpdated, Rewound
from jchatmind_tui.core.proposals import PlanItem

PLAN_MODE = (
    "Plan mode is on: files cannot be changed, and whatever a command changes is discarded. "
    "Read what you need, then give your plan with update_plan, and stop."
)
# Stored conversations hold this text, and are read by it.
PLAN_MODE_OFF = "Plan mode is off: you may change files."


class _Version(NamedTuple):
    position: int
    turn: int
    steps: tuple[PlanItem, ...]


class PlanState:
    """A view of the log: the current checklist, and the turns whose work the user has undone."""

    def __init__(self) -> None:
        self._versions: list[_Version] = []
        self._turn = 0
        self._changing_turns: set[int] = set()
        self._undone_turns: set[int] = set()

    @property
    def steps(self) -> tuple[PlanItem, ...]:
        """The latest checklist that is not undone. Empty if an earlier turn completed it."""
        undone = self.undone_turns if self._versions else set()
        latest = next((version for version in reversed(self._versions) if version.turn not in undone), None)
        if latest is None:
            return ()
        is_over = latest.turn < self._turn and all(step.status == "completed" for step in latest.steps)
        return () if is_over else latest.steps

    @property
    def undone_turns(self) -> set[int]:
        """The turns that were undone, and those that only planned work which was undone from its start."""
        if not self._undone_turns:
            return set()
        planning = {version.turn for version in self._versions} - self._changing_turns
        return self._undone_turns | {turn for turn in planning if self._next_changing_turn(turn) in self._undone_turns}

    def observe(self, entry: Entry) -> None:
        self._turn = entry.turn
        match entry.event:
            case PlanUpdated(steps=steps):
                self._versions.append(_Version(entry.id, entry.turn, steps))
            case FilesChanged(by="undo", turns=turns):
                self._undone_turns.update(turns)
                self._changing_turns.update(turns)
            case FilesChanged(by="redo", turns=turns):
                self._undone_turns.difference_update(turns)
            case FilesChanged(files=files) if files:
                self._changing_turns.add(entry.turn)
            case Rewound(to=position):
                self._versions = [version for version in self._versions if version.position < position]

    def _next_changing_turn(self, turn: int) -> int | None:
        return min((later for later in self._changing_turns if later > turn), default=None)
