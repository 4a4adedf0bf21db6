"""Running an approved command, and telling the model what came of it."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from msgspec.structs import replace

from jchatmind_tui.agent.calls.approval import ApprovalGate
from jchatmind_tui.changes.recorder import ChangeRecorder
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import CommandOutput
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import Command, ToolOutput
from jchatmind_tui.core.threads import defer_cancellation
from jchatmind_tui.core.wording import describe_for_model, some_of
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.shell.launcher import Launcher, available_sandbox
from jchatmind_tui.workspace.shell.output import Output
from jchatmind_tui.workspace.shell.sandbox import Access

NO_SANDBOX = "No sandbox works on this machine (it needs Linux and bubblewrap), so every command is unconfined."
_SANDBOX_HINT = (
    "[It ran in a sandbox: no network, no secret files, nothing writable outside the project, and .git read-only. "
    "If that caused the failure, call it again with unconfined=true, which asks the user.]"
)
_SIGNS_OF_THE_SANDBOX = re.compile(
    r"read-only|permission denied|not permitted|network|resolve|name resolution|connect|getaddrinfo|ENOTFOUND|EAI_AGAIN"
    r"|no such file|not found|not a git repo|who you are|resource busy|bwrap:|api.?key|token|credential",
    re.IGNORECASE,
)
_SHOW_EVERY_SECONDS = 0.1


@dataclass(kw_only=True)
class CommandRunner:
    """Runs the commands of one agent, shows their output live, and records what they change."""

    launcher: Launcher
    gate: ApprovalGate
    recorder: ChangeRecorder
    boundary: Boundary
    encoding: str
    limits: ToolLimits
    log: AgentLog

    async def approved(self, command: Command, call: ToolCall) -> Command:
        """The command as it may run, which is unconfined where no sandbox works. Raises `DeniedError`."""
        remarks = []
        if not await asyncio.to_thread(available_sandbox):
            command = replace(command, unconfined=True)
            remarks.append(NO_SANDBOX)
        await self.gate.admit(command, [call], remarks)
        return command

    async def run(self, command: Command, call_id: str, *, is_users: bool = False) -> ToolOutput:
        """Run an approved command. Only a command that the user typed gets the API keys in its environment.

        If the task is cancelled, this still returns what was printed and changed, and the next `await` is cancelled.
        """
        before = await self.recorder.begin(call_id)
        output = Output(self.limits.characters // 4, self.encoding)
        access: Access | None = None
        status: int | None = None
        is_interrupted = False
        try:
            if not command.unconfined:
                access = await asyncio.to_thread(lambda: self.launcher.access(before.holding_keys()))
            async with self._showing(output, call_id) as on_output:
                redactor = None if is_users else self.log.redactor
                status = await self.launcher.run(command, access, on_output, redactor)
        except asyncio.CancelledError:
            is_interrupted = True
        except OSError as error:
            await self.recorder.end(before, call_id)
            raise ToolError(f"Could not start the command: {error}.") from error

        changed = await self.recorder.end(before, call_id)
        printed, encoding = output.decoded()
        ending = _ending(command, status, is_interrupted=is_interrupted)
        lines = [printed, ending.text, *describe_for_model(changed)]
        if encoding:
            lines.append(f"[The output was read as {encoding}.]")
        if access:
            lines += self._sandbox_notes(command, access, status, printed)
        if is_interrupted:
            defer_cancellation()
        return replace(ending, content="\n".join(filter(None, lines)))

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

    def _sandbox_notes(self, command: Command, access: Access, status: int | None, printed: str) -> list[str]:
        """The lines that tell the model how the sandbox may have affected a command."""
        notes = []
        if status and _SIGNS_OF_THE_SANDBOX.search(printed):
            notes.append(_SANDBOX_HINT)
        # Git takes any hidden file that it tracks to have been emptied.
        runs_git = re.search(r"\bgit\s", command.text)
        involved = [path for path in access.hidden if runs_git or path.name in command.text or path.name in printed]
        if involved:
            names = some_of([self.boundary.name(path) for path in involved])
            notes.append(f"[These hold secrets, so they look empty in the sandbox. They are intact: {names}]")
        return notes


def _ending(command: Command, status: int | None, *, is_interrupted: bool) -> ToolOutput:
    """How a command ended: a line for the model, a summary and the outcome. A `status` of None is a timeout."""
    if is_interrupted:
        return ToolOutput("[Interrupted]", "interrupted", outcome="cancelled")
    if status is None:
        return ToolOutput(f"[Timed out after {command.timeout:g} s]", "timed out", outcome="failed")
    return ToolOutput(f"[Exit status {status}]", f"exit {status}", outcome="failed" if status else "ok")
