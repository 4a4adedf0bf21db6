"""Keeping the prompt inside the window. Until something must go, it only ever grows at its end."""

import asyncio
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from jchatmind_tui.agent.context.active_model import ActiveModel
from jchatmind_tui.agent.context.compaction import Compactor
from jchatmind_tui.agent.context.history import History, Item
from jchatmind_tui.agent.context.request import ask
from jchatmind_tui.agent.context.window import ContextWindow
from jchatmind_tui.config.model_profile import SMALL_WINDOW
from jchatmind_tui.core.events import ContextCompacted, Noticed, ReplyReceived, RequestFailed
from jchatmind_tui.core.messages import Prompt, UserMessage
from jchatmind_tui.core.model import Model, Stream
from jchatmind_tui.llm.tokens import part_sizes
from jchatmind_tui.store.conversation import AgentLog

_MIN_REPLY_TOKENS = 256
_MAX_OVERFLOWS = 3


class TooLongError(Exception):
    """What the user has just said cannot fit, whatever else is removed."""

    def __init__(self, tokens: int, window: int) -> None:
        self.notice = Noticed("message_too_long", {"tokens": tokens, "window": window})


class PromptSource(Protocol):
    """Builds the fixed start of a prompt."""

    def prefix(self, *, reload: bool) -> Prompt:
        """The system prompt and the tools, with no messages. `reload` reads the project's instructions again."""


@dataclass(kw_only=True)
class ContextManager:
    """Builds each request from the history, and compacts the history when it no longer fits."""

    log: AgentLog
    history: History
    model: ActiveModel
    source: PromptSource
    summariser: Model | None = None
    _prefix: Prompt = field(default_factory=lambda: Prompt("", ()))

    @property
    def window(self) -> ContextWindow:
        return self.model.window

    def refresh_prefix(self, *, reload: bool = False) -> None:
        """Build the system prompt and the tools again. Unless `reload`, only the user's own changes alter them."""
        if self.window.facts:
            self._prefix = self.source.prefix(reload=reload)

    async def discover(self) -> None:
        """Ask the server about the model, if that could tell anything new."""
        if not self.model.needs_discovery:
            return
        before = self.window.facts
        for notice in await self.model.discover():
            self.log.record(notice)
        if self.window.facts != before:
            self.refresh_prefix()

    def prompt(self, items: list[Item] | None = None) -> Prompt:
        """The prompt as it stands, or as it would be with `items` for its history."""
        messages = tuple(item.message for item in (self.history.items if items is None else items))
        return replace(self._prefix, messages=messages)

    async def ask(self, stream: Stream) -> ReplyReceived | RequestFailed:
        """Request the next step. Room is made first, and again if the server says that it was not enough."""
        await self.discover()
        prompt = await self._fitted_prompt()
        reply = await ask(stream, prompt, self.log)
        for _ in range(_MAX_OVERFLOWS):
            if not (isinstance(reply, RequestFailed) and reply.kind == "overflow"):
                break
            self.log.record(await asyncio.to_thread(self.window.note_overflow, prompt, reply))
            smaller = await self._fitted_prompt()
            if smaller == prompt:
                smaller = await self._force_compaction()
            if smaller == prompt:
                break
            prompt = smaller
            reply = await ask(stream, prompt, self.log)
        if isinstance(reply, ReplyReceived) and reply.usage:
            await self.discover()
            if warning := self.window.note_usage(prompt, reply.usage):
                self.log.record(warning)
        return reply

    async def warm_up(self) -> None:
        """Have a local model read the fixed start of the prompt, so that the first real request is quicker."""
        prompt = replace(self._prefix, messages=(UserMessage("hi"),), max_tokens=1)
        client = self.model.client
        await ask(client.stream, prompt, self.log, "warm-up")

    async def compact_by_hand(self, focus: str) -> None:
        """Replace the whole history with a summary, which gives most room to `focus`."""
        await self.discover()
        self.refresh_prefix(reload=True)
        size = await self._measure()
        end = self.log.entries[-1].id + 1
        how = await self._compactor.summarised(end, size, self.window.budget or 4 * size, focus)
        if how.summary:
            self._record(replace(how, tokens_after=await self._measure(how), by_hand=True))
        else:
            self.log.record(Noticed("no_summary"))

    @property
    def _compactor(self) -> Compactor:
        return Compactor(
            log=self.log,
            history=self.history,
            model=self.model.client,
            summariser=self.summariser,
            measure=self._measure,
        )

    async def _fitted_prompt(self) -> Prompt:
        """The prompt, after as much compaction as it needs to fit the window."""
        prompt = self.prompt()
        window = self.window
        if window.surely_fits(prompt):
            return prompt
        assert window.size and window.budget
        size = await self._measure()
        if size > window.budget:
            await self._check_new_messages(max_tokens=window.size - min(_MIN_REPLY_TOKENS, window.size // 8))
            self.refresh_prefix(reload=True)
            how = await self._compactor.gentlest(size, window.budget)
            if how.tokens_after < size:
                self._record(how)
                prompt = self.prompt()
                size = how.tokens_after
        # Some servers count the output cap against the window.
        room = max(_MIN_REPLY_TOKENS, round(window.size * 0.95 - size))
        return replace(prompt, max_tokens=room) if (window.max_tokens or 0) > room else prompt

    async def _force_compaction(self) -> Prompt:
        """A smaller prompt, for when the server refused one that fits by our own count."""
        size = await self._measure()
        if how := await self._compactor.harshest(size, min(self.window.budget or size, 2 * size)):
            self._record(how)
        else:
            await self._check_new_messages(max_tokens=max(size // 2, SMALL_WINDOW // 4))
        return await self._fitted_prompt()

    def _record(self, how: ContextCompacted) -> None:
        """Record a compaction, with the sizes of the prompt that it leaves."""
        self.log.record(replace(how, sizes=part_sizes(self.prompt(self.history.compacted(how)))))

    async def _check_new_messages(self, max_tokens: int) -> None:
        """Raise `TooLongError` if the user's latest messages are too long even with no other history."""
        if items := self.history.unheard_items:
            tokens = await asyncio.to_thread(self.window.measure, self.prompt(items))
            if tokens > max_tokens:
                raise TooLongError(tokens, self.window.size or max_tokens)

    async def _measure(self, how: ContextCompacted | None = None) -> int:
        """The estimated tokens of the prompt, as it is or after the compaction `how`."""
        items = self.history.compacted(how) if how else self.history.items
        return await asyncio.to_thread(self.window.measure, self.prompt(items))
