"""Calls to a user's or an MCP server's tool. Such a tool acts instead of proposing, so the call itself is approved."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from jchatmind_tui.agent.calls.approval import ApprovalGate
from jchatmind_tui.agent.context.pictures import with_pictures
from jchatmind_tui.changes.recorder import ChangeRecorder
from jchatmind_tui.core.images import MAX_IN_CONTEXT, ImageError, prepare_image
from jchatmind_tui.core.messages import Content, Image, Part, ToolCall, images_in, parts_of, text_of
from jchatmind_tui.core.proposals import ExternalCall, Proposal, ToolOutput
from jchatmind_tui.core.threads import deliver_cancellation, run_to_the_end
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

    async def run(
        self, call: ToolCall, run_tool: Callable[[], Awaitable[ToolOutput | Proposal]], *, is_users: bool
    ) -> ToolOutput:
        """Guard `run_tool`, which makes the call. A read, or the user's own call, needs no approval and no snapshot."""
        tool, arguments = self.registry.resolve(call)
        changed = None
        if tool.effect == "read" or (is_users and not self.gate.needs_question(call)):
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
        content = output.content
        if images_in(content):
            # The tool has acted, so Esc must not lose its result.
            content = await run_to_the_end(partial(_prepared, content, call.name), "Scaling", self.gate.log.signal)
        lines = [self.limits.truncate(text_of(content)) or "Done, with no output."]
        if changed and changed.beyond_undo:
            lines += describe_for_model(changed)
        return ToolOutput(with_pictures("\n".join(lines), images_in(content)), output.summary)


def _prepared(content: Content, name: str) -> Content:
    """The content with its pictures checked and scaled. A note takes the place of one that cannot be used."""
    parts: list[Part] = []
    count = 0
    for part in parts_of(content):
        if isinstance(part, Image):
            count += 1
            parts.append(_scaled(part, f"{name} #{count}") if count <= MAX_IN_CONTEXT else "[One picture too many.]")
        else:
            parts.append(part)
    return tuple(parts)


def _scaled(image: Image, name: str) -> Part:
    try:
        return prepare_image(image.data, name)
    except ImageError as error:
        return f"[A picture is not shown. {error}]"
