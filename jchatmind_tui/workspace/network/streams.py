"""Accepting TCP connections on loopback, and joining one connection to another."""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable, Callable
from typing import NamedTuple

NewSocket = Callable[[socket.AddressFamily], socket.socket]
"""Makes a socket in some network: `socket.socket` for the user's own."""

CHUNK_BYTES = 1 << 16
# Each takes two of the program's descriptors, of which it may have only 1,024.
_MAX_CONNECTIONS = 256
_LOOPBACKS = ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"))


class Streams(NamedTuple):
    """Both directions of one connection."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    def close(self) -> None:
        self.writer.close()


class Listener:
    """Serves one port on loopback. Closing it also ends its connections."""

    def __init__(self, new_socket: NewSocket, port: int, serve: Callable[[Streams], Awaitable[None]]) -> None:
        """A `port` of 0 picks a free one. Raises `OSError` if the port is taken."""
        self._serve = serve
        self._tasks: set[asyncio.Task[None]] = set()
        self._sockets = [_listening_socket(new_socket, *_LOOPBACKS[0], port)]
        self.port: int = self._sockets[0].getsockname()[1]
        with contextlib.suppress(OSError):
            self._sockets.append(_listening_socket(new_socket, *_LOOPBACKS[1], self.port))
        for listening in self._sockets:
            asyncio.get_running_loop().add_reader(listening, self._accept, listening)

    def close(self) -> None:
        for listening in self._sockets:
            asyncio.get_running_loop().remove_reader(listening)
            listening.close()
        self._sockets.clear()
        for task in self._tasks:
            task.cancel()

    def _accept(self, listening: socket.socket) -> None:
        with contextlib.suppress(OSError):
            accepted, _ = listening.accept()
            if len(self._tasks) >= _MAX_CONNECTIONS:
                accepted.close()
                return
            task = asyncio.create_task(self._handle(accepted))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _handle(self, accepted: socket.socket) -> None:
        with contextlib.suppress(OSError):
            streams = Streams(*await asyncio.open_connection(sock=accepted))
            with contextlib.closing(streams):
                await self._serve(streams)


async def connect_to_loopback(new_socket: NewSocket, port: int) -> Streams:
    """Connect to a port on loopback, by IPv4 or else IPv6. Raises `OSError`."""
    errors = []
    for family, address in _LOOPBACKS:
        try:
            with contextlib.ExitStack() as on_failure:
                made = on_failure.enter_context(new_socket(family))
                made.setblocking(False)
                await asyncio.get_running_loop().sock_connect(made, (address, port))
                on_failure.pop_all()
            return Streams(*await asyncio.open_connection(sock=made))
        except OSError as error:
            errors.append(error)
    raise errors[0]


async def join(client: Streams, server: Streams) -> None:
    """Copy each connection's data to the other until both have ended, and then close the `server`."""
    with contextlib.closing(server):
        await asyncio.gather(copy(client.reader, server.writer), copy(server.reader, client.writer))


async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Copy data in one direction, and then pass its end on."""
    try:
        while data := await reader.read(CHUNK_BYTES):
            writer.write(data)
            await writer.drain()
        if writer.can_write_eof():
            writer.write_eof()
    except OSError:
        writer.close()


def _listening_socket(new_socket: NewSocket, family: socket.AddressFamily, address: str, port: int) -> socket.socket:
    with contextlib.ExitStack() as on_failure:
        made = on_failure.enter_context(new_socket(family))
        made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        made.bind((address, port))
        made.listen(socket.SOMAXCONN)
        made.setblocking(False)
        on_failure.pop_all()
    return made
