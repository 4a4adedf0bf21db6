"""The model's checklist, for as long as there is work on it."""

from textual.content import Content

from jchatmind_tui.core.events import Entry
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.plan import PlanState
from jchatmind_tui.tui.drawing.blocks import Clipped
from jchatmind_tui.tui.drawing.proposal import step_line
from jchatmind_tui.tui.lineview import LineView

_FRAME_ROWS = 2
_SCREEN_ROWS_PER_STEP = 6


class PlanPane(LineView):
    """The pane that shows the steps of the model's plan."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__(id="plan")
        self._plan = PlanState()

    def clear(self) -> None:
        self._plan = PlanState()
        self.fit()

    def observe(self, entry: Entry) -> None:
        shown = self._plan.steps
        self._plan.observe(entry)
        if self._plan.steps != shown:
            self.fit()

    def fit(self) -> None:
        """Resize and redraw the pane. A long plan shows only the steps around the current one."""
        steps = self._plan.steps
        room = max(1, self.app.size.height // _SCREEN_ROWS_PER_STEP)
        current = next((index for index, step in enumerate(steps) if step.status != "completed"), len(steps))
        shown = steps[max(0, min(current - room // 2, len(steps) - room)) :][:room]
        done = sum(step.status == "completed" for step in steps)
        self.border_title = Content.assemble(tr("Plan"), (f"  {done} / {len(steps)}", "$text-muted not bold"))
        self.styles.height = len(shown) + _FRAME_ROWS
        self.set_class(bool(steps), "-shown")
        self.show([Clipped(step_line(step)) for step in shown])
