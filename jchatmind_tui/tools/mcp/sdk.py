"""The official SDK, behind plain JSON and errors in our own words."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import anyio
import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client import MCPMessage, SendNext
from mcp.client.oauth import AuthorizationRequiredError, Challenge, OAuthError
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.shared.message import SessionMessage
from mcp.types import Implementation
from pydantic import ValidationError

from jchatmind_tui import __version__
from jchatmind_tui.config.mcp import ServerConfig
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import Json
from jchatmind_tui.core.text import one_line
from jchatmind_tui.tools.mcp.content import Listing
from jchatmind_tui.tools.mcp.oauth import auth_for, describe_error, transport_to
from jchatmind_tui.tools.mcp.program import Program
from jchatmind_tui.tools.mcp.schema import usable_listing

_MAX_PAGES = 100
_CONNECT_SECONDS = 10
_OPTIONAL_LIST_SECONDS = 10

# With no handler of ours, Python would print their warnings over the screen.
for _name in ("mcp", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class McpClient:
    """A client for one MCP server, over stdio or HTTP, that takes and returns plain JSON."""

    def __init__(
        self,
        config: ServerConfig,
        program: Program | None,
        ca_bundle: str,
        *,
        lost: Callable[[str], None],
        needs_login: Callable[[], None],
    ) -> None:
        self.challenge: Challenge | None = None
        """What the server said when it last asked for a login."""
        self._config = config
        self._on_lost = lost
        self._on_needs_login = needs_login
        self._error_status = ""
        self._client = Client(
            self._over_stdio(program) if program else self._over_http(ca_bundle),
            client_info=Implementation(name="jchatmind-tui", version=__version__),
            validate_tool_results=False,
            cache=None,
            middleware=[_with_usable_tools],
        )

    async def hold(self, ready: Callable[[Listing], None]) -> None:
        """Connect, report what the server offers, and wait until cancelled.

        One task must both enter and exit the SDK's client.
        """
        try:
            async with self._client as client:
                listing = Listing()
                if client.server_capabilities.tools:
                    listing.tools = await _all_pages(client.list_tools, "tools")
                if client.server_capabilities.prompts:
                    listing.prompts = await _optional_list(client.list_prompts, "prompts")
                ready(listing)
                # There can be thousands, and only completion needs their names.
                if client.server_capabilities.resources:
                    listing.resources = await _optional_list(client.list_resources, "resources")
                await asyncio.Future()
        except Exception as error:
            cause = _first_of(error)
            if isinstance(cause, AuthorizationRequiredError):
                self.challenge = cause.challenge
                self._on_needs_login()
            else:
                self._on_lost(self._explain(error))

    async def call(self, name: str, arguments: Json) -> Json:
        return await self._answer_to(self._client.call_tool(name, arguments))

    async def get_prompt(self, name: str, arguments: dict[str, str]) -> Json:
        return await self._answer_to(self._client.get_prompt(name, arguments))

    async def read_resource(self, uri: str) -> Json:
        return await self._answer_to(self._client.read_resource(uri))

    async def _answer_to(self, request: Awaitable[Any]) -> Json:
        try:
            return _as_json(await request)
        except AuthorizationRequiredError as error:
            self.challenge = error.challenge
            # With too few rights for one call, the server's other tools still work.
            if error.reason != "insufficient_scope":
                self._on_needs_login()
            raise ToolError(
                "The server needs a new login for this, which the user does in /mcp. Nothing was run."
            ) from None
        except OAuthError as error:
            raise ToolError(f"{self._explain(error)} Nothing was run.") from error
        except SessionNotFoundError:
            self._on_lost("It has forgotten this connection.")
            raise ToolError("The server has forgotten this connection. Nothing was run.") from None
        except ConnectionClosedError as error:
            raise ToolError(f"{self._explain(error)} The call may or may not have taken effect.") from error
        except MCPError as error:
            raise ToolError(f"{self._explain(error)} Check the arguments, or try another way.") from error
        except ValidationError as error:
            raise ToolError(f"The server's answer is not valid MCP: {one_line(str(error), 300)}") from error

    @contextlib.asynccontextmanager
    async def _over_stdio(self, program: Program) -> AsyncIterator[Any]:
        command, *arguments = program.arguments
        parameters = StdioServerParameters(command=command, args=arguments, env=program.environment, cwd=program.folder)
        onward, relayed = anyio.create_memory_object_stream[SessionMessage | Exception]()

        async def relay() -> None:
            """Forward messages and report the server's exit, which the SDK would notice only at the next call."""
            with onward, contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in incoming:
                    await onward.send(message)
                self._on_lost("Its program exited.")

        with onward, relayed:
            async with stdio_client(parameters, program.stderr) as (incoming, outgoing):
                relaying = asyncio.create_task(relay())
                try:
                    yield relayed, outgoing
                finally:
                    relaying.cancel()

    @contextlib.asynccontextmanager
    async def _over_http(self, ca_bundle: str) -> AsyncIterator[Any]:
        url = self._config.url
        client = httpx2.AsyncClient(
            headers=self._config.headers,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            transport=await asyncio.to_thread(transport_to, url, ca_bundle),
            auth=auth_for(self._config, ca_bundle) if self._config.can_log_in else None,
            trust_env=False,
            event_hooks={"response": [self._note_status]},
        )
        async with client, streamable_http_client(url, http_client=client, keep_open_on_network_error=True) as streams:
            yield streams

    async def _note_status(self, response: httpx2.Response) -> None:
        """Record the HTTP status of a refused request, which the SDK's error leaves out."""
        if response.request.method == "POST":
            self._error_status = f"{response.status_code} {response.reason_phrase}" if response.is_error else ""

    def _explain(self, error: BaseException) -> str:
        """A sentence on the error: what the server answered, or else the root cause of the failed connection."""
        error = _first_of(error)
        if isinstance(error, OAuthError):
            return describe_error(error)
        if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError):
            status = f" {self._error_status}" if self._error_status else ""
            return f"It answered{status}: {one_line(error.message, 1000).rstrip('.')}."
        while error.__cause__:
            error = error.__cause__
        return f"The connection failed: {one_line(str(error), 300).rstrip('.') or type(error).__name__}."


def _first_of(error: BaseException) -> BaseException:
    """The error itself, or the first one inside a group."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


async def _all_pages(list_page: Callable[..., Awaitable[Any]], field: str) -> list[Json]:
    """The entries of a list that comes in pages. `field` names them in a page."""
    entries: list[Json] = []
    cursor = None
    for _ in range(_MAX_PAGES):
        page = await list_page(cursor=cursor)
        entries += map(_as_json, getattr(page, field))
        cursor = page.next_cursor
        if not cursor:
            break
    return entries


async def _optional_list(list_page: Callable[..., Awaitable[Any]], field: str) -> list[Json]:
    """All of a list, or nothing if the server cannot give it. Its tools must still work then."""
    try:
        async with asyncio.timeout(_OPTIONAL_LIST_SECONDS):
            return await _all_pages(list_page, field)
    except (MCPError, OAuthError, ValidationError, TimeoutError):
        return []


async def _with_usable_tools(message: MCPMessage[Any], call_next: SendNext) -> Json:
    """Repair a list of tools before the SDK checks it, since it refuses the whole list over one odd tool."""
    result = await call_next(message)
    return result | {"tools": usable_listing(result.get("tools"))} if message.method == "tools/list" else result


def _as_json(model: Any) -> Json:
    return dict(model.model_dump(mode="json", by_alias=True, exclude_none=True))
