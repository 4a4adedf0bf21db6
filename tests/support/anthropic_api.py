"""The server's side of Anthropic Messages: what it refuses, and how it answers."""

import hashlib
import json
import re

from tests.support.request_rules import check_image, check_schema
from tests.support.script import pieces

PATH = "/v1/messages"
_FIELDS = {"model", "max_tokens", "messages", "system", "stream", "temperature", "stop_sequences", "tools"}
_FIELDS |= {"tool_choice", "thinking", "output_config", "cache_control"}
_THOUGHTS = ("thinking", "redacted_thinking")
_ENDINGS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}


def signature(thought):
    return hashlib.sha256(thought.encode()).hexdigest()


def check(body):
    """Raises for a request that the real API rejects."""
    assert body.keys() <= _FIELDS, "Extra inputs are not permitted"
    assert body["max_tokens"] >= 1, "max_tokens: Field required"
    assert "tools" in body or "tool_choice" not in body, "tool_choice needs tools"
    for index, tool in enumerate(body.get("tools", [])):
        check_schema(tool["input_schema"], f"tools.{index}.custom.input_schema")
    turns = [(message["role"], _blocks(message["content"])) for message in body["messages"]]
    assert [role for role, _ in turns] == ["user", "assistant"] * (len(turns) // 2) + ["user"], "Roles must alternate"
    assert all(content for _, content in turns), "All messages must have non-empty content"
    blocks = _blocks(body.get("system", [])) + [block for _, content in turns for block in content]
    for block in blocks:
        _check_block(block)
    marks = sum("cache_control" in part for part in (body, *body.get("tools", []), *blocks))
    assert marks <= 4, "A maximum of 4 blocks with cache_control may be provided"
    ids = _each(blocks, "tool_use", "id")
    assert len(ids) == len(set(ids)), "tool_use ids must be unique"
    waiting = []
    for _, content in turns:
        results = _each(content, "tool_result", "tool_use_id")
        assert sorted(results) == sorted(waiting), "Each tool_use needs its tool_result in the next message"
        assert results == _each(content[: len(results)], "tool_result", "tool_use_id"), "tool_result must come first"
        waiting = _each(content, "tool_use", "id")
    if body.get("thinking", {}).get("type") in ("enabled", "adaptive"):
        _check_thinking(body, [content for _, content in turns])


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _each(blocks, kind, field):
    return [block[field] for block in blocks if block["type"] == kind]


def _check_block(block):
    assert block["type"] in ("text", "image", "tool_use", "tool_result", *_THOUGHTS), "Unknown block type"
    assert block["type"] not in _THOUGHTS or "cache_control" not in block, "Thinking cannot be marked for the cache"
    match block["type"]:
        case "text":
            assert block["text"].strip(), "Text blocks must contain non-whitespace text"
        case "image":
            check_image(block["source"]["media_type"], block["source"]["data"])
        case "tool_result" if isinstance(block["content"], list):
            for inner in block["content"]:
                _check_block(inner)
        case "thinking":
            assert block["signature"] == signature(block["thinking"]), "Thinking blocks cannot be modified"
        case "tool_use":
            assert re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), "Invalid tool_use id"
            assert re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", block["name"]), "Invalid tool name"
            assert isinstance(block["input"], dict), "input must be an object"


def _check_thinking(body, contents):
    assert body.get("temperature", 1) == 1, "temperature may only be 1 when thinking is enabled"
    assert body.get("tool_choice") != {"type": "any"}, "Thinking may not be enabled when tool_choice forces tool use"
    if body["thinking"]["type"] == "enabled":
        assert 1024 <= body["thinking"]["budget_tokens"] < body["max_tokens"], "budget_tokens is out of range"
        asked = max(index for index in range(0, len(contents), 2) if contents[index][0]["type"] != "tool_result")
        opening = contents[asked + 1 : asked + 2]
        assert all(content[0]["type"] in _THOUGHTS for content in opening), "The turn must start with a thinking block"


def stream(reply, ids):
    """The events up to the end of the content, and those that end the reply."""
    opening = _message(reply, [], None)
    opening["usage"] |= {"output_tokens": 1} if reply.usage else {}
    content = [{"type": "message_start", "message": opening}, {"type": "ping"}]
    for index, (block, deltas) in enumerate(_parts(reply, ids)):
        content.append({"type": "content_block_start", "index": index, "content_block": block})
        content += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        content.append({"type": "content_block_stop", "index": index})
    usage = {"input_tokens": None, "output_tokens": _usage(reply)["output_tokens"]}
    ending = {"type": "message_delta", "delta": {"stop_reason": _finish(reply), "stop_sequence": None}, "usage": usage}
    return content, [ending, {"type": "message_stop"}]


def _parts(reply, ids):
    if reply.reasoning:
        thoughts = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(reply.reasoning)]
        signed = {"type": "signature_delta", "signature": signature(reply.reasoning)}
        yield {"type": "thinking", "thinking": "", "signature": ""}, [*thoughts, signed]
    if reply.text:
        yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces(reply.text)]
    for (name, arguments), call_id in zip(reply.calls, ids, strict=True):
        written = ["", *pieces("" if arguments == "{}" else arguments)]
        yield _call(call_id, name, "{}"), [{"type": "input_json_delta", "partial_json": piece} for piece in written]


def whole(reply, ids):
    thought = {"type": "thinking", "thinking": reply.reasoning, "signature": signature(reply.reasoning)}
    content = [thought] * bool(reply.reasoning) + [{"type": "text", "text": reply.text}] * bool(reply.text)
    content += [_call(call_id, *call) for call, call_id in zip(reply.calls, ids, strict=True)]
    return _message(reply, content, _finish(reply))


def _message(reply, content, finish):
    envelope = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "stop_sequence": None}
    return envelope | {"content": content, "stop_reason": finish, "usage": _usage(reply)}


def _call(call_id, name, arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": json.loads(arguments)}


def _finish(reply):
    return _ENDINGS.get(reply.finish, reply.finish) or ("tool_use" if reply.calls else "end_turn")


def _usage(reply):
    sent, received, cached = reply.usage or (0, 0, 0)
    written = (sent - cached) // 2
    counts = {"input_tokens": sent - cached - written, "output_tokens": received}
    return counts | {"cache_read_input_tokens": cached, "cache_creation_input_tokens": written}
