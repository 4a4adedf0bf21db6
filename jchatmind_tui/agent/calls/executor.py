"""Running one step's calls: a tool proposes, the policy decides, the workspace applies."""

import asyncio
import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from jchatmind_tui.agent.calls.approval import ApprovalGate, DeniedError
from jchatmind_tui.agent.calls.commands import CommandRunner
from jchatmind_tui.agent.calls.writes import land
from jchatmind_tui.agent.context.history import SHOWN_ABOVE, History
from jchatmind_tui.core.errors import RefusedError, ToolError
from jchatmind_tui.core.events import CallAdded, CallFinished, CallOutcome, CallStarted
from jchatmind_tui.core.mentions import mentions
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import Changes, Command, ExternalCall, Memo, Proposal, SecretRead, ToolOutput
from jchatmind_tui.core.text import one_line
from jchatmind_tui.core.threads import deliver_cancellation
from jchatmind_tui.core.wording import describe_for_model
from jchatmind_tui.knowledge.memory import Memory
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.read import read_file
from jchatmind_tui.tools.registry import ToolRegistry
from jchatmind_tui.tools.shell import MAX_SECONDS, execute_command
from jchatmind_tui.workspace.files import Workspace


@dataclass
class ToolExecutor:
    registry: ToolRegistry
    workspace: Workspace
    gate: ApprovalGate
    commands: CommandRunner
    memory: Memory
    log: AgentLog
    history: History
    _seconds: dict[str, float] = field(default_factory=dict)

    async def run(self, calls: Sequence[ToolCall]) -> None:
        """Give every call a result. A command or the like waits for all before it, and holds up all after it."""
        for is_action, group in groupby(calls, key=lambda call: self.registry.effect_of(call) == "act"):
            if is_action:
                for call in group:
                    await self._run_one(call)
            else:
                await self._read_and_write(list(group))

    async def run_aside(self, text: str, by: Literal["check", "user"]) -> CallFinished:
        """Run a command that the model did not ask for. The user's own is neither asked about nor confined."""
        call = ToolCall(execute_command.spec.name, json.dumps({"command": text}, ensure_ascii=False))
        self.log.record(CallAdded(call, by))
        self.log.record(CallStarted(call.id))
        with self._answering([call]):
            await self._command(call, Command(text, MAX_SECONDS, unconfined=by == "user"), is_users=by == "user")
        return self.history.aside_result

    async def attach_files(self, text: str) -> None:
        """Read the files that a message names with `@`, under the rules of any other reading."""
        root = self.workspace.boundary.root
        found = await asyncio.to_thread(mentions, text, lambda name: os.path.isfile(root / os.path.expanduser(name)))
        for path, first, last in found:
            lines = {"offset": first, "limit": last - first + 1} if first and last else {}
            call = ToolCall(read_file.spec.name, json.dumps({"file_path": path} | lines, ensure_ascii=False))
            self.log.record(CallAdded(call, "user"))
            await self._run_one(call)

    async def _read_and_write(self, calls: list[ToolCall]) -> None:
        """Reads run together; those that follow a write wait for the writes."""
        writes = [call for call in calls if self.registry.effect_of(call) == "write"]
        first_write = calls.index(writes[0]) if writes else len(calls)
        await self._run_together(calls[:first_write])
        await self._write(writes)
        await self._run_together([call for call in calls[first_write:] if call not in writes])

    async def _run_together(self, calls: Sequence[ToolCall]) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for call in calls:
                    group.create_task(self._run_one(call))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _run_one(self, call: ToolCall) -> None:
        with self._answering([call]):
            tool = self.registry.tools.get(call.name)
            match await (self._call_outside(call) if tool and tool.source else self._propose(call)):
                case ToolOutput() as report:
                    self._finish(call, "ok", self._unless_in_context(report))
                case SecretRead() as disclosure:
                    await self.gate.admit(disclosure, [call])
                    self._finish(call, "ok", disclosure.report)
                case Command() as command:
                    await self._command(call, command)
                case Memo() as memo:
                    await self.gate.admit(memo, [call])
                    self.memory.keep(memo)
                    done = "remembered" if memo.value else "forgotten"
                    self._finish(call, "ok", ToolOutput(f"{done.capitalize()}.", done))

    async def _call_outside(self, call: ToolCall) -> ToolOutput:
        """Code that is not ours proposes nothing. It acts, so the call itself is what is approved."""
        tool, arguments = self.registry.resolve(call)
        remarks: list[str] = []
        if tool.effect == "read":
            report = await self._propose(call)
        else:
            shown = json.dumps(arguments, ensure_ascii=False, indent=2, default=str)
            await self.gate.admit(ExternalCall(call.name, shown, tool.source), [call])
            before = await self.commands.recorder.begin(call.id)
            try:
                await deliver_cancellation()
                report = await self._propose(call)
            finally:
                changed = await self.commands.recorder.end(before, call.id)
            if changed and changed.beyond_undo:
                remarks = describe_for_model(changed)
        assert isinstance(report, ToolOutput)
        output = self.commands.limits.fitted(report.output) or "Done, with no output."
        return ToolOutput("\n".join([output, *remarks]), report.summary)

    async def _command(self, call: ToolCall, command: Command, *, is_users: bool = False) -> None:
        if not is_users:
            command, remarks = await self.commands.as_it_would_run(command)
            await self.gate.admit(command, [call], remarks)
        began = time.monotonic()

        def finish(outcome: CallOutcome, report: ToolOutput) -> None:
            self._seconds[call.id] = time.monotonic() - began
            self._finish(call, outcome, report)

        await self.commands.run(command, call.id, finish, is_users=is_users)

    async def _write(self, calls: Sequence[ToolCall]) -> None:
        draft = self.workspace.draft()
        proposals: list[tuple[ToolCall, Changes]] = []
        for call in calls:
            with self._answering([call]):
                changes = await self._propose(call, draft)
                assert isinstance(changes, Changes)
                proposals.append((call, changes))
                for change in changes.files:
                    draft.stack(change)
        proposers = [call for call, _ in proposals]
        files = tuple(change for change in draft.proposed.values() if change.before != change.after)
        with self._answering(proposers):
            landed = await land(files, proposers, self.workspace.boundary, self.gate, self.log)
            for call, changes in proposals:
                report = landed.report(changes, with_account=call is proposers[0])
                self._finish(call, "denied" if report.summary == "rejected" else "ok", report)

    async def _propose(self, call: ToolCall, *supplies: object) -> ToolOutput | Proposal:
        self.log.record(CallStarted(call.id))
        began = time.monotonic()
        try:
            return await self.registry.run(call, *supplies)
        finally:
            self._seconds[call.id] = time.monotonic() - began

    @contextmanager
    def _answering(self, calls: Sequence[ToolCall]) -> Iterator[None]:
        """A failure or a refusal inside becomes the result of these calls."""
        try:
            yield
        except RefusedError as refusal:
            for call in calls:
                self._finish(call, "denied", ToolOutput(f"Refused. {refusal}", "refused"))
        except ToolError as error:
            for call in calls:
                self._finish(call, "failed", ToolOutput(f"Error: {error}", one_line(str(error), 120)))
        except DeniedError as denial:
            for call in calls:
                self._finish(call, "denied", denial.report)

    def _unless_in_context(self, report: ToolOutput) -> ToolOutput:
        if (view := report.viewed) and self.history.still_shows(view, report.output):
            return ToolOutput(f"{view.name} is unchanged since you read it above. Use that text.", SHOWN_ABOVE, view)
        return report

    def _finish(self, call: ToolCall, outcome: CallOutcome, report: ToolOutput) -> None:
        seconds = self._seconds.pop(call.id, 0.0)
        output = report.output
        if ignored := self.registry.ignored_arguments(call):
            output += f"\n[Ignored, since {call.name} does not take them: {', '.join(ignored)}]"
        self.log.record(CallFinished(call.id, outcome, output, report.summary, seconds, report.viewed, report.skill))
