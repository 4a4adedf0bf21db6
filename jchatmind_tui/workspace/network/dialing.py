"""Connecting to an allowed host, directly or through the user's own proxy, and never to this machine by surprise."""

import asyncio
import base64
import ipaddress
import socket
from collections.abc import Callable
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import h11
import psutil
from socksio import ProtocolError, socks5

from jchatmind_tui.config.proxies import proxy_for
from jchatmind_tui.workspace.network.proxy import Destination, Route
from jchatmind_tui.workspace.network.streams import Streams

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_CONNECT_SECONDS = 15
_PROXY_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
# Cloud metadata services that are not link-local.
_METADATA = {ipaddress.ip_address("100.100.100.200"), ipaddress.ip_address("fd00:ec2::254")}
# After its first five bytes, a SOCKS reply has the rest of an address, by the address's type, and a port.
_SOCKS_REST_BYTES = {1: 5, 4: 17}


def address_of(text: str) -> Address | None:
    """The IP address that a text spells, or None if it is a name."""
    try:
        address = ipaddress.ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_this_machine(address: Address) -> bool:
    """Whether an address is loopback, or that of one of this machine's interfaces."""
    own = (address_of(found.address) for interface in psutil.net_if_addrs().values() for found in interface)
    return address.is_loopback or address.is_unspecified or address in own


def is_link_local(address: Address) -> bool:
    """Whether an address is link-local or multicast, or is that of a cloud's metadata service."""
    return address.is_link_local or address.is_multicast or address in _METADATA


async def resolve(host: str) -> list[Address]:
    """The addresses of a host. Raises `OSError` if it has none."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except UnicodeError as error:
        raise OSError(f"{host} is not a valid name") from error
    return [address for *_, place in found if (address := address_of(str(place[0])))]


async def dial(destination: Destination, check: Callable[[Address], None]) -> Route:
    """Connect toward a destination. Its name is resolved once, and `check` may refuse any address by raising."""
    proxy = proxy_for(f"{'https' if destination.is_tunnel else 'http'}://{destination.authority}")
    try:
        addresses = await resolve(destination.host)
    except OSError:
        if not proxy:
            raise
        addresses = []  # Behind some proxies, only the proxy can resolve names.
    for address in addresses:
        check(address)
    if not proxy or any(map(is_this_machine, addresses)):
        return Route(await _connect_to_any(addresses, destination.port))
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            return await _through(urlsplit(proxy.url), destination)
    except (OSError, ValueError, EOFError, h11.ProtocolError, ProtocolError) as error:
        raise OSError(f"the proxy in {proxy.variable} failed ({error or 'no answer'})") from error


async def _connect_to_any(addresses: list[Address], port: int) -> Streams:
    """Try the addresses in turn, IPv4 first, since IPv6 is more often broken in silence."""
    error = OSError("it has no address")
    for address in sorted(addresses, key=lambda address: address.version):
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                return Streams(*await asyncio.open_connection(str(address), port))
        except OSError as failure:
            error = OSError("it did not answer") if isinstance(failure, TimeoutError) else failure
    raise error


async def _through(proxy: SplitResult, destination: Destination) -> Route:
    if proxy.scheme not in _PROXY_PORTS:
        raise ValueError(f"{proxy.scheme} proxies are not supported")
    port = proxy.port or _PROXY_PORTS[proxy.scheme]
    streams = Streams(*await asyncio.open_connection(proxy.hostname, port, ssl=proxy.scheme == "https" or None))
    user, password = (unquote(part or "").encode() for part in (proxy.username, proxy.password))
    headers = [(b"Proxy-Authorization", b"Basic " + base64.b64encode(user + b":" + password))] if user else []
    try:
        if proxy.scheme.startswith("socks"):
            await _open_socks_tunnel(streams, destination, user, password)
        elif destination.is_tunnel:
            await _open_http_tunnel(streams, destination, headers)
        else:
            return Route(streams, headers)
    except BaseException:
        streams.close()
        raise
    return Route(streams)


async def _open_http_tunnel(streams: Streams, destination: Destination, headers: list[tuple[bytes, bytes]]) -> None:
    authority = destination.authority.encode()
    parser = h11.Connection(h11.CLIENT)
    request = h11.Request(method="CONNECT", target=authority, headers=[(b"Host", authority), *headers])
    streams.writer.write(parser.send(request) + parser.send(h11.EndOfMessage()))
    # Only the head is read. What follows it belongs to the tunnel.
    parser.receive_data(await streams.reader.readuntil(b"\r\n\r\n"))
    status = getattr(parser.next_event(), "status_code", 0)
    if status // 100 != 2:
        raise OSError(f"it answered {status}")


async def _open_socks_tunnel(streams: Streams, destination: Destination, user: bytes, password: bytes) -> None:
    parser = socks5.SOCKS5Connection()
    method = socks5.SOCKS5AuthMethod.USERNAME_PASSWORD if user else socks5.SOCKS5AuthMethod.NO_AUTH_REQUIRED

    async def exchange(request: Any, reply_bytes: int) -> bytes:
        parser.send(request)
        streams.writer.write(parser.data_to_send())
        return await streams.reader.readexactly(reply_bytes)

    parser.receive_data(await exchange(socks5.SOCKS5AuthMethodsRequest([method]), 2))
    if user:
        parser.receive_data(await exchange(socks5.SOCKS5UsernamePasswordRequest(user, password), 2))
    address = destination.host, destination.port
    start = await exchange(socks5.SOCKS5CommandRequest.from_address(socks5.SOCKS5Command.CONNECT, address), 5)
    await streams.reader.readexactly(_SOCKS_REST_BYTES.get(start[3], start[4] + 2))
    if start[1]:
        raise OSError(f"it answered with the error {start[1]}")
