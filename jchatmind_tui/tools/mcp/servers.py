"""All the configured servers, and their tools as ours."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from jchatmind_tui.core.errors import SetupError, ToolError
from jchatmind_tui.core.events import Noticed
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import Json, ToolCall, ToolSpec
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.core.slash_commands import SlashCommand
from jchatmind_tui.core.text import counted
from jchatmind_tui.tools.definition import Tool
from jchatmind_tui.tools.mcp.connection import ServerConnection, State
from jchatmind_tui.tools.mcp.login import Guide
from jchatmind_tui.tools.mcp.names import prefixes, tool_names
from jchatmind_tui.tools.mcp.prompts import arguments_for, command_of


@dataclass(frozen=True)
class ServerState:
    """The state and the tools of one MCP server."""

    name: str
    state: State
    detail: str
    """Why the server failed, and what to do."""
    tools: list[Tool]
    can_log_in: bool = False

    @property
    def summary(self) -> str:
        """The state and the number of tools, in the user's language."""
        state = tr(self.state)
        return f"{state} · {tr(counted(len(self.tools), 'tool'))}" if self.state == "ready" else state


class Servers:
    """All the configured MCP servers: starts, restarts and stops them, and offers their tools."""

    def __init__(
        self, configs: Mapping[str, Json], root: Path, notify: Callable[[Noticed], None], ca_bundle: str = ""
    ) -> None:
        self._new_connection = partial(ServerConnection, root=root, notify=notify, ca_bundle=ca_bundle)
        self._configs = configs
        connections = [self._new_connection(name, config) for name, config in configs.items()]
        self._connections = {connection.name: connection for connection in connections if not connection.is_disabled}
        self._prefixes = prefixes(configs)
        self._tools: dict[ServerConnection, list[Tool]] = {}
        self._is_closed = False

    @property
    def tools(self) -> list[Tool]:
        return [tool for server in self.states for tool in server.tools]

    @property
    def states(self) -> list[ServerState]:
        return [
            ServerState(server.name, server.state, server.detail, self._tools_of(server), server.can_log_in)
            for server in self._connections.values()
        ]

    @property
    def prompts(self) -> list[SlashCommand]:
        """The prompts of the servers that are ready, as slash commands."""
        return [command for command, _, _ in self._prompts()]

    @property
    def resources(self) -> dict[str, dict[str, str]]:
        """For each server, ready or not, the title of each resource that it lists, by its URI."""
        return {
            name: {one["uri"]: one.get("title") or one["name"] for one in connection.listing.resources}
            for name, connection in self._connections.items()
        }

    @property
    def secrets(self) -> list[str]:
        return list(dict.fromkeys(secret for server in self._connections.values() for secret in server.secrets))

    def start(self) -> None:
        for connection in self._connections.values():
            connection.start()

    async def settled(self, seconds: float) -> None:
        """Wait until no server is starting, or for `seconds` at most."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for connection in list(self._connections.values()):
                    await connection.settled.wait()

    async def restart(self, name: str) -> None:
        """Restart a server, and wait until it is ready or has failed."""
        old = self._named(name)
        await old.stop()
        if self._connections[name] is old and not self._is_closed:
            self._tools.pop(old, None)
            self._connections[name] = self._new_connection(name, self._configs[name])
            self._connections[name].start()
        await self._connections[name].settled.wait()

    async def log_in(self, name: str, guide: Guide) -> None:
        """Log in to a server and connect again, unless the user gives up. Raises `SetupError`."""
        if await self._named(name).log_in(guide):
            await self.restart(name)

    async def log_out(self, name: str) -> None:
        """Forget a server's tokens, and connect again without them."""
        await self._named(name).log_out()
        await self.restart(name)

    async def read_resource(self, resource: str) -> ToolOutput:
        """The contents of a resource that is named as `server:uri`."""
        server = self._server_of(resource)
        if not server:
            raise ToolError(f"There is no MCP server {resource.partition(':')[0]}.")
        return await self._connections[server].read_resource(resource.removeprefix(f"{server}:"))

    def name_of_read(self, call: ToolCall) -> str:
        """The name that a read of a resource would have as a tool of its server, so that the server's rules hold."""
        server = self._server_of(call.text_argument("resource"))
        return f"{self._prefixes[server]}__read_resource" if server else call.name

    async def expand_prompt(self, name: str, arguments: str) -> str:
        """The message for one of `prompts`, given what was typed after its name. Raises `ToolError`."""
        for command, connection, prompt in self._prompts():
            if command.name == name:
                text = await connection.get_prompt(prompt["name"], arguments_for(command, prompt, arguments))
                if not text:
                    raise ToolError(f"The MCP server {connection.name} gave an empty prompt. Nothing was sent.")
                return text if prompt.get("arguments") else f"{text}\n\n{arguments}".strip()
        raise ToolError(f"No MCP server that is ready has the prompt /{name}. /mcp lists the servers.")

    async def aclose(self) -> None:
        self._is_closed = True
        await asyncio.gather(*(connection.stop() for connection in self._connections.values()))

    def _named(self, name: str) -> ServerConnection:
        if name not in self._connections:
            raise SetupError(f"There is no MCP server {name}. Choose from: {', '.join(self._connections) or 'none'}.")
        return self._connections[name]

    def _server_of(self, resource: str) -> str:
        """The server in `server:uri`, or an empty string. Its name may hold a colon too."""
        return max((name for name in self._connections if resource.startswith(f"{name}:")), key=len, default="")

    def _prompts(self) -> Iterator[tuple[SlashCommand, ServerConnection, Json]]:
        for connection in self._connections.values():
            for prompt in connection.listing.prompts:
                yield command_of(connection.name, prompt), connection, prompt

    def _tools_of(self, connection: ServerConnection) -> list[Tool]:
        """The server's tools, built once for each connection. Empty unless the server is ready."""
        if connection.state != "ready":
            return []
        if connection not in self._tools:
            listed = {entry["name"]: entry for entry in connection.listing.tools}
            names = tool_names(self._prefixes[connection.name], listed)
            self._tools[connection] = [self._tool(connection.name, names[own], entry) for own, entry in listed.items()]
        return list(self._tools[connection])

    def _tool(self, server: str, name: str, entry: Json) -> Tool:
        async def call(**arguments: object) -> ToolOutput:
            return await self._connections[server].call(entry["name"], arguments)

        spec = ToolSpec(name, entry["description"], entry["inputSchema"])
        return Tool(function=call, spec=spec, effect="act", source=server)
