"""The OpenAI Responses wire format, used without server-side state."""

import json
from collections.abc import Iterator

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.core.messages import (
    AssistantMessage,
    Content,
    Image,
    Json,
    Prompt,
    ToolResult,
    Usage,
    UserMessage,
    dig,
    images_in,
)
from jchatmind_tui.llm.errors import error_from
from jchatmind_tui.llm.reply import LENGTH, OpenCall, ReplyBuilder
from jchatmind_tui.llm.wire import (
    CALL_PLACE,
    WireFormat,
    alternating,
    bearer,
    call_ids,
    content_blocks,
    data_url,
    deep_merge,
    effort_fields,
    in_original_order,
    replayed_arguments,
    replayed_name,
    result_text,
    tool_choice,
    without_none,
)

_MIN_OUTPUT_TOKENS = 16


def _body(prompt: Prompt, endpoint: Endpoint) -> Json:
    quirks = endpoint.quirks
    cap = endpoint.output_cap(prompt)
    tools = [
        {"type": "function", "name": t.name, "description": t.description, "parameters": t.parameters, "strict": False}
        for t in prompt.tools
    ]
    wants_summary = quirks.thinking != "off" and "summary" not in quirks.omit
    opening = [{"role": "developer", "content": prompt.system}] if quirks.instructions_in_input else []
    fields = {
        "model": endpoint.model,
        "stream": endpoint.stream,
        "store": False,
        "include": ["reasoning.encrypted_content"],
        **deep_merge({"reasoning": {"summary": "auto"}} if wants_summary else {}, effort_fields(endpoint, cap)),
        "temperature": endpoint.temperature_for(prompt),
        "prompt_cache_key": prompt.cache_key or None,
        "tools": tools or None,
        "instructions": None if opening else prompt.system,
        "input": [*opening, *_input_items(prompt, endpoint.origin)],
        "max_output_tokens": cap and max(cap, _MIN_OUTPUT_TOKENS),
        "tool_choice": tool_choice(prompt, endpoint),
    }
    return without_none(fields)


def _parts_with_images(content: Content) -> list[Json]:
    """Content as the API's parts. Empty if it has no picture, since plain text is then enough."""

    def text_part(text: str) -> Json:
        return {"type": "input_text", "text": text}

    def image_part(image: Image) -> Json:
        return {"type": "input_image", "image_url": data_url(image), "detail": "auto"}

    return content_blocks(content, text_part, image_part) if images_in(content) else []


def _input_items(prompt: Prompt, origin: str) -> Iterator[Json]:
    messages = alternating(prompt.messages)
    ids = call_ids(messages, origin)
    for message in messages:
        match message:
            case UserMessage():
                yield {"role": "user", "content": _parts_with_images(message.content) or message.text}
            case ToolResult():
                output = _parts_with_images(message.content) or result_text(message)
                yield {"type": "function_call_output", "call_id": ids[message.call.id], "output": output}
            case AssistantMessage():
                text_items = [{"role": "assistant", "content": message.text}] if message.text else []
                calls = [
                    {"type": "function_call", "call_id": ids[c.id], "name": replayed_name(c)}
                    | {"arguments": replayed_arguments(c)}
                    for c in message.calls
                ]
                yield from _replayable(in_original_order(message, origin, text_items, calls))


def _replayable(items: list[Json]) -> list[Json]:
    """The items that can be sent back. A reasoning item needs its content, and the item that followed it."""
    while items and items[-1].get("type") == "reasoning":
        items = items[:-1]
    if all(item.get("encrypted_content") or item.get("content") for item in items if item.get("type") == "reasoning"):
        return items
    # An item's id ties it to its reasoning.
    return [without_none(item | {"id": None}) for item in items if item.get("type") != "reasoning"]


class _Reader:
    def __init__(self, reply: ReplyBuilder) -> None:
        self._reply = reply
        self._calls: dict[object, OpenCall] = {}
        self._streamed: set[object] = set()

    def event(self, payload: Json) -> None:
        kind = str(payload.get("type")).removeprefix("response.")
        index = payload.get("output_index")
        if kind.endswith(".delta"):
            self._streamed.add(index)
        match kind:
            case "output_text.delta" | "refusal.delta":
                self._reply.add_text(payload["delta"])
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self._reply.add_reasoning(payload["delta"], "reasoning")
            case "reasoning_summary_part.added" if payload.get("summary_index"):
                self._reply.add_reasoning("\n\n", "reasoning")
            case "output_item.added" if payload["item"]["type"] == "function_call":
                self._call(index, payload["item"])
            case "function_call_arguments.delta":
                self._reply.add_arguments(self._calls[index], payload["delta"])
            case "output_item.done":
                self._keep(index, payload["item"])
            case "completed" | "incomplete" | "failed":
                self._end(payload["response"])
            case "error":
                raise error_from(json.dumps(payload), None)

    def whole(self, payload: Json) -> None:
        for index, item in enumerate(payload["output"]):
            self._keep(index, item)
        self._end(payload)

    def _call(self, index: object, item: Json) -> OpenCall:
        """The call at this output index, opened if it is new, with its id and name set from `item`."""
        if index not in self._calls:
            self._calls[index] = self._reply.open_call()
        call = self._calls[index]
        call.provider_id = item.get("call_id") or ""
        call.name = item.get("name") or ""
        return call

    def _keep(self, index: object, item: Json) -> None:
        """Store a finished item. At the start of an item, its encrypted content may be partial."""
        if item["type"] == "function_call":
            self._call(index, item).arguments[:] = [item.get("arguments") or ""]
            self._reply.reasoning_opaque.append({CALL_PLACE: without_none({"id": item.get("id")})})
            return
        self._reply.reasoning_opaque.append(without_none(item))
        parts = () if index in self._streamed else item.get("summary") or item.get("content") or ()
        for text in (part.get("text") or part.get("refusal") or "" for part in parts):
            if item["type"] == "reasoning":
                self._reply.add_reasoning(text, "reasoning")
            else:
                self._reply.add_text(text)

    def _end(self, response: Json) -> None:
        """Close the reply with its usage and finish reason, or raise ProviderError if the response failed."""
        if response.get("error") or response.get("status") == "failed":
            raise error_from(json.dumps({"error": response.get("error") or "The response failed."}), None)
        if usage := response.get("usage"):
            self._reply.usage = Usage(
                input_tokens=int(usage["input_tokens"]),
                output_tokens=int(usage["output_tokens"]),
                cached_tokens=int(dig(usage, "input_tokens_details", "cached_tokens") or 0),
                cache_write_tokens=int(dig(usage, "input_tokens_details", "cache_write_tokens") or 0),
            )
        reason = dig(response, "incomplete_details", "reason") or ("tool_calls" if self._calls else "stop")
        self._reply.close(LENGTH if reason == "max_output_tokens" else reason)


RESPONSES = WireFormat("/responses", bearer, _body, _Reader)
