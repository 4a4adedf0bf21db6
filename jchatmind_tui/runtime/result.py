"""What one turn came to, as scripts are told it."""

from msgspec import Struct, field

from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.core.events import TurnOutcome


class Result(Struct, frozen=True):
    """How a turn ended, with its answer, what it changed and what it cost."""

    session_id: str
    outcome: TurnOutcome
    answer: str
    steps: int
    changed_files: list[str]
    cost_usd: float | None
    usage: dict[str, int]
    beyond_undo: list[str] = field(default_factory=list)
    """What else was changed, which undo does not cover. A name that ends in a slash is a folder."""


def result_of(session_id: str, outcome: TurnOutcome, report: TurnReport) -> Result:
    """The result of the turn that `report` describes."""
    usage = report.usage
    return Result(
        session_id=session_id,
        outcome=outcome,
        answer=report.answer,
        steps=len(report.replies),
        changed_files=report.changed_files,
        cost_usd=usage.cost_usd,
        usage={name: getattr(usage, name) for name in ("input_tokens", "output_tokens", "cached_tokens")},
        beyond_undo=report.beyond_undo,
    )
