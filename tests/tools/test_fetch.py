"""No name is really resolved, and every connection goes to a server of the test's own on loopback."""

import contextlib
import gzip
import ipaddress
import itertools
import re
import socket
import ssl
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from jchatmind_tui.agent.calls import fetching
from jchatmind_tui.core.events import CallFinished, ConnectionTried
from jchatmind_tui.core.proposals import Answer, deny_unattended
from jchatmind_tui.core.wording import describe_question
from jchatmind_tui.workspace.network import dialing, pages
from jchatmind_tui.workspace.network.download import MAX_BYTES
from jchatmind_tui.workspace.network.streams import connect_to_loopback
from tests.support.assistant import reject
from tests.support.script import call, says, step
from tests.support.web import Site, free_port

URL = "http://docs.test/"
CHINESE = "朱镕基说：这个页面讲的是怎样安装。"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers)
        status, headers, body = self.server.pages[self.path.partition("?")[0]]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        with contextlib.suppress(OSError):
            for piece in [body] if isinstance(body, bytes) else body:
                self.wfile.write(piece)

    def log_message(self, *_):
        pass


class Web(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.requests, self.resolved, self.addresses = {}, [], [], {}
        self.serve("page")

    def serve(self, body="", path="/", status=200, **headers):
        body = body.encode() if isinstance(body, str) else body
        self.pages[path] = status, {"content_type": "text/html"} | headers, body


@pytest.fixture(autouse=True)
def web(monkeypatch):
    """A site that every name leads to."""
    web = Web()

    async def resolve(host):
        web.resolved.append(host)
        return [ipaddress.ip_address(web.addresses.get(host, "203.0.113.7"))]

    monkeypatch.setattr(dialing, "resolve", resolve)
    monkeypatch.setattr(dialing, "_connect_to_any", lambda *_: connect_to_loopback(socket.socket, web.server_port))
    threading.Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
    yield web
    web.shutdown()
    web.server_close()


async def test_a_page_is_markdown_with_absolute_links_and_without_scripts_or_image_data(start, web):
    web.serve(
        "<style>p {}</style><script>track()</script><nav>Menu</nav><h1>Set_up</h1><p>See <a href='b/c'>this</a>."
        "<img alt='chart' src='data:image/png;base64,AAAA'></p><pre>if a &lt; b:\n    go()</pre>"
    )

    result = await start().use("fetch_url", url=URL)

    assert result.output == "# Set_up\n\nSee [this](http://docs.test/b/c).![chart]()\n\n```\nif a < b:\n    go()\n```"


@pytest.mark.parametrize("kind", ["application/json", "text/plain", "application/octet-stream", "application/x-python"])
async def test_other_text_comes_as_it_is(start, web, kind):
    web.serve('{"a_b":  "<b>中</b>"}', content_type=kind)

    assert (await start().use("fetch_url", url=URL)).output == '{"a_b":  "<b>中</b>"}'


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (CHINESE.encode("gbk"), {"content_type": "text/html; charset=GB2312"}),
        (f'<meta charset="gbk">{CHINESE}'.encode("gbk"), {}),
        (f'<meta http-equiv="Content-Type" content="text/html; charset=gb2312">{CHINESE}'.encode("gbk"), {}),
        (f'<meta charset="gbk">{CHINESE}'.encode(), {"content_type": 'text/html; charset="utf-8"'}),
        (CHINESE.encode("gbk"), {"content_type": "text/plain; charset=nonsense"}),
        (CHINESE.encode("utf-16"), {}),
        (gzip.compress(CHINESE.encode(), mtime=0), {"content_encoding": "gzip"}),
        (b"".join(gzip.compress(letter.encode(), mtime=0) for letter in CHINESE), {"content_encoding": "gzip"}),
        (zlib.compress(CHINESE.encode()), {"content_encoding": "deflate"}),
    ],
)
async def test_a_page_reads_the_same_in_any_encoding(start, web, body, headers):
    web.serve(body, **headers)

    assert (await start().use("fetch_url", url=URL)).output == CHINESE


