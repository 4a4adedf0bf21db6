"""What a wire format must provide, and the preparation of history that all of them need."""

import base64
import re
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any, NamedTuple, Protocol

import msgspec

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.core.messages import (
    AssistantMessage,
    Content,
    Image,
    Json,
    Message,
    Prompt,
    ToolCall,
    ToolResult,
    UserMessage,
    images_in,
    parts_of,
    text_of,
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

    def headers_for(self, endpoint: Endpoint) -> dict[str, str]:
        """The format's own headers and the user's. The user's replace those of the same name."""
        users = {name.lower() for name in endpoint.headers}
        own = {name: value for name, value in self.headers(endpoint).items() if name.lower() not in users}
        return own | endpoint.headers


def deep_merge(base: Json, over: Json) -> Json:
    """The fields of both. Two objects are merged too, unless they differ in `type`. Otherwise `over` wins."""
    merged = dict(base)
    for name, value in over.items():
        old = base.get(name)
        if isinstance(old, dict) and isinstance(value, dict) and value.get("type") in (None, old.get("type")):
            merged[name] = deep_merge(old, value)
        else:
            merged[name] = value
    return merged


def effort_fields(endpoint: Endpoint, cap: int | None) -> Json:
    """The request fields that say how hard to think, and that ask for the thoughts. `cap` is the output cap."""
    if "reasoning_effort" in endpoint.extra_body:
        return {}
    quirks = endpoint.quirks
    effort = endpoint.nearest_effort(endpoint.effort)
    if effort == "off" and quirks.thinking_off is not None:
        return quirks.thinking_off
    switch = {} if effort == "off" else quirks.thinking_on
    if effort is None or not quirks.effort_field:
        return switch
    level: Any = quirks.effort_values.get(effort, effort)
    if isinstance(level, int) and cap:
        # A budget of tokens must leave room for the answer.
        level = min(level, cap * 3 // 4)
    for name in reversed(quirks.effort_field.split(".")):
        level = {name: level}
    return deep_merge(switch, level)


def content_blocks(content: Content, text: Callable[[str], Json], image: Callable[[Image], Json]) -> list[Json]:
    """Content as a wire format's blocks. The text between two pictures is one block, and blank text is left out."""
    blocks: list[Json] = []
    for are_images, run in groupby(parts_of(content), key=lambda part: isinstance(part, Image)):
        parts = tuple(run)
        if are_images:
            blocks += map(image, images_in(parts))
        elif text_of(parts).strip():
            blocks.append(text(text_of(parts)))
    return blocks


def base64_of(image: Image) -> str:
    """A picture's bytes in base64."""
    return base64.b64encode(image.data).decode()


def data_url(image: Image) -> str:
    """A picture as a `data:` URL."""
    return f"data:{image.media_type};base64,{base64_of(image)}"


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
