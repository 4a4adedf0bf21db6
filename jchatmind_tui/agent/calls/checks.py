"""Checking proposed changes with the language servers and the project's check command, before they are written."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import replace

from jchatmind_tui.core.events import ProposalChecked
from jchatmind_tui.core.findings import CheckRun, Diagnostic, Findings, ServerState
from jchatmind_tui.core.proposals import Answer, FileChange
from jchatmind_tui.core.threads import defer_cancellation
from jchatmind_tui.diagnostics.pool import LanguageServers
from jchatmind_tui.store.conversation import AgentLog

WAIT_SECONDS = 5.0
"""How long after a proposal is made the model's result may wait for a language server."""
_WAIT_SECONDS_IF_SLOW = 1.0

Files = tuple[FileChange, ...]


class Trials(Protocol):
    """Runs a command on changes that are not written. `commands/trial.py` implements it."""

    async def can_run(self, text: str, files: Sequence[FileChange]) -> bool: ...

    async def run(self, text: str, files: Sequence[FileChange]) -> CheckRun: ...


@dataclass(kw_only=True)
class ProposalChecker:
    """Starts the checks of one agent's proposals."""

    servers: LanguageServers
    trials: Trials
    command: str
    log: AgentLog

    @contextlib.contextmanager
    def checking(self, files: Files) -> Iterator["ProposalChecks"]:
        """Check changes while the block runs."""
        with contextlib.closing(ProposalChecks(self, files)) as checks:
            yield checks


class ProposalChecks:
    """The checks of one proposal. They follow the user's choice of hunks."""

    def __init__(self, checker: ProposalChecker, files: Files) -> None:
        self.findings = Findings()
        self._checker = checker
        self._files = files
        self._on_change: Callable[[], None] | None = None
        self._runs: list[tuple[Files, CheckRun]] = []
        self._running: asyncio.Task[None] | None = None
        self._ask_servers()

    @contextlib.contextmanager
    def watched(self, on_change: Callable[[], None]) -> Iterator[None]:
        """While the block runs, so does the check command, and `on_change` is called when `findings` change."""
        self._on_change = on_change
        self._run_command()
        try:
            yield
        finally:
            self._on_change = None
            self._stop_command()

    def choose(self, files: Files) -> None:
        """Check these changes from now on, since the user has accepted or rejected a hunk."""
        if files != self._files:
            self._files = files
            self._asking.cancel()
            self._ask_servers()
            self._run_command()

    def settle(self, answer: Answer) -> None:
        """Take the user's answer. If nothing is to be written, what was found so far is recorded."""
        if answer.verdict != "approved":
            self._record(ProposalChecked(self.findings, "sent_back" if answer.is_sent_back else "rejected"))
        elif answer.files is not None:
            self.choose(answer.files)

    async def record_applied(self) -> tuple[Diagnostic, ...]:
        """Once the changes are written, give the servers their time, and record and return the new errors."""
        servers = self._checker.servers
        deadline = self._asked_at + (_WAIT_SECONDS_IF_SLOW if servers.is_slow else WAIT_SECONDS)
        try:
            await asyncio.wait([self._asking], timeout=max(0.0, deadline - time.monotonic()))
        except asyncio.CancelledError:
            defer_cancellation()
        if self.findings.servers:
            servers.is_slow = not self._asking.done()
        self._record(ProposalChecked(self.findings, "applied"))
        return self.findings.errors

    def close(self) -> None:
        self._asking.cancel()
        self._stop_command()

    def _record(self, event: ProposalChecked) -> None:
        if self.findings.servers or self.findings.current_run:
            self._checker.log.record(event)

    def _ask_servers(self) -> None:
        self._asked_at = time.monotonic()
        self._asking = asyncio.create_task(self._ask(self._files))
        self._update(errors=(), servers=dict.fromkeys(self.findings.servers, "waiting"))

    async def _ask(self, files: Files) -> None:
        await self._checker.servers.check(files, self._take_report)
        # These were needed only for an earlier choice.
        for server in self.findings.servers_that("waiting"):
            self._take_report(server, None, ())

    def _take_report(self, server: str, state: ServerState | None, errors: Sequence[Diagnostic]) -> None:
        servers = dict(self.findings.servers)
        if state:
            servers[server] = state
        else:
            servers.pop(server, None)
        # Two servers often find the same mistake.
        known = {(error.file, error.line, error.column) for error in self.findings.errors}
        others = [error for error in errors if (error.file, error.line, error.column) not in known]
        found = sorted([*self.findings.errors, *others], key=lambda error: (error.file, error.line, error.column))
        self._update(errors=tuple(found), servers=servers)

    def _run_command(self) -> None:
        """Show the check command's result for the current choice: at once if it is known, and else after a run."""
        self._stop_command()
        known = next((run for files, run in self._runs if files == self._files), None)
        self._update(run=known or self.findings.run, is_stale=bool(self.findings.run and not known))
        if self._checker.command and self._on_change and not known:
            self._running = asyncio.create_task(self._try(self._files))

    async def _try(self, files: Files) -> None:
        command, trials = self._checker.command, self._checker.trials
        if not await trials.can_run(command, files):
            self._update(command="", run=None, is_stale=False)
            return
        self._update(command=command)
        run = await trials.run(command, files)
        self._runs.append((files, run))
        self._update(run=run, is_stale=False)

    def _stop_command(self) -> None:
        if self._running:
            self._running.cancel()

    def _update(self, **changes: object) -> None:
        findings = replace(self.findings, **changes)
        if findings != self.findings:
            self.findings = findings
            if self._on_change:
                self._on_change()
