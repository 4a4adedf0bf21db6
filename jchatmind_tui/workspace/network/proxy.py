"""An HTTP proxy for one connection: a CONNECT tunnel, or one plain request. It never looks inside TLS."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlsplit

import h11

from jchatmind_tui.core.rules import normal_host
from jchatmind_tui.workspace.network.streams import CHUNK_BYTES, Streams, copy, join

HOST = re.compile(r"[a-z0-9_.:-]{1,253}")
_REPLACED_HEADERS = (b"host", b"connection", b"proxy-connection", b"proxy-authorization", b"keep-alive")


class Destination(NamedTuple):
    """The server that a command wants to reach."""

    host: str
    port: int
    is_tunnel: bool = True
    """If not, one request in plain HTTP is sent to it."""

    @property
    def authority(self) -> str:
        """The host and the port, as they stand in a URL."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Route(NamedTuple):
    """An open connection toward a destination."""

    streams: Streams
    proxy_headers: list[tuple[bytes, bytes]] | None = None
    """If it leads to another proxy, which takes whole URLs: the headers for that proxy."""


class RefusedConnectionError(Exception):
    """A connection is not allowed. The message says why."""


async def serve(client: Streams, open_route: Callable[[Destination], Awaitable[Route]]) -> None:
    """Serve a client of the proxy. `open_route` may take its time, and raises `RefusedConnectionError` or `OSError`."""
    parser = h11.Connection(h11.SERVER)
    try:
        request = await next_event(parser, client)
        if not isinstance(request, h11.Request):
            return None
        destination = _destination_of(request)
        route = await open_route(destination)
    except (h11.ProtocolError, ValueError):
        return _fail(client, HTTPStatus.BAD_REQUEST, "This is a proxy. It takes CONNECT, or a whole http:// URL.")
    except RefusedConnectionError as refusal:
        return _fail(client, HTTPStatus.FORBIDDEN, f"The sandbox refused this connection. {refusal}")
    except OSError as error:
        return _fail(client, HTTPStatus.BAD_GATEWAY, f"The sandbox could not connect: {error}")
    if destination.is_tunnel:
        client.writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        route.streams.writer.write(parser.trailing_data[0])
        return await join(client, route.streams)
    with contextlib.closing(route.streams):
        sending = asyncio.create_task(_send_request(request, parser, client, route))
        try:
            await copy(route.streams.reader, client.writer)
        finally:
            sending.cancel()


async def next_event(parser: h11.Connection, streams: Streams) -> object:
    """Read until the parser has its next event."""
    while (event := parser.next_event()) is h11.NEED_DATA:
        parser.receive_data(await streams.reader.read(CHUNK_BYTES))
    return event


def _destination_of(request: h11.Request) -> Destination:
    """Raises `ValueError` if the request names no host."""
    is_tunnel = request.method == b"CONNECT"
    url = urlsplit(f"//{request.target.decode()}" if is_tunnel else request.target.decode())
    host = normal_host(url.hostname or "")
    if not HOST.fullmatch(host) or not (is_tunnel or url.scheme == "http"):
        raise ValueError(host)
    return Destination(host, url.port or (443 if is_tunnel else 80), is_tunnel)


async def _send_request(request: h11.Request, parser: h11.Connection, client: Streams, route: Route) -> None:
    """Pass on one request and no more, since the next one could be for a host that nobody has allowed."""
    url = urlsplit(request.target.decode())
    # The host is written anew, so that another proxy cannot read it differently than we did.
    destination = _destination_of(request)
    authority = destination.authority.removesuffix(":80")
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    if route.proxy_headers is not None:
        target = f"http://{authority}{target}"
    headers = [(name, value) for name, value in request.headers.raw_items() if name.lower() not in _REPLACED_HEADERS]
    headers += [(b"Host", authority.encode()), (b"Connection", b"close"), *(route.proxy_headers or [])]

    sender = h11.Connection(h11.CLIENT)
    writer = route.streams.writer
    event: object = h11.Request(method=request.method, target=target, headers=headers)
    with contextlib.suppress(h11.ProtocolError, OSError):
        while isinstance(event, h11.Request | h11.Data):
            writer.write(sender.send(event) or b"")
            await writer.drain()
            event = await next_event(parser, client)
        writer.write(sender.send(h11.EndOfMessage()))
        # If the server keeps the connection open, the client may send another request. Closing makes it connect anew.
        if not await client.reader.read(1) and writer.can_write_eof():
            writer.write_eof()
            return
    writer.close()


def _fail(client: Streams, status: HTTPStatus, message: str) -> None:
    body = f"{message}\n".encode(errors="replace")
    head = f"HTTP/1.1 {status} {status.phrase}\r\nContent-Type: text/plain\r\nContent-Length: {len(body)}\r\n"
    client.writer.write(f"{head}Connection: close\r\n\r\n".encode() + body)
