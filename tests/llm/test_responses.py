import pytest

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.config.quirks import quirks_for
from jchatmind_tui.core.messages import Prompt, ToolResult, ToolSpec, UserMessage
from jchatmind_tui.llm.errors import ProviderError
from jchatmind_tui.llm.responses import RESPONSES
from tests.llm.reading import parse
from tests.support import responses_api
from tests.support.script import call, events, says, step

ENDPOINT = Endpoint(
    base_url="http://localhost", model="gpt-5.5", api="responses", quirks=quirks_for("", "gpt-5.5", "responses")
)
ASK = UserMessage("Go")
TOOL = ToolSpec("look", "Look around.", {"type": "object", "properties": {}})
LOOKS = step(call("look", at="it"), text="Looking.", reasoning="I should look.")
END = {"type": "response.completed", "response": {"status": "completed"}}


def body(*messages, **fields):
    sent = RESPONSES.body(Prompt("Be brief.", (ASK, *messages), (TOOL,), **fields), ENDPOINT)
    responses_api.check(sent)
    return sent


def read(*payloads):
    return parse(events(*payloads).body, wire=RESPONSES)


def streamed(reply):
    content, ending = responses_api.stream(reply, ["call_1"] * len(reply.calls))
    return content + ending


def done(items):
    return [{"type": "response.output_item.done", "output_index": i, "item": item} for i, item in enumerate(items)]


def replayed(*payloads, origin=ENDPOINT.origin):
    message = read(*payloads).message(origin)
    return body(message, *(ToolResult(made, "ok") for made in message.calls))["input"][1:]


def test_a_request_is_stateless_and_its_tools_are_flat_and_not_strict():
    sent = body(max_tokens=1)

    assert (sent["store"], sent["include"]) == (False, ["reasoning.encrypted_content"])
    assert (sent["instructions"], sent["max_output_tokens"], sent["reasoning"]) == (
        "Be brief.",
        16,
        {"summary": "auto"},
    )
    assert [(tool["type"], tool["name"], tool["strict"]) for tool in sent["tools"]] == [("function", "look", False)]


def test_items_return_as_they_were_when_done_with_their_phase_and_pair_on_call_id():
    payloads = streamed(LOOKS)

    *items, result = replayed(*payloads)

    assert items == payloads[-1]["response"]["output"] and items[1]["phase"] == "commentary"
    assert result == {"type": "function_call_output", "call_id": "call_1", "output": "ok"}


def test_another_model_gets_neither_reasoning_nor_item_ids():
    items = replayed(*streamed(LOOKS), origin="another")

    assert len(items) == 3 and not any("id" in item for item in items)


def test_reasoning_that_nothing_followed_is_not_sent_back():
    thought, said, _ = responses_api.whole(LOOKS, ["call_1"])["output"]

    assert replayed(*done([thought, said, thought | {"id": "rs_last"}]), END) == [thought, said]


def test_reasoning_without_its_content_is_left_out_with_the_ids_that_need_it():
    thought, *rest = responses_api.whole(LOOKS, ["call_1"])["output"]

    items = replayed(*done([thought | {"encrypted_content": None}, *rest]), END)

    assert len(items) == 3 and not any("id" in item for item in items)


@pytest.mark.parametrize(
    ("kind", "channel"), [("output_text", "text"), ("refusal", "text"), ("reasoning_summary_text", "reasoning")]
)
def test_each_kind_of_delta_is_shown(kind, channel):
    reply = read({"type": f"response.{kind}.delta", "output_index": 0, "delta": "Words"}, END)

    assert [(delta.channel, delta.text) for delta in reply.take_deltas()] == [(channel, "Words")]


@pytest.mark.parametrize("finish", ["length", "content_filter"])
def test_an_incomplete_response_gives_its_reason(finish):
    reply = read(*streamed(step(("look", '{"at": "i'), finish=finish)))

    assert (reply.finish_reason, reply.message("").calls[0].cut_off) == (finish, finish == "length")


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        ({"type": "error", "code": "insufficient_quota", "message": "No"}, "quota"),
        ({"type": "error", "error": {"code": "insufficient_quota", "message": "No"}}, "quota"),
        ({"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}}, "overflow"),
        ({"type": "response.failed", "response": {"status": "failed", "error": None}}, "server"),
        ({"type": "response.in_progress"}, "dropped"),
    ],
)
def test_a_stream_that_ends_badly_is_classified(ending, kind):
    with pytest.raises(ProviderError) as raised:
        read(*streamed(says("Hi"))[:-1], ending)

    assert raised.value.kind == kind


@pytest.mark.parametrize(
    ("lost", "complaint"), [(1, "reasoning item"), (2, "following item"), (3, "No tool call"), (4, "No tool output")]
)
def test_the_scripted_server_is_as_strict_as_the_real_one(lost, complaint):
    items = body()["input"] + replayed(*streamed(LOOKS))
    del items[lost]

    with pytest.raises(AssertionError, match=complaint):
        responses_api.check({"input": items})
