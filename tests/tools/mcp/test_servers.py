import asyncio
import json
import re
import socket
import subprocess
import sys
import threading
from base64 import b64encode
from pathlib import Path

import psutil
import pytest

from jchatmind_tui.core.errors import SetupError, ToolError
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.tools.mcp import Servers
from jchatmind_tui.tools.mcp.names import prefixes
from jchatmind_tui.tools.registry import ToolRegistry
from tests.support.pictures import picture, sent_in

TOKEN = "tok-0123456789abcdef"


def stand_in(*habits, **more):
    return {"command": sys.executable, "args": [str(Path(__file__).with_name("stdio_server.py")), *habits], **more}


async def use(tools, name, /, **arguments):
    call = ToolCall(id="1", name=name, arguments=json.dumps(arguments))
    return (await ToolRegistry(tools, ()).run(call)).text


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def serve_http():
    """The SDK's own server behind a token, on loopback."""
    import uvicorn
    from mcp.server.mcpserver import MCPServer
    from starlette.responses import Response

    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    calculator = MCPServer("calculator", log_level="CRITICAL")
    calculator.add_tool(add)
    app, running = calculator.streamable_http_app(), []

    async def guarded(scope, receive, send):
        refused = scope["type"] == "http" and (b"authorization", f"Bearer {TOKEN}".encode()) not in scope["headers"]
        await (Response(status_code=401) if refused else app)(scope, receive, send)

    def serve(**options):
        listener = socket.create_server(("127.0.0.1", 0))
        server = uvicorn.Server(uvicorn.Config(guarded, log_config=None, timeout_graceful_shutdown=1, **options))
        running.append((server, threading.Thread(target=server.run, args=([listener],))))
        running[-1][1].start()
        return f"http{'s' * bool(options)}://127.0.0.1:{listener.getsockname()[1]}/mcp"

    yield serve
    for server, thread in running:
        server.should_exit = True
        thread.join()


def test_constructing_servers_does_not_import_the_sdk():
    probe = (
        "import sys, pathlib; from jchatmind_tui.tools.mcp import Servers;"
        "Servers({'a': {'command': 'a'}}, pathlib.Path(), print).states; print('mcp' in sys.modules)"
    )

    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "False\n"


async def test_every_page_of_a_servers_tools_becomes_tools_that_act(connect, told):
    servers = await connect(mine=stand_in(), off=stand_in(disabled=True))
    servers.start()

    assert [(state.name, state.state, len(state.tools)) for state in servers.states] == [("mine", "ready", 6)]
    assert {(tool.effect, tool.argument_types, tool.source) for tool in servers.tools} == {("act", None, "mine")}
    assert servers.tools[0].spec.parameters == {"type": "object", "properties": {}}
    assert json.loads(await use(servers.tools, "mine__echo", name="你好")) == {"echo": {"name": "你好"}}
    assert told == []


async def test_awkward_names_are_made_valid_and_distinct_and_still_reach_their_tools(connect):
    awkward = ["a.b", "a/b", "a_b", "天气", "时间", "x" * 80 + "1", "x" * 80 + "2"]
    servers = await connect(**{"my server": stand_in(env={"MORE_TOOLS": json.dumps(awkward)})})
    names = [tool.spec.name for tool in servers.tools[6:]]

    assert all(re.fullmatch(r"my_server__[A-Za-z0-9_-]{1,53}", name) for name in names) and "my_server__a_b" in names
    assert [json.loads(await use(servers.tools, name)) for name in names] == [{name: {}} for name in awkward]


def test_no_servers_tools_can_match_the_rule_for_another():
    made = prefixes(["github", "github__x", "github_", "git.hub", "git hub", "天气", "时间", "7", "y" * 99])

    assert made["github"] == "github" and len(set(made.values())) == len(made)
    assert all(re.fullmatch(r"[a-z](_?[a-z0-9])*", prefix) and len(prefix) <= 32 for prefix in made.values())


async def test_a_server_gets_the_variables_that_it_names_and_no_api_key(connect, project, monkeypatch):
    (project / "sub").mkdir()
    for name, value in {"OPENAI_API_KEY": "sk-mine", "JCHAT_API_KEY": "sk-mine", "MY_TOKEN": TOKEN}.items():
        monkeypatch.setenv(name, value)
    servers = await connect(s=stand_in(cwd="sub", env={"GIVEN": "${MY_TOKEN}", "LEVEL": "${UNSET:-low}", "PORT": 80}))

    seen = json.loads(await use(servers.tools, "s__surroundings"))

    assert [seen["env"][name] for name in ("GIVEN", "LEVEL", "PORT")] == [TOKEN, "low", "80"]
    assert "sk-mine" not in seen["env"].values() and seen["cwd"] == str(project / "sub")
    assert servers.secrets == [TOKEN]


