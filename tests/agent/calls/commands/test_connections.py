"""Commands reach out through our proxy. No name is really resolved, and every connection stays on loopback."""

import asyncio
import ipaddress
from contextlib import closing

import pytest

from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.events import ConnectionTried, TurnEnded
from jchatmind_tui.core.proposals import Answer, Connection, deny_unattended
from jchatmind_tui.workspace.network import dialing
from tests.support.assistant import approve, reject
from tests.support.web import Site

pytestmark = pytest.mark.usefixtures("any_sandbox")
PUBLIC = "203.0.113.9"


@pytest.fixture
def site():
    with closing(Site()) as site:
        yield site


@pytest.fixture(autouse=True)
def world(site, monkeypatch):
    """Names resolve by `addresses`, and every direct connection leads to `site`."""

    class World:
        addresses, resolved, dialled = {}, [], []

    async def resolve(host):
        World.resolved.append(host)
        return [dialing.address_of(address) for address in World.addresses.get(host, [PUBLIC])]

    async def connect(addresses, _port):
        World.dialled += addresses
        return dialing.Streams(*await asyncio.open_connection("127.0.0.1", site.port))

    monkeypatch.setattr(dialing, "resolve", resolve)
    monkeypatch.setattr(dialing, "_connect_to_any", connect)
    return World


@pytest.fixture
def curl(start):
    """Runs curl with these arguments, and returns the result and the assistant."""

    async def curl(arguments, approver=approve, timeout=20, **settings):
        assistant = start(approver, **{"mode": "auto"} | settings)
        return await assistant.use("execute_command", command=f"curl -sS {arguments}", timeout=timeout), assistant

    return curl


async def test_a_new_host_is_asked_about_once_and_each_connection_is_recorded(curl, site, world):
    result, assistant = await curl("-p http://a.test/1 --next -d +body http://A.test.:8080/2?q")

    assert result.output == "pagepage+body\n[Exit status 0]"
    assert [question.proposal.host for question in assistant.questions] == ["a.test"]
    assert [(one.port, one.outcome) for one in assistant.events(ConnectionTried)] == [
        (80, "connected"),
        (8080, "connected"),
    ]
    assert site.heads[1].startswith("POST /2?q HTTP/1.1") and "Proxy" not in site.heads[1]
    assert world.dialled == [ipaddress.ip_address(PUBLIC)] * 2


async def test_the_wait_for_the_user_does_not_count_against_the_timeout(curl):
    async def slowly(_question):
        await asyncio.sleep(2.2)
        return Answer("approved")

    result, _ = await curl("http://a.test/", slowly, timeout=2)

    assert result.output.startswith("page")


@pytest.mark.parametrize(("always", "asked_again"), [(True, False), (False, True)])
async def test_always_holds_for_the_project_and_once_for_the_command(curl, always, asked_again):
    async def answer(_question):
        return Answer("approved", always=always)

    await curl("http://a.test/", answer)
    _, later = await curl("http://a.test/")

    assert bool(later.questions) == asked_again


@pytest.mark.parametrize(
    ("approver", "settings", "told"),
    [
        (deny_unattended, {}, "--allow net:a.test"),
        (reject("Use the mirror"), {}, "Use the mirror"),
        (approve, {"allow": ("net:*",), "deny": ("net:*.test",)}, "deny rule `net:*.test`"),
        (approve, {"sandbox_network": True, "deny": ("net:a.test",)}, "deny rule `net:a.test`"),
    ],
)
async def test_a_refused_host_is_not_even_resolved_and_the_model_is_told_why(curl, world, approver, settings, told):
    result, assistant = await curl("https://a.test/", approver, **settings)

    assert (
        result.outcome == "failed" and "refused a connection to a.test:443" in result.output and told in result.output
    )
    assert not world.resolved and assistant.events(ConnectionTried)[0].outcome == "refused"


@pytest.mark.parametrize(
    ("host", "asked"), [("x.a.test", False), ("y.x.a.test", False), ("a.test", True), ("xa.test", True)]
)
async def test_a_wildcard_covers_subdomains(curl, host, asked):
    _, assistant = await curl(f"http://{host}/", allow=("net:*.a.test",))

    assert bool(assistant.questions) == asked


@pytest.mark.parametrize(
    "address", ["127.0.0.2", "::1", "::ffff:127.0.0.1", "0.0.0.0", "169.254.7.7", "fe80::7", "own"]
)
async def test_an_allowed_name_does_not_lead_to_this_machine_or_its_link(curl, world, monkeypatch, address):
    interface = type("Interface", (), {"address": "198.51.100.7"})
    monkeypatch.setattr("psutil.net_if_addrs", lambda: {"eth0": [interface]})
    world.addresses["a.test"] = [PUBLIC, interface.address if address == "own" else address]

    result, _ = await curl("http://a.test/", allow=("net:*",))

    assert "It leads to" in result.output and not world.dialled


