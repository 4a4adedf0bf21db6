import json
import subprocess

import pytest

from jchatmind_tui.config.settings import save_user_settings
from jchatmind_tui.core.errors import ToolError
from tests.support.script import says
from tests.tools.mcp.library_server import library


async def test_prompts_are_commands_with_claude_codes_names_and_a_hint(connect):
    servers = await connect(**{"my.lib": library()})

    assert servers.prompts == [
        ("mcp__my_lib__review", "Review a pull request", "<number> [focus]"),
        ("mcp__my_lib__daily_report", "", ""),
    ]


async def test_each_word_is_an_argument_and_the_last_takes_the_rest(connect):
    servers = await connect(lib=library())
    expected = {
        "12": {"number": "12"},
        "12 the user's  tests": {"number": "12", "focus": "the user's  tests"},
        '"12 and 13" “错误 处理”': {"number": "12 and 13", "focus": "错误 处理"},
        "12\u3000$(x)\nmore": {"number": "12", "focus": "$(x)\nmore"},
    }

    for typed, arguments in expected.items():
        text = await servers.expand_prompt("mcp__lib__review", typed)
        assert json.loads(text.removeprefix("Do the review with ")) == arguments
    assert (await servers.expand_prompt("mcp__lib__daily_report", "in Chinese")).endswith("{}\n\nin Chinese")


async def test_a_missing_argument_or_prompt_is_named(connect):
    servers = await connect(lib=library())

    with pytest.raises(ToolError, match=r"needs number. Write it as /mcp__lib__review <number> \[focus\]"):
        await servers.expand_prompt("mcp__lib__review", " ")
    with pytest.raises(ToolError, match="has the prompt /mcp__lib__other"):
        await servers.expand_prompt("mcp__lib__other", "")


async def test_a_server_that_cannot_list_its_prompts_and_resources_keeps_its_tools(connect, told):
    servers = await connect(lib=library(2, "no-lists"))

    assert (len(servers.tools), servers.prompts, told) == (2, [], [])


def test_a_prompt_and_a_resource_work_with_p(command, server, project):
    save_user_settings({"mcp_servers": {"lib": library()}})
    server.will(says("Done."))

    run = subprocess.run(
        [*command, "-p", "/mcp__lib__review 12 by @lib:docs://guide"],
        cwd=project,
        input="",
        capture_output=True,
        text=True,
    )

    sent = server.requests[-1].raw.decode()
    assert "Do the review with" in sent and "Use four spaces." in sent
    assert run.returncode == 0 and "✓ read_mcp_resource lib:docs://guide  1 line" in run.stderr
