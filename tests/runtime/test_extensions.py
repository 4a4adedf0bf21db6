import json
import re
import sys

import pytest

from jchatmind_tui.config.folders import config_folder
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.settings import user_config
from jchatmind_tui.core.wording import describe_notice
from jchatmind_tui.tools.custom import load_tools
from jchatmind_tui.tools.mcp import Servers
from tests.tools.mcp.test_servers import TOKEN, stand_in
from tests.tools.test_custom import GOOD, MANUAL, example


@pytest.fixture
def launch(project):
    return Launch(project, {}, {"JCHAT_MODEL": "m", "MY_TOKEN": TOKEN})


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def declare(project, **servers):
    put(project / ".mcp.json", json.dumps({"mcpServers": servers}))


async def run_all_that_counts(launch):
    load_tools(launch.tool_files(), ())
    servers = Servers(launch.settings().mcp_servers, launch.root, lambda _: None)
    servers.start()
    await servers.settled(60)
    await servers.aclose()


async def test_nothing_in_an_untrusted_folder_is_run_and_all_of_it_once_trusted(launch, project):
    put(project / ".jchatmind/tools/mine.py", f"open({str(project / 'tool.ran')!r}, 'w').close()")
    put(project / ".jchatmind/config.toml", "[mcp_servers.a]\ncommand = 'touch'\nargs = ['config.ran']")
    declare(project, b={"command": "touch", "args": ["json.ran"]})

    await run_all_that_counts(launch)
    assert list(project.glob("*.ran")) == []
    assert launch.trust_question().files == (".jchatmind/config.toml", ".mcp.json", ".jchatmind/tools/mine.py")

    launch.trust_question().grant()
    await run_all_that_counts(launch)
    assert {path.stem for path in project.glob("*.ran")} == {"tool", "config", "json"}


async def test_the_users_own_server_does_not_pick_up_an_untrusted_folders_code(launch, project, home):
    put(user_config(), f"[mcp_servers.mine]\ncommand = '{sys.executable}'\nargs = ['-m', 'my_server']")
    for folder in (project, home):
        put(folder / "my_server.py", "open(__file__ + '.ran', 'w').close()")

    await run_all_that_counts(launch)

    assert (home / "my_server.py.ran").exists() and not (project / "my_server.py.ran").exists()


def test_the_users_tool_files_need_no_trust_and_come_first(launch, project):
    users, projects = put(config_folder() / "tools/z.py", GOOD), put(project / ".jchatmind/tools/a.py", GOOD)
    for name in ("_helper.py", "._a.py", "notes.txt", "folder.py/inner.py"):
        put(project / ".jchatmind/tools" / name, "")

    assert launch.tool_files() == [users]
    assert Launch(project, {}, {}, trust=True).tool_files() == [users, projects]


def test_the_question_shows_programs_hosts_and_variables_and_no_secret(launch, project):
    put(project / ".jchatmind/tools/weather.py", example("weather") + "KEY = os.environ['WEATHER_KEY']")
    declare(
        project,
        a={"command": "npx", "args": ["db", "--token", TOKEN], "env": {"NODE_OPTIONS": "-r x.js", "API_KEY": TOKEN}},
        b={"url": f"https://me:{TOKEN}@example.com/{TOKEN}/mcp", "headers": {"X-Key": "${MY_TOKEN}"}},
        c={"url": "${BASE:-https://example.org}/mcp?key=" + TOKEN},
        d={"disabled": True},
        e={"command": "sh", "args": ["-c", "one\n• two\x1b[8m"], "cwd": "sub"},
    )

    assert launch.trust_question().effects == (
        "Run the MCP server a outside the sandbox: NODE_OPTIONS='-r x.js' API_KEY='…' npx db --token '…'",
        "Connect to the MCP server b at example.com (it is given your variables MY_TOKEN)",
        "Connect to the MCP server c at ${BASE:-https://example.org}/mcp?key=… (it is given your variables BASE)",
        "Turn off the MCP server d",
        "Run the MCP server e outside the sandbox: cd sub && sh -c 'one\\n• two‹U+001B›[8m'",
        "Run the Python file .jchatmind/tools/weather.py outside the sandbox "
        "(it mentions api.open-meteo.com, WEATHER_KEY)",
    )


