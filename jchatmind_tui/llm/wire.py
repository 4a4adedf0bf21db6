"""What a wire format must provide, and the preparation of history that all of them need."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import msgspec

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.core.messages import (
    AssistantMessage,
    Json,
    Message,
    Prompt,
    ToolCall,
    ToolResult,
    UserMessage,
    parts_of,
)
from jchatmind_tui.llm.reply import ReplyBuilder

CALL_PLACE = "call"


class ReplyReader(Protocol):
    """Reads one wire format's response into a `ReplyBuilder`."""

    def event(self, payload: Json) -> None:
        """Take one event of a streamed response."""

    def whole(self, payload: Json) -> None:
        """Take a response that was not streamed."""


class WireFormat(NamedTuple):
    """One model API: its path, and how to build its requests and read its responses."""

    path: str
    headers: Callable[[Endpoint], dict[str, str]]
    body: Callable[[Prompt, Endpoint], Json]
    reader: Callable[[ReplyBuilder], ReplyReader]


def bearer(endpoint: Endpoint) -> dict[str, str]:
    """The header that carries the API key. Empty if there is no key."""
    if not endpoint.api_key:
        return {}
    if endpoint.quirks.key_header:
        return {endpoint.quirks.key_header: endpoint.api_key}
    return {"Authorization": f"Bearer {endpoint.api_key}"}


def alternating(messages: Iterable[Message]) -> list[Message]:
    """Drop empty turns and join neighbours of one role, which strict servers and templates refuse."""
    joined: list[Message] = []
    for message in messages:
        match joined[-1] if joined else None, message:
            case _, AssistantMessage(text="", calls=()):
                pass
            case UserMessage(content=first), UserMessage(content=second):
                joined[-1] = UserMessage((*parts_of(first), "", *parts_of(second)))
            case AssistantMessage(text=earlier), AssistantMessage(text=later):
                joined[-1] = msgspec.structs.replace(message, text=f"{earlier}\n\n{later}".strip(), origin="")
            case _:
                joined.append(message)
    return joined


def call_ids(messages: Iterable[Message], origin: str) -> dict[str, str]:
    """Map our call ids to the ids to send: the provider's id for this model's calls, and ours for the rest."""
    return {
        call.id: (message.origin == origin and call.provider_id) or call.id
        for message in messages
        if isinstance(message, AssistantMessage)
        for call in message.calls
    }


def replayed_name(call: ToolCall) -> str:
    """A call's name, made valid for history. Servers may refuse a name that the model made up."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)[:64] or "unnamed"


def replayed_arguments(call: ToolCall) -> str:
    """A call's arguments for history, or `{}` if they are broken, which would fail every later request."""
    return "{}" if call.parsed_arguments() is None else call.arguments


def tool_choice(prompt: Prompt, endpoint: Endpoint) -> str | None:
    """The `tool_choice` to send. `required` is dropped after a tool result, so that the model can answer."""
    satisfied = endpoint.tool_choice == "required" and isinstance(prompt.messages[-1], ToolResult)
    return endpoint.tool_choice if prompt.tools and not satisfied else None


def in_original_order(message: AssistantMessage, origin: str, said: list[Json], calls: list[Json]) -> list[Json]:
    """A reply's parts as the model gave them, with its reasoning; for any other model, its text and then its calls.

    The APIs that sign reasoning want it back in place, so their readers keep every part, and
    mark the place of each call with `CALL_PLACE`.
    """
    parts = message.reasoning.opaque
    if message.origin != origin or not parts or sum(CALL_PLACE in part for part in parts) != len(calls):
        return said + calls
    remaining = iter(calls)
    return [next(remaining) | part[CALL_PLACE] if CALL_PLACE in part else part for part in parts]


def result_text(result: ToolResult) -> str:
    """The text of a tool result, or a placeholder if it is blank."""
    return result.text if result.text.strip() else "(no output)"


def without_none(values: Json) -> Json:
    return {name: value for name, value in values.items() if value is not None}
