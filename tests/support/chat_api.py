"""The server's side of Chat Completions: what it refuses, and how it answers."""

import json
import re

from tests.support.request_rules import check_image_url, check_schema
from tests.support.script import pieces

PATH = "/chat/completions"


def check(body):
    """Raises for a request that some real provider rejects."""
    messages = body["messages"]
    assert body.get("tools") != [], "[] is too short - 'tools'"
    assert "tools" in body or "tool_choice" not in body, "tool_choice needs tools"
    assert all(message["role"] != "system" for message in messages[1:]), "System message must be at the beginning"
    assert messages[-1]["role"] in ("user", "tool"), "The last message must be from the user or a tool"
    assert len(body.get("tools", [])) <= 128, "Invalid 'tools': array too long. Expected maximum length 128"
    for tool in body.get("tools", []):
        check_schema(tool["function"]["parameters"], f"Invalid schema for function '{tool['function']['name']}'")
    waiting, previous = [], None
    for message in messages:
        role = message["role"]
        _check_content(message)
        assert role != previous or role == "tool", "Roles must alternate"
        assert previous != "system" or role == "user", "The first message must be from the user"
        previous = role
        if role == "tool":
            assert message["tool_call_id"] in waiting, "A tool message must answer a call"
            waiting.remove(message["tool_call_id"])
            continue
        assert not waiting, "Every tool call needs its tool message first"
        assert message.get("tool_calls") != [], "[] is too short - 'tool_calls'"
        for call in message.get("tool_calls", []):
            assert 0 < len(call["id"]) <= 40 and call["id"] not in waiting, "Invalid call id"
            assert re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", call["function"]["name"]), "Invalid function name"
            assert isinstance(json.loads(call["function"]["arguments"]), dict), "arguments must be an object"
            waiting.append(call["id"])
    assert not waiting, "Every tool call needs its tool message first"


def _check_content(message):
    role, content = message["role"], message["content"]
    if isinstance(content, str):
        assert content.strip() or message.get("tool_calls"), f"{role} message must not be empty"
        return
    assert content and role != "assistant", "content must be a string"
    for part in content:
        if part["type"] == "image_url":
            assert role == "user", "Image URLs are only allowed for messages with role 'user'"
            check_image_url(part["image_url"]["url"])
        else:
            assert part["type"] == "text" and part["text"].strip(), "text content is empty"


def stream(reply, ids):
    """The events up to the end of the content, and those that end the reply."""

    def chunk(delta, finish=None):
        return _envelope("chat.completion.chunk", choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    content = [chunk({"role": "assistant", "content": ""})]
    content += [chunk({"reasoning_content": piece}) for piece in pieces(reply.reasoning)]
    content += [chunk({"content": piece}) for piece in pieces(reply.text)]
    for index, ((name, arguments), call_id) in enumerate(zip(reply.calls, ids, strict=True)):
        content.append(chunk({"tool_calls": [{"index": index} | _call(call_id, name, "")]}))
        content += [chunk({"tool_calls": [{"index": index, "function": {"arguments": p}}]}) for p in pieces(arguments)]
    usage = [_envelope("chat.completion.chunk", choices=[], usage=_usage(reply))] if reply.usage else []
    return content, [chunk({}, _finish(reply)), *usage, "[DONE]"]


def whole(reply, ids):
    message = {"role": "assistant", "content": reply.text, "reasoning_content": reply.reasoning}
    if reply.calls:
        message["tool_calls"] = [_call(call_id, *call) for call, call_id in zip(reply.calls, ids, strict=True)]
    choice = {"index": 0, "message": message, "finish_reason": _finish(reply)}
    return _envelope("chat.completion", choices=[choice], usage=_usage(reply) if reply.usage else None)


def _envelope(kind, **fields):
    return {"id": "chatcmpl-1", "object": kind, "created": 1, "model": "scripted", **fields}


def _call(call_id, name, arguments):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _finish(reply):
    return reply.finish or ("tool_calls" if reply.calls else "stop")


def _usage(reply):
    sent, received, cached = reply.usage
    counts = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received}
    return counts | {"prompt_tokens_details": {"cached_tokens": cached}}
