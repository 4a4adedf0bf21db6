"""Keeping the prompt inside the window. Until something must go, it only ever grows at its end."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol

from msgspec.structs import replace

from jchatmind_tui.agent.context.active_model import ActiveModel
from jchatmind_tui.agent.context.compaction import Compactor
from jchatmind_tui.agent.context.history import History, Item
from jchatmind_tui.agent.context.pictures import pictures_of
from jchatmind_tui.agent.context.refusals import refused_tools
from jchatmind_tui.agent.context.request import ask
from jchatmind_tui.agent.context.window import ContextWindow
from jchatmind_tui.config.model_profile import SMALL_WINDOW
from jchatmind_tui.core.events import (
    ContextCompacted,
    FailureKind,
    Noticed,
    ReasoningDropped,
    ReplyReceived,
    RequestFailed,
    repair,
)
from jchatmind_tui.core.messages import Prompt, UserMessage
from jchatmind_tui.core.model import Model, Stream
from jchatmind_tui.llm.tokens import part_sizes
from jchatmind_tui.store.conversation import AgentLog

_MIN_REPLY_TOKENS = 256
_MAX_REPAIRS: dict[FailureKind, int] = {"overflow": 3, "stale_reasoning": 1, "bad_schema": 20, "bad_request": 2}


class TooLongError(Exception):
    """What the user has just said cannot fit, whatever else is removed."""

    def __init__(self, tokens: int, window: int) -> None:
        self.notice = Noticed("message_too_long", {"tokens": tokens, "window": window})


class PromptSource(Protocol):
    """Builds the fixed start of a prompt."""

    async def describe_environment(self) -> bool:
        """Record the environment for the system prompt, if that is still needed. Returns whether it did."""

    def prefix(self, *, reload: bool) -> Prompt:
        """The system prompt and the tools, with no messages. `reload` reads the project's instructions again."""


@dataclass(kw_only=True)
class ContextManager:
    """Builds each request from the history, and compacts the history when it no longer fits."""

    log: AgentLog
    history: History
    model: ActiveModel
    source: PromptSource
    summariser: Model | None
    may_compact: Callable[[Literal["manual", "auto"], str], Awaitable[bool]]
    """Is told why a compaction is due, and its focus, and says whether it may go ahead."""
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
        return self.model.adapted(replace(self._prefix, messages=messages))

    async def ask(self, stream: Stream) -> ReplyReceived | RequestFailed:
        """Request the next step. A refused prompt is repaired and sent again, where that can help."""
        await self.discover()
        if await self.source.describe_environment():
            self.refresh_prefix()
        prompt = await self._fitted_prompt()
        self._report_unseen_images()
        refused_images = self.model.refuses_images
        reply = await ask(stream, prompt, self.log)
        failures: Counter[FailureKind] = Counter()
        while isinstance(reply, RequestFailed) and failures[reply.kind] < _MAX_REPAIRS.get(reply.kind, 0):
            failures[reply.kind] += 1
            repaired = await self._repaired(prompt, reply)
            if repaired == prompt:
                break
            prompt = repaired
            reply = await ask(stream, prompt, self.log)
        if isinstance(reply, RequestFailed):
            # Leaving the pictures out was a guess, and it did not help.
            self.model.refuses_images = refused_images
        else:
            await self._learn_from(prompt, reply)
        return reply

    async def _repaired(self, prompt: Prompt, failure: RequestFailed) -> Prompt:
        """The prompt without what the server refused in it. The same prompt if nothing can be done."""
        if failure.kind == "overflow":
            self.log.record(await asyncio.to_thread(self.window.note_overflow, prompt, failure))
            smaller = await self._fitted_prompt()
            return await self._force_compaction() if smaller == prompt else smaller
        if failure.kind == "stale_reasoning":
            self.log.record(ReasoningDropped())
            self.log.record(repair("reasoning_dropped"))
        elif refused := refused_tools(prompt, failure):
            names, notice = refused
            self.model.refused_tools.update(names)
            self.log.record(notice)
        elif failure.kind == "bad_request" and pictures_of(prompt.messages):
            self.model.refuses_images = True
            self.log.record(repair("images_dropped"))
        else:
            return prompt
        return await self._fitted_prompt()

    async def _learn_from(self, prompt: Prompt, reply: ReplyReceived) -> None:
        """Note what a reply shows about the window, and tell the user of what the model did not get."""
        self._report_unseen_images()
        if reply.usage:
            await self.discover()
            if warning := self.window.note_usage(prompt, reply.usage):
                self.log.record(warning)

    def _report_unseen_images(self) -> None:
        if notice := self.model.notice_of_unseen(len(pictures_of(self.history.messages))):
            self.log.record(notice)

    async def warm_up(self) -> None:
        """Have a local model read the fixed start of the prompt, so that the first real request is quicker."""
        prompt = replace(self._prefix, messages=(UserMessage("hi"),), max_tokens=1)
        client = self.model.client
        await ask(client.stream, prompt, self.log, "warm-up")

    async def compact_by_hand(self, focus: str) -> None:
        """Replace the whole history with a summary, which gives most room to `focus`."""
        if not await self.may_compact("manual", focus):
            return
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
            output_cap=self.window.output_cap,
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
        if size > window.budget and await self.may_compact("auto", ""):
            await self._check_new_messages(max_tokens=window.size - min(_MIN_REPLY_TOKENS, window.size // 8))
            self.refresh_prefix(reload=True)
            how = await self._compactor.gentlest(size, window.budget)
            if how.tokens_after < size:
                self._record(how)
                prompt = self.prompt()
                size = how.tokens_after
        # Some servers count the output cap against the window.
        room = max(_MIN_REPLY_TOKENS, round(window.size * 0.95 - size))
        return replace(prompt, max_tokens=room) if window.output_cap > room else prompt

    async def _force_compaction(self) -> Prompt:
        """A smaller prompt, for when the server refused one that fits by our own count."""
        if not await self.may_compact("auto", ""):
            return await self._fitted_prompt()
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
