"""JSON-RPC with the framing of the Language Server Protocol."""

import asyncio
import contextlib
import itertools
import json
import re
from collections.abc import Callable
from typing import Any

from jchatmind_tui.core.messages import Json

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_MAX_MESSAGE_BYTES = 32 << 20

Handler = Callable[[str, Any], object]
"""Takes the method and the parameters of the server's request or notification. Returns the result of a request."""


class ServerError(Exception):
    """A language server has ended, or has answered with an error."""

    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.code = code


class Connection:
    """Sends requests to one server, and passes the server's own messages to a handler."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, handle: Handler) -> None:
        self._reader = reader
        self._writer = writer
        self._handle = handle
        self._ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Json]] = {}
        self.ended = asyncio.create_task(self._listen())
        """Done once the server has closed its output, or has sent something that is not the protocol."""

    async def request(self, method: str, parameters: Json) -> Any:
        """Send a request and return its result. Raises `ServerError`."""
        number = next(self._ids)
        response = self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            self._send({"id": number, "method": method, "params": parameters})
            await self.wait_for(response)
        finally:
            del self._waiting[number]
        match response.result():
            case {"error": {"code": int(code), "message": str(message)}}:
                raise ServerError(message, code)
            case message:
                return message.get("result")

    def notify(self, method: str, parameters: Json) -> None:
        self._send({"method": method, "params": parameters})

    async def wait_for(self, future: asyncio.Future[Any]) -> None:
        """Wait until a future is done. Raises `ServerError` if the server ends first."""
        await asyncio.wait([future, self.ended], return_when=asyncio.FIRST_COMPLETED)
        if not future.done():
            raise ServerError("it has ended")

    def close(self) -> None:
        self.ended.cancel()
        self._writer.transport.abort()

    def _send(self, message: Json) -> None:
        if not self._writer.is_closing():
            body = json.dumps({"jsonrpc": "2.0", **message}).encode()
            self._writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    async def _listen(self) -> None:
        with contextlib.suppress(OSError, EOFError, ValueError, RecursionError, asyncio.LimitOverrunError):
            while length := _LENGTH.search(await self._reader.readuntil(b"\r\n\r\n")):
                if int(length[1]) > _MAX_MESSAGE_BYTES:
                    return
                self._receive(json.loads(await self._reader.readexactly(int(length[1]))))

    def _receive(self, message: Json) -> None:
        match message:
            case {"method": str(method), "id": number}:
                self._send({"id": number, "result": self._handle(method, message.get("params"))})
            case {"method": str(method)}:
                self._handle(method, message.get("params"))
            case {"id": int(number)} if number in self._waiting and not self._waiting[number].done():
                self._waiting[number].set_result(message)