@pytest.mark.parametrize("tag", ["<p>", "<div>"])
async def test_a_page_whose_tags_are_never_closed_still_gives_its_text(start, web, tag):
    web.serve(f"{tag}line" * 2000)

    assert (await start().use("fetch_url", url=URL)).output.split() == ["line"] * 2000


async def test_the_pieces_of_a_long_page_come_from_one_download_and_fit_together(start, web):
    text = "".join(f"line {number}\n" for number in range(9000))
    web.serve(text, content_type="text/plain")
    assistant = start()

    pieces = [(await assistant.use("fetch_url", url=URL)).output]
    web.serve("changed")
    while note := re.search(r"\n\[Characters.*offset=(\d+)\.\]$", pieces[-1]):
        pieces[-1] = pieces[-1].removesuffix(note[0])
        pieces.append((await assistant.use("fetch_url", url=f"{URL}#part", offset=int(note[1]))).output)

    assert "".join(pieces) == text and len(pieces) == 3 and len(web.requests) == len(assistant.questions) == 1
    assert "smaller offset" in (await assistant.use("fetch_url", url=URL, offset=len(text))).output
    assert (await assistant.use("fetch_url", url=URL)).output == "changed"
    assert "downloaded anew" in (await start().use("fetch_url", url=URL, offset=2)).output


@pytest.mark.parametrize("mode", ["ask", "preview", "edit", "auto", "plan"])
async def test_a_new_host_is_asked_about_in_every_mode_with_the_whole_url(start, web, mode):
    url = f"{URL}?q={'x' * 900}end"
    assistant = start(reject(), mode=mode)

    result = await assistant.use("fetch_url", url=url)

    assert describe_question(assistant.questions[0]) == ("Connect to docs.test:80", url)
    assert result.outcome == "denied" and not web.resolved and not web.requests


async def test_with_nobody_to_ask_the_rule_that_is_needed_is_named(start):
    result = await start(deny_unattended).use("fetch_url", url="http://中文.test/")

    assert result.outcome == "denied" and "--allow net:xn--fiq228c.test" in result.output


async def test_always_holds_for_the_other_calls_of_the_step(start, server):
    async def always(_question):
        return Answer("approved", always=True)

    assistant = start(always)
    server.will(step(call("fetch_url", url=URL), call("fetch_url", url=f"{URL}?b")), says("Done."))

    await assistant.turn()

    assert len(assistant.questions) == 1 and [one.output for one in assistant.events(CallFinished)] == ["page"] * 2


async def test_each_redirect_is_a_connection_under_the_rules_and_carries_no_key_or_cookie(start, web):
    web.serve(path="/a", status=302, location="/b", set_cookie="id=1")
    web.serve(path="/b", status=301, location="http://other.test/?from=b")
    assistant = start(allow=("net:docs.test",), api_key="sk-a-long-enough-secret")

    result = await assistant.use("fetch_url", url=f"{URL}a")

    assert result.output == "page\n[Redirected to http://other.test/?from=b]"
    assert [describe_question(question)[1] for question in assistant.questions] == ["http://other.test/?from=b"]
    assert [tried.host for tried in assistant.events(ConnectionTried)] == ["docs.test", "docs.test", "other.test"]
    sent = {name for headers in web.requests for name in headers}
    assert sent == {"Host", "User-Agent", "Accept", "Accept-Encoding", "Connection"}


@pytest.mark.parametrize(
    ("location", "told"),
    [
        ("http://ads.test/", "deny rule `net:ads.test`"),
        ("http://inside.test:8080/", "the user's own machine, which needs port:8080"),
        ("ftp://docs.test/a", "not a valid http or https URL"),
    ],
)
async def test_a_redirect_does_not_get_around_a_rule(start, web, location, told):
    web.addresses["inside.test"] = "127.0.0.1"
    web.serve(status=302, location=location)

    result = await start(allow=("net:*",), deny=("net:ads.test",)).use("fetch_url", url=URL)

    assert told in result.output and len(web.requests) == 1


