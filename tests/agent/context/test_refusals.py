"""A picture or a tool that a model cannot take never ends a conversation."""

import pytest
from PIL import Image

from jchatmind_tui.core.events import Noticed
from jchatmind_tui.core.messages import ToolSpec
from jchatmind_tui.core.wording import describe_notice
from jchatmind_tui.tools.definition import Tool
from tests.support import providers
from tests.support.script import call, calls, fails, says, step

LOOKS = calls("read_file", file_path="shot.png")


@pytest.fixture(autouse=True)
def shot(project):
    Image.new("RGB", (56, 28), "red").save(project / "shot.png")


def told(assistant):
    return [describe_notice(notice) for notice in assistant.events(Noticed) if not notice.in_trace_only]


def add_tools(assistant, count):
    def parameters(number):
        return {"type": "object", "properties": {f"value_{number}": {}}}

    specs = (ToolSpec(f"own_{number}", "Do it.", parameters(number)) for number in range(count))
    assistant.runtime.extensions.own = [Tool(function=print, spec=spec, effect="act", source="a.py") for spec in specs]


async def test_chat_completions_gets_the_pictures_of_a_step_after_all_its_results(start, server):
    server.will(step(call("read_file", file_path="shot.png"), call("list_dir")), says("Red."))

    await start().turn()

    assert [message["role"] for message in server.requests[-1].messages[-3:]] == ["tool", "tool", "user"]
    assert server.requests[-1].last[1]["image_url"]["url"].startswith("data:image/png;base64,")


@pytest.mark.parametrize(("api", "part"), [("anthropic", b'"type":"image"'), ("responses", b'"type":"input_image"')])
async def test_the_other_formats_get_a_picture_inside_its_result(start, server, api, part):
    server.will(LOOKS, says("Red."))

    await start(api=api).turn()

    assert server.requests[-1].raw.count(part) == 1


async def test_a_text_protocol_keeps_the_picture(start, server):
    server.will(says('{"tool": "read_file", "args": {"file_path": "shot.png"}}'), says("Red."))

    await start(tool_protocol="json").turn()

    assert server.requests[-1].last[-1]["type"] == "image_url"


@pytest.mark.parametrize(
    ("settings", "listed"),
    [
        ({"model": "gpt-oss-120b"}, {}),
        ({"model_profile": {"images": False}}, {}),
        ({}, {"architecture": {"input_modalities": ["text"]}}),
        ({}, {"capabilities": {"vision": False}}),
    ],
)
async def test_a_model_that_cannot_see_is_told_so_and_the_user_is_told_once(start, server, settings, listed):
    server.pages["/v1/models"] = {"data": [{"id": "scripted"} | listed]}
    server.will(LOOKS, says("I cannot see it."), says("Fine."))
    assistant = start(**settings)

    await assistant.turn()
    await assistant.turn()

    assert "you cannot see images" in server.requests[-1].results[0] and b"base64" not in server.requests[-1].raw
    assert len(told(assistant)) == 1 and "cannot see images" in told(assistant)[0]


async def test_a_server_that_refuses_pictures_in_its_own_words_gets_none_again(start, server):
    server.plays(providers.Glm()).will(LOOKS, says("I cannot see it."), says("Fine."))
    assistant = start()

    assert await assistant.turn() == "answered"
    refusals = len(server.refusals)

    assert await assistant.turn() == "answered"
    assert len(server.refusals) == refusals and "cannot see images" in told(assistant)[0]


async def test_a_refusal_with_another_cause_does_not_take_a_models_sight(start, server):
    server.will(LOOKS, *[fails(400, "No.")] * 4, says("Red."))
    assistant = start()

    assert [await assistant.turn(), await assistant.turn()] == ["failed", "answered"]
    assert b"base64" in server.requests[-1].raw and told(assistant) == []


@pytest.mark.parametrize(
    "message",
    [
        "Invalid schema for function 'own_1': 'tuple' is not valid",
        "tools.function.parameters is not a valid moonshot flavored json schema: <At path 'properties.value_1'>",
        "tools.{index}.custom.input_schema: JSON schema is invalid",
        "* GenerateContentRequest.tools[0].function_declarations[{index}].parameters.properties: should be non-empty",
    ],
)
async def test_a_tool_that_the_provider_refuses_is_left_out_by_name(start, server, message):
    def refuses(request):
        return fails(400, message.format(index=len(request.body["tools"]) - 2))

    server.will(refuses, says("Done."), says("Done."))
    assistant = start()
    add_tools(assistant, 3)

    assert [await assistant.turn(), await assistant.turn()] == ["answered"] * 2
    assert [tool["function"]["name"] for tool in server.requests[-1].body["tools"][-2:]] == ["own_0", "own_2"]
    assert "not offered own_1" in told(assistant)[0]


async def test_too_many_tools_are_warned_of_and_cut_only_if_the_provider_refuses(start, server):
    server.will(says("Done."))
    assistant = start()
    add_tools(assistant, 130)

    assert await assistant.turn() == "answered"
    assert len(server.requests[0].body["tools"]) > len(server.requests[-1].body["tools"]) == 128
    assert "at most 128" in told(assistant)[0] and "are not offered" in told(assistant)[1]
    server.rejections.clear()
