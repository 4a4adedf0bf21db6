"""A prompt, as a Chat Completions request."""

from collections.abc import Iterator

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.core.messages import AssistantMessage, Json, Prompt, ToolResult, ToolSpec, UserMessage, dig
from jchatmind_tui.llm.wire import (
    alternating,
    call_ids,
    replayed_arguments,
    replayed_name,
    result_text,
    tool_choice,
    without_none,
)

_SIGNED_FORMATS = ("anthropic", "google")


def body(prompt: Prompt, endpoint: Endpoint) -> Json:
    """The JSON body of a Chat Completions request."""
    messages = list(_messages(prompt, endpoint))
    return without_none(
        {
            "model": endpoint.model,
            "stream": endpoint.stream,
            "stream_options": {"include_usage": True} if endpoint.stream else None,
            "temperature": endpoint.temperature_for(prompt),
            "stop": prompt.stop or None,
            "reasoning_effort": endpoint.quirks.reasoning_effort,
            "logit_bias": endpoint.quirks.tool_call_bias if prompt.tools else None,
            "tools": [_tool(spec) for spec in prompt.tools] or None,
            # What changes comes last, so that a request begins with the bytes of the one before it.
            "messages": _with_cache_marks(messages) if endpoint.quirks.cache_marks else messages,
            endpoint.quirks.output_cap_field: prompt.max_tokens or endpoint.max_tokens,
            "tool_choice": tool_choice(prompt, endpoint),
        }
    )


def _with_cache_marks(messages: list[Json]) -> list[Json]:
    """Mark the first and the last message for caching, in place, and return the same list."""
    for message in (messages[0], messages[-1]):
        message["content"] = [{"type": "text", "text": message["content"], "cache_control": {"type": "ephemeral"}}]
    return messages


def _tool(spec: ToolSpec) -> Json:
    function = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return {"type": "function", "function": function}


def _messages(prompt: Prompt, endpoint: Endpoint) -> Iterator[Json]:
    as_user = endpoint.quirks.system_as_user
    messages = alternating((UserMessage(prompt.system), *prompt.messages) if as_user else prompt.messages)
    ids = call_ids(messages, endpoint.origin)
    turn_start = max((i for i, message in enumerate(messages) if isinstance(message, UserMessage)), default=0)
    if not as_user:
        yield {"role": "system", "content": prompt.system}
    for index, message in enumerate(messages):
        match message:
            case UserMessage():
                if endpoint.quirks.bridge_after_tool and index and isinstance(messages[index - 1], ToolResult):
                    yield {"role": "assistant", "content": "Understood."}
                yield {"role": "user", "content": message.text}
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