async def test_the_users_own_port_needs_a_port_rule(start, web):
    url = f"http://localhost:{web.server_port}/"

    refused = await start(deny_unattended, allow=("net:*",)).use("fetch_url", url=url)
    allowed = await start(deny_unattended, allow=(f"port:{web.server_port}",)).use("fetch_url", url=url)

    assert (refused.outcome, allowed.output, len(web.requests)) == ("denied", "page", 1)


@pytest.mark.parametrize(
    ("scheme", "first_line"), [("http", "GET http://docs.test/a HTTP/1.1"), ("socks5", "SOCKS docs.test")]
)
async def test_the_users_own_proxy_is_used(start, web, monkeypatch, scheme, first_line):
    with contextlib.closing(Site()) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.port}")

        result = await start().use("fetch_url", url=f"{URL}a")

    assert result.output == "page" and proxy.heads[0].startswith(first_line) and not web.requests


async def test_https_trusts_the_users_authority_and_checks_the_name(start, web, tmp_path):
    authority, context, bundle = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), str(tmp_path / "ca.pem")
    authority.issue_cert("docs.test").configure_cert(context)
    authority.cert_pem.write_to_path(bundle)
    web.get_request = lambda: (context.wrap_socket(web.socket.accept()[0], server_side=True), None)

    assert "ca_bundle" in (await start().use("fetch_url", url="https://docs.test")).output
    assert "not trusted" in (await start(ca_bundle=bundle).use("fetch_url", url="https://other.test")).output
    assert (await start(ca_bundle=bundle).use("fetch_url", url="docs.test")).output == "page"


@pytest.mark.parametrize(
    ("page", "told"),
    [
        ({"body": "%PDF", "content_type": "application/pdf"}, "binary (application/pdf)"),
        ({"body": b"PK\3\4\0\0", "content_type": "text/plain"}, "binary"),
        ({"content_length": str(MAX_BYTES + 1)}, "larger than 5 MB"),
        ({"body": itertools.repeat(b"x" * 65536)}, "larger than 5 MB"),
        ({"body": gzip.compress(b"x" * MAX_BYTES * 4), "content_encoding": "gzip"}, "larger than 5 MB"),
        ({"body": "not gzip", "content_encoding": "gzip"}, "not valid"),
        ({"body": gzip.compress(b"a" * 5000, mtime=0)[:-14], "content_encoding": "gzip"}, "cut off"),
        ({"body": zlib.compress(b"a" * 5000)[:-6], "content_encoding": "deflate"}, "cut off"),
        ({"body": b"\x08\x01\x12\x02hi", "content_type": "application/x-protobuf"}, "binary"),
        ({"body": "gone", "content_type": "application/problem+cbor", "status": 404}, "status 404.\ngone"),
        ({"body": b"\0", "content_type": "image/png", "status": 403}, "status 403."),
        ({"body": "half", "content_length": "8", "status": 500}, "status 500."),
        ({"body": "x", "content_encoding": "br"}, "compressed as 'br'"),
        ({"body": "half", "content_length": "8"}, "cut off"),
        ({"body": "<h1>No such page</h1>", "status": 404}, "status 404.\n# No such page"),
        ({"status": 302, "location": "/"}, "more than 10 times"),
    ],
)
async def test_a_response_that_cannot_be_used_is_refused_with_the_reason(start, web, page, told):
    web.serve(**page)

    result = await start().use("fetch_url", url=URL)

    assert result.outcome == "failed" and told in result.output


