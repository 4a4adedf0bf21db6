"""Getting a command approved, running it, and telling the model what came of it."""

import asyncio
import contextlib
import dataclasses
import re
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from jchatmind_tui.agent.calls.approval import ApprovalGate
from jchatmind_tui.agent.calls.commands.connections import ConnectionGate, SandboxNetwork
from jchatmind_tui.agent.calls.commands.job_control import JobControl
from jchatmind_tui.agent.calls.commands.jobs import Job, Jobs
from jchatmind_tui.agent.calls.commands.layer_changes import LayerLander
from jchatmind_tui.agent.calls.commands.sandbox_notes import has_foreign_files, sandbox_notes
from jchatmind_tui.changes.layers import caches
from jchatmind_tui.changes.recorder import ChangeRecorder
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import CommandOutput, FilesChanged, Loss, Noticed
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import Changes, Command, ToolOutput
from jchatmind_tui.core.threads import defer_cancellation, run_to_the_end
from jchatmind_tui.core.wording import describe_for_model
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.network.streams import NewSocket
from jchatmind_tui.workspace.shell import process
from jchatmind_tui.workspace.shell.launcher import Launcher, available_sandbox
from jchatmind_tui.workspace.shell.output import Output
from jchatmind_tui.workspace.shell.sandbox import Access

NO_SANDBOX = "No sandbox works on this machine (it needs Linux and bubblewrap), so every command is unconfined."
FIRST_OUTPUT_SECONDS = 3.0
_SHOW_EVERY_SECONDS = 0.1
# The system's words for EOVERFLOW, which overlayfs gives for a file of another user or group.
_CANNOT_COPY_UP = re.compile("value too large for defined data type|对已定义的数据类型来说值过大", re.IGNORECASE)
_RUN_IT_AGAIN = "[It met a file that cannot be changed on a layer. None of its changes were applied. Run it again.]"
_SLEEPS = re.compile(r"(^|[;&|\n])\s*sleep\s")


class _Request(NamedTuple):
    """An approved command, with the call that asked for it."""

    command: Command
    call: ToolCall
    new_socket: NewSocket | None
    """Makes a socket in the sandbox's shared network, if there is one."""
    is_users: bool


