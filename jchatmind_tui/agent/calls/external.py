"""Calls to a user's or an MCP server's tool. Such a tool acts instead of proposing, so the call itself is approved."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from jchatmind_tui.agent.calls.approval import ApprovalGate
from jchatmind_tui.changes.recorder import ChangeRecorder
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import ExternalCall, Proposal, ToolOutput
from jchatmind_tui.core.threads import deliver_cancellation
from jchatmind_tui.core.wording import describe_for_model
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.registry import ToolRegistry


@dataclass
class ExternalCallGuard:
    """Asks before an external tool acts, records what it changed for undo, and limits the size of its output."""

    registry: ToolRegistry
    gate: ApprovalGate
    recorder: ChangeRecorder
    limits: ToolLimits

    async def run(self, call: ToolCall, run_tool: Callable[[], Awaitable[ToolOutput | Proposal]]) -> ToolOutput:
        """Guard `run_tool`, which makes the call. A tool that only reads needs no approval and no snapshot."""
        tool, arguments = self.registry.resolve(call)
        changed = None
        if tool.effect == "read":
            output = await run_tool()
        else:
            shown = json.dumps(arguments, ensure_ascii=False, indent=2, default=str)
            await self.gate.admit(ExternalCall(call.name, shown, tool.source), [call])
            before = await self.recorder.begin(call.id)
            try:
                await deliver_cancellation()
                output = await run_tool()
            finally:
                changed = await self.recorder.end(before, call.id)
        assert isinstance(output, ToolOutput)
        lines = [self.limits.truncate(output.text) or "Done, with no output."]
        if changed and changed.beyond_undo:
            lines += describe_for_model(changed)
        return ToolOutput("\n".join(lines), output.summary)
