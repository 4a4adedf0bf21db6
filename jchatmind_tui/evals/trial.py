"""One task, given to the model in a scratch copy."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing

from msgspec import Struct

from jchatmind_tui.core.events import CallFinished, Event, ReplyReceived, RequestFailed
from jchatmind_tui.core.proposals import deny_unattended
from jchatmind_tui.evals.judging import scratch_copy, why_not_done
from jchatmind_tui.evals.tasks import Task
from jchatmind_tui.knowledge.retrieval.cache import index_path
from jchatmind_tui.runtime.runtime import Runtime
from jchatmind_tui.runtime.services import Services
from jchatmind_tui.runtime.session import Session
from jchatmind_tui.store.catalogue import ConversationChoice
from jchatmind_tui.store.conversation import Listener
from jchatmind_tui.tools.labels import label_of
from jchatmind_tui.workspace.shell.access import Grants

# These say nothing about the model, and would fail every later task too.
_FATAL_FAILURES = ("auth", "quota", "rate_limit", "not_found", "connect", "certificate", "local")


class Score(Struct, frozen=True):
    """The result of one task. It is stored in the history: add fields with defaults, and rename nothing."""

    task: str
    tags: tuple[str, ...]
    fault: str
    """Why the task failed. Empty if it passed."""
    outcome: str
    session_id: str
    steps: int
    tokens: int
    seconds: float
    cost_usd: float | None
    first_edits: tuple[bool, ...]
    """For each file that the model tried to write, whether its first try succeeded."""


async def attempt(task: Task, services: Services, watch: Listener) -> Score | RequestFailed:
    """Give a task to the model and score it. Returns the failed request instead if it should end the whole run."""
    with scratch_copy(task) as folder:
        started = time.monotonic()
        runtime = await asyncio.to_thread(Runtime, services, ConversationChoice(), deny_unattended, scratch=folder)
        async with aclosing(Session(runtime)) as session:
            session.subscribe(watch)
            turn = session.submit(task.prompt)
            outcome = (await turn.result()).outcome
        seconds = time.monotonic() - started
        report = turn.report
        index_path(folder).unlink(missing_ok=True)
        failures = [event for event in report.own_events if isinstance(event, RequestFailed)]
        if outcome == "failed" and failures and failures[-1].kind in _FATAL_FAILURES:
            return failures[-1]
        error = await why_not_done(folder, task, Grants.of(services.settings))
    usage = report.usage
    return Score(
        task=task.name,
        tags=task.tags,
        fault=error,
        outcome=outcome,
        session_id=runtime.log.id,
        steps=len(report.replies),
        tokens=usage.input_tokens + usage.output_tokens,
        seconds=seconds,
        cost_usd=usage.cost_usd,
        first_edits=_first_edits(report.events),
    )


def _first_edits(events: Sequence[Event]) -> tuple[bool, ...]:
    """For each file that the model tried to edit, whether its first attempt succeeded."""
    succeeded = {event.call_id for event in events if isinstance(event, CallFinished) and event.outcome == "ok"}
    first: dict[str, bool] = {}
    for call in (call for event in events if isinstance(event, ReplyReceived) for call in event.message.calls):
        if label_of(call).kind == "edit":
            first.setdefault(label_of(call).subject, call.id in succeeded)
    return tuple(first.values())
