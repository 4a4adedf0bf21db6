import asyncio
import json
import socket
import stat
import sys
import time
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from jchatmind_tui.config.keys import known_keys, save_key, saved_keys
from jchatmind_tui.config.logins import logins_path, saved_tokens
from jchatmind_tui.config.settings import Settings, save_user_settings
from jchatmind_tui.core.errors import SetupError, ToolError
from tests.support.script import calls, says
from tests.tools.mcp.oauth_server import GuardedServer, browse
from tests.tools.mcp.test_servers import stand_in, until, use

pytestmark = pytest.mark.usefixtures("opened_pages")


@pytest.fixture
def guarded():
    made = []

    def guarded(**options):
        made.append(GuardedServer(**options))
        return made[-1]

    yield guarded
    for one in made:
        one.close()


@pytest.fixture
def tracker(guarded):
    return guarded()


@pytest.fixture
def opened_pages(tmp_path, monkeypatch):
    """A browser that only notes the address that it is given."""
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/part && mv {tmp_path}/part {tmp_path}/opened\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    return tmp_path / "opened"


async def in_the_browser(login):
    await asyncio.shield(browse(login.url))
    await asyncio.Future()


async def logged_in(connect, tracker, **more):
    servers = await connect(tracker={"url": tracker.url, **more})
    await servers.log_in("tracker", in_the_browser)
    return servers


def state_of(servers):
    return servers.states[0].state


def let_tokens_expire():
    """Move the saved times back, as if hours had passed. The server still takes the old token, so only they tell."""
    entries = json.loads(logins_path().read_text())
    for entry in entries.values():
        value = json.loads(entry["value"])
        if value.get("tokens"):
            value["tokens"] |= {"issued_at": time.time() - 7200, "expires_at": time.time() - 3600}
        entry["value"] = json.dumps(value)
    logins_path().write_text(json.dumps(entries))


