import pytest
from msgspec.structs import replace

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.config.quirks import quirks_for
from jchatmind_tui.core.messages import AssistantMessage, Prompt, ToolCall, ToolResult, ToolSpec, Usage, UserMessage
from jchatmind_tui.llm.anthropic import ANTHROPIC
from jchatmind_tui.llm.errors import ProviderError
from tests.llm.reading import exchange, parse
from tests.support import anthropic_api
from tests.support.script import call, events, says, step

ASK = UserMessage("Go")
TOOL = ToolSpec("look", "Look around.", {"type": "object", "properties": {}})
CALL = ToolCall("look", "{}")
STOP = {"type": "message_stop"}


def endpoint(model="claude-sonnet-4-5", **fields):
    return Endpoint(
        base_url="http://localhost", model=model, api="anthropic", quirks=quirks_for("", model, "anthropic"), **fields
    )


def body(*messages, **fields):
    sent = ANTHROPIC.body(Prompt("Be brief.", (ASK, *messages), (TOOL,)), endpoint(**fields))
    anthropic_api.check(sent)
    return sent


def read(*payloads):
    return parse(events(*payloads).body, wire=ANTHROPIC)


def streamed(reply):
    content, ending = anthropic_api.stream(reply, ["toolu_1"] * len(reply.calls))
    return content + ending


def opened(*blocks):
    return [{"type": "content_block_start", "index": i, "content_block": block} for i, block in enumerate(blocks)]


def thinking(text):
    return {"type": "thinking", "thinking": text, "signature": anthropic_api.signature(text)}


@pytest.mark.parametrize("ending", ["/v1", ""])
async def test_a_request_has_the_version_the_key_and_a_cap(server, ending):
    server.will(says("Hi"))

    await exchange(server.url.removesuffix("/v1") + ending, api="anthropic", api_key="dummy")

    [sent] = server.requests
    assert (sent.path, sent.body["max_tokens"]) == ("/v1/messages", 8192)
    assert (sent.headers["anthropic-version"], sent.headers["x-api-key"]) == ("2023-06-01", "dummy")
    assert "authorization" not in sent.headers


def test_the_system_prompt_and_the_last_block_are_marked_for_the_cache():
    sent = body()

    assert sent["system"] == [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]
    assert sent["cache_control"] == {"type": "ephemeral"}
    assert sent["tools"] == [
        {"name": "look", "description": "Look around.", "input_schema": TOOL.parameters, "eager_input_streaming": True}
    ]


def test_results_open_the_next_user_message_and_empty_turns_are_dropped():
    result = ToolResult(CALL, "", is_error=True)

    *_, last = body(AssistantMessage(calls=(CALL,)), result, AssistantMessage(), UserMessage("Stop"))["messages"]

    assert [(b["type"], b.get("is_error")) for b in last["content"]] == [("tool_result", True), ("text", None)]


@pytest.mark.parametrize(
    ("fields", "asked"),
    [
        ({}, {"type": "enabled", "budget_tokens": 16000}),
        ({"max_tokens": 2048}, {"type": "enabled", "budget_tokens": 1024}),
        ({"max_tokens": 1024}, None),
        ({"temperature": 0.2}, None),
        ({"tool_choice": "required"}, None),
        ({"model": "claude-sonnet-4-20250514"}, {"type": "enabled", "budget_tokens": 8000}),
        ({"model": "claude-opus-4-6"}, {"type": "adaptive", "display": "summarized"}),
        ({"model": "claude-sonnet-5"}, {"type": "adaptive", "display": "summarized"}),
        ({"model": "claude-3-5-haiku"}, None),
    ],
)
def test_thinking_is_asked_for_in_the_form_that_the_model_takes(fields, asked):
    assert body(**fields).get("thinking") == asked


@pytest.mark.parametrize("origin", ["another", endpoint().origin])
@pytest.mark.parametrize("after", [(), (UserMessage("Hurry"),)])
def test_a_turn_that_began_without_thinking_goes_on_without_it(origin, after):
    assert "thinking" not in body(AssistantMessage(calls=(CALL,), origin=origin), ToolResult(CALL, "ok"), *after)


