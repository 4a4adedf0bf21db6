"""Giving the model the user's messages, also those that arrive in the middle of a turn."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from jchatmind_tui.agent.calls.executor import ToolExecutor
from jchatmind_tui.agent.hook import Continue, Hook
from jchatmind_tui.core.events import ReplyReceived, UserSpoke
from jchatmind_tui.core.mentions import mentions, own_words
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.read import read_file


@dataclass(kw_only=True)
class InboxHook(Hook):
    """Delivers the waiting messages before each request. A turn does not end while one is waiting."""

    inbox: list[str]
    mode_note: Callable[[], str]
    executor: ToolExecutor
    root: Path
    attaches_files: bool
    """Whether `@name` in a message attaches that file."""

    log: AgentLog

    async def before_request(self) -> None:
        while self.inbox:
            message = self.inbox[0]
            own = own_words(message)
            # A subagent's message was written by a model.
            images = {} if self.log.is_subagent else self.log.images.labelled_in(own)
            # The message leaves the inbox only once it is stored, so that a failing store does not lose it.
            self.log.record(UserSpoke(str(message), self.mode_note(), tuple(images.values())))
            self.inbox.pop(0)
            if self.attaches_files:
                await self._attach_files(own)

    async def before_answer(self, reply: ReplyReceived) -> Continue | None:
        return Continue() if self.inbox else None

    async def _attach_files(self, text: str) -> None:
        """Read the files that a message names with `@`, under the same rules as any other read."""
        for path, first, last in await asyncio.to_thread(mentions, text, self._is_file):
            lines = {"offset": first, "limit": last - first + 1} if first and last else {}
            await self.executor.run_added(read_file.make_call(file_path=path, **lines), by="user")

    def _is_file(self, name: str) -> bool:
        return os.path.isfile(self.root / os.path.expanduser(name))
