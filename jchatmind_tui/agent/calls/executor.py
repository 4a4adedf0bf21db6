"""Running the calls of one step: a tool proposes, the policy or the user approves, and the proposal is carried out."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from msgspec.structs import replace

from jchatmind_tui.agent.calls.approval import ApprovalGate, DeniedError
from jchatmind_tui.agent.calls.checks import ProposalChecker
from jchatmind_tui.agent.calls.commands.runner import CommandRunner
from jchatmind_tui.agent.calls.external import ExternalCallGuard
from jchatmind_tui.agent.calls.writes import WriteBatch
from jchatmind_tui.agent.hook import Hook
from jchatmind_tui.core.errors import RefusedError, ToolError
from jchatmind_tui.core.events import CallAdded, CallFinished, CallStarted
from jchatmind_tui.core.messages import ToolCall, images_in
from jchatmind_tui.core.proposals import Changes, Command, ExternalCall, MemoryChange, Proposal, SecretRead, ToolOutput
from jchatmind_tui.core.text import one_line
from jchatmind_tui.core.threads import deliver_cancellation
from jchatmind_tui.knowledge.memory import Memory
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.registry import ToolRegistry
from jchatmind_tui.workspace.files import Workspace


@dataclass(kw_only=True)
class ToolExecutor:
    """Runs tool calls, and records exactly one result for each."""

    registry: ToolRegistry
    hooks: Sequence[Hook]
    gate: ApprovalGate
    checker: ProposalChecker
    workspace: Workspace
    commands: CommandRunner
    external_calls: ExternalCallGuard
    memory: Memory
    log: AgentLog
    _seconds: dict[str, float] = field(default_factory=dict)

    async def run(self, calls: Sequence[ToolCall]) -> None:
        """Run a step's calls. An action, such as a command, runs alone: after all before it and before all after it."""
        for is_action, group in groupby(calls, key=lambda call: self.registry.effect_of(call) == "act"):
            if is_action:
                for call in group:
                    await self._run_one(call)
            else:
                await self._run_reads_and_writes(list(group))

    async def run_added(self, call: ToolCall, by: Literal["check", "user", "command"]) -> CallFinished:
        """Run a call that the model did not make. The user is not asked about a command of their own."""
        self.log.record(CallAdded(call, by))
        return await self._run_one(call, is_users=by == "user")

    async def _run_reads_and_writes(self, calls: list[ToolCall]) -> None:
        """Reads run at the same time. Those that follow a write wait until all the writes are done."""
        writes = [call for call in calls if self.registry.effect_of(call) == "write"]
        first_write = calls.index(writes[0]) if writes else len(calls)
        await self._run_together(calls[:first_write])
        await self._run_writes(writes)
        await self._run_together([call for call in calls[first_write:] if call not in writes])

    async def _run_together(self, calls: Sequence[ToolCall]) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for call in calls:
                    group.create_task(self._run_one(call))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _run_one(self, call: ToolCall, *, is_users: bool = False) -> CallFinished:
        try:
            output = await self._carry_out(call, await self._call_tool(call, is_users=is_users), is_users=is_users)
        except (ToolError, DeniedError) as error:
            output = _output_for(error)
        [result] = await self._finish([call], [output])
        return result

    async def _run_writes(self, calls: Sequence[ToolCall]) -> None:
        """The writes of a step are one proposal, so the user is asked once and all of them land together."""
        batch = WriteBatch(self.workspace, self.gate, self.checker, self.log)
        for call in calls:
            try:
                changes = await self._call_tool(call, batch.draft)
                assert isinstance(changes, Changes)
                batch.add(call, changes)
            except (ToolError, DeniedError) as error:
                await self._finish([call], [_output_for(error)])
        try:
            outputs = await batch.apply()
        except (ToolError, DeniedError) as error:
            # The reason can be long, as when it holds a check's output, so only the first call has all of it.
            whole = _output_for(error)
            outputs = [whole, *(replace(whole, content=whole.text.partition("\n")[0]) for _ in batch.calls[1:])]
        await self._finish(batch.calls, outputs)

    async def _call_tool(self, call: ToolCall, *overrides: object, is_users: bool = False) -> ToolOutput | Proposal:
        """Call the tool's function. `overrides` replace its usual dependencies of their type."""
        for hook in self.hooks:
            call = await hook.before_call(call)
        for named in self.registry.as_rules_see(call):
            self.gate.check_call(named)
        if self.gate.needs_question(call) and not self.registry.makes_a_proposal(call):
            await self.gate.admit(ExternalCall(call.name, call.arguments, ""), [call])

        async def run() -> ToolOutput | Proposal:
            self.log.record(CallStarted(call.id))
            with self._timed(call):
                return await self.registry.run(call, *overrides)

        if self.registry.is_external(call):
            return await self.external_calls.run(call, run, is_users=is_users)
        return await run()

    async def _carry_out(self, call: ToolCall, result: ToolOutput | Proposal, *, is_users: bool) -> ToolOutput:
        """Get what a tool proposed approved and done. A plain output needs neither."""
        match result:
            case Command():
                with self._timed(call):
                    return await self.commands.run(result, call, is_users=is_users)
            case SecretRead():
                await self.gate.admit(result, [call])
                return result.output
            case MemoryChange():
                await self.gate.admit(result, [call])
                self.memory.keep(result.memo)
                return result.output
        assert isinstance(result, ToolOutput)
        return result

    async def _finish(self, calls: Sequence[ToolCall], outputs: list[ToolOutput]) -> list[CallFinished]:
        """Pass the outputs through the hooks, and record them. The work is done, so Esc must not lose them."""
        try:
            for index, call in enumerate(calls):
                for hook in self.hooks:
                    outputs[index] = await hook.after_call(call, outputs[index])
        finally:
            results = [self._record(call, output) for call, output in zip(calls, outputs, strict=True)]
        await deliver_cancellation()
        return results

    def _record(self, call: ToolCall, output: ToolOutput) -> CallFinished:
        text = output.text
        if ignored := self.registry.ignored_arguments(call):
            text += f"\n[Ignored, since {call.name} does not take them: {', '.join(ignored)}]"
        result = CallFinished(
            call_id=call.id,
            outcome=output.outcome,
            output=text,
            summary=output.summary,
            seconds=self._seconds.pop(call.id, 0.0),
            viewed=output.viewed,
            skill=output.skill,
            is_waiting=output.is_waiting,
            printed=output.printed,
            images=tuple(images_in(output.content)),
        )
        self.log.record(result)
        return result

    @contextmanager
    def _timed(self, call: ToolCall) -> Iterator[None]:
        """Count the block as the call's duration. The wait for approval is left out."""
        began = self.gate.working_time()
        try:
            yield
        finally:
            self._seconds[call.id] = self.gate.working_time() - began


def _output_for(error: ToolError | DeniedError) -> ToolOutput:
    if isinstance(error, DeniedError):
        return error.output
    if isinstance(error, RefusedError):
        return ToolOutput(f"Refused. {error}", "refused", outcome="denied")
    return ToolOutput(f"Error: {error}", one_line(str(error), 120), outcome="failed")
