"""The model's checklist, for as long as there is work on it."""

from typing import Literal

from textual import events
from textual.content import Content

from jchatmind_tui.core.events import MAIN_AGENT, Entry, PlanAnswered, PlanUpdated, RequestSent, TurnEnded
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.plan import PlanState
from jchatmind_tui.tui.drawing.blocks import Clipped
from jchatmind_tui.tui.drawing.lines import Span
from jchatmind_tui.tui.drawing.proposal import step_line
from jchatmind_tui.tui.lineview import LineView

_FRAME_ROWS = 2
_SCREEN_ROWS_PER_STEP = 6

View = Literal["open", "folded", "hidden"]


class PlanPane(LineView):
    """The pane that shows the steps of the model's plan, or only the current one."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__(id="plan")
        self.lacks_room = False
        """Whether another pane needs the rows, so that the plan is folded whatever the user chose."""
        self._plan = PlanState()
        self._view: View = "open"
        self._is_abandoned = False
        self._updated_in = 0
        self._worked_in = 0

    def clear(self) -> None:
        self._plan = PlanState()
        self._view = "open"
        self.fit()

    def observe(self, entry: Entry) -> None:
        shown = self._plan.steps, self._is_abandoned
        self._plan.observe(entry)
        match entry.event:
            case PlanUpdated():
                self._updated_in = self._worked_in = entry.turn
                self._is_abandoned = False
            case PlanAnswered(mode=mode):
                self._is_abandoned = mode == "plan"
            case RequestSent(purpose="step"):
                self._worked_in = entry.turn
            # The model has had a whole turn, and has not touched the plan.
            case TurnEnded(outcome="answered") if entry.agent == MAIN_AGENT and self._worked_in > self._updated_in:
                self._is_abandoned = True
        if (self._plan.steps, self._is_abandoned) != shown:
            if self._view == "hidden" and not shown[0]:
                self._view = "open"
            self.fit()

    def next_view(self) -> bool:
        """Go from open to folded to hidden, and back to open. Returns whether there is a plan."""
        if self._is_abandoned or self._view == "hidden":
            self._is_abandoned = False
            self._view = "open"
        else:
            self._view = "hidden" if self._is_folded else "folded"
        self.fit()
        return bool(self._plan.steps)

    def on_click(self, event: events.Click) -> None:
        self._view = "open" if self._is_folded else "folded"
        self.fit()

    def fit(self) -> None:
        """Resize and redraw the pane. A long plan shows only the steps around the current one."""
        steps = self._plan.steps
        room = 1 if self._is_folded else max(1, self.app.size.height // _SCREEN_ROWS_PER_STEP)
        current = next((index for index, step in enumerate(steps) if step.status != "completed"), len(steps))
        shown = steps[max(0, min(current - room // 2, len(steps) - room)) :][:room]
        count = f"  {sum(step.status == 'completed' for step in steps)} / {len(steps)}"
        label = [Span(tr("Plan"), "bold"), Span(f"{count}  ", "muted")] if self._is_folded else []
        self.border_title = Content.assemble(tr("Plan"), (count, "$text-muted not bold"))
        self.styles.height = 1 if self._is_folded else len(shown) + _FRAME_ROWS
        self.set_class(self._is_folded, "-folded")
        self.set_class(bool(steps) and self._view != "hidden" and not self._is_abandoned, "-shown")
        self.show([Clipped([*label, *step_line(step)]) for step in shown])

    @property
    def _is_folded(self) -> bool:
        return self.lacks_room or self._view == "folded"
