"""Reading a Chat Completions response. Any field of any chunk may be absent, null or empty."""

import json
from typing import Any

from jchatmind_tui.core.messages import Json, Usage, dig
from jchatmind_tui.llm.errors import ProviderError
from jchatmind_tui.llm.reply import LENGTH, OpenCall, ReplyBuilder

_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")
_OUTPUT_LIMITS = {
    "length",
    "max_tokens",
    "max_output_tokens",
    "model_length",
    "model_context_window_exceeded",
}
_SERVER_FAILURES = ("network_error", "insufficient_system_resource", "error")


class ChatReader:
    """Reads a Chat Completions response into a `ReplyBuilder`."""

    def __init__(self, reply: ReplyBuilder) -> None:
        self._reply = reply
        self._by_index: dict[int, OpenCall] = {}

    def event(self, payload: Json) -> None:
        choice = (payload.get("choices") or [{}])[0]
        usage = payload.get("usage") or choice.get("usage") or dig(payload, "x_groq", "usage")
        if usage:
            self._reply.usage = _usage(usage) or self._reply.usage
        if delta := choice.get("delta"):
            self._read_content(delta)
            for piece in delta.get("tool_calls") or ():
                self._extend_call(self._call_for(piece), piece)
        if reason := choice.get("finish_reason"):
            if reason in _SERVER_FAILURES:
                raise ProviderError("server", f"The provider broke off the reply ({reason}).")
            reasons = {str(reason), str(choice.get("native_finish_reason")).lower()}
            self._reply.finish(LENGTH if reasons & _OUTPUT_LIMITS else str(reason))

    def whole(self, payload: Json) -> None:
        message = payload["choices"][0]["message"]
        self._read_content(message)
        for piece in message.get("tool_calls") or ():
            self._extend_call(self._reply.open_call(), piece)
        self.event(payload)
        self._reply.finish()

    def _read_content(self, delta: Json) -> None:
        text = delta.get("content")
        if len(delta) == 1 and isinstance(text, str):
            # Nearly every event is this, and the rest of this method would double its cost.
            self._reply.add_text(text)
            return
        source = next((name for name in _REASONING_FIELDS if delta.get(name)), None)
        if source:
            self._reply.add_reasoning(str(delta[source]), source)
        for detail in delta.get("reasoning_details") or ():
            self._keep_detail(detail)
        content = delta.get("content") or ""
        for part in content if isinstance(content, list) else [content]:
            if dig(part, "type") == "thinking":
                self._reply.add_reasoning(_text_of(dig(part, "thinking")), "")
            elif text := _text_of(part):
                self._reply.add_text(text)
        if refusal := delta.get("refusal"):
            self._reply.add_text(refusal)

    def _keep_detail(self, detail: Json) -> None:
        """Keep a `reasoning_details` item for sending back, joining consecutive pieces of text into one."""
        kept = self._reply.reasoning_opaque
        if kept and kept[-1].get("type") == detail.get("type") == "reasoning.text":
            text = (kept[-1].get("text") or "") + (detail.get("text") or "")
            kept[-1] |= {name: value for name, value in detail.items() if value} | {"text": text}
        else:
            kept.append(dict(detail))

    def _call_for(self, piece: Json) -> OpenCall:
        """The call that a piece belongs to. Servers omit or repeat both index and id, so neither decides alone."""
        calls = self._reply.calls
        index = piece.get("index")
        call_id = piece.get("id")
        if index is None:
            named = (call for call in calls if call_id and call.provider_id == call_id)
            call = next(named, calls[-1] if calls else None)
        else:
            call = self._by_index.get(index)
        if call is None or _begins_another(call, piece):
            call = self._reply.open_call()
        if index is not None:
            self._by_index[index] = call
        return call

    def _extend_call(self, call: OpenCall, piece: Json) -> None:
        call.provider_id = str(piece.get("id") or call.provider_id)
        call.name = str(dig(piece, "function", "name") or call.name)
        call.opaque = piece.get("extra_content") or call.opaque
        arguments = dig(piece, "function", "arguments")
        if arguments is not None:
            text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
            self._reply.add_arguments(call, text)


def _begins_another(call: OpenCall, piece: Json) -> bool:
    if piece.get("id") and call.provider_id:
        return bool(piece["id"] != call.provider_id)
    # With no id to go by, a named piece that starts an object after a whole one is a new call.
    starts_object = str(dig(piece, "function", "arguments")).startswith("{")
    if not (dig(piece, "function", "name") and starts_object):
        return False
    try:
        return isinstance(json.loads("".join(call.arguments)), dict)
    except ValueError:
        return False


def _text_of(part: Any) -> str:
    if isinstance(part, list):
        return "".join(map(_text_of, part))
    return part if isinstance(part, str) else str(dig(part, "text") or "")


def _usage(counts: Json) -> Usage | None:
    """The token counts and cost that the server reported, or None if it counted no tokens."""
    cached = (
        dig(counts, "prompt_tokens_details", "cached_tokens")
        or counts.get("prompt_cache_hit_tokens")
        or counts.get("num_cached_tokens")
        or counts.get("cached_tokens")
    )
    cost = counts.get("cost")
    details = counts.get("prompt_tokens_details")
    written = dig(details, "cache_write_tokens") or dig(details, "cache_creation_input_tokens")
    sent, received, total = (int(counts.get(f"{kind}_tokens") or 0) for kind in ("prompt", "completion", "total"))
    usage = Usage(
        input_tokens=sent,
        # Gemini counts its thinking only in the total.
        output_tokens=max(received, total - sent) if sent else received,
        cache_write_tokens=int(written or 0),
        cached_tokens=int(cached or 0),
        cost_usd=float(cost) if isinstance(cost, int | float) else None,
    )
    return usage if usage.input_tokens or usage.output_tokens else None
