"""What one turn came to, as scripts are told it."""

from msgspec import Struct, field

from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.core.events import TurnOutcome
from jchatmind_tui.store.conversation import Conversation


class Result(Struct, frozen=True):
    session_id: str
    outcome: TurnOutcome
    answer: str
    steps: int
    changed_files: list[str]
    cost_usd: float | None
    usage: dict[str, int]
    beyond_undo: list[str] = field(default_factory=list)
    """What else was changed, which undo does not cover. A name that ends in a slash is a folder."""


def result_of(log: Conversation, outcome: TurnOutcome, since: int) -> Result:
    """`since` is how many entries the log had before, in case the turn was stopped before it began."""
    report = TurnReport(log.entries[since:])
    usage = report.usage
    counts = {name: getattr(usage, name) for name in ("input_tokens", "output_tokens", "cached_tokens")}
    return Result(
        session_id=log.id,
        outcome=outcome,
        answer=report.answer,
        steps=len(report.replies),
        changed_files=report.changed_files,
        cost_usd=usage.cost_usd,
        usage=counts,
        beyond_undo=report.beyond_undo,
    )
