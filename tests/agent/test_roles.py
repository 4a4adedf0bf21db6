import threading

import pytest

from jchatmind_tui.core.events import Noticed
from tests.agent.hooks.test_slash_commands import opened
from tests.knowledge.test_instructions import save, system_prompt_of
from tests.support.script import call, calls, says, step
from tests.support.subagents import by_task
from tests.support.undo import undo
from tests.tools.mcp.test_servers import stand_in

DELEGATE = calls("delegate", task="Look at it", role="critic")


@pytest.fixture
def critic(put):
    return lambda lines="": put(
        ".claude/agents/x.md", f"---\nname: critic\ndescription: Judges\n{lines}\n---\nBe harsh."
    )


def offered(request):
    return [tool["function"]["name"] for tool in request.body.get("tools", ())]


async def test_without_agent_files_the_prompt_names_none(start):
    assert "Agents" not in await system_prompt_of(start())


async def test_an_agent_has_its_own_prompt_and_its_writes_are_approved_and_undone(start, server, project, home):
    save(home / "config/jchatmind/agents/critic.md", "---\ndescription: Judges\ntools: read, Write\n---\nBe harsh.")
    server.will(DELEGATE, calls("write_file", file_path="a.txt", content="a"), says("Bad."), says("Done."))
    assistant = start()

    await assistant.turn()

    main, agent = server.requests[:2]
    assert main.messages[0]["content"].endswith("- critic: Judges") and b'"execute","critic"]' in main.raw
    assert agent.messages[0]["content"].startswith("Be harsh.") and "Judges" not in agent.messages[0]["content"]
    assert offered(agent) == ["read_file", "write_file"] and len(assistant.questions) == 1
    undo(assistant)
    assert not (project / "a.txt").exists()


@pytest.mark.parametrize(
    ("lines", "forbidden"),
    [
        ("tools: Read, Grep", call("execute_command", command="touch a.txt")),
        ("tools: Read, Edit", call("write_file", file_path="a.txt", content="a")),
        ("tools: []", call("write_file", file_path="a.txt", content="a")),
        ("tools: WebSearch", call("write_file", file_path="a.txt", content="a")),
        ("tools: Write(docs/*)", call("write_file", file_path="a.txt", content="a")),
        (
            "disallowedTools: Write",
            call("apply_patch", patch="*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch"),
        ),
        ("tools: Bash\ndisallowedTools: execute_command", call("execute_command", command="touch a.txt")),
        ("tools: Bash(echo *)", call("execute_command", command="echo a && touch a.txt")),
        ("tools: Bash(echo *)", call("execute_command", command="echo a > a.txt")),
        ("disallowedTools: Bash(touch:*)", call("execute_command", command="env touch a.txt")),
        ("tools: Task", call("delegate", task="Write a.txt", role="execute")),
    ],
)
async def test_an_agent_cannot_use_what_its_file_does_not_give_it(start, server, project, critic, lines, forbidden):
    critic(lines)
    server.will(DELEGATE, step(forbidden), says("I cannot."), says("Done."))

    await start(mode="auto").turn()

    assert not (project / "a.txt").exists()
    assert "There is no tool" in server.requests[2].last or "This agent may" in server.requests[2].last


async def test_a_command_that_the_role_names_still_needs_approval(start, server, critic):
    critic("tools: Bash(echo *)")
    server.will(DELEGATE, calls("execute_command", command="echo fine"), says("Ran."), says("Done."))
    assistant = start()

    await assistant.turn()

    assert server.requests[2].last.startswith("fine") and len(assistant.questions) == 1


async def test_an_agent_stops_after_its_max_turns(start, server, critic):
    critic("maxTurns: 1")
    server.will(DELEGATE, calls("list_dir"), says("Done."))

    await start().turn()

    assert "did not finish (step_limit)" in server.requests[-1].last


async def test_an_unknown_role_is_answered_with_the_known_ones(start, critic):
    critic()

    assert "explore, execute, critic" in (await start().use("delegate", task="Go", role="judge")).output


async def test_agents_that_can_only_read_run_at_the_same_time(start, server, critic):
    critic("tools: Read, Grep, Glob")
    both = threading.Barrier(2, timeout=20)
    meet = [lambda _: (both.wait(), says("Met."))[1]]
    tasks = step(*(call("delegate", task=task, role="critic") for task in ("One", "Two")))
    by_task(server, Go=[tasks, says("Done.")], One=[*meet], Two=[*meet])

    await start().turn()

    assert server.requests[-1].results == ["Met.", "Met."]


@pytest.mark.parametrize(("alias", "model"), [("haiku", "little"), ("opus", "scripted"), ("inherit", "scripted")])
async def test_an_alias_that_is_not_mapped_means_the_current_model(server, project, critic, alias, model):
    critic(f"model: {alias}")
    server.will(DELEGATE, says("Bad."), says("Done."))

    async with await opened(server, project, model_aliases={"haiku": "little"}, execute_model="other") as runtime:
        await runtime.answer("Go")

    assert [request.body["model"] for request in server.requests] == ["scripted", model, "scripted"]


async def test_named_mcp_tools_are_offered_directly_and_a_missing_one_is_reported(server, project, critic):
    critic("tools: mcp__good__echo, mcp__gone__echo")
    server.will(DELEGATE, says("Bad."), says("Done."))

    async with await opened(server, project, mcp_servers={"good": stand_in()}, mcp_tool_search=True) as runtime:
        await runtime.answer("Go")
        notices = [entry.event for entry in runtime.log.entries if isinstance(entry.event, Noticed)]

    assert offered(server.requests[1]) == ["good__echo"] and "good__echo" not in offered(server.requests[0])
    assert [notice.arguments["name"] for notice in notices if notice.code == "not_used"] == ["mcp__gone__echo"]


async def test_a_subagent_stop_hook_matches_the_roles_name(server, project, put, critic):
    critic()
    hook = '{"matcher": "%s", "hooks": [{"type": "command", "command": "touch %s"}]}'
    put(".claude/settings.json", f'{{"hooks": {{"SubagentStop": [{hook % ("critic", "a")}, {hook % ("x", "b")}]}}}}')
    server.will(DELEGATE, says("Bad."), says("Done."))

    async with await opened(server, project) as runtime:
        await runtime.answer("Go")

    assert (project / "a").exists() and not (project / "b").exists()
