"""The Anthropic Messages wire format."""

import json
import re
from itertools import groupby

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.core.messages import (
    AssistantMessage,
    Image,
    Json,
    Message,
    Prompt,
    ToolResult,
    ToolSpec,
    Usage,
    UserMessage,
    images_in,
)
from jchatmind_tui.llm.reply import LENGTH, OpenCall, ReplyBuilder
from jchatmind_tui.llm.wire import (
    CALL_PLACE,
    WireFormat,
    alternating,
    base64_of,
    bearer,
    call_ids,
    content_blocks,
    effort_fields,
    in_original_order,
    replayed_arguments,
    replayed_name,
    result_text,
    tool_choice,
    without_none,
)

_CACHED = {"type": "ephemeral"}
_MIN_THINKING_TOKENS = 1024
_THINKING_SHARES = {"low": 1 / 16, "medium": 1 / 4, "high": 1 / 2, "max": 3 / 4}
_DEFAULT_MAX_TOKENS = 8192
_TOKEN_VARIABLE = "ANTHROPIC_AUTH_TOKEN"
_CHOICES = {"auto": {"type": "auto"}, "none": {"type": "none"}, "required": {"type": "any"}}
_ENDINGS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": LENGTH,
    "model_context_window_exceeded": LENGTH,
}


def _headers(endpoint: Endpoint) -> dict[str, str]:
    version = {"anthropic-version": "2023-06-01"}
    if endpoint.api_key and endpoint.key_variable != _TOKEN_VARIABLE:
        return version | {"x-api-key": endpoint.api_key}
    return version | bearer(endpoint)


def _body(prompt: Prompt, endpoint: Endpoint) -> Json:
    cap = endpoint.output_cap(prompt) or _DEFAULT_MAX_TOKENS
    must_think = endpoint.nearest_effort(endpoint.effort) not in (None, "off")
    # The API takes no temperature together with thinking.
    temperature = None if must_think else endpoint.temperature_for(prompt)
    caching = "cache_control" not in endpoint.quirks.omit
    messages = _messages(alternating(prompt.messages), endpoint.origin)
    fields = {
        "model": endpoint.model,
        "stream": endpoint.stream,
        "temperature": temperature,
        "stop_sequences": prompt.stop or None,
        # Here it marks the last block, whichever that is, so no earlier message ever changes.
        "cache_control": _CACHED,
        "tools": [_tool(spec, endpoint) for spec in prompt.tools] or None,
        "system": [_text_block(prompt.system) | ({"cache_control": _CACHED} if caching else {})],
        "messages": messages,
        "max_tokens": cap,
        "thinking": _thinking(messages, endpoint, cap) if temperature is None else None,
        "tool_choice": _CHOICES.get(tool_choice(prompt, endpoint) or ""),
    }
    return without_none(fields) | effort_fields(endpoint, cap)


def _tool(spec: ToolSpec, endpoint: Endpoint) -> Json:
    quirks = endpoint.quirks
    tool: Json = {"name": spec.name, "description": spec.description, "input_schema": spec.parameters}
    if quirks.streams_calls_on_request and endpoint.stream and "eager_input_streaming" not in quirks.omit:
        tool["eager_input_streaming"] = True
    return tool


def _thinking(messages: list[Json], endpoint: Endpoint, cap: int) -> Json | None:
    """The request's `thinking` field, or None where thinking is off or the API would refuse it."""
    quirks = endpoint.quirks
    effort = endpoint.nearest_effort(endpoint.effort)
    is_wanted = effort != "off" if effort else quirks.thinking != "off"
    if not is_wanted or endpoint.tool_choice == "required" or cap < 2 * _MIN_THINKING_TOKENS:
        return None
    if quirks.thinking == "adaptive":
        return {"type": "adaptive"} | ({} if "display" in quirks.omit else {"display": "summarized"})
    # This form is refused in a turn that began without a thinking block, such as one that another model began.
    if _turn_opening(messages) not in (None, "thinking", "redacted_thinking"):
        return None
    budget = round(cap * _THINKING_SHARES[effort or "medium"])
    return {"type": "enabled", "budget_tokens": max(_MIN_THINKING_TOKENS, budget)}


def _turn_opening(messages: list[Json]) -> str | None:
    """The type of the model's first block in this turn. User text after a tool result does not start a turn."""
    opening = None
    for message in messages:
        kinds = [block["type"] for block in message["content"]]
        if message["role"] == "assistant":
            opening = opening or next(iter(kinds), None)
        elif "tool_result" not in kinds:
            opening = None
    return opening