@pytest.mark.parametrize(
    ("config", "secrets"),
    [
        ({"url": "http://localhost/mcp", "headers": {"Authorization": f"Bearer {TOKEN}"}}, [TOKEN]),
        ({"url": f"http://localhost/mcp?region=europe-west&api_key={TOKEN}"}, [TOKEN]),
        ({"command": "x", "args": ["--access-token", TOKEN, "--folder", "documents"]}, [TOKEN]),
        ({"command": "x", "args": [f"postgres://me:{TOKEN}@localhost/db"]}, [TOKEN]),
        ({"command": "x", "env": {"KEY_FILE": "/some/long/path.pem", "MODE": "development"}}, []),
    ],
)
def test_credentials_are_known_before_the_start(project, config, secrets):
    assert Servers({"s": config}, project, print).secrets == secrets


async def test_a_servers_pictures_reach_the_model(start, server):
    encoded = b64encode(picture()).decode()
    content = [
        {"type": "image", "mimeType": "image/png", "data": encoded},
        {"type": "resource", "resource": {"uri": "file:///a.png", "mimeType": "image/png", "blob": encoded}},
    ]
    assistant = start(mcp_servers={"s": stand_in()})
    assistant.runtime.extensions.servers.start()
    await assistant.runtime.extensions.settled(60)

    await assistant.use("s__reply", content=content)

    assert sent_in(server.requests[-1]) == [picture()] * 2


async def test_content_that_is_not_text_is_described(connect):
    servers = await connect(s=stand_in())
    content = [
        {"type": "text", "text": "[bold]as it is[/]"},
        {"type": "audio", "mimeType": "audio/wav", "data": "QUJD" * 1000},
        {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "words"}},
        {"type": "resource", "resource": {"uri": "file:///a.bin", "blob": "QUI="}},
        {"type": "resource_link", "name": "log", "uri": "file:///log"},
    ]

    assert (await use(servers.tools, "s__reply", content=content)).splitlines() == [
        "[bold]as it is[/]",
        "[audio/wav, 3,000 bytes, not shown]",
        "[file:///a.txt]",
        "words",
        "[file:///a.bin, binary, 2 bytes, not shown]",
        "[link to log: file:///log]",
    ]
    assert await use(servers.tools, "s__reply", content=[], structuredContent={"n": 1}) == '{"n": 1}'


async def test_an_error_result_or_a_malformed_one_fails_only_that_call(connect):
    servers = await connect(s=stand_in())

    with pytest.raises(ToolError, match=r"^No such issue$"):
        await use(servers.tools, "s__reply", content=[{"type": "text", "text": "No such issue"}], isError=True)
    with pytest.raises(ToolError):
        await use(servers.tools, "s__reply", content=3)
    assert await use(servers.tools, "s__reply", content=[]) == "(no output)"


async def test_a_cancelled_call_is_cancelled_at_the_server_too(connect, project):
    servers = await connect(s=stand_in())
    call = asyncio.create_task(use(servers.tools, "s__hang"))
    await until((project / "hanging").exists)

    call.cancel()
    await asyncio.wait([call])

    assert call.cancelled() and await use(servers.tools, "s__cancelled") == "1"


async def test_a_call_that_never_ends_is_given_up(connect):
    servers = await connect(s=stand_in(call_seconds=0.05))

    with pytest.raises(ToolError, match=r"no result in 0\.05 s.*call_seconds"):
        await use(servers.tools, "s__hang")
    assert servers.states[0].state == "ready"


async def test_closing_ends_a_call_that_is_under_way(connect, project):
    servers = await connect(s=stand_in())
    call = asyncio.create_task(use(servers.tools, "s__hang"))
    await until((project / "hanging").exists)

    await servers.aclose()

    with pytest.raises(ToolError, match="may or may not"):
        await call


def test_a_noisy_server_works_and_nothing_reaches_the_terminal(project):
    probe = f"""
import asyncio, pathlib
from jchatmind_tui.tools.mcp import Servers
async def main():
    servers = Servers({{"s": {stand_in("noisy")!r}}}, pathlib.Path({str(project)!r}), print)
    servers.start()
    await servers.settled(60)
    print((await servers.tools[0]()).text)
    await servers.aclose()
asyncio.run(main())
"""

    ran = subprocess.run([sys.executable, "-X", "dev", "-c", probe], capture_output=True, text=True)

    assert ran.stdout == '{"echo": {}}\n' and not re.sub(r"(?m)^Executing <.*\n", "", ran.stderr)


