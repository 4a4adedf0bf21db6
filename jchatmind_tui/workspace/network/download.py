"""One HTTP GET over a route that is open already. It sends no key and no cookie, and follows no redirect."""

import ssl
import zlib
from collections.abc import AsyncIterator, Callable
from email.message import Message
from typing import NamedTuple

import h11
import httpx

from jchatmind_tui import __version__
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.rules import normal_host
from jchatmind_tui.workspace.network.proxy import HOST, Destination, Route, next_event

MAX_BYTES = 5 << 20
_PORTS = {"http": 80, "https": 443}
_REDIRECTS = (301, 302, 303, 307, 308)
_TEXT_SUBTYPES = ("json", "xml", "yaml", "toml", "javascript", "typescript", "sql", "x-sh", "markdown")
_UNKNOWN_TYPE = "application/octet-stream"
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_HEADERS = [
    (b"User-Agent", f"jchatmind-tui/{__version__}".encode()),
    (b"Accept", b"text/markdown, text/html;q=0.9, */*;q=0.8"),
    (b"Accept-Encoding", b"gzip"),
    (b"Connection", b"close"),
]


class Response(NamedTuple):
    """A server's answer: a redirect, or a body that is text."""

    status: int
    location: str = ""
    """Where a redirect leads."""
    media_type: str = ""
    charset: str = ""
    body: bytes = b""


def parse_url(written: str, base: httpx.URL | None = None) -> httpx.URL:
    """A URL that can be fetched, spelled as it will be sent. Raises `ToolError` for any other text."""
    try:
        url = base.join(written) if base else httpx.URL(written if "://" in written else f"https://{written}")
        host, port, _ = destination_of(url) if url.scheme in _PORTS else Destination("", 0)
    except (httpx.InvalidURL, ValueError):
        host, port = "", 0
    if not (HOST.fullmatch(host) and 0 < port < 1 << 16):
        raise ToolError(f"{written[:200]!r} is not a valid http or https URL. Give one such as https://example.com/a.")
    if url.userinfo:
        raise ToolError("The URL holds a user name or a password, and those are never sent. Leave them out.")
    return url.copy_with(fragment=None)


def destination_of(url: httpx.URL) -> Destination:
    return Destination(normal_host(url.raw_host.decode()), url.port or _PORTS[url.scheme], url.scheme == "https")


async def download(url: httpx.URL, route: Route, trust: ssl.SSLContext) -> Response:
    """Ask for a URL. Raises `OSError` if the exchange fails, and `ToolError` if the body is binary or too large."""
    destination = destination_of(url)
    writer = route.streams.writer
    if destination.is_tunnel:
        await writer.start_tls(trust, server_hostname=destination.host)
    target = url.raw_path if route.proxy_headers is None else b"http://" + url.netloc + url.raw_path
    headers = [(b"Host", url.netloc), *_HEADERS, *(route.proxy_headers or [])]
    parser = h11.Connection(h11.CLIENT)
    try:
        writer.write(parser.send(h11.Request(method="GET", target=target, headers=headers)))
        writer.write(parser.send(h11.EndOfMessage()))
        head = await next_event(parser, route.streams)
        while isinstance(head, h11.InformationalResponse):
            head = await next_event(parser, route.streams)
        assert isinstance(head, h11.Response)
        return await _read_response(head, _pieces(parser, route))
    except (h11.ProtocolError, zlib.error) as error:
        raise OSError("the answer is cut off, or is not valid HTTP") from error


async def _pieces(parser: h11.Connection, route: Route) -> AsyncIterator[bytes]:
    while isinstance(event := await next_event(parser, route.streams), h11.Data):
        yield bytes(event.data)


async def _read_response(head: h11.Response, pieces: AsyncIterator[bytes]) -> Response:
    headers = httpx.Headers(list(head.headers))
    if head.status_code in _REDIRECTS and headers.get("location"):
        return Response(head.status_code, headers["location"])
    content_type = Message()
    content_type["content-type"] = headers.get("content-type", _UNKNOWN_TYPE)
    media_type = content_type.get_content_type()
    charset = content_type.get_content_charset("")
    if not (media_type.startswith("text/") or media_type.endswith((*_TEXT_SUBTYPES, _UNKNOWN_TYPE))):
        raise _not_text(media_type)
    _check_size(int(headers.get("content-length", 0)))

    unpack = _unpacker(headers.get("content-encoding", "").lower())
    body = bytearray()
    received = 0
    async for piece in pieces:
        text = unpack(piece)
        body += text
        received += len(piece)
        _check_size(max(received, len(body)))
        if b"\0" in text and not (charset.startswith("utf-16") or body.startswith(_UTF16_MARKS)):
            raise _not_text(media_type)
    return Response(head.status_code, "", media_type, charset, bytes(body))


def _unpacker(compression: str) -> Callable[[bytes], bytes]:
    """A function that decompresses a body piece by piece. It gives just over `MAX_BYTES` for a piece at the most."""
    if compression in ("", "identity"):
        return bytes
    if compression not in ("gzip", "x-gzip", "deflate"):
        raise ToolError(f"It is compressed as {compression[:40]!r}, which cannot be read. Download it with a command.")
    decompressor = zlib.decompressobj(_GZIP_OR_ZLIB)
    return lambda piece: decompressor.decompress(piece, MAX_BYTES + 1)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ToolError(f"It is larger than {MAX_BYTES >> 20} MB. Download it with a command.")


def _not_text(media_type: str) -> ToolError:
    return ToolError(f"It is binary ({media_type[:80]}), not text. Download it with a command.")
