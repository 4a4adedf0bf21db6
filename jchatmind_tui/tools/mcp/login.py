"""One login to a remote server: the page that the user opens, and the address that the browser comes back to."""

import asyncio
import contextlib
import os
import secrets
import subprocess
import sys
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs

from jchatmind_tui.config.mcp import OAuthConfig
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import tr

if TYPE_CHECKING:
    from mcp.client.oauth import Challenge, UserAuth

Guide = Callable[["Login"], Coroutine[Any, Any, object]]
"""Shows a login to the user. It is cancelled when the browser has come back, and returns if the user gives up."""

_LOOPBACK = "127.0.0.1"
_WAIT_MINUTES = 10
_PAGE_HEAD = "HTTP/1.0 200 OK\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n"
_NOT_FOUND = "HTTP/1.0 404 Not Found\r\n\r\n"


class Login:
    """A login that is under way. The browser comes back to a port on loopback, or the user pastes its address."""

    def __init__(self, auth: "UserAuth") -> None:
        self.url = ""
        """The page on which the user logs in."""
        self._auth = auth
        self._state = ""
        self._callback: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    async def run(self, oauth: OAuthConfig, challenge: "Challenge | None", guide: Guide) -> bool:
        """Have the user log in, and save the tokens. Returns False if the user gives up."""
        try:
            listener = await asyncio.start_server(self._answer_browser, _LOOPBACK, oauth.callback_port)
        except OSError:
            port = oauth.callback_port
            raise SetupError(f"Cannot listen on port {port}. Free it, or change `oauth.callbackPort`.") from None
        session_id = secrets.token_hex(16)
        with contextlib.closing(listener):
            port = listener.sockets[0].getsockname()[1]
            # A client that was registered for Claude Code has the first address.
            place = f"localhost:{port}" if oauth.has_fixed_callback else f"{_LOOPBACK}:{port}/{{issuer_hash}}"
            request = await self._auth.start_authorization(
                challenge, session_id=session_id, redirect_uri=f"http://{place}/callback"
            )
            self.url = request.url
            self._state = request.state
            address = await self._wait_for_answer(guide)
        if address:
            await self._auth.finish_authorization(address, session_id=session_id)
        return bool(address)

    def open_browser(self) -> None:
        """Open `url` in the user's browser, if there is one. Call it in a thread."""
        # With TERM, a text browser would take over the terminal. Others print to it, or block until they are closed.
        environment = {name: value for name, value in os.environ.items() if name != "TERM"}
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", sys.executable, "-I", "-m", "webbrowser", "-t", self.url],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,
            check=False,
        )

    def paste(self, address: str) -> None:
        """Take the address at which a browser on another machine ended. Raises `SetupError` if it is not that."""
        address = "".join(address.split()).strip("'\"")
        if not self._take(address if "://" in address.partition("?")[0] else f"http://{address}"):
            raise SetupError("That is not the address at which this login ended. Copy all of it from the browser.")

    async def _wait_for_answer(self, guide: Guide) -> str:
        """The address at which the browser ended. Empty if the user gives up."""
        guiding = asyncio.create_task(guide(self))
        either: list[asyncio.Future[Any]] = [guiding, self._callback]
        try:
            await asyncio.wait(either, timeout=_WAIT_MINUTES * 60, return_when=asyncio.FIRST_COMPLETED)
        finally:
            guiding.cancel()
        if self._callback.done():
            return self._callback.result()
        if not guiding.done():
            raise SetupError(f"The login was not finished in {_WAIT_MINUTES} minutes. Start it again.")
        await guiding
        return ""

    def _take(self, address: str) -> bool:
        """Accept an address if it is the answer to this login. Returns whether it is."""
        answer = parse_qs(address.partition("?")[2].partition("#")[0])
        is_answer = answer.get("state") == [self._state] and ("code" in answer or "error" in answer)
        if is_answer and not self._callback.done():
            self._callback.set_result(address)
        return is_answer

    async def _answer_browser(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # A browser also opens connections that it never uses, and asks for an icon.
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            head = await reader.readuntil(b"\r\n\r\n")
            _method, target, _rest = head.decode().split(" ", 2)
            is_answer = self._take(f"http://{_LOOPBACK}{target}")
            page = _PAGE_HEAD + tr("You can close this page, and go back to the terminal.")
            writer.write((page if is_answer else _NOT_FOUND).encode())
