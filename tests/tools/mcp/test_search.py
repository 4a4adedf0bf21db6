import json

import pytest

from jchatmind_tui.core.events import CallFinished, ReplyReceived
from jchatmind_tui.llm.tokens import count_tokens
from tests.support.claude import hook
from tests.support.script import calls, says

ARGUMENTS = {"owner": "me", "repo": "库"}


def offered(request):
    return [tool["function"]["name"] for tool in request.body["tools"]]


def found_in(result):
    return [json.loads(line)["name"] for line in result.output.splitlines() if line.startswith("{")]


@pytest.mark.parametrize(
    ("count", "settings", "searches"),
    [
        (20, {}, False),
        (20, {"context_window": 16_000}, True),
        (3, {"context_window": 8000}, False),
        (100, {"context_window": 1_000_000}, True),
        (100, {"mcp_tool_search": False}, False),
        (1, {"mcp_tool_search": True}, True),
        (0, {"mcp_tool_search": True}, False),
    ],
)
async def test_tools_are_searched_when_they_would_take_too_much(with_library, server, count, settings, searches):
    assistant = await with_library(count, **settings)
    server.will(says("Hello."))

    await assistant.turn("hi")

    names = offered(server.requests[-1])
    assert ("find_mcp_tools" in names) == searches
    assert sum(name.startswith("lib__") for name in names) == (0 if searches else count)


async def test_a_hundred_tools_add_little_to_the_prompt(with_library, server):
    for count in (0, 100):
        server.will(says("Hello."))
        await (await with_library(count)).turn("hi")

    without, searching = (count_tokens(request.raw.decode()) for request in server.requests)
    assert searching - without < 500
    assert "lib (100): tq, fp, create_issue" in server.requests[-1].raw.decode()


async def test_a_search_gives_the_best_definitions_in_english_and_in_chinese(with_library):
    assistant = await with_library(100)
    best = {
        "creating pull requests": "lib__create_pull_request",
        "listBranches": "lib__list_branch",
        "lib__get_tag": "lib__get_tag",
        "明天北京的天气怎么样": "lib__tq",
        "开发票": "lib__fp",
        'NEAR("tq" *': "lib__tq",
    }

    for query, name in best.items():
        result = await assistant.use("find_mcp_tools", query=query)
        assert found_in(result)[0] == name and '"required": ["owner", "repo"]' in result.output
    for query in ("zebra", "", "?!"):
        assert "update_package" in (await assistant.use("find_mcp_tools", query=query)).output
    assert not assistant.questions


async def test_everyone_but_the_model_sees_the_real_call_and_the_prompt_only_grows(with_library, server, tmp_path):
    assistant = await with_library(
        100, hooks=(hook("PreToolUse", f"cat > {tmp_path}/given", matcher="mcp__lib__get_tag"),)
    )
    server.will(
        calls("find_mcp_tools", query="tag"),
        calls("call_mcp_tool", name="lib__get_tag", arguments=ARGUMENTS),
        says("Done."),
    )

    await assistant.turn()

    [call] = assistant.events(ReplyReceived)[1].message.calls
    [question] = assistant.questions
    given = json.loads((tmp_path / "given").read_text())
    assert (call.name, call.parsed_arguments()) == ("lib__get_tag", ARGUMENTS)
    assert (question.proposal.tool_name, json.loads(question.proposal.arguments)) == ("lib__get_tag", ARGUMENTS)
    assert (given["tool_name"], given["tool_input"]) == ("mcp__lib__get_tag", ARGUMENTS)
    first, second, third = server.requests
    assert third.last == f"Ran get_tag {json.dumps(ARGUMENTS)}"
    assert third.messages[-2]["tool_calls"][0]["function"]["name"] == "call_mcp_tool"
    assert first.body["tools"] == third.body["tools"] and third.messages[: len(second.messages)] == second.messages


async def test_a_direct_call_and_loose_forms_of_a_wrapped_one_work_too(with_library):
    assistant = await with_library(100)

    results = [
        await assistant.use("lib__get_tag", **ARGUMENTS),
        await assistant.use("call_mcp_tool", name="lib__get_tag", arguments=json.dumps(ARGUMENTS)),
        await assistant.use("call_mcp_tool", name="lib__get_tag", **ARGUMENTS),
    ]

    assert [result.output for result in results] == [f"Ran get_tag {json.dumps(ARGUMENTS)}"] * 3


async def test_a_wrapped_call_obeys_the_rules_and_a_wrong_one_is_explained(with_library):
    assistant = await with_library(100, deny=("mcp__lib__get_tag",), allow=("mcp__lib",))

    denied = await assistant.use("call_mcp_tool", name="lib__get_tag", arguments=ARGUMENTS)
    allowed = await assistant.use("call_mcp_tool", name="lib__get_fork", arguments=ARGUMENTS)
    unknown = await assistant.use("call_mcp_tool", name="lib__nothing")
    nameless = await assistant.use("call_mcp_tool", name="")

    assert (denied.outcome, allowed.outcome, assistant.questions) == ("denied", "ok", [])
    assert "There is no tool 'lib__nothing'" in unknown.output and "find_mcp_tools" in unknown.output
    assert "Find one with find_mcp_tools" in nameless.output


async def test_a_model_that_writes_its_calls_as_text_can_use_a_hidden_tool(with_library, server):
    assistant = await with_library(100, tool_protocol="react")
    wrapped = json.dumps({"name": "lib__get_tag", "arguments": ARGUMENTS})
    server.will(says(f"Action: call_mcp_tool\nAction Input: {wrapped}"), says("Final Answer: Done."))

    await assistant.turn()

    assert assistant.events(CallFinished)[-1].output == f"Ran get_tag {json.dumps(ARGUMENTS)}"


async def test_a_subagent_searches_only_among_the_tools_that_it_may_call(with_library, server):
    assistant = await with_library(100)

    for role in ("explore", "execute"):
        server.will(calls("delegate", task="Look", role=role), says("Nothing."), says("Done."))
        await assistant.turn()
        assert ("find_mcp_tools" in offered(server.requests[-2])) == (role == "execute")