def _messages(messages: list[Message], origin: str) -> list[Json]:
    """The messages in the API's form, one side's run merged into one. Repeated or invalid call ids are replaced."""
    ids = call_ids(messages, origin)
    taken = set()
    for ours, theirs in ids.items():
        if theirs in taken or not re.fullmatch(r"[a-zA-Z0-9_-]+", theirs):
            ids[ours] = ours
        taken.add(theirs)
    sides = groupby(messages, key=lambda message: "assistant" if isinstance(message, AssistantMessage) else "user")
    return [{"role": role, "content": [b for m in side for b in _blocks(m, ids, origin)]} for role, side in sides]


def _blocks(message: Message, ids: dict[str, str], origin: str) -> list[Json]:
    match message:
        case ToolResult(content=content):
            shown = content_blocks(content, _text_block, _image_block) if images_in(content) else result_text(message)
            result = {"type": "tool_result", "tool_use_id": ids[message.call.id], "content": shown}
            return [result | {"is_error": message.is_error}]
        case UserMessage(content=content):
            return content_blocks(content, _text_block, _image_block)
    calls = [
        {"type": "tool_use", "id": ids[c.id], "name": replayed_name(c), "input": json.loads(replayed_arguments(c))}
        for c in message.calls
    ]
    blocks = in_original_order(message, origin, [_text_block(message.text)], calls)
    return [block for block in blocks if block["type"] != "text" or block["text"].strip()]


def _text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def _image_block(image: Image) -> Json:
    return {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": base64_of(image)}}


class _Reader:
    def __init__(self, reply: ReplyBuilder) -> None:
        self._reply = reply
        self._blocks: dict[int, Json] = {}
        self._calls: dict[int, OpenCall] = {}
        self._counts: Json = {}

    def event(self, payload: Json) -> None:
        match payload.get("type"):
            case "message_start":
                self._count(payload["message"].get("usage"))
            case "content_block_start":
                self._open(payload["index"], payload["content_block"])
            case "content_block_delta":
                self._extend(payload["index"], payload["delta"])
            case "message_delta":
                self._count(payload.get("usage"))
                if reason := payload["delta"].get("stop_reason"):
                    self._reply.finish(_ENDINGS.get(reason, reason))
            case "message_stop":
                self._reply.close()

    def whole(self, payload: Json) -> None:
        for index, block in enumerate(payload["content"]):
            self._open(index, block)
        self.event({"type": "message_delta", "delta": payload, "usage": payload.get("usage")})
        self._reply.close()

    def _open(self, index: int, block: Json) -> None:
        """Begin a content block or a tool call, and take in whatever content it already has."""
        if block["type"] == "tool_use":
            call = self._calls[index] = self._reply.open_call()
            call.provider_id = block["id"]
            call.name = block["name"]
            given = block.get("input")
            self._reply.add_arguments(call, json.dumps(given, ensure_ascii=False) if given else "")
            self._reply.reasoning_opaque.append({CALL_PLACE: {}})
            return
        kind = block["type"]
        self._blocks[index] = {"type": kind, kind: ""} if kind in ("text", "thinking") else block
        self._reply.reasoning_opaque.append(self._blocks[index])
        self._extend(index, block)

    def _extend(self, index: int, delta: Json) -> None:
        if index in self._calls:
            self._reply.add_arguments(self._calls[index], delta.get("partial_json") or "")
            return
        for name in ("text", "thinking", "signature"):
            if piece := delta.get(name):
                self._blocks[index][name] = self._blocks[index].get(name, "") + piece
        if delta.get("text"):
            self._reply.add_text(delta["text"])
        if delta.get("thinking"):
            self._reply.add_reasoning(delta["thinking"], "thinking")

    def _count(self, counts: Json | None) -> None:
        """Update the token usage. Later counts replace earlier ones, unless they are null."""
        self._counts |= without_none(counts or {})
        uncached, read, written, output = (
            int(self._counts.get(f"{kind}_tokens", 0))
            for kind in ("input", "cache_read_input", "cache_creation_input", "output")
        )
        if uncached + read + written + output:
            self._reply.usage = Usage(uncached + read + written, output, read, cache_write_tokens=written)


ANTHROPIC = WireFormat("/messages", _headers, _body, _Reader)
