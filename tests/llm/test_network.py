import base64
import ssl

import pytest
import trustme

from jchatmind_tui.config.proxies import proxy_for
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.llm.network import client_for
from tests.llm.reading import exchange
from tests.support.script import fails, says
from tests.support.server import ScriptedServer

FAR = "http://model.invalid/v1"


@pytest.fixture
def proxy():
    """To a proxy, a plain request differs only in having the whole URL for its path."""
    proxy = ScriptedServer()
    proxy.address = f"127.0.0.1:{proxy.server_port}"
    yield proxy
    proxy.shutdown()
    proxy.server_close()


@pytest.fixture
def company(server, tmp_path):
    """Puts the server behind a certificate that a company issued, and gives the file of that authority."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "company.pem")
    server.get_request = lambda: (context.wrap_socket(server.socket.accept()[0], server_side=True), None)
    server.url = server.url.replace("http", "https")
    return str(tmp_path / "company.pem")


@pytest.mark.parametrize(("variable", "scheme"), [("HTTP_PROXY", "http://"), ("http_proxy", ""), ("ALL_PROXY", "")])
async def test_a_request_goes_through_the_proxy_with_its_password(proxy, monkeypatch, variable, scheme):
    monkeypatch.setenv(variable, f"{scheme}me:secret@{proxy.address}")
    proxy.will(says("Hi"))

    assert (await exchange(FAR))[-1].message.text == "Hi"

    [sent] = proxy.requests
    assert sent.path == f"{FAR}/chat/completions"
    assert sent.headers["proxy-authorization"] == f"Basic {base64.b64encode(b'me:secret').decode()}"


async def test_a_proxy_that_refuses_a_tunnel_is_named_without_its_password(proxy, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:secret@{proxy.address}")

    failure = (await exchange(FAR.replace("http", "https")))[-1]

    assert failure.kind == "connect" and "HTTPS_PROXY" in failure.message and "secret" not in failure.message


async def test_a_server_on_this_machine_is_reached_directly(server, proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", proxy.address)
    server.will(says("Hi"))

    assert (await exchange(server.url))[-1].message.text == "Hi" and not proxy.requests


@pytest.mark.parametrize(
    ("host", "exempt", "proxied"),
    [
        *((host, "", False) for host in ("localhost", "LOCALHOST", "app.localhost", "127.0.0.2", "[::1]", "0.0.0.0")),
        ("model.invalid", "", True),
        ("model.invalid", "[::1],fd00::/8", True),
        ("model.invalid", "other, .invalid", False),
        ("model.invalid", "*", False),
        ("192.0.2.7", "a.invalid, 192.0.2.0/24", False),
        ("192.0.2.7", "198.51.100.0/24", True),
        ("[2001:db8::1]", "2001:db8::/32", False),
    ],
)
def test_loopback_and_whatever_no_proxy_covers_are_exempt(monkeypatch, host, exempt, proxied):
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.invalid")
    monkeypatch.setenv("NO_PROXY", exempt)

    assert bool(proxy_for(f"http://{host}:8000/v1")) == proxied


@pytest.mark.parametrize("scheme", ["socks", "socks5", "socks5h", "https"])
async def test_settings_that_httpx_alone_chokes_on_still_give_a_client(monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://proxy.invalid:1080")
    monkeypatch.setenv("NO_PROXY", "[::1],fd00::/8")

    async with client_for(FAR) as client:
        assert client.timeout.connect <= 10 and client.timeout.read >= 120


@pytest.mark.parametrize("address", ["ftp://me:secret@proxy.invalid", "http://me:secret@proxy.invalid:x"])
def test_a_bad_proxy_address_names_the_variable_and_not_the_password(monkeypatch, address):
    monkeypatch.setenv("HTTP_PROXY", address)

    with pytest.raises(SetupError, match="HTTP_PROXY") as raised:
        client_for(FAR)

    assert "secret" not in str(raised.value)


async def test_an_unknown_authority_is_not_trusted(server, company):
    assert (await exchange(server.url))[-1].kind == "certificate" and not server.requests


@pytest.mark.parametrize("variable", ["", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
async def test_a_companys_authority_is_trusted_once_it_is_named(server, company, monkeypatch, variable):
    if variable:
        monkeypatch.setenv(variable, company)
    server.will(says("Hi"))

    assert (await exchange(server.url, ca_bundle="" if variable else company))[-1].message.text == "Hi"


def test_a_missing_certificate_file_names_the_variable(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))

    with pytest.raises(SetupError, match=r"SSL_CERT_FILE names .*gone\.pem"):
        client_for("https://model.invalid")


async def test_a_key_that_the_server_quotes_is_left_out_of_the_error(server):
    server.will(fails(401, "Incorrect API key provided: dummy-0123456789"))

    assert "0123456789" not in (await exchange(server.url, api_key="dummy-0123456789"))[-1].message
