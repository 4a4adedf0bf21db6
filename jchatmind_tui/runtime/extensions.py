"""The user's own tools and MCP servers."""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.events import Noticed
from jchatmind_tui.tools.custom import load_tools
from jchatmind_tui.tools.definition import Tool
from jchatmind_tui.tools.mcp import Servers
from jchatmind_tui.tools.mcp.resources import read_mcp_resource
from jchatmind_tui.tools.mcp.search import are_too_many, search_tools
from jchatmind_tui.tools.registry import ToolRegistry


class Extensions:
    """The user's own tools and MCP servers, and the notices from starting them."""

    def __init__(self, root: Path, settings: Settings, notify: Callable[[Noticed], None]) -> None:
        self.servers = Servers(settings.mcp_servers, root, self._notify, settings.ca_bundle)
        self.own: list[Tool] = []
        self._tool_search = settings.mcp_tool_search
        reader = replace(read_mcp_resource, source="MCP", name_in_rules=self.servers.name_of_read)
        self._resource_tools = [reader] if settings.mcp_servers else []
        self._send_notice = notify
        self._queued_notices: list[Noticed] = []
        self._started_at = time.monotonic()
        self._startup_done = False

    @property
    def tools(self) -> list[Tool]:
        return [*self.own, *self.servers.tools, *self._resource_tools]

    def offer_tools(self, registry: ToolRegistry, window: int | None) -> list[Tool]:
        """The tools to tell an agent's model of. Those that search in place of many are added to its registry."""
        from_servers = [tool for tool in self.servers.tools if tool.name in registry.tools]
        searches = are_too_many(from_servers, window) if self._tool_search is None else self._tool_search
        if not (searches and from_servers):
            return [*self.own, *from_servers]
        stand_ins = search_tools(from_servers)
        registry.set_tools([*stand_ins, *registry.tools.values()])
        return [*self.own, *stand_ins]

    @property
    def secrets(self) -> list[str]:
        """The secrets in the MCP servers' settings."""
        return self.servers.secrets

    async def start(self, files: list[Path], taken: Iterable[str]) -> None:
        """Start the MCP servers and load the tool files. `taken` holds the tool names that are already in use."""
        self.servers.start()
        if files:
            self.own, problems = await asyncio.to_thread(load_tools, files, {*taken})
            self._queued_notices += problems

    async def settled(self, timeout: float) -> None:
        """Wait for the servers, up to `timeout` seconds after start-up, so that the first request has their tools."""
        seconds_left = self._started_at + timeout - time.monotonic()
        if seconds_left > 0:
            await self.servers.settled(seconds_left)
            self._queued_notices += [
                Noticed("server_slow", {"name": s.name}) for s in self.servers.states if s.state == "starting"
            ]
        self._startup_done = True
        self._notify()

    def _notify(self, *notice: Noticed) -> None:
        """Send notices, or queue them until start-up ends, since before that there may be no listener."""
        self._queued_notices += notice
        while self._startup_done and self._queued_notices:
            self._send_notice(self._queued_notices.pop(0))
