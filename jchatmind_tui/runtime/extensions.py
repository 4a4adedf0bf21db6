"""The user's own tools and MCP servers."""

import asyncio
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.events import Noticed
from jchatmind_tui.tools.custom import load_tools
from jchatmind_tui.tools.definition import Tool
from jchatmind_tui.tools.mcp import Servers


class Extensions:
    def __init__(self, root: Path, settings: Settings, notify: Callable[[Noticed], None]) -> None:
        self.servers = Servers(settings.mcp_servers, root, self._notify, settings.ca_bundle)
        self.own: list[Tool] = []
        self._pass_on = notify
        self._untold: list[Noticed] = []
        self._began, self._is_heard = time.monotonic(), False

    @property
    def tools(self) -> list[Tool]:
        return [*self.own, *self.servers.tools]

    async def start(self, files: list[Path], taken: Iterable[str]) -> None:
        self.servers.start()
        if files:
            self.own, problems = await asyncio.to_thread(load_tools, files, {*taken})
            self._untold += problems

    async def settled(self, patience: float) -> None:
        """Give the servers until they have had `patience` seconds, so that the first request has their tools."""
        if (left := self._began + patience - time.monotonic()) > 0:
            await self.servers.settled(left)
            self._untold += [
                Noticed("server_slow", {"name": s.name}) for s in self.servers.states if s.state == "starting"
            ]
        self._is_heard = True
        self._notify()

    def _notify(self, *notice: Noticed) -> None:
        """What happens during start-up waits for its end, since until then nobody may be listening."""
        self._untold += notice
        while self._is_heard and self._untold:
            self._pass_on(self._untold.pop(0))
