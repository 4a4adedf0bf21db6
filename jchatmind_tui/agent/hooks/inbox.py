"""Giving the model the user's messages, also those that arrive in the middle of a turn."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from jchatmind_tui.agent.calls.executor import ToolExecutor
from jchatmind_tui.agent.context.history import History
from jchatmind_tui.agent.hook import Continue, Hook, Stop
from jchatmind_tui.core.events import ReplyReceived, UserSpoke
from jchatmind_tui.core.mentions import mentions, own_words, resource_mentions
from jchatmind_tui.core.messages import ToolResult
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.mcp import Servers
from jchatmind_tui.tools.mcp.resources import read_mcp_resource
from jchatmind_tui.tools.read import read_file


@dataclass(kw_only=True)
class InboxHook(Hook):
    """Delivers the waiting messages before each request. A turn does not end while one is waiting."""

    inbox: list[str]
    mode_note: Callable[[], str]
    executor: ToolExecutor
    root: Path
    servers: Servers
    attaches_files: bool
    """Whether `@name` in a message attaches that file, or that resource of an MCP server."""

    accepts: Callable[[str], Awaitable[bool]]
    """Says whether a message may go to the model. The user's hooks can refuse one."""

    log: AgentLog
    history: History

    async def before_request(self) -> Stop | None:
        was_refused = was_delivered = False
        while self.inbox:
            message = self.inbox[0]
            is_accepted = await self.accepts(str(message))
            if not self.inbox or self.inbox[0] is not message:
                # The user has taken it back meanwhile.
                was_refused = True
                continue
            if not is_accepted:
                self.inbox.pop(0)
                was_refused = True
                continue
            was_delivered = True
            own = own_words(message)
            # A subagent's message was written by a model.
            images = {} if self.log.is_subagent else self.log.images.labelled_in(own)
            # The message leaves the inbox only once it is stored, so that a failing store does not lose it.
            self.log.record(UserSpoke(str(message), self.mode_note(), tuple(images.values())))
            self.inbox.pop(0)
            if self.attaches_files:
                await self._attach_files(own)
        return Stop("hook") if was_refused and not (was_delivered or self._is_between_steps()) else None

    async def before_answer(self, reply: ReplyReceived) -> Continue | None:
        return Continue() if self.inbox else None

    def _is_between_steps(self) -> bool:
        """Whether the model has made calls in this turn, and waits for their results."""
        has_replied = any(isinstance(entry.event, ReplyReceived) for entry in self.log.current_turn())
        return has_replied and isinstance(self.history.messages[-1], ToolResult)

    async def _attach_files(self, text: str) -> None:
        """Read the resources and files that a message names with `@`, under the same rules as any other read."""
        resources, text = await asyncio.to_thread(resource_mentions, text, self.servers.resources)
        for resource in resources:
            await self.executor.run_added(read_mcp_resource.make_call(resource=resource), by="user")
        for path, first, last in await asyncio.to_thread(mentions, text, self._is_file):
            lines = {"offset": first, "limit": last - first + 1} if first and last else {}
            await self.executor.run_added(read_file.make_call(file_path=path, **lines), by="user")

    def _is_file(self, name: str) -> bool:
        return os.path.isfile(self.root / os.path.expanduser(name))
