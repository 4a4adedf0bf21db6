"""Running an approved command, and telling the model what came of it."""

import asyncio
import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from jchatmind_tui.changes.recorder import ChangeRecorder
from jchatmind_tui.changes.snapshot import Snapshot
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import CallOutcome, CommandOutput
from jchatmind_tui.core.proposals import Command, ToolOutput
from jchatmind_tui.core.threads import deliver_cancellation
from jchatmind_tui.core.wording import describe_for_model, some_of
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.shell import process
from jchatmind_tui.workspace.shell.bubblewrap import Invocation, Sandbox, bubblewrap
from jchatmind_tui.workspace.shell.mount_points import mount_points
from jchatmind_tui.workspace.shell.output import Output
from jchatmind_tui.workspace.shell.toolchains import unconfined_environment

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

Finish = Callable[[CallOutcome, ToolOutput], None]


@dataclass
class CommandRunner:
    boundary: Boundary
    sandbox: Sandbox
    recorder: ChangeRecorder
    encoding: str
    limits: ToolLimits
    log: AgentLog

    async def as_it_would_run(self, command: Command) -> tuple[Command, list[str]]:
        """The command to put to the policy, and what the user should know of it."""
        if await asyncio.to_thread(bubblewrap):
            return command, []
        return replace(command, unconfined=True), [NO_SANDBOX]

    async def run(self, command: Command, call_id: str, finish: Finish, *, is_users: bool = False) -> None:
        """`finish` is called once, also on cancellation, when what was printed and changed is still reported."""
        before = await self.recorder.begin(call_id)
        output = Output(self.limits.characters // 4, self.encoding)
        status: int | None = None
        cancelled: asyncio.CancelledError | None = None
        masked: tuple[Path, ...] = ()
        try:
            invocation = await asyncio.to_thread(self._invocation, command, before)
            masked = invocation.masked
            status = await self._execute(command, invocation, output, call_id, is_users)
        except asyncio.CancelledError as error:
            cancelled = error
        except OSError as error:
            await self.recorder.end(before, call_id)
            raise ToolError(f"Could not start the command: {error}.") from error
        remarks = describe_for_model(await self.recorder.end(before, call_id))
        printed, encoding = output.decoded()
        if encoding:
            remarks.append(f"[The output was read as {encoding}.]")
        ending = "interrupted" if cancelled else "timed out" if status is None else f"exit status {status}"
        if status and not command.unconfined and _SIGNS_OF_THE_SANDBOX.search(printed):
            remarks.append(_SANDBOX_HINT)
        if names := [self.boundary.name(path) for path in _met(masked, command.text, printed)]:
            remarks.append(
                f"[These hold secrets, so they look empty in the sandbox. They are intact: {some_of(names)}]"
            )
        after = f" after {command.timeout:g} s" if ending == "timed out" else ""
        text = "\n".join(filter(None, [printed, f"[{ending.capitalize()}{after}]", *remarks]))
        finish(
            "cancelled" if cancelled else "ok" if status == 0 else "failed",
            ToolOutput(text, ending.replace("status ", "")),
        )
        if cancelled:
            raise cancelled
        await deliver_cancellation()

    def _invocation(self, command: Command, before: Snapshot) -> Invocation:
        shell = process.shell(command.text)
        if command.unconfined:
            return Invocation(shell, unconfined_environment(self.boundary.root, command.text))
        return self.sandbox.arguments_for(shell, before.holding_keys())

    async def _execute(
        self, command: Command, invocation: Invocation, output: Output, call_id: str, is_users: bool
    ) -> int | None:
        has_news = asyncio.Event()

        def take(data: bytes) -> None:
            output.feed(data)
            has_news.set()

        async def show() -> None:
            while await has_news.wait():
                await asyncio.sleep(_SHOW_EVERY_SECONDS)
                has_news.clear()
                text, _ = await asyncio.to_thread(output.decoded)
                self.log.signal(CommandOutput(call_id, self.log.redactor.clean(text)))

        if not is_users:
            keyless = {name: v for name, v in invocation.environment.items() if self.log.redactor.clean(v) == v}
            invocation = invocation._replace(environment=keyless)
        showing = asyncio.create_task(show())
        try:
            with (
                contextlib.nullcontext()
                if command.unconfined
                else mount_points(self.boundary.root, invocation.read_only)
            ):
                return await process.run(invocation, self.boundary.root, command.timeout, take)
        finally:
            showing.cancel()


def _met(masked: tuple[Path, ...], command: str, output: str) -> list[Path]:
    """Those that may have misled the command. Git takes any that it tracks for emptied."""
    runs_git = re.search(r"\bgit\s", command)
    return [path for path in masked if runs_git or path.name in command or path.name in output]