def test_thinking_returns_unedited_and_in_place_even_when_empty_or_redacted():
    use = {"type": "tool_use", "id": "toolu_1", "name": "look", "input": {"at": "it"}}
    blocks = [thinking(""), {"type": "redacted_thinking", "data": "xyz"}, {"type": "text", "text": "So."}]
    blocks += [thinking(" Hm.\n"), use]
    message = read(*opened(*blocks), STOP).message(endpoint().origin)

    sent = body(message, ToolResult(message.calls[0], "ok"))

    assert sent["messages"][1]["content"] == blocks and "thinking" in sent


@pytest.mark.parametrize("provider_id", ["toolu_1", "functions.look:0"])
def test_ids_are_made_unique_and_plain(provider_id):
    history = []
    for made in (replace(CALL, id=name, provider_id=provider_id) for name in ("aaaaaaaaa", "bbbbbbbbb")):
        history += [AssistantMessage(calls=(made,), origin=endpoint().origin), ToolResult(made, "ok")]

    assert body(*history)["messages"][3]["content"][0]["id"] == "bbbbbbbbb"


@pytest.mark.parametrize(
    ("reason", "finish"),
    [
        ("end_turn", "stop"),
        ("stop_sequence", "stop"),
        ("tool_use", "tool_calls"),
        ("max_tokens", "length"),
        ("model_context_window_exceeded", "length"),
        ("pause_turn", "pause_turn"),
        ("refusal", "refusal"),
    ],
)
def test_every_stop_reason_ends_the_reply_and_only_a_limit_cuts_the_call_off(reason, finish):
    reply = read(*streamed(step(call("look"), finish=reason)))

    assert (reply.finish_reason, reply.message("").calls[0].cut_off) == (finish, finish == "length")


def test_the_prompts_size_includes_the_cache_and_later_counts_replace_earlier_ones():
    assert read(*streamed(says("Hi", usage=(100, 20, 40)))).usage == Usage(100, 20, 40, cache_write_tokens=30)


def test_pings_unknown_events_and_a_gateways_done_change_nothing():
    noisy = [sent for event in streamed(says("Hello there")) for sent in ({"type": "ping"}, {"type": "new"}, event)]

    assert read(*noisy, "[DONE]").message("").text == "Hello there"


async def test_an_emoji_split_between_two_events_can_be_stored_and_sent_back(start, server):
    halves = [
        rf'{{"type": "content_block_delta", "index": 0, "delta": {{"text": "\{h}"}}}}' for h in ("ud83d", "ude42")
    ]
    server.will(events(*opened({"type": "text", "text": ""}), *halves, STOP), says("Yes."))
    assistant = start(api="anthropic")

    assert [await assistant.turn(), await assistant.turn()] == ["answered"] * 2
    assert server.requests[-1].messages[1]["content"] == [{"type": "text", "text": "🙂"}]


@pytest.mark.parametrize(
    ("error", "kind"),
    [("overloaded_error", "server"), ("rate_limit_error", "rate_limit"), ("request_too_large", "overflow")],
)
def test_an_error_after_a_good_beginning_is_classified(error, kind):
    with pytest.raises(ProviderError) as raised:
        read(*streamed(says("Hi"))[:3], {"type": "error", "error": {"type": error, "message": "No"}})

    assert (raised.value.kind, raised.value.message) == (kind, "No")


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda turns: turns[1]["content"][0].update(thinking="Edited"), "cannot be modified"),
        (lambda turns: turns[1]["content"].pop(0), "start with a thinking"),
        (lambda turns: turns[1]["content"].pop(), "needs its tool_result"),
        (lambda turns: turns[2]["content"].insert(0, turns[0]["content"][0]), "come first"),
        (lambda turns: turns.extend(turns[1:]), "unique"),
        (lambda turns: turns[0]["content"].clear(), "non-empty"),
        (lambda turns: turns[0]["content"].extend([{"type": "text", "text": "a", "cache_control": {}}] * 3), "of 4"),
    ],
)
def test_the_scripted_server_is_as_strict_as_the_real_one(spoil, complaint):
    message = read(*streamed(step(call("look"), reasoning="Hm."))).message(endpoint().origin)
    sent = body(message, ToolResult(message.calls[0], "ok"))
    spoil(sent["messages"])

    with pytest.raises(AssertionError, match=complaint):
        anthropic_api.check(sent)
