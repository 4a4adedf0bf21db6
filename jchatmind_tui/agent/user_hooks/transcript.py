"""The conversation as the file that a hook is given: JSON Lines, in the shape of Claude Code's own."""

from collections.abc import Iterable

import msgspec

from jchatmind_tui.core.messages import AssistantMessage, Json, Message, ToolResult


def transcript_of(messages: Iterable[Message]) -> bytes:
    """A line for each message."""
    return b"".join(msgspec.json.encode(_line(message)) + b"\n" for message in messages)


def _line(message: Message) -> Json:
    role = "assistant" if isinstance(message, AssistantMessage) else "user"
    return {"type": role, "message": {"role": role, "content": _content(message)}}


def _content(message: Message) -> str | list[Json]:
    if isinstance(message, ToolResult):
        return [{"type": "tool_result", "tool_use_id": message.call.id, "content": message.text}]
    if not isinstance(message, AssistantMessage):
        return message.text
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.parsed_arguments() or {}}
        for call in message.calls
    ]
    return [{"type": "text", "text": message.text}, *calls] if message.text else calls