async def test_a_granted_port_may_be_reached_by_a_name_too(curl, world):
    world.addresses["a.test"] = ["127.0.0.1"]

    result, _ = await curl("http://a.test:8123/", allow=("net:a.test", "port:8123"))

    assert result.output.startswith("page")


async def test_the_users_own_port_is_reached_only_by_a_rule(curl, site):
    url = f"http://localhost:{site.port}/"

    refused, _ = await curl(url, allow=("net:*",))
    forced, _ = await curl(f"--noproxy '' {url}", deny_unattended, allow=("net:localhost",))
    denied, _ = await curl(url, allow=(f"port:{site.port}",), deny=(f"port:{site.port}",))
    assert not site.heads and "deny rule" in denied.output
    assert all(f"--allow port:{site.port}" in result.output for result in (refused, forced))

    allowed, assistant = await curl(url, reject(), allow=(f"port:{site.port}",))
    assert allowed.output == "page\n[Exit status 0]" and assistant.events(ConnectionTried)[0].port == site.port


async def test_the_users_mirror_on_loopback_is_asked_about(curl, site, home):
    (home / ".npmrc").write_text(f"registry=http://localhost:{site.port}/\n")

    result, assistant = await curl("$(sed s/registry=// ~/.npmrc)")

    assert result.output.startswith("page")
    assert assistant.questions[0].proposal == Connection("", site.port, "curl -sS $(sed s/registry=// ~/.npmrc)")


@pytest.mark.parametrize(
    ("scheme", "flags", "first_line"),
    [
        ("http://me:s%40cret@", "-p", "CONNECT a.test:80 HTTP/1.1"),
        ("http://me:s%40cret@", "", "GET http://a.test/ HTTP/1.1"),
        ("socks5://", "", "SOCKS a.test"),
    ],
)
async def test_the_users_own_proxy_is_used_and_its_password_stays_outside(
    curl, site, world, monkeypatch, scheme, flags, first_line
):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}127.0.0.1:{site.port}")

    result, _ = await curl(f"{flags} http://a.test/; env | grep -c cret")

    assert result.output.startswith("page0") and not world.dialled and site.heads[0].startswith(first_line)
    assert ("Basic bWU6c0BjcmV0" in site.heads[0]) == ("@" in scheme)


async def test_a_second_request_on_one_connection_does_not_slip_past_the_rules(start, site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{site.port}")
    requests = "".join(f"GET http://{host}/ HTTP/1.1\\r\\nHost: b.test\\r\\n\\r\\n" for host in ("a.test", "b.test"))
    command = f"exec 3<>/dev/tcp/127.0.0.1/${{http_proxy##*:}}; printf '{requests}' >&3; head -1 <&3; sleep 0.2"

    await start(mode="auto", allow=("net:a.test",)).use("execute_command", command=command)

    assert len(site.heads) == 1 and "b.test" not in site.heads[0]


@pytest.mark.parametrize("rule", ["port:http", "port:0", "net:https://a.test/", "net:a.test:443", "net:", "read:a"])
def test_a_rule_that_could_never_match_is_refused_with_an_example(rule):
    with pytest.raises(ValueError, match=r"as in|--add-dir"):
        Settings(allow=(rule,))


async def test_a_client_that_reuses_its_connection_is_served(curl):
    result, assistant = await curl("'http://a.test/[1-5]'")

    assert result.output.startswith("page" * 5) and len(assistant.questions) == 1


async def test_a_connection_past_the_limit_is_closed(start, monkeypatch):
    monkeypatch.setattr("jchatmind_tui.workspace.network.streams._MAX_CONNECTIONS", 1)
    command = "proxy=/dev/tcp/127.0.0.1/${http_proxy##*:}; exec 3<>$proxy 4<>$proxy; cat <&4; echo closed"

    assert (await start().use("execute_command", command=command, timeout=20)).output.startswith("closed")


@pytest.mark.parametrize(("ending", "outcome"), [("", "needs_approval"), ("|| true", "answered")])
async def test_an_unattended_turn_lacked_approval_only_if_the_command_needed_the_host(curl, ending, outcome):
    _, assistant = await curl(f"https://a.test/ {ending}", deny_unattended)

    assert assistant.events(TurnEnded)[-1].outcome == outcome
