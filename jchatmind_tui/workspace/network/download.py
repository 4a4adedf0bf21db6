"""One HTTP GET over a route that is open already. It sends no key and no cookie, and follows no redirect."""

import asyncio
import gzip
import io
import re
import ssl
import zlib
from collections.abc import AsyncIterator
from email.message import Message
from typing import NamedTuple

import h11
import httpx

from jchatmind_tui import __version__
from jchatmind_tui.config.proxies import is_loopback
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.rules import normal_host
from jchatmind_tui.workspace.network.proxy import HOST, Destination, Route, next_event

MAX_BYTES = 5 << 20
_PORTS = {"http": 80, "https": 443}
_REDIRECTS = (301, 302, 303, 307, 308)
_SCHEME = re.compile(r"[\w+.-]*://")
_UNKNOWN_TYPE = "application/octet-stream"
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_GZIP_MARK = b"\x1f\x8b"
_NOT_COMPRESSED = ("", "identity")
_CONTROL_BYTE = re.compile(rb"[\x01-\x07\x0e-\x1a\x1c-\x1f]")
_SAMPLE_BYTES = 1024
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
        url = base.join(written) if base else httpx.URL(_with_scheme(written))
        host, port, _ = destination_of(url) if url.scheme in _PORTS else Destination("", 0)
    except (httpx.InvalidURL, ValueError):
        host, port = "", 0
    if not (HOST.fullmatch(host) and 0 < port < 1 << 16):
        raise ToolError(f"{written[:200]!r} is not a valid http or https URL. Give one such as https://example.com/a.")
    if url.userinfo:
        raise ToolError("The URL holds a user name or a password, and those are never sent. Leave them out.")
    return url.copy_with(fragment=None)


def _with_scheme(written: str) -> str:
    """A URL that names no scheme is https, or http if it leads to the user's own machine."""
    if _SCHEME.match(written):
        return written
    return f"http://{written}" if is_loopback(f"//{written}") else f"https://{written}"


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
    try:
        body = await _read_body(headers, pieces)
        if _is_binary(body, media_type, charset):
            raise ToolError(f"It is binary ({media_type[:80]}), not text. Download it with a command.")
    except (ToolError, OSError, h11.ProtocolError, zlib.error):
        if head.status_code < 300:
            raise
        # The status says more than what is wrong with the error's page.
        body = b""
    return Response(head.status_code, "", media_type, charset, body)


async def _read_body(headers: httpx.Headers, pieces: AsyncIterator[bytes]) -> bytes:
    compression = headers.get("content-encoding", "").lower()
    if compression not in (*_NOT_COMPRESSED, "gzip", "x-gzip", "deflate"):
        raise ToolError(f"It is compressed as {compression[:40]!r}, which cannot be read. Download it with a command.")
    _check_size(int(headers.get("content-length", 0)))
    body = bytearray()
    async for piece in pieces:
        body += piece
        _check_size(len(body))
    return bytes(body) if compression in _NOT_COMPRESSED else await asyncio.to_thread(_decompressed, bytes(body))


def _decompressed(data: bytes) -> bytes:
    """A gzip or zlib body, unpacked. Raises `zlib.error` if it is cut off, and `ToolError` if it is too large."""
    if not data:
        return b""
    if data.startswith(_GZIP_MARK):
        # Not zlib alone, which stops after the first of several members.
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (EOFError, gzip.BadGzipFile) as error:
            raise zlib.error from error
        _check_size(len(body))
        return body
    decompressor = zlib.decompressobj()
    body = decompressor.decompress(data, MAX_BYTES + 1)
    _check_size(len(body))
    if not decompressor.eof:
        raise zlib.error
    return body


def _is_binary(body: bytes, media_type: str, charset: str) -> bool:
    """Whether a body is no text, by its bytes. One that the server calls text may hold stray control characters."""
    if charset.startswith("utf-16") or body.startswith(_UTF16_MARKS):
        return False
    if b"\0" in body or body.startswith(b"%PDF"):
        return True
    return not media_type.startswith("text/") and bool(_CONTROL_BYTE.search(body[:_SAMPLE_BYTES]))


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ToolError(f"It is larger than {MAX_BYTES >> 20} MB. Download it with a command.")
