import json
import re

import pytest

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.config.quirks import quirks_for
from jchatmind_tui.core.messages import AssistantMessage, Prompt, ToolCall, ToolResult, UserMessage
from jchatmind_tui.llm.chat import CHAT
from jchatmind_tui.tools.builtin import BUILT_IN
from tests.llm.reading import exchange
from tests.support import chat_api
from tests.support.script import says

ASKED = UserMessage("Hello")
SPECS = tuple(tool.spec for tool in BUILT_IN)


def endpoint(host="localhost", model="m", **settings):
    return Endpoint(base_url="http://localhost", model=model, quirks=quirks_for(host, model), **settings)


def body(*messages, to=None, tools=()):
    request = CHAT.body(Prompt("Be brief.", messages, tools), to or endpoint())
    chat_api.check(request)
    return request


def used(call, result="ok", origin="m@localhost"):
    return AssistantMessage(calls=(call,), origin=origin), ToolResult(call, result)


def test_a_request_holds_nothing_that_was_not_asked_for():
    assert body(ASKED) == {
        "model": "m",
        "stream": True,
        "stream_options": {"include_usage": True},
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}],
    }


@pytest.mark.parametrize(
    ("host", "model", "field"),
    [
        ("api.openai.com", "gpt-4o", "max_completion_tokens"),
        ("team.openai.azure.com", "deployment", "max_completion_tokens"),
        ("localhost", "o3-mini", "max_completion_tokens"),
        ("localhost", "gpt-5", "max_completion_tokens"),
        ("team.openai.azure.com", "Mistral-Large", "max_tokens"),
        ("localhost", "gpt-oss:20b", "max_tokens"),
        ("api.deepseek.com", "deepseek-chat", "max_tokens"),
        ("openrouter.ai", "openai/gpt-5", "max_tokens"),
    ],
)
def test_the_output_cap_has_the_name_that_the_host_takes(host, model, field):
    request = body(ASKED, to=endpoint(host, model, max_tokens=9))

    assert {name: value for name, value in request.items() if name.startswith("max_")} == {field: 9}


@pytest.mark.parametrize(("host", "sent"), [("api.mistral.ai", False), ("api.openai.com", True)])
async def test_usage_is_asked_for_except_of_mistral(server, host, sent):
    await exchange(server.will(says("Hi")).url, quirks=quirks_for(host, "m"))

    assert ("stream_options" in server.requests[0].body) == sent


@pytest.mark.parametrize(
    ("host", "key", "headers"),
    [
        ("api.openai.com", "k", {"Authorization": "Bearer k"}),
        ("team.openai.azure.com", "k", {"api-key": "k"}),
        ("my-vllm.westus.cloudapp.azure.com", "k", {"Authorization": "Bearer k"}),
        ("localhost", "", {}),
    ],
)
def test_the_key_goes_in_the_header_that_the_host_reads(host, key, headers):
    assert CHAT.headers(endpoint(host, api_key=key)) == headers


def test_tool_choice_is_left_out_when_there_are_no_tools():
    assert "tool_choice" not in body(ASKED, to=endpoint(tool_choice="required"))


def test_a_required_call_is_required_once_so_that_the_model_can_answer():
    forced = endpoint(tool_choice="required")

    assert body(ASKED, to=forced, tools=SPECS)["tool_choice"] == "required"
    assert "tool_choice" not in body(ASKED, *used(ToolCall("f", "{}")), to=forced, tools=SPECS)


def test_an_empty_turn_is_dropped_and_an_empty_result_gets_a_placeholder():
    messages = body(ASKED, AssistantMessage(), UserMessage("Well?"), *used(ToolCall("f", "{}"), " "))["messages"]

    assert [message["content"] for message in messages[1:]] == ["Hello\n\nWell?", "", "(no output)"]


@pytest.mark.parametrize(("host", "before_user"), [("api.mistral.ai", "assistant"), ("api.openai.com", "tool")])
def test_only_mistral_gets_an_assistant_message_between_a_result_and_the_user(host, before_user):
    messages = body(ASKED, *used(ToolCall("f", "{}")), ASKED, to=endpoint(host))["messages"]

    assert messages[-2]["role"] == before_user


@pytest.mark.parametrize(
    ("written", "replayed"),
    [('{"a":  1}', '{"a":  1}'), ('{"a":', "{}"), ("", "{}"), ("[]", "{}"), ('{"a":NaN}', "{}")],
)
def test_only_valid_arguments_are_replayed(written, replayed):
    [call] = body(ASKED, *used(ToolCall("f", written)))["messages"][2]["tool_calls"]

    assert call["function"]["arguments"] == replayed


@pytest.mark.parametrize("name", ["", "functions.read file", "读", "x" * 65])
def test_a_made_up_tool_name_is_replayed_in_a_form_that_servers_take(name):
    [call] = body(ASKED, *used(ToolCall(name, "{}")))["messages"][2]["tool_calls"]

    assert re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", call["function"]["name"])


def test_a_model_gets_its_own_ids_back_even_if_they_recur():
    first, second = (ToolCall("f", "{}", provider_id="functions.f:0") for _ in range(2))

    messages = body(ASKED, *used(first), *used(second))["messages"]

    assert [messages[3]["tool_call_id"], messages[5]["tool_call_id"]] == ["functions.f:0"] * 2


@pytest.mark.parametrize(("provider_id", "origin"), [("", "m@localhost"), ("functions.f:0", "other@localhost")])
def test_a_missing_or_foreign_id_becomes_the_same_nine_alphanumerics_each_time(provider_id, origin):
    history = ASKED, *used(ToolCall("f", "{}", provider_id=provider_id), origin=origin)

    assert re.fullmatch("[a-zA-Z0-9]{9}", body(*history)["messages"][-1]["tool_call_id"])
    assert body(*history) == body(*history)


def test_tool_schemas_use_only_the_keywords_that_every_host_takes():
    for tool in json.loads(json.dumps(body(ASKED, tools=SPECS)["tools"])):
        schema = tool["function"]["parameters"]
        assert set(tool["function"]) == {"name", "description", "parameters"}
        assert schema["type"] == "object" and set(schema) <= {"type", "properties", "required"}
        assert set(schema.get("required", [])) <= set(schema["properties"])
        assert all(set(field) <= {"type", "description", "items", "enum"} for field in schema["properties"].values())
