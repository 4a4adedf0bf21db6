"""Taking over a turn whose job is to make a failing test pass."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache, partial

from jchatmind_tui.agent.calls.executor import ToolExecutor
from jchatmind_tui.agent.context.active_model import ActiveModel
from jchatmind_tui.agent.context.request import ask
from jchatmind_tui.agent.hook import Continue, Hook, Stop
from jchatmind_tui.agent.hooks.budget import BudgetHook
from jchatmind_tui.agent.hooks.inbox import InboxHook
from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.agent.small_model.fixing.attempts import Bug
from jchatmind_tui.agent.small_model.fixing.failure import shortest_failure
from jchatmind_tui.agent.small_model.fixing.runners import command_for
from jchatmind_tui.agent.small_model.fixing.search import Fix, FixSearch
from jchatmind_tui.agent.small_model.fixing.suspects import Evidence, Excerpt
from jchatmind_tui.agent.small_model.guesses import files_named_in
from jchatmind_tui.agent.small_model.rewriter import request_in
from jchatmind_tui.agent.small_model.sources import read_source
from jchatmind_tui.changes.timeline import Record
from jchatmind_tui.changes.undo import Restoration
from jchatmind_tui.changes.weakened_tests import is_test_file
from jchatmind_tui.core.events import (
    FilesChanged,
    ModelNudged,
    Noticed,
    ProposalChecked,
    ReplyReceived,
    RequestFailed,
    RequestSent,
    repair,
)
from jchatmind_tui.core.messages import Prompt, UserMessage
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.read import read_file
from jchatmind_tui.tools.shell import execute_command

_MENTIONS_TESTS = re.compile(r"(?<![a-z])(py|unit)?(test|spec)s?(?![a-z])|测试|单测", re.IGNORECASE)
_MAX_REQUEST_CHARACTERS = 600
_QUESTION = 'Does it ask you to fix a failure, or to make a test pass? Reply "yes" or "no".'
_MAX_TEST_SECONDS = 120
_MIN_TEST_SECONDS = 15
_SLOWER_THAN_FAILING = 10
"""How much longer a test run may take than the one that failed, which stopped early."""


@dataclass(kw_only=True)
class FixTestsHook(Hook):
    """Looks for a fix in place of the model's usual steps. If anything that it needs is missing, those go ahead."""

    model: ActiveModel
    executor: ToolExecutor
    inbox: InboxHook
    budget: BudgetHook
    check_command: str
    log: AgentLog
    _search: FixSearch | None = None
    """The search that takes the place of the next step."""
    _tested_in_turn: int = 0

    async def before_request(self) -> Stop | None:
        if not any(isinstance(entry.event, RequestSent) for entry in self.log.current_turn()):
            self._search = await self._prepare(is_wanted=lambda _: self._asks_for_a_fix())
        elif not self._search:
            return None
        search, self._search = self._search, None
        stop = await self._run(search) if search else None
        # A message that came meanwhile may change the job, so the model takes it from here.
        return await self.inbox.before_request() if self.inbox.inbox else stop

    async def before_answer(self, reply: ReplyReceived) -> Continue | None:
        """The model often sorts a request wrongly. If it has then tried a fix, the tests still judge that."""
        self._search = await self._prepare(is_wanted=self._has_tried_a_fix)
        return Continue() if self._search else None

    async def _prepare(self, is_wanted: Callable[[str], Awaitable[bool]]) -> FixSearch | None:
        """Run the tests, and find the code that may be at fault. None if this turn is not a job for a search."""
        turn = self.log.entries[-1].turn
        request = request_in(self.log)
        is_on = self.model.profile.repairs.fix_tests and self.executor.gate.policy.mode != "plan"
        if not (is_on and turn != self._tested_in_turn and _MENTIONS_TESTS.search(request)):
            return None
        workspace = self.executor.workspace
        root = workspace.boundary.root
        read = cache(partial(read_source, workspace, redactor=self.log.redactor))
        named = await asyncio.to_thread(lambda: [*filter(None, map(read, files_named_in(request, root)))])
        named_test = next((source for source in named if is_test_file(source.name)), None)
        command = self.check_command or command_for(root, named_test)
        if not (command and await self.executor.checker.trials.can_run(command, ()) and await is_wanted(command)):
            return None

        self._tested_in_turn = turn
        call = execute_command.make_call(command=command, timeout=_MAX_TEST_SECONDS)
        result = await self.executor.run_added(call, by="check")
        if result.outcome == "denied":
            self.log.record(ModelNudged(f"`{command}` was not run. {result.output}"))
        if result.outcome != "failed":
            return None
        evidence = await asyncio.to_thread(Evidence, request, named, result.output, read)
        return await self._search_from(evidence, command, result.seconds)

    async def _search_from(self, evidence: Evidence, command: str, seconds: float) -> FixSearch | None:
        """A search among the functions to which the evidence points. None if there is none that the model may see."""
        test = evidence.failing_test()
        suspects = await asyncio.to_thread(evidence.suspects, test) if test else []
        if not (test and suspects):
            self.log.record(repair("no_suspect"))
            return None
        for excerpt in dict.fromkeys([test, *(suspect.code for suspect in suspects)]):
            if not await self._may_show(excerpt):
                return None
        return FixSearch(
            model=self.model.client,
            executor=self.executor,
            command=command,
            seconds_for_test=min(max(_SLOWER_THAN_FAILING * seconds, _MIN_TEST_SECONDS), _MAX_TEST_SECONDS),
            bugs=[Bug(test, suspect, shortest_failure(evidence.output)) for suspect in suspects],
        )

    async def _asks_for_a_fix(self) -> bool:
        """Whether the model takes the request as one for a fix, and not as a question or a change to a test."""
        message = UserMessage(f"Request: {request_in(self.log)[:_MAX_REQUEST_CHARACTERS]}\n\n{_QUESTION}")
        schema = {"enum": ["yes", "no"]}
        prompt = Prompt("You sort requests.", (message,), max_tokens=8, default_temperature=0, reply_schema=schema)
        reply = await ask(self.model.client.stream, prompt, self.log, "sorting")
        return isinstance(reply, ReplyReceived) and reply.message.text == json.dumps("yes")

    async def _has_tried_a_fix(self, command: str) -> bool:
        """Whether this turn changed code but no test, and the tests failed before that.

        If they passed, the user wanted new behaviour, and a search would only take it back.
        """
        turn = self.log.current_turn()
        changed = TurnReport(turn).changed_files
        if not changed or any(map(is_test_file, changed)):
            return False
        records = [Record(e.id, e.turn, e.time, e.event) for e in turn if isinstance(e.event, FilesChanged)]
        undo = Restoration(self.executor.workspace.boundary.root, records, "undo", self.log.contents)
        as_it_was = (await asyncio.to_thread(undo.plan)).changes
        trials = self.executor.checker.trials
        run = await trials.can_run(command, as_it_was) and await trials.run(command, as_it_was, _MAX_TEST_SECONDS)
        return bool(run and not run.has_passed)

    async def _may_show(self, excerpt: Excerpt) -> bool:
        """Read some lines as the model would, so that the user's rules and hooks decide whether it sees them."""
        source, lines = excerpt
        call = read_file.make_call(file_path=source.name, offset=lines.start + 1, limit=len(lines))
        return (await self.executor.run_added(call, by="command")).outcome == "ok"

    async def _run(self, search: FixSearch) -> Stop | None:
        try:
            for attempt in search.attempts():
                if stop := await self.budget.before_request():
                    return stop
                if self.inbox.inbox:
                    return None
                if isinstance(await search.make(*attempt), RequestFailed):
                    return Stop("failed", repair("attempts_ended"))
        except asyncio.CancelledError:
            if not search.fix:
                self.log.record(_outcome("still_failing", search))
            raise
        if not search.fix:
            return Stop("failed", _outcome("stopped_still_failing", search))
        return await self._propose(search.fix, search)

    async def _propose(self, fix: Fix, search: FixSearch) -> Stop | None:
        """Ask the user about the fix. Unless it is written and still passes, the model hears of it and goes on."""
        with self.executor.checker.knowing(fix.files, fix.findings):
            await self.executor.run([fix.call])
        report = TurnReport(self.log.current_turn())
        if report.lacked_approval:
            return Stop("needs_approval", _outcome("stopped_unapproved", search))
        checks = [event for event in report.events if isinstance(event, ProposalChecked) and event.outcome == "applied"]
        run = checks[-1].findings.current_run if checks else None
        return Stop("answered", _outcome("stopped_passing", search)) if run and run.has_passed else None


def _outcome(code: str, search: FixSearch) -> Noticed:
    return Noticed(code, {"command": search.command, "count": search.count})
