"""Keeping the prompt inside the window. Until something must go, it only ever grows at its end."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from jchatmind_tui.agent.context.compaction import Compactor
from jchatmind_tui.agent.context.history import History, Item
from jchatmind_tui.agent.context.request import ask
from jchatmind_tui.agent.context.window import SMALL, ContextWindow
from jchatmind_tui.agent.small_model.guesses import mended
from jchatmind_tui.agent.small_model.rewriter import Rewriter
from jchatmind_tui.core.events import ContextCompacted, Noticed, ReplyReceived, RequestFailed, repair
from jchatmind_tui.core.messages import Prompt
from jchatmind_tui.core.model import Model, ModelStream
from jchatmind_tui.store.conversation import AgentLog

_LEAST_REPLY = 256
_MAX_OVERFLOWS = 3


class TooLongError(Exception):
    """What the user has just said cannot fit, whatever else is removed."""

    def __init__(self, tokens: int, window: int) -> None:
        self.notice = Noticed("message_too_long", {"tokens": tokens, "window": window})


class PromptSource(Protocol):
    def beginning(self, window: int | None, *, afresh: bool) -> Prompt:
        """The system prompt and the tools for a window of that size. `afresh` reads their sources again."""


@dataclass
class ContextManager:
    log: AgentLog
    outfitter: PromptSource
    model: Model
    window: ContextWindow
    root: Path
    summariser: Model | None = None
    history: History = field(default_factory=History)
    _beginning: Prompt = field(default_factory=lambda: Prompt("", ()))

    def __post_init__(self) -> None:
        self.log.follow(self.history.observe)
        self._rewriter = Rewriter(self.log)

    def renew(self, *, afresh: bool = False) -> None:
        """Unless `afresh`, the prompt's beginning changes only by what the user has changed."""
        if self.window.facts:
            self._beginning = self.outfitter.beginning(self.window.size, afresh=afresh)

    async def discover(self) -> None:
        """Ask the server about the model, if that could tell us anything new."""
        window = self.window
        if window.facts and not (window.facts.is_ollama and window.facts.window is None):
            return
        is_first = window.facts is None
        window.facts = facts = await self.model.discover()
        if is_first or facts.window:
            self.renew()
        if facts.is_ollama and facts.window and facts.window < SMALL:
            self.log.record(Noticed("ollama_small", {"window": facts.window}))
        if not facts.takes_tools and is_first:
            self.log.record(repair("tools_not_listed"))

    def prompt(self, items: list[Item] | None = None) -> Prompt:
        messages = tuple(item.message for item in (self.history.items if items is None else items))
        return replace(self._beginning, messages=messages)

    async def ask(self) -> ReplyReceived | RequestFailed:
        await self.discover()
        while True:
            reply = await self._rewriter.next_write(self.model) or await self._ask_for_a_step()
            if not (isinstance(reply, ReplyReceived) and reply.state == "discarded" and self._rewriter.has_work):
                return reply

    async def _ask_for_a_step(self) -> ReplyReceived | RequestFailed:
        """Make room first, and again if the server says that it was not enough."""
        prompt = await self._fitted()
        reply = await ask(self._step, prompt, self.log)
        for _ in range(_MAX_OVERFLOWS):
            if not (isinstance(reply, RequestFailed) and reply.kind == "overflow"):
                break
            self.log.record(await asyncio.to_thread(self.window.note_overflow, prompt, reply))
            if (smaller := await self._fitted()) == prompt and (smaller := await self._squeezed()) == prompt:
                break
            prompt, reply = smaller, await ask(self._step, smaller, self.log)
        if isinstance(reply, ReplyReceived) and reply.usage:
            await self.discover()
            if warning := self.window.note_usage(prompt, reply.usage):
                self.log.record(warning)
        return reply

    async def compact_by_hand(self, focus: str) -> None:
        await self.discover()
        self.renew(afresh=True)
        size = await self._measure()
        how = await self._compactor.summarised(self.log.entries[-1].id + 1, size, self.window.budget or 4 * size, focus)
        if how.summary:
            self.log.record(replace(how, tokens_after=await self._measure(how), by_hand=True))
        else:
            self.log.record(Noticed("no_summary"))

    @property
    def _compactor(self) -> Compactor:
        return Compactor(self.log, self.history, self.model, self.summariser, self._measure)

    def _step(self, prompt: Prompt) -> ModelStream:
        if not (facts := self.window.facts) or not (facts.is_embedded or facts.is_ollama):
            return self.model.stream(prompt)
        return mended(self.model.stream, self.root, self._rewriter if facts.is_embedded else None, prompt)

    async def _fitted(self) -> Prompt:
        prompt, window = self.prompt(), self.window
        if window.surely_fits(prompt):
            return prompt
        assert window.size and window.budget
        if (size := await self._measure()) > window.budget:
            await self._check_unheard(most=window.size - min(_LEAST_REPLY, window.size // 8))
            self.renew(afresh=True)
            if (how := await self._compactor.gentlest(size, window.budget)).tokens_after < size:
                self.log.record(how)
                prompt, size = self.prompt(), how.tokens_after
        # Some servers count the output cap against the window.
        room = max(_LEAST_REPLY, round(window.size * 0.95 - size))
        return replace(prompt, max_tokens=room) if (window.max_tokens or 0) > room else prompt

    async def _squeezed(self) -> Prompt:
        """The server refused what should fit by our count, so something must go all the same."""
        size = await self._measure()
        if how := await self._compactor.harshest(size, min(self.window.budget or size, 2 * size)):
            self.log.record(how)
        else:
            await self._check_unheard(most=max(size // 2, SMALL // 4))
        return await self._fitted()

    async def _check_unheard(self, most: int) -> None:
        unheard = self.history.unheard_items
        if unheard and (alone := await asyncio.to_thread(self.window.measure, self.prompt(unheard))) > most:
            raise TooLongError(alone, self.window.size or most)

    async def _measure(self, how: ContextCompacted | None = None) -> int:
        items = self.history.compacted(how) if how else self.history.items
        return await asyncio.to_thread(self.window.measure, self.prompt(items))
