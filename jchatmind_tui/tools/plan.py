"""update_plan."""

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import PlanUpdated
from jchatmind_tui.core.proposals import PlanItem, ToolOutput
from jchatmind_tui.core.text import one_line
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.definition import tool

MAX_STEPS = 30
_MAX_STEP_CHARACTERS = 300


@tool(kind="think", is_for_subagents=False)
async def update_plan(log: AgentLog, /, steps: list[PlanItem | str]) -> ToolOutput:
    """Set the whole checklist for a task of several steps. Update it as you go."""
    if len(steps) > MAX_STEPS:
        raise ToolError(f"A plan has at most {MAX_STEPS} steps. It was not changed. Join some.")
    given = (step if isinstance(step, PlanItem) else PlanItem(step) for step in steps)
    plan = tuple(
        PlanItem(one_line(step.step, _MAX_STEP_CHARACTERS), step.status) for step in given if step.step.strip()
    )
    log.record(PlanUpdated(plan))
    return ToolOutput("The user sees the plan.", f"{sum(step.status == 'completed' for step in plan)} / {len(plan)}")
