"""Checking proposed changes with the language servers and the project's check command, before they are written."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import replace

from jchatmind_tui.core.events import ProposalChecked
from jchatmind_tui.core.findings import CheckRun, Diagnostic, Findings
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

    async def run(self, text: str, files: Sequence[FileChange], seconds: float = ...) -> CheckRun | None: ...


@dataclass(kw_only=True)
class ProposalChecker:
    """Starts the checks of one agent's proposals."""

    servers: LanguageServers
    trials: Trials
    command: str
    log: AgentLog
    known: tuple[Files, Findings] | None = None
    """Changes on which a command has run already. While they are set, that command checks any proposal."""

    @contextlib.contextmanager
    def knowing(self, files: Files, findings: Findings) -> Iterator[None]:
        """While the block runs, a proposal of exactly these changes starts with these findings."""
        self.known = (files, findings)
        try:
            yield
        finally:
            self.known = None

    @contextlib.contextmanager
    def checking(self, files: Files) -> Iterator["RunningChecks"]:
        """Check changes while the block runs."""
        with contextlib.closing(RunningChecks(self, files)) as checks:
            yield checks


class RunningChecks:
    """The checks of one proposal. They follow the user's choice of hunks."""

    def __init__(self, checker: ProposalChecker, files: Files) -> None:
        known_files, known = checker.known or (None, Findings())
        self.findings = known if files == known_files else Findings()
        self._command = known.command or checker.command
        self._checker = checker
        self._files = files
        self._on_change: Callable[[], None] | None = None
        self._trial: asyncio.Task[None] | None = None
        self._ask_servers()

    @contextlib.contextmanager
    def watched(self, on_change: Callable[[], None]) -> Iterator[None]:
        """While the block runs, so does the check command, and `on_change` is called when `findings` change."""
        self._on_change = on_change
        if not self.findings.current_run:
            self._start_trial()
        try:
            yield
        finally:
            self._on_change = None
            self._stop_trial()

    async def wait(self, seconds: float) -> None:
        """Wait until the checks that are running have ended, for at most `seconds`."""
        await asyncio.wait([task for task in (self._asking, self._trial) if task], timeout=seconds)

    def choose(self, files: Files) -> None:
        """Check these changes from now on, since the user has accepted or rejected a hunk."""
        if files != self._files:
            self._files = files
            self._asking.cancel()
            self._ask_servers()
            self._start_trial()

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
        self._stop_trial()

    def _record(self, event: ProposalChecked) -> None:
        if self.findings.has_server_results or self.findings.current_run:
            self._checker.log.record(event)

    def _ask_servers(self) -> None:
        self._asked_at = time.monotonic()
        self._asking = asyncio.create_task(self._checker.servers.check(self._files, self._take_report))
        self._update(errors=(), servers=dict.fromkeys(self.findings.servers, "waiting"))

    def _take_report(self, found: Findings) -> None:
        self._update(errors=found.errors, servers=found.servers, files_left_out=found.files_left_out)

    def _start_trial(self) -> None:
        """Run the check command on the current choice, if someone is watching. The last result is stale meanwhile."""
        self._stop_trial()
        self._update(is_stale=self.findings.run is not None)
        if self._command and self._on_change:
            self._trial = asyncio.create_task(self._run_trial(self._files))

    async def _run_trial(self, files: Files) -> None:
        command, trials = self._command, self._checker.trials
        run = None
        if await trials.can_run(command, files):
            self._update(command=command)
            run = await trials.run(command, files)
        self._update(command=command if run else "", run=run, is_stale=False)

    def _stop_trial(self) -> None:
        if self._trial:
            self._trial.cancel()

    def _update(self, **changes: object) -> None:
        findings = replace(self.findings, **changes)
        if findings != self.findings:
            self.findings = findings
            if self._on_change:
                self._on_change()