async def test_a_response_that_never_ends_is_given_up(start, web, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_SECONDS", 0.2)
    over = threading.Event()
    web.serve(iter(lambda: b"" if over.wait(0.01) else b"x", b""))

    result = await start().use("fetch_url", url=URL)
    over.set()

    assert "did not arrive within" in result.output


async def test_a_page_that_takes_too_long_to_convert_is_given_up(start, web, monkeypatch):
    monkeypatch.setattr(pages, "MAX_CONVERSION_SECONDS", 0.2)
    web.serve("<b>x</b> " * 500_000)

    assert "too intricate" in (await start().use("fetch_url", url=URL)).output


async def test_a_closed_port_is_a_failed_connection(start):
    assistant = start()

    result = await assistant.use("fetch_url", url=f"http://localhost:{free_port()}/")

    assert "connection failed" in result.output and assistant.events(ConnectionTried)[0].outcome == "failed"


@pytest.mark.parametrize(
    "url",
    ["", "file:///a.txt", "http://*/", "http://a b/", "http://docs.test:99999/", "http://me:pw@docs.test/", "http://["],
)
async def test_a_bad_url_is_refused_before_any_question(start, url):
    assistant = start()

    result = await assistant.use("fetch_url", url=url)

    assert result.outcome == "failed" and "URL" in result.output and not assistant.questions


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<ul><li>one<li>two</ul>", "- one\n- two"),
        (
            "<table><tr><th>a|b<th>c<tr><td><code>int | None</code><td>z</table>",
            "| a\\|b | c |\n| --- | --- |\n| `int \\| None` | z |",
        ),
        ("2<sup>10</sup> x<sub>i+1</sub> <code>2<sup>n</sup></code> a | b<sup></sup>", "2^10 x_(i+1) `2^n` a | b"),
    ],
)
async def test_a_page_reads_as_a_browser_shows_it(start, web, html, markdown):
    web.serve(html)

    assert (await start().use("fetch_url", url=URL)).output == markdown


async def test_an_empty_script_tag_does_not_swallow_an_xhtml_page(start, web):
    web.serve("<html><script src='a.js'/><p>page</p></html>", content_type="application/xhtml+xml")

    assert (await start().use("fetch_url", url=URL)).output == "page"


@pytest.mark.parametrize(
    ("rule", "host", "outcome"),
    [
        ("net:localhost", "localhost", "denied"),
        ("net:LOCALHOST.", "127.0.0.1", "denied"),
        ("net:127.0.0.1", "localhost", "denied"),
        ("net:::1", "localhost", "denied"),
        ("net:localhost", "inside.test", "denied"),
        ("net:*.localhost", "app.localhost", "denied"),
        ("net:app.localhost", "localhost", "ok"),
        ("net:*", "localhost", "ok"),
    ],
)
async def test_a_deny_rule_that_names_loopback_wins_over_an_allowed_port(start, web, rule, host, outcome):
    web.addresses["inside.test"] = "127.0.0.1"
    assistant = start(allow=(f"port:{web.server_port}",), deny=(rule,))

    result = await assistant.use("fetch_url", url=f"http://{host}:{web.server_port}/")

    assert result.outcome == outcome
    assert outcome == "ok" or (f"`{rule}`" in result.output and not web.requests)


async def test_loopback_with_no_scheme_is_http_and_https_to_it_says_what_to_do(start, web):
    address = f"localhost:{web.server_port}/?next=http://a"

    assert (await start().use("fetch_url", url=address)).output == "page"
    with socket.create_server(("127.0.0.1", 0)) as plain:

        def refuse():
            with plain.accept()[0] as client:
                client.recv(65536)
                client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

        threading.Thread(target=refuse, daemon=True).start()
        result = await start().use("fetch_url", url=f"https://127.0.0.1:{plain.getsockname()[1]}/")
    assert "begin the URL with http://" in result.output


async def test_another_assistants_fetch_works_and_its_prompt_is_ignored(start):
    result = await start().use("WebFetch", url=URL, prompt="Sum it up")

    assert result.output == "page\n[Ignored, since fetch_url does not take them: prompt]"