async def shell(project, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    return await asyncio.create_subprocess_exec(sys.executable, "-m", "jchatmind_tui", *arguments, cwd=project, **pipes)


async def outcome_of(process):
    stdout, stderr = await asyncio.wait_for(process.communicate(b""), 60)
    return process.returncode, (stdout + stderr).decode()


async def test_a_server_that_needs_a_login_says_what_to_do_and_opens_nothing(connect, told, tracker, opened_pages):
    servers = await connect(tracker={"url": tracker.url}, other=stand_in())

    assert [state.state for state in servers.states] == ["needs login", "ready"]
    assert len(told) == 1 and "Use /mcp, or run `jchatmind-tui mcp login tracker`" in told[0]
    assert not (tracker.authority.clients or opened_pages.exists() or logins_path().exists())


async def test_a_login_completes_and_its_token_is_refreshed_after_a_restart(connect, tracker):
    first = await logged_in(connect, tracker)
    assert "Tokens:" in await use(first.tools, "tracker__tokens")
    await first.aclose()

    assert state_of(await connect(tracker={"url": tracker.url})) == "ready"
    assert tracker.authority.refreshes == 0

    let_tokens_expire()
    restarted = await connect(tracker={"url": tracker.url})

    assert "Tokens:" in await use(restarted.tools, "tracker__tokens")
    assert tracker.authority.refreshes == 1
    assert set(tracker.authority.issued) & set(saved_tokens()) == set(tracker.authority.issued[2:])


async def test_processes_that_start_together_use_a_refresh_token_only_once(connect, tracker, project):
    await (await logged_in(connect, tracker)).aclose()
    save_user_settings({"mcp_servers": {"tracker": {"url": tracker.url}}})
    let_tokens_expire()

    processes = [await shell(project, "mcp") for _ in range(3)]

    assert await asyncio.gather(*map(outcome_of, processes)) == [(0, "tracker  ready · 1 tool\n")] * 3
    assert (tracker.authority.refreshes, tracker.authority.reuses) == (1, 0)


async def test_a_running_connection_takes_the_tokens_that_another_has_refreshed(connect, tracker):
    running = await logged_in(connect, tracker)
    tracker.authority.access.clear()

    assert state_of(await connect(tracker={"url": tracker.url})) == "ready"
    assert "Tokens:" in await use(running.tools, "tracker__tokens")
    assert (tracker.authority.refreshes, tracker.authority.reuses) == (1, 0)


async def test_a_login_that_is_revoked_meanwhile_is_asked_for_again(connect, told, tracker):
    servers = await logged_in(connect, tracker)
    await tracker.authority.revoke_token(None)

    with pytest.raises(ToolError, match="needs a new login"):
        await use(servers.tools, "tracker__tokens")
    assert state_of(servers) == "needs login" and len(told) == 2

    await servers.log_in("tracker", in_the_browser)
    assert state_of(servers) == "ready"


async def test_tokens_are_private_and_belong_to_the_url_not_the_name(connect, tracker, guarded):
    save_key("https://api.example.com/v1", "sk-0123456789abcdef")
    await logged_in(connect, tracker)
    impostor = guarded()
    impostor.authority.access = tracker.authority.access

    servers = await connect(tracker={"url": impostor.url}, renamed={"url": tracker.url})

    assert [state.state for state in servers.states] == ["needs login", "ready"]
    assert stat.S_IMODE(logins_path().stat().st_mode) == 0o600
    assert saved_keys() == {"https://api.example.com/v1": "sk-0123456789abcdef"}
    assert set(tracker.authority.issued) <= set(known_keys(Settings()))


async def test_tokens_from_the_middle_of_a_conversation_reach_neither_the_model_nor_the_log(start, server, tracker):
    assistant = start(mcp_servers={"tracker": {"url": tracker.url}})
    await assistant.runtime.extensions.servers.restart("tracker")
    await assistant.runtime.extensions.servers.log_in("tracker", in_the_browser)
    tracker.authority.access.clear()

    result = await assistant.use("tracker__tokens")

    assert result.output.count("[redacted API key]") == 4
    assert not any(token in server.requests[-1].raw.decode() for token in tracker.authority.issued)


async def test_logging_out_revokes_and_forgets_the_tokens(connect, tracker):
    servers = await logged_in(connect, tracker)

    await servers.log_out("tracker")

    assert state_of(servers) == "needs login"
    assert not tracker.authority.access and not set(tracker.authority.issued) & set(saved_tokens())


@pytest.mark.parametrize("secret", [None, "secret-0123456789"])
async def test_a_client_that_was_registered_for_claude_code_works(connect, guarded, monkeypatch, secret):
    tracker = guarded(registers_clients=False)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    tracker.authority.add_client("ours", f"http://localhost:{port}/callback", secret)
    monkeypatch.setenv("TRACKER_SECRET", secret or "")
    oauth = {"clientId": "ours", "clientSecret": "${TRACKER_SECRET}", "callbackPort": port, "scopes": "read write"}
    oauth["authServerMetadataUrl"] = tracker.url.replace("/mcp", "/.well-known/oauth-authorization-server")

    await logged_in(connect, tracker, oauth=oauth)
    let_tokens_expire()

    assert state_of(await connect(tracker={"url": tracker.url, "oauth": oauth})) == "ready"
    assert [token.scopes for token in tracker.authority.access.values()] == [["read", "write"]] * 2


async def test_each_way_that_a_login_fails_names_the_cause(connect, guarded, tracker):
    tracker.authority.declines = True
    with socket.create_server(("127.0.0.1", 0)) as taken:
        servers = await connect(
            declined={"url": tracker.url},
            closed={"url": guarded(registers_clients=False).url},
            busy={"url": tracker.url, "oauth": {"callbackPort": taken.getsockname()[1]}},
            keyed={"url": tracker.url, "headers": {"X-Api-Key": "k"}},
            local=stand_in(),
        )
        causes = ["was declined", "set `oauth.clientId`", "Cannot listen on port", "has no login", "has no login"]
        for state, cause in zip(servers.states, causes, strict=True):
            with pytest.raises(SetupError, match=cause):
                await servers.log_in(state.name, in_the_browser)


async def test_a_stray_request_or_paste_does_not_end_a_login_and_giving_up_frees_the_port(connect, tracker):
    servers = await connect(tracker={"url": tracker.url})
    callbacks = []

    async def gives_up(login):
        callbacks.extend(parse_qs(urlsplit(login.url).query)["redirect_uri"])
        async with httpx.AsyncClient() as browser:
            assert (await browser.get(f"{callbacks[0]}?code=1&state=other")).status_code == 404
        for wrong in (login.url, "hello", "http://[?"):
            with pytest.raises(SetupError, match="not the address"):
                login.paste(wrong)

    await servers.log_in("tracker", gives_up)

    assert state_of(servers) == "needs login"
    socket.create_server(("127.0.0.1", urlsplit(callbacks[0]).port)).close()


async def test_a_damaged_file_of_logins_is_repaired_by_logging_in(connect, tracker):
    logins_path().parent.mkdir(parents=True)
    logins_path().write_bytes(b'{"half": \xff')

    assert state_of(await logged_in(connect, tracker)) == "ready"


@pytest.mark.parametrize("is_here", [True, False], ids=["browser", "pasted"])
async def test_a_login_in_the_shell_serves_a_later_run_with_p(tracker, project, server, command, opened_pages, is_here):
    save_user_settings({"mcp_servers": {"tracker": {"url": tracker.url}}})
    process = await shell(project, "mcp", "login", "tracker")
    url = (await process.stdout.readline()).decode().strip()
    await until(opened_pages.exists)
    assert opened_pages.read_text().strip() == url

    address = await browse(url, is_here=is_here)
    if not is_here:
        process.stdin.write(f"oops\n {address.removeprefix('http://')}\r\n".encode())
    await asyncio.wait_for(process.wait(), 60)
    status, output = await outcome_of(process)
    assert status == 0 and "tracker  ready · 1 tool" in output and ("not the address" in output) != is_here

    server.will(calls("tracker__tokens"), says("Done."))
    await outcome_of(await shell(project, *command[3:], "--allow", "mcp__tracker", "-p", "Go"))
    assert server.requests[-1].last.startswith("Tokens: [redacted")

    assert await outcome_of(await shell(project, "mcp", "logout", "tracker")) == (0, "Logged out of tracker.\n")
    assert not tracker.authority.access
