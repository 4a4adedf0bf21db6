"""One connection to one server, from its start to its end. A restart makes a new one."""

import asyncio
import os
import shlex
import signal
from collections.abc import Awaitable, Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Literal

from jchatmind_tui.config.extras import how_to_install, require_extra
from jchatmind_tui.config.mcp import ServerConfig, server_config
from jchatmind_tui.core.errors import SetupError, ToolError
from jchatmind_tui.core.events import Noticed
from jchatmind_tui.core.messages import Json
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.core.text import visible
from jchatmind_tui.tools.mcp.content import Listing, output_of, output_of_resource, text_of_prompt
from jchatmind_tui.tools.mcp.login import Guide, Login
from jchatmind_tui.tools.mcp.program import Program

if TYPE_CHECKING:
    from mcp.client.oauth import Challenge

    from jchatmind_tui.tools.mcp.sdk import McpClient

State = Literal["starting", "ready", "needs login", "failed"]
_GRACE_SECONDS = 0.4


class ServerConnection:
    """One connection to one MCP server, with its state and its list of tools."""

    def __init__(self, name: str, values: Json, root: Path, notify: Callable[[Noticed], None], ca_bundle: str) -> None:
        self.name = name
        self.state: State = "starting"
        self.detail = ""
        self.listing = Listing()
        self.secrets: list[str] = []
        self.settled = asyncio.Event()
        self._root = root
        self._notify = notify
        self._ca_bundle = ca_bundle
        self._ended = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._program: Program | None = None
        self._session: McpClient | None = None
        self._config = ServerConfig()
        self._config_error = ""
        try:
            self._config = server_config(values, "Its settings")
            self.secrets = self._config.secrets(os.environ)
            self._config = self._config.expanded(os.environ)
            self.secrets += self._config.secrets({})
            self._config.check_transport()
        except SetupError as error:
            self._config_error = str(error)

    @property
    def is_disabled(self) -> bool:
        return self._config.disabled

    @property
    def can_log_in(self) -> bool:
        return self._config.can_log_in and not self._config_error

    def start(self) -> None:
        """Begin connecting in the background, unless the connection has already been started or has ended."""
        if not self._task and not self._ended.is_set():
            self._task = asyncio.create_task(self._supervise())

    async def stop(self) -> None:
        self._end("Stopped.")
        if self._task:
            # Not a plain await: cancelling the caller must not cut the clean-up short.
            await asyncio.wait([self._task])

    async def call(self, tool: str, arguments: Json) -> ToolOutput:
        return output_of(await self._ask(lambda client: client.call(tool, arguments)))

    async def get_prompt(self, name: str, arguments: dict[str, str]) -> str:
        return text_of_prompt(await self._ask(lambda client: client.get_prompt(name, arguments)))

    async def read_resource(self, uri: str) -> ToolOutput:
        """Read a resource. A message can name one at once, so this waits for a server that is starting."""
        await self.settled.wait()
        if self.state != "ready":
            raise ToolError(f"The MCP server {self.name} is not available: {self.detail}")
        return output_of_resource(await self._ask(lambda client: client.read_resource(uri)))

    async def log_in(self, guide: Guide) -> bool:
        """Run a login, and save its tokens. Returns False if the user gives up. Raises `SetupError`."""
        oauth = await self._import_oauth()
        login = Login(oauth.auth_for(self._config, self._ca_bundle))
        with oauth.as_setup_errors():
            return await login.run(self._config.oauth_config, self._challenge, guide)

    async def log_out(self) -> None:
        """Forget the tokens, and ask the server to revoke them."""
        oauth = await self._import_oauth()
        with oauth.as_setup_errors():
            await oauth.auth_for(self._config, self._ca_bundle).delete_tokens()

    async def _import_oauth(self) -> ModuleType:
        if not self.can_log_in:
            reason = "It is a local program, or its settings hold its credentials."
            raise SetupError(self._config_error or f"The MCP server {self.name} has no login. {reason}")
        require_extra("mcp")
        return await asyncio.to_thread(import_module, "jchatmind_tui.tools.mcp.oauth")

    async def _ask(self, request: "Callable[[McpClient], Awaitable[Json]]") -> Json:
        if self.state != "ready" or not self._session:
            raise ToolError(f"The MCP server {self.name} is not connected. Nothing was run. Try another way.")
        try:
            async with asyncio.timeout(self._config.call_seconds):
                return await request(self._session)
        except TimeoutError:
            raise ToolError(
                f"The MCP server {self.name} gave no result in {self._config.call_seconds:g} s, so the call was "
                "cancelled. It may have taken effect. Ask for less, or have the user raise call_seconds."
            ) from None

    async def _supervise(self) -> None:
        """Run the connection until it ends or this task is cancelled, then shut it down."""
        connection_task = asyncio.create_task(self._connect())
        try:
            await self._ended.wait()
        finally:
            self._end("Stopped.")
            await self._shut_down(connection_task)

    async def _connect(self) -> None:
        """Connect to the server and hold the session open. A failure to start is reported, not raised."""
        if self._config_error:
            return self._fail(self._config_error)
        try:
            sdk = await asyncio.to_thread(import_module, "jchatmind_tui.tools.mcp.sdk")
            self._program = Program(self._config, self._root) if self._config.command else None
            session = sdk.McpClient(
                self._config, self._program, self._ca_bundle, lost=self._on_lost, needs_login=self._on_needs_login
            )
            self._session = session
        except ImportError:
            return self._fail(how_to_install("mcp"))
        except SetupError as error:
            return self._fail(str(error))
        except Exception as error:
            return self._on_lost(f"It could not start: {error}.")
        deadline = asyncio.get_running_loop().call_later(self._config.start_seconds, self._on_start_timeout)
        try:
            await session.hold(self._become_ready)
        finally:
            deadline.cancel()

    async def _shut_down(self, connection_task: asyncio.Task[None]) -> None:
        """Cancel the connection, then signal the program until it exits.

        Cancelling closes the program's input, which is the protocol's way to ask it to exit.
        """
        connection_task.cancel()
        try:
            for number in (signal.SIGTERM, signal.SIGKILL):
                await asyncio.wait([connection_task], timeout=_GRACE_SECONDS)
                if self._program:
                    self._program.signal(number)
            await asyncio.wait([connection_task], timeout=_GRACE_SECONDS)
        finally:
            connection_task.cancel()
            if self._program:
                self._program.signal(signal.SIGKILL)
                self._program.close()

    def _become_ready(self, listing: Listing) -> None:
        if not self._ended.is_set():
            self.state = "ready"
            self.listing = listing
            self.settled.set()

    def _on_start_timeout(self) -> None:
        if self.state == "starting":
            self._on_lost(f"It was not ready in {self._config.start_seconds:g} s (start_seconds).")

    def _on_lost(self, cause: str) -> None:
        if self._ended.is_set():
            return
        stderr_tail = self._program.stderr_tail() if self._program else ""
        check = "its command" if self._config.command else "its url and headers, and that it is running"
        self._fail(
            cause
            + (f" Its last output:\n{stderr_tail}\n" if stderr_tail else " ")
            + f"Check {check}, then restart it in /mcp."
        )

    def _on_needs_login(self) -> None:
        cause = "It needs a login."
        if self._challenge and not self._challenge.params:
            # Such a server may want a key instead.
            cause = "It answered 401 Unauthorized. Check its url and headers, or log in."
        self._fail(f"{cause} Use /mcp, or run `jchatmind-tui mcp login {shlex.quote(self.name)}`.", "needs login")

    @property
    def _challenge(self) -> "Challenge | None":
        return self._session.challenge if self._session else None

    def _fail(self, reason: str, state: State = "failed") -> None:
        """End the connection and tell the user why, with secrets redacted. Does nothing if it has already ended."""
        if self._end(visible(Redactor(self.secrets).clean(reason)), state):
            self._notify(Noticed("server_failed", {"name": visible(self.name), "reason": self.detail}))

    def _end(self, detail: str, state: State = "failed") -> bool:
        """Mark the connection as ended. Returns False if it had already ended."""
        if self._ended.is_set():
            return False
        self.state = state
        self.detail = detail
        self.listing = Listing()
        self._ended.set()
        self.settled.set()
        return True
