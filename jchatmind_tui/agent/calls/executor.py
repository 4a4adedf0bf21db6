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

from jchatmind_tui.agent.calls.approval import DeniedError, Gate
from jchatmind_tui.agent.calls.commands import Commander
from jchatmind_tui.agent.calls.writes import land
from jchatmind_tui.agent.context.history import SHOWN_ABOVE, History
from jchatmind_tui.core.errors import RefusedError, ToolError
from jchatmind_tui.core.events import CallAdded, CallFinished, CallOutcome, CallStarted
from jchatmind_tui.core.mentions import mentions
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import Changes, Command, Disclosure, Memo, OutsideCall, Proposal, Report
from jchatmind_tui.core.text import one_line
from jchatmind_tui.core.threads import deliver_cancellation
from jchatmind_tui.core.wording import describe_for_model
from jchatmind_tui.knowledge.memory import Memory
from jchatmind_tui.store.conversation import Strand
from jchatmind_tui.tools.read import read_file
from jchatmind_tui.tools.registry import Toolbox
from jchatmind_tui.tools.shell import MOST_SECONDS, execute_command
from jchatmind_tui.workspace.files import Workspace


@dataclass
class Actor:
    toolbox: Toolbox
    workspace: Workspace
    gate: Gate
    commander: Commander
    memory: Memory
    log: Strand
    history: History
    _seconds: dict[str, float] = field(default_factory=dict)

    async def run(self, calls: Sequence[ToolCall]) -> None:
        """Give every call a result. A command or the like waits for all before it, and holds up all after it."""
        for is_action, group in groupby(calls, key=lambda call: self.toolbox.effect_of(call) == "act"):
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
            await self._command(call, Command(text, MOST_SECONDS, unconfined=by == "user"), is_users=by == "user")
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
        writes = [call for call in calls if self.toolbox.effect_of(call) == "write"]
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
            tool = self.toolbox.tools.get(call.name)
            match await (self._call_outside(call) if tool and tool.source else self._propose(call)):
                case Report() as report:
                    self._finish(call, "ok", self._unless_in_context(report))
                case Disclosure() as disclosure:
                    await self.gate.admit(disclosure, [call])
                    self._finish(call, "ok", disclosure.report)
                case Command() as command:
                    await self._command(call, command)
                case Memo() as memo:
                    await self.gate.admit(memo, [call])
                    self.memory.keep(memo)
                    done = "remembered" if memo.value else "forgotten"
                    self._finish(call, "ok", Report(f"{done.capitalize()}.", done))

    async def _call_outside(self, call: ToolCall) -> Report:
        """Code that is not ours proposes nothing. It acts, so the call itself is what is approved."""
        tool, arguments = self.toolbox.resolve(call)
        remarks: list[str] = []
        if tool.effect == "read":
            report = await self._propose(call)
        else:
            shown = json.dumps(arguments, ensure_ascii=False, indent=2, default=str)
            await self.gate.admit(OutsideCall(call.name, shown, tool.source), [call])
            before = await self.commander.recorder.begin(call.id)
            try:
                await deliver_cancellation()
                report = await self._propose(call)
            finally:
                changed = await self.commander.recorder.end(before, call.id)
            if changed and changed.beyond_undo:
                remarks = describe_for_model(changed)
        assert isinstance(report, Report)
        output = self.commander.limits.fitted(report.output) or "Done, with no output."
        return Report("\n".join([output, *remarks]), report.summary)

    async def _command(self, call: ToolCall, command: Command, *, is_users: bool = False) -> None:
        if not is_users:
            command, remarks = await self.commander.as_it_would_run(command)
            await self.gate.admit(command, [call], remarks)
        began = time.monotonic()

        def finish(outcome: CallOutcome, report: Report) -> None:
            self._seconds[call.id] = time.monotonic() - began
            self._finish(call, outcome, report)

        await self.commander.run(command, call.id, finish, is_users=is_users)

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

    async def _propose(self, call: ToolCall, *supplies: object) -> Report | Proposal:
        self.log.record(CallStarted(call.id))
        began = time.monotonic()
        try:
            return await self.toolbox.run(call, *supplies)
        finally:
            self._seconds[call.id] = time.monotonic() - began

    @contextmanager
    def _answering(self, calls: Sequence[ToolCall]) -> Iterator[None]:
        """A failure or a refusal inside becomes the result of these calls."""
        try:
            yield
        except RefusedError as refusal:
            for call in calls:
                self._finish(call, "denied", Report(f"Refused. {refusal}", "refused"))
        except ToolError as error:
            for call in calls:
                self._finish(call, "failed", Report(f"Error: {error}", one_line(str(error), 120)))
        except DeniedError as denial:
            for call in calls:
                self._finish(call, "denied", denial.report)

    def _unless_in_context(self, report: Report) -> Report:
        if (view := report.viewed) and self.history.still_shows(view, report.output):
            return Report(f"{view.name} is unchanged since you read it above. Use that text.", SHOWN_ABOVE, view)
        return report

    def _finish(self, call: ToolCall, outcome: CallOutcome, report: Report) -> None:
        seconds = self._seconds.pop(call.id, 0.0)
        output = report.output
        if ignored := self.toolbox.ignored_arguments(call):
            output += f"\n[Ignored, since {call.name} does not take them: {', '.join(ignored)}]"
        self.log.record(CallFinished(call.id, outcome, output, report.summary, seconds, report.viewed, report.skill))