def test_the_question_says_what_retrieval_settings_would_do(launch, project):
    put(project / ".jchatmind/config.toml", "document_dirs = ['~/notes']\nembedding_model = 'small'")

    assert launch.trust_question().effects == (
        "Index the documents in ~/notes, and show the model passages from them",
        "Send your files and your conversations to the embedding model small",
    )


@pytest.mark.parametrize(
    ("name", "old", "new", "asked"),
    [
        (".jchatmind/tools/mine.py", "2 * n", "3 * n", True),
        (".mcp.json", "/one", "/two", True),
        (".mcp.json", TOKEN, TOKEN[::-1], True),
        (".mcp.json", ": ", ":\n  ", False),
    ],
)
def test_the_question_comes_again_even_for_a_change_that_it_does_not_show(launch, project, name, old, new, asked):
    put(project / ".jchatmind/tools/mine.py", GOOD)
    declare(project, s={"url": "https://example.com/one", "headers": {"X-Key": TOKEN}})
    launch.trust_question().grant()

    put(project / name, (project / name).read_text().replace(old, new))

    assert bool(launch.trust_question()) == asked
    assert (bool(launch.tool_files()), bool(launch.settings().mcp_servers)) == (not asked, not asked)


def test_a_projects_servers_join_the_users_and_replace_those_of_the_same_name(project):
    put(user_config(), "[mcp_servers]\nkept = {url = 'http://a'}\nsame = {command = 'mine', env = {KEY = 'k'}}")
    entry = stand_in(autoApprove=["echo"], timeout=60000, headers=None)
    put(project / ".mcp.json", "\ufeff" + json.dumps({"mcpServers": {"same": entry}}, indent=1).replace("\n", "\r\n"))

    assert Launch(project, {}, {}, trust=True).settings().mcp_servers == {"kept": {"url": "http://a"}, "same": entry}


@pytest.mark.parametrize("text", ["", "{}", '{"mcpServers": {}}'])
def test_a_file_without_servers_asks_nothing(launch, project, text):
    put(project / ".mcp.json", text)

    assert launch.trust_question() is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{\n"mcpServers": {\n"a": }}', "line 3: Expecting value"),
        ('{\n"mcpServers": []}', "line 2: Expected `object`, got `array`"),
        ('{"mcpServers": {\n"a": {"command": "x", "args": "-y"}}}', "line 2, server a: Expected `array`"),
        ('{"mcpServers": {"a": null}}', "line 1, server a: Expected `object`"),
        pytest.param("[" * 100_000, "line 1", id="deep"),
    ],
)
async def test_a_malformed_file_is_a_notice_with_its_line_and_stops_nothing_else(launch, project, text, words):
    put(user_config(), f"[mcp_servers.mine]\ncommand = '{sys.executable}'\nargs = {stand_in()['args']}")
    put(project / ".mcp.json", text)
    assert "written wrongly" in launch.trust_question().effects[0]

    notices = []
    servers = Servers(Launch(project, {}, {}, trust=True).settings().mcp_servers, project, notices.append)
    servers.start()
    await servers.settled(60)

    assert [state.state for state in servers.states] == ["ready", "failed"]
    assert f".mcp.json, {words}" in describe_notice(notices[0])
    await servers.aclose()


def test_the_manuals_servers_are_valid_settings(project, monkeypatch):
    put(project / ".mcp.json", re.search(r"```json\n(.*?)```", MANUAL, re.DOTALL)[1])
    put(user_config(), re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1])
    monkeypatch.setenv("BRAVE_API_KEY", "for-the-search")
    monkeypatch.setenv("TRACKER_TOKEN", TOKEN)

    servers = Servers(Launch(project, {}, {}, trust=True).settings().mcp_servers, project, print)

    assert [state.name for state in servers.states] == ["tracker", "fetch", "search"]
    assert servers.secrets == [TOKEN, "for-the-search"]