async def test_a_slow_server_holds_up_no_other(connect, project):
    (project / "slow").mkdir()
    servers = await connect(wait=0, slow=stand_in("mute", cwd="slow"), quick=stand_in())
    assert [state.state for state in servers.states] == ["starting", "starting"]

    await until(lambda: servers.tools)

    assert [state.state for state in servers.states] == ["starting", "ready"]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (stand_in("mute", start_seconds=0.05), "not ready in 0.05 s"),
        (stand_in(cwd="missing"), "missing does not exist"),
        (stand_in(env={"A": "${NOT_SET_ANYWHERE}"}), "NOT_SET_ANYWHERE is not set"),
        (stand_in("nul\0"), "null byte"),
        ({"command": "no-such-program"}, "no program no-such-program. Install it"),
        ({"command": "x", "args": "-y"}, "Expected `array`"),
        ({"type": "sse", "url": "http://localhost/sse"}, "sse is not supported"),
        ({"serverUrl": "http://localhost"}, "no `command`"),
    ],
)
async def test_a_server_that_cannot_start_is_one_notice_with_the_cause(connect, told, config, words):
    servers = await connect(s=config)
    await servers.aclose()

    assert (servers.states[0].state, servers.tools) == ("failed", [])
    assert told == [f"The MCP server s is not available: {servers.states[0].detail}"] and words in told[0]


async def test_a_failure_shows_the_last_output_without_escapes_or_secrets(connect, told):
    await connect(s=stand_in("broken", env={"SERVICE_TOKEN": TOKEN}))

    assert told[0].splitlines() == [
        "The MCP server s is not available: Its program exited. Its last output:",
        "refused [redacted API key]‹U+0007›",
        "Check its command, then restart it in /mcp.",
    ]


async def test_without_the_extra_the_notice_says_how_to_install_it(connect, told, monkeypatch):
    monkeypatch.delitem(sys.modules, "jchatmind_tui.tools.mcp.sdk", raising=False)
    monkeypatch.setitem(sys.modules, "mcp", None)

    await connect(s=stand_in())

    assert 'pip install ".[mcp]"' in told[0]


async def test_a_crash_fails_the_call_and_a_restart_brings_the_same_tools_back(connect, told):
    servers = await connect(s=stand_in())
    tools = servers.tools

    with pytest.raises(ToolError, match="may or may not have taken effect"):
        await use(tools, "s__crash")
    assert servers.tools == [] and "out of cheese" in told[0]
    with pytest.raises(ToolError, match="not connected"):
        await use(tools, "s__echo")

    await servers.restart("s")

    assert await use(tools, "s__echo") == '{"echo": {}}' and len(told) == 1
    with pytest.raises(SetupError, match="Choose from: s"):
        await servers.restart("other")


async def test_a_server_that_dies_while_idle_is_noticed(connect, project, told):
    servers = await connect(s=stand_in())

    psutil.Process(json.loads((project / "pids").read_text())[0]).kill()
    await until(lambda: told)

    assert "exited" in told[0] and servers.tools == []


@pytest.mark.parametrize("habits", [["parent"], ["parent", "stubborn"], ["parent", "stubborn", "mute"]])
async def test_closing_from_another_task_leaves_no_process(connect, project, told, habits):
    servers = await connect(wait=0 if "mute" in habits else 60, s=stand_in(*habits))
    await until((project / "pids").exists)
    pids = json.loads((project / "pids").read_text())

    await asyncio.create_task(servers.aclose())
    await servers.restart("s")

    await until(lambda: not any(map(is_alive, pids)))
    assert (told, servers.tools, asyncio.all_tasks()) == ([], [], {asyncio.current_task()})


async def test_closing_straight_after_the_start_runs_nothing(project):
    servers = Servers({"s": stand_in()}, project, print)
    servers.start()

    await servers.aclose()

    assert list(project.iterdir()) == []


async def test_an_http_server_gets_its_headers_and_a_wrong_one_shows_the_status(connect, told, serve_http, monkeypatch):
    url = serve_http()
    monkeypatch.setenv("CALC_TOKEN", TOKEN)

    servers = await connect(calc={"url": url, "headers": {"Authorization": "Bearer ${CALC_TOKEN}"}}, bare={"url": url})

    assert await use(servers.tools, "calc__add", a=2, b=3) == "5"
    assert (servers.tools[0].signature, servers.tools[0].spec.description) == ("calc__add(a, b)", "Add two numbers.")
    assert len(told) == 1 and "401 Unauthorized" in told[0] and "url and headers" in told[0]


async def test_an_https_server_is_believed_only_with_its_authority(connect, told, serve_http, tmp_path):
    import trustme

    authority, bundle, certificate = trustme.CA(), str(tmp_path / "ca.pem"), str(tmp_path / "server.pem")
    authority.cert_pem.write_to_path(bundle)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
    config = {"url": serve_http(ssl_certfile=certificate), "headers": {"Authorization": f"Bearer {TOKEN}"}}

    without, given = await connect(calc=config), await connect(calc=config, ca_bundle=bundle)

    assert without.tools == [] and "certificate" in told[0]
    assert await use(given.tools, "calc__add", a=1, b=1) == "2"


async def test_an_http_server_that_is_not_running_is_a_notice(connect, told):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))

        await connect(s={"url": f"http://127.0.0.1:{reserved.getsockname()[1]}/mcp"})

    assert "The connection failed" in told[0] and "that it is running" in told[0]
