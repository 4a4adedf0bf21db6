"""A prompt, as a Chat Completions request."""

from collections.abc import Iterable, Iterator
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
    UserMessage,
    dig,
    images_in,
)
from jchatmind_tui.llm.wire import (
    alternating,
    call_ids,
    content_blocks,
    data_url,
    effort_fields,
    replayed_arguments,
    replayed_name,
    result_text,
    tool_choice,
    without_none,
)

_SIGNED_FORMATS = ("anthropic", "google")
_MOVED_IMAGES = "[The images of the results above, in order]"


def body(prompt: Prompt, endpoint: Endpoint) -> Json:
    """The JSON body of a Chat Completions request."""
    quirks = endpoint.quirks
    messages = list(_messages(prompt, endpoint))
    cap = endpoint.output_cap(prompt)
    effort = {"reasoning_effort": quirks.reasoning_effort} if quirks.reasoning_effort else effort_fields(endpoint, cap)
    streams_calls = quirks.streams_calls_on_request and endpoint.stream and prompt.tools
    fields = {
        "model": endpoint.model,
        "stream": endpoint.stream,
        "stream_options": {"include_usage": True} if endpoint.stream else None,
        "temperature": endpoint.temperature_for(prompt),
        "stop": prompt.stop or None,
        "response_format": _response_format(prompt.reply_schema) if prompt.reply_schema else None,
        **effort,
        "prompt_cache_key": prompt.cache_key if quirks.takes_cache_key and prompt.cache_key else None,
        "logit_bias": quirks.tool_call_bias if prompt.tools else None,
        "tool_stream": True if streams_calls else None,
        "tools": [_tool(spec) for spec in prompt.tools] or None,
        # What changes comes last, so that a request begins with the bytes of the one before it.
        "messages": _with_cache_marks(messages) if quirks.cache_marks else messages,
        quirks.output_cap_field: cap,
        "tool_choice": tool_choice(prompt, endpoint),
    }
    return without_none(fields)


def _response_format(schema: Json) -> Json:
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


def _with_cache_marks(messages: list[Json]) -> list[Json]:
    """Mark the first and the last message for caching, in place, and return the same list."""
    # Only a part can be marked. All get parts, so that a message keeps its form when the mark moves on.
    for message in messages:
        if message["role"] != "assistant" and isinstance(message["content"], str):
            message["content"] = [_text_part(message["content"])]
    for message in (messages[0], messages[-1]):
        message["content"][-1]["cache_control"] = {"type": "ephemeral"}
    return messages


def _text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def _image_part(image: Image) -> Json:
    return {"type": "image_url", "image_url": {"url": data_url(image)}}


def _with_images_moved(messages: Iterable[Message]) -> Iterator[Message]:
    """The messages, with the pictures of a step's results in a user message after them. A result can hold only text."""
    for _, group in groupby(messages, key=lambda message: isinstance(message, ToolResult)):
        run = list(group)
        yield from run
        results = (message for message in run if isinstance(message, ToolResult))
        if images := [image for result in results for image in images_in(result.content)]:
            yield UserMessage((_MOVED_IMAGES, *images))


def _tool(spec: ToolSpec) -> Json:
    function = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return {"type": "function", "function": function}


def _messages(prompt: Prompt, endpoint: Endpoint) -> Iterator[Json]:
    as_user = endpoint.quirks.system_as_user
    history = _with_images_moved(prompt.messages)
    messages = alternating((UserMessage(prompt.system), *history) if as_user else history)
    ids = call_ids(messages, endpoint.origin)
    turn_start = max((i for i, message in enumerate(messages) if isinstance(message, UserMessage)), default=0)
    if not as_user:
        yield {"role": "system", "content": prompt.system}
    for index, message in enumerate(messages):
        match message:
            case UserMessage():
                if endpoint.quirks.bridge_after_tool and index and isinstance(messages[index - 1], ToolResult):
                    yield {"role": "assistant", "content": "Understood."}
                parts = content_blocks(message.content, _text_part, _image_part) if images_in(message.content) else None
                yield {"role": "user", "content": parts or message.text}
            case AssistantMessage():
                text_part = {"role": "assistant", "content": message.text}
                yield (
                    text_part
                    | _tool_calls_field(message, ids, endpoint)
                    | _reasoning(message, endpoint, index > turn_start)
                )
            case ToolResult():
                yield {"role": "tool", "tool_call_id": ids[message.call.id], "content": result_text(message)}


def _tool_calls_field(message: AssistantMessage, ids: dict[str, str], endpoint: Endpoint) -> Json:
    filler = endpoint.quirks.signature_filler
    foreign = {"google": {"thought_signature": filler}} if filler else None
    calls = [
        without_none(
            {
                "id": ids[call.id],
                "type": "function",
                "function": {"name": replayed_name(call), "arguments": replayed_arguments(call)},
                "extra_content": call.opaque if message.origin == endpoint.origin else foreign,
            }
        )
        for call in message.calls
    ]
    return {"tool_calls": calls} if calls else {}


def _reasoning(message: AssistantMessage, endpoint: Endpoint, in_this_turn: bool) -> Json:
    """The fields that send a reply's reasoning back, or a filler for it. Empty if the endpoint wants neither."""
    quirks = endpoint.quirks
    reasoning = message.reasoning
    wanted = {"always": True, "this-turn": in_this_turn, "never": False}[quirks.replay_reasoning]
    if wanted and message.origin == endpoint.origin:
        if reasoning.opaque:
            details = [detail for detail in reasoning.opaque if not _lacks_its_signature(detail)]
            return {"reasoning_details": details} if details else {}
        if reasoning.source and reasoning.text:
            return {reasoning.source: reasoning.text}
    return without_none({"reasoning_content": quirks.reasoning_filler}) if wanted else {}


def _lacks_its_signature(detail: Json) -> bool:
    signs = str(dig(detail, "format")).startswith(_SIGNED_FORMATS)
    return detail.get("type") == "reasoning.text" and signs and not detail.get("signature")
