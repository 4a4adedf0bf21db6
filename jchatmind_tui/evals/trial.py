"""One task, given to the model in a scratch copy."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing

from msgspec import Struct

from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.core.events import CallFinished, Event, ReplyReceived, RequestFailed
from jchatmind_tui.core.proposals import deny_unattended
from jchatmind_tui.core.wording import call_subject
from jchatmind_tui.evals.judging import fault_in, scratch_copy
from jchatmind_tui.evals.tasks import Task
from jchatmind_tui.knowledge.retrieval.cache import index_path
from jchatmind_tui.runtime.runtime import Runtime
from jchatmind_tui.runtime.services import Services
from jchatmind_tui.store.catalogue import ConversationChoice
from jchatmind_tui.store.conversation import Listener
from jchatmind_tui.tools.edit import edit_file, write_file
from jchatmind_tui.workspace.shell.bubblewrap import Grants

# These say nothing about the model, and would fail every later task too.
_ENDS_THE_RUN = ("auth", "quota", "rate_limit", "not_found", "connect", "certificate", "local")


class Score(Struct, frozen=True):
    """Stored in the history: add fields with defaults, and rename nothing."""

    task: str
    tags: tuple[str, ...]
    fault: str
    """Empty if it passed."""
    outcome: str
    session_id: str
    steps: int
    tokens: int
    seconds: float
    cost_usd: float | None
    first_edits: tuple[bool, ...]
    """For each file that the model tried to write, whether its first try landed."""


async def attempt(task: Task, services: Services, watch: Listener) -> Score | RequestFailed:
    with scratch_copy(task) as folder:
        began = time.monotonic()
        async with aclosing(
            await asyncio.to_thread(Runtime, services, ConversationChoice(), deny_unattended, scratch=folder)
        ) as runtime:
            runtime.log.follow(watch)
            outcome = (await runtime.answer(task.prompt)).outcome
        seconds, report = time.monotonic() - began, TurnReport(runtime.log.current_turn())
        index_path(folder).unlink(missing_ok=True)
        failures = [event for event in report.own if isinstance(event, RequestFailed)]
        if outcome == "failed" and failures and failures[-1].kind in _ENDS_THE_RUN:
            return failures[-1]
        fault = await fault_in(folder, task, Grants.of(services.settings))
    usage = report.usage
    spent = len(report.replies), usage.input_tokens + usage.output_tokens, seconds, usage.cost_usd
    return Score(task.name, task.tags, fault, outcome, runtime.log.id, *spent, _first_edits(report.events))


def _first_edits(events: Sequence[Event]) -> tuple[bool, ...]:
    landed = {event.call_id for event in events if isinstance(event, CallFinished) and event.outcome == "ok"}
    first: dict[str, bool] = {}
    for call in (call for event in events if isinstance(event, ReplyReceived) for call in event.message.calls):
        if call.name in (edit_file.spec.name, write_file.spec.name):
            first.setdefault(call_subject(call), call.id in landed)
    return tuple(first.values())
