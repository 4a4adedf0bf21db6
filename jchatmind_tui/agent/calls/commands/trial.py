"""Running a command on changes that are not approved yet. They go on a layer, which is then thrown away."""

import asyncio
import contextlib
import dataclasses
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

from jchatmind_tui.agent.calls.approval import ApprovalGate
from jchatmind_tui.agent.calls.commands.connections import ConnectionGate, SandboxNetwork
from jchatmind_tui.agent.calls.commands.jobs import Jobs
from jchatmind_tui.changes.layers import caches
from jchatmind_tui.core.findings import CheckRun
from jchatmind_tui.core.proposals import Command, FileChange
from jchatmind_tui.core.threads import deliver_cancellation, run_to_the_end
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.shell import MAX_SECONDS, execute_command
from jchatmind_tui.workspace.shell import process
from jchatmind_tui.workspace.shell.launcher import Launcher
from jchatmind_tui.workspace.shell.layer import Layer
from jchatmind_tui.workspace.shell.output import Output
from jchatmind_tui.workspace.shell.sandbox import Access


@dataclass(kw_only=True)
class TrialRunner:
    """Runs the trials of one agent. A trial asks the user nothing, and reaches only what the rules allow."""

    launcher: Launcher
    network: SandboxNetwork
    jobs: Jobs
    gate: ApprovalGate
    encoding: str
    limits: ToolLimits

    async def can_run(self, text: str, files: Sequence[FileChange]) -> bool:
        """Whether a layer works here and can hold these changes, and no rule denies the command or asks about it."""
        boundary = self.gate.policy.boundary

        def is_plain(change: FileChange) -> bool:
            return not change.summary and not boundary.holds_secret(
                change.path, change.after.data if change.after else b""
            )

        def can_run() -> bool:
            policy, command = self.gate.policy, Command(text, MAX_SECONDS)
            if not all(map(is_plain, files)) or policy.rule_against(command) or policy.rule_that_asks(command):
                return False
            with contextlib.suppress(OSError):
                support = self.launcher.support()
                return support is not None and not support.layer_problem
            return False

        return await asyncio.to_thread(can_run)

    async def run(self, text: str, files: Sequence[FileChange], seconds: float = MAX_SECONDS) -> CheckRun | None:
        """Run a command in the project as it would be with exactly these changes. None if it could not be started."""
        began = time.monotonic()
        output = Output(self.limits.characters // 4, self.encoding)
        try:
            status = await self._status(text, files, seconds, output)
        except OSError:
            return None
        printed = self.gate.log.redactor.clean(output.decoded().text)
        summary = "timed out" if status is None else f"exit {status}"
        return CheckRun(status == 0, summary, printed, time.monotonic() - began)

    async def _status(self, text: str, files: Sequence[FileChange], seconds: float, output: Output) -> int | None:
        layer = self.launcher.new_layer(keeps_caches=True)
        try:
            access = await run_to_the_end(lambda: self._prepare(layer, files), "", lambda _: None)
            await deliver_cancellation()
            support = self.launcher.support()
            call = execute_command.make_call(command=text)
            connections = ConnectionGate(self.gate, call, text, self.jobs.ports_outside, may_ask=False)
            ports = connections.allowed_ports - self.jobs.ports_inside()
            with (
                self.network.serving(access, support.new_socket if support else None, connections, ports) as access,
                self.launcher.invocation(text, access, self.gate.log.redactor) as invocation,
            ):
                return await process.run(invocation, self.launcher.root, seconds, output.feed)
        finally:
            threading.Thread(target=layer.remove, daemon=True).start()

    def _prepare(self, layer: Layer, files: Sequence[FileChange]) -> Access:
        caches.prune(layer)
        layer.put(files)
        return dataclasses.replace(self.launcher.policy.access().without_outside_writes(), layer=layer)
