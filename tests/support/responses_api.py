"""The server's side of OpenAI Responses, with nothing stored: what it refuses, and how it answers."""

import itertools
import re

from tests.support.request_rules import check_image_url, check_schema
from tests.support.script import pieces

PATH = "/responses"
_FIELDS = {"model", "input", "instructions", "stream", "store", "include", "reasoning", "temperature", "tools"}
_FIELDS |= {"tool_choice", "max_output_tokens", "prompt_cache_key"}
_REASONED = "_reasoned"
_numbers = itertools.count(1)


def check(body):
    """Raises for a request that the real API rejects."""
    assert body.keys() <= _FIELDS, "Unknown parameter"
    assert body.get("max_output_tokens", 16) >= 16, "max_output_tokens is below the minimum"
    assert "tools" in body or "tool_choice" not in body, "tool_choice needs tools"
    assert all("name" in tool and "parameters" in tool for tool in body.get("tools", [])), "Tools must be flat"
    for tool in body.get("tools", []):
        check_schema(tool["parameters"], f"Invalid schema for function '{tool['name']}'")
    items = body["input"]
    assert items, "input must not be empty"
    ids = [item["id"] for item in items if "id" in item]
    assert len(ids) == len(set(ids)), "Duplicate item found"
    waiting = []
    for before, item, after in zip([{}, *items], items, [*items[1:], {}], strict=False):
        for part in (part for field in ("content", "output") for part in item.get(field, ()) if "image_url" in part):
            check_image_url(part["image_url"])
        needs_reasoning = item.get("id", "").endswith(_REASONED)
        assert not needs_reasoning or before.get("type") == "reasoning", "An item lacks its required reasoning item"
        match item.get("type", "message"):
            case "reasoning":
                assert item.get("encrypted_content") and "summary" in item, "Items are not persisted"
                assert item["encrypted_content"] == _sealed(after), "Reasoning lacks its required following item"
            case "function_call":
                assert item.get("id", "fc").startswith("fc"), "Expected an ID that begins with 'fc'"
                assert 0 < len(item["call_id"]) <= 64 and item["call_id"] not in waiting, "Invalid call_id"
                assert re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", item["name"]), "Invalid function name"
                assert isinstance(item["arguments"], str), "arguments must be a string"
                waiting.append(item["call_id"])
            case "function_call_output":
                assert item["call_id"] in waiting, "No tool call found for function call output"
                waiting.remove(item["call_id"])
            case kind:
                assert kind == "message" and item["content"], "Invalid or empty item"
                assert item["role"] == "assistant" or not waiting, "No tool output found for function call"
    assert not waiting, "No tool output found for function call"


def _sealed(follower):
    return f"sealed before {follower.get('id')}"


def stream(reply, ids):
    """The events up to the end of the content, and those that end the reply."""
    response = whole(reply, ids)
    begun = response | {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    content = [_event("created", response=begun)]
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        emptied, inner = _growth(item, place)
        content += [_event("output_item.added", output_index=index, item=item | emptied), *inner]
        content.append(_event("output_item.done", output_index=index, item=item))
    ending = _event(response["status"], response=response)
    numbered = [event | {"sequence_number": number} for number, event in enumerate([*content, ending])]
    return numbered[:-1], numbered[-1:]


def _growth(item, place):
    """How an item differs at its start, and the events that fill it."""

    def deltas(kind, text, **fields):
        return [_event(f"{kind}.delta", delta=piece, **place, **fields) for piece in pieces(text)]

    if item["type"] == "function_call":
        return {"arguments": ""}, deltas("function_call_arguments", item["arguments"])
    if item["type"] == "reasoning":
        part = item["summary"][0]
        added = _event("reasoning_summary_part.added", part=part | {"text": ""}, summary_index=0, **place)
        filling = deltas("reasoning_summary_text", part["text"], summary_index=0)
        return {"summary": [], "encrypted_content": "seal"}, [added, *filling]
    part = item["content"][0]
    added = _event("content_part.added", part=part | {"text": ""}, content_index=0, **place)
    return {"content": []}, [added, *deltas("output_text", part["text"], content_index=0, logprobs=[])]


def whole(reply, ids):
    text = {"type": "output_text", "text": reply.text, "annotations": []}
    output = [_item("msg", "message", role="assistant", content=[text], phase="commentary", status="completed")] * bool(
        reply.text
    )
    for (name, arguments), call_id in zip(reply.calls, ids, strict=True):
        output.append(_item("fc", "function_call", call_id=call_id, name=name, arguments=arguments))
    if reply.reasoning:
        follower = output[0] if output else {"id": ""}
        follower["id"] += _REASONED
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        output.insert(0, _item("rs", "reasoning", summary=summary, encrypted_content=_sealed(follower)))
    reason = {"length": "max_output_tokens", "stop": "", "tool_calls": ""}.get(reply.finish, reply.finish)
    envelope = {"id": "resp_1", "object": "response", "created_at": 1, "model": "scripted", "error": None}
    ending = {"status": "incomplete", "incomplete_details": {"reason": reason}} if reason else {"status": "completed"}
    return envelope | ending | {"output": output, "usage": _usage(*reply.usage) if reply.usage else None}


def _event(kind, **fields):
    return {"type": f"response.{kind}", **fields}


def _item(prefix, kind, **fields):
    return {"id": f"{prefix}_{next(_numbers)}", "type": kind, **fields}


def _usage(sent, received, cached):
    counts = {"input_tokens": sent, "output_tokens": received, "total_tokens": sent + received}
    return counts | {"input_tokens_details": {"cached_tokens": cached}}
