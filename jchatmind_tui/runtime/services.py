"""What all the conversations of one run share: its models, its extensions and its budget."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from jchatmind_tui.agent.hooks.budget import Budget
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.events import Noticed, Progress
from jchatmind_tui.llm.connect import with_a_model
from jchatmind_tui.llm.local.library import Notify
from jchatmind_tui.runtime.extensions import Extensions
from jchatmind_tui.runtime.models import Models, settings_by_job
from jchatmind_tui.tools.builtin import BUILT_IN


class Services:
    """The models, extensions and budget that all conversations of one run share."""

    def __init__(self, root: Path, settings: Settings, others: Mapping[str, Settings] | None = None) -> None:
        """`others` has the settings of the model for each job that has one of its own."""
        self.root = root
        self.models = Models(settings, others or {}, self._notify)
        self.extensions = Extensions(root, settings, self._notify)
        self.budget = Budget(settings.max_cost, settings.token_budget)
        self._listeners: list[Notify] = []

    @classmethod
    async def of(cls, launch: Launch, settings: Settings | None = None) -> "Services":
        """Create the services for a launch. Nothing runs, and nothing needs closing, until `join` is called."""
        settings = await with_a_model(settings or launch.settings_with_a_model())
        return await asyncio.to_thread(cls, launch.root, settings, await settings_by_job(launch, settings))

    @property
    def settings(self) -> Settings:
        return self.models.settings["main"]

    async def extend(self, launch: Launch) -> None:
        """Start the MCP servers and load the user's tool files."""
        await self.extensions.start(launch.tool_files(), (tool.name for tool in BUILT_IN))

    @asynccontextmanager
    async def held(self, notify: Notify) -> AsyncIterator[None]:
        """Keep the services open between conversations."""
        self.join(notify)
        try:
            yield
        finally:
            await self.leave(notify)

    def join(self, notify: Notify) -> None:
        """Register a user of the services. Notices go to the one that joined last."""
        self._listeners.append(notify)

    async def leave(self, notify: Notify) -> None:
        """Unregister a user of the services, and close them if it was the last."""
        self._listeners = [other for other in self._listeners if other != notify]
        if not self._listeners:
            await self.models.aclose()
            await asyncio.shield(self.extensions.servers.aclose())

    def _notify(self, notice: Noticed | Progress) -> None:
        if self._listeners:
            self._listeners[-1](notice)