@dataclass(kw_only=True)
class CommandRunner:
    """Runs the commands of one agent: on a layer where it can, and otherwise between two snapshots."""

    launcher: Launcher
    network: SandboxNetwork
    jobs: Jobs
    job_control: JobControl
    gate: ApprovalGate
    lander: LayerLander
    recorder: ChangeRecorder
    boundary: Boundary
    encoding: str
    limits: ToolLimits
    log: AgentLog

    async def run(self, command: Command, call: ToolCall, *, is_users: bool = False) -> ToolOutput:
        """Run a command if it is approved, or raise `DeniedError`. One that the user typed needs no approval.

        If the task is cancelled while it runs, this still returns what it printed, and the next `await` is cancelled.
        """
        try:
            if is_users:
                return await self._run_directly(_Request(command, call, None, is_users=True))
            request, is_preview = await self._approve(command, call)
            if command.background:
                return await self._start_job(request)
            if request.command.runs_on_layer:
                return await self._run_on_layer(request, is_preview=is_preview)
            return await self._run_directly(request)
        except OSError as error:
            raise ToolError(f"Could not run the command: {error}.") from error

    async def _approve(self, command: Command, call: ToolCall) -> tuple[_Request, bool]:
        """The command as it may run here, and whether its changes still need approval."""
        if command.background:
            self.jobs.check_room()
        if command.unconfined and await asyncio.to_thread(available_sandbox) is not None:
            await self.gate.admit(command, [call])
            return _Request(command, call, None, is_users=False), False
        support = await asyncio.to_thread(self.launcher.support)
        if support is None:
            command = replace(command, unconfined=True, isolation="none")
        elif not support.layer_problem:
            command = replace(command, isolation="layer")
        if command.isolation != "layer" and self.gate.policy.mode == "preview":
            self._say_once(Noticed("no_layer", {"reason": support.layer_problem if support else "no sandbox works"}))
        decision = await self.gate.decide(command, [call])
        await self.gate.enforce(decision, command, [call], [] if support else [NO_SANDBOX])
        request = _Request(command, call, support.new_socket if support else None, is_users=False)
        return request, decision.verdict == "preview" or decision.is_preview

    async def _run_on_layer(self, request: _Request, *, is_preview: bool) -> ToolOutput:
        access = await asyncio.to_thread(self.launcher.policy.access)
        if self.gate.policy.mode == "plan":
            access = access.without_outside_writes()
        layer = self.launcher.new_layer(keeps_caches=is_preview)
        try:
            if is_preview:
                await asyncio.to_thread(caches.prune, layer)
            result = await self._execute(request, dataclasses.replace(access, layer=layer))
            is_overflow = bool(_CANNOT_COPY_UP.search(result.text))
            if is_overflow and await asyncio.to_thread(has_foreign_files, self.boundary):
                self.launcher.stop_using_layers("some files belong to another user or group")
                return _with_lines(result, [_RUN_IT_AGAIN])
            if is_preview and result.outcome == "cancelled":
                return _with_lines(result, ["[None of its changes were applied.]"])
            preview = Changes((), command=self.log.redactor.clean(request.command.text))
            preview = replace(preview, output=self.log.redactor.clean(result.text))
            landed = await self.lander.land(layer, access, request.call, preview if is_preview else None)
        finally:
            # Nothing waits for this, since a rejected install is slow to remove.
            threading.Thread(target=layer.remove, daemon=True).start()
        if result.outcome == "ok":
            result = replace(result, summary=landed.summary or result.summary, outcome=landed.outcome)
        return _with_lines(result, landed.lines)

    async def _run_directly(self, request: _Request) -> ToolOutput:
        access = await self._access_for(request)
        before = await self.recorder.begin(request.call.id)
        try:
            result = await self._execute(request, access)
        finally:
            changed = await self.recorder.end(before, request.call.id)
        return _with_lines(result, describe_for_model(changed))

    async def _start_job(self, request: _Request) -> ToolOutput:
        access = await self._access_for(request)
        connections = self._connections_for(request)
        with contextlib.ExitStack() as cleanup:
            invocation = cleanup.enter_context(self._invocation(request, access, connections))
            job = Job(
                command=request.command,
                access=access,
                new_socket=request.new_socket if access and not access.has_network else None,
                connections=connections,
                output=self._new_output(),
                cleanup=contextlib.ExitStack(),
            )
            self.jobs.start(job, invocation)
            job.cleanup.push(cleanup.pop_all())
        self.log.record(
            FilesChanged((), "command", call_id=request.call.id, beyond_undo=(Loss("./", "job", "unknown"),))
        )
        try:
            await self.jobs.wait(job, FIRST_OUTPUT_SECONDS)
        except asyncio.CancelledError:
            defer_cancellation()
        return replace(await self.job_control.report(job), is_waiting=False)

    async def _execute(self, request: _Request, access: Access | None) -> ToolOutput:
        """Run a command to its end. The result holds its output, how it ended, and any notes on the sandbox."""
        command = request.command
        output = self._new_output()
        connections = self._connections_for(request)
        try:
            with self._invocation(request, access, connections) as invocation:
                async with self._showing(output, request.call.id) as on_output:
                    root, clock = self.boundary.root, self.gate.working_time
                    ending = _ending(command, await process.run(invocation, root, command.timeout, on_output, clock))
        except asyncio.CancelledError:
            ending = ToolOutput("[Interrupted]", "interrupted", outcome="cancelled")
            defer_cancellation()
        printed, encoding = output.decoded()
        lines = [printed, ending.text, *connections.take_notes()]
        if encoding:
            lines.append(f"[The output was read as {encoding}.]")
        if access:
            find_notes = partial(
                sandbox_notes,
                self.boundary,
                access,
                command=command.text,
                printed=printed,
                has_failed=ending.outcome == "failed",
                open_ports=connections.allowed_ports | self.jobs.ports_inside(),
            )
            lines += await run_to_the_end(find_notes, "Looking for changes", self.log.signal)
        return replace(
            ending,
            content="\n".join(filter(None, lines)),
            is_waiting=bool(_SLEEPS.search(command.text)),
            printed=output.line_counts(printed),
        )

    async def _access_for(self, request: _Request) -> Access | None:
        return None if request.command.unconfined else await asyncio.to_thread(self.launcher.policy.access)

    def _connections_for(self, request: _Request) -> ConnectionGate:
        command = self.log.redactor.clean(request.command.text)
        return ConnectionGate(self.gate, request.call, command, self.jobs.ports_outside)

    def _new_output(self) -> Output:
        return Output(self.limits.characters // 4, self.encoding)

    @contextlib.contextmanager
    def _invocation(
        self, request: _Request, access: Access | None, connections: ConnectionGate
    ) -> Iterator[process.Invocation]:
        """How to start a command, with its proxy open. Only one that the user typed gets the API keys."""
        with contextlib.ExitStack() as cleanup:
            if access:
                ports = (connections.allowed_ports | self.launcher.policy.mirror_ports) - self.jobs.ports_inside()
                access = cleanup.enter_context(self.network.serving(access, request.new_socket, connections, ports))
            redactor = None if request.is_users else self.log.redactor
            yield cleanup.enter_context(self.launcher.invocation(request.command.text, access, redactor))

    @contextlib.asynccontextmanager
    async def _showing(self, output: Output, call_id: str) -> AsyncIterator[Callable[[bytes], None]]:
        """Yields a function that adds to `output`. While the block runs, the front ends are shown that output."""
        has_more = asyncio.Event()

        def on_output(data: bytes) -> None:
            output.feed(data)
            has_more.set()

        async def show() -> None:
            while await has_more.wait():
                await asyncio.sleep(_SHOW_EVERY_SECONDS)
                has_more.clear()
                text, _ = await asyncio.to_thread(output.decoded)
                self.log.signal(CommandOutput(call_id, self.log.redactor.clean(text)))

        task = asyncio.create_task(show())
        try:
            yield on_output
        finally:
            task.cancel()

    def _say_once(self, notice: Noticed) -> None:
        if not any(entry.event == notice for entry in self.log.conversation.entries):
            self.log.conversation.record(notice)


def _with_lines(result: ToolOutput, lines: list[str]) -> ToolOutput:
    return replace(result, content="\n".join([result.text, *lines]))


def _ending(command: Command, status: int | None) -> ToolOutput:
    """How a command ended: a line for the model, a summary and the outcome. A `status` of None is a timeout."""
    if status is None:
        return ToolOutput(f"[Timed out after {command.timeout:g} s]", "timed out", outcome="failed")
    return ToolOutput(f"[Exit status {status}]", f"exit {status}", outcome="failed" if status else "ok")
