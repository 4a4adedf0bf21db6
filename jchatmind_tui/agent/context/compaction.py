"""Choosing what leaves the context. Nothing goes until the choice is recorded."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import groupby

from msgspec.structs import replace

from jchatmind_tui.agent.context.history import History, length_of
from jchatmind_tui.agent.context.request import ask
from jchatmind_tui.agent.context.summary import preamble, summary_prompt, trimmed
from jchatmind_tui.core.events import ContextCompacted, ReplyReceived
from jchatmind_tui.core.messages import AssistantMessage, Image, ToolResult
from jchatmind_tui.core.model import Model
from jchatmind_tui.llm.tokens import image_tokens, message_tokens
from jchatmind_tui.store.conversation import AgentLog

# Shares of the budget. Compaction aims well below it, since each one costs the provider's cache.
_AFTER_MASKING = 0.7
_RECENT_STEPS = 0.25
_EARLIER_WORDS = 0.15
_SUMMARY = 0.15
_PICTURES = 0.25
_MAX_SUMMARY_TOKENS = 2000
_MIN_RESULT_CHARACTERS = 200


@dataclass
class Compactor:
    """Plans how to make the history smaller. The caller records the plan."""

    log: AgentLog
    history: History
    model: Model
    output_cap: int
    """The output cap of `model`. 0 if it has none."""
    summariser: Model | None
    measure: Callable[[ContextCompacted], Awaitable[int]]
    """Estimates the prompt's tokens after a given compaction."""

    async def gentlest(self, size: int, budget: int) -> ContextCompacted:
        """The smallest compaction that fits: mask old output, or else summarise, and if needed cut recent results."""
        recent = self._start_of_recent(budget * _RECENT_STEPS)
        how = ContextCompacted("mask", tokens_before=size, tokens_after=0, mask_before=recent)
        if await self.measure(how) > budget * _AFTER_MASKING and self._has_unpinned_replies_before(recent):
            how = await self.summarised(recent, size, budget)
        latest = [item.message for item in self.history.items if item.position >= recent]
        longest = self._longest_result(recent)
        after = await self.measure(how)
        while after > budget and (how.clip or longest) > _MIN_RESULT_CHARACTERS:
            how = replace(how, clip=(how.clip or longest) * 2 // 3)
            after = await self.measure(how)
        written = sum(message_tokens(message) for message in latest if isinstance(message, AssistantMessage))
        if after > budget and written > budget * _RECENT_STEPS:
            # The last step is too large by itself, as after writing a long file.
            unheard = self.history.unheard
            how = await self.summarised(unheard[0].position if unheard else self.log.entries[-1].id + 1, size, budget)
        return replace(how, tokens_after=await self.measure(how))

    async def harshest(self, size: int, budget: int) -> ContextCompacted | None:
        """A compaction that keeps only unseen messages, or else halves the longest result. None if neither applies."""
        start = self._start_of_recent(0)
        if self._has_unpinned_replies_before(start):
            how = await self.summarised(start, size, budget)
        else:
            longest = self._longest_result(start)
            if longest <= _MIN_RESULT_CHARACTERS:
                return None
            how = ContextCompacted("mask", tokens_before=size, tokens_after=0, mask_before=start, clip=longest // 2)
        return replace(how, tokens_after=await self.measure(how))

    async def summarised(self, keep_from: int, size: int, budget: int, focus: str = "") -> ContextCompacted:
        """A compaction that replaces the messages before `keep_from` with a summary, or else drops them."""
        history = self.history
        model = self.summariser or self.model
        length = min(_MAX_SUMMARY_TOKENS, round(budget * _SUMMARY))
        summariser_facts = await model.discover() if self.summariser else None
        usable = min(budget, (summariser_facts and summariser_facts.window) or budget)
        room = round(usable * 0.7)
        cap = summariser_facts.output_cap if summariser_facts else self.output_cap
        old = [item for item in history.items if item.position < keep_from]
        summary = ""
        if any(item.position for item in old):
            prompt = summary_prompt(old, earlier=history.summary, focus=focus, room=room, length=length)
            # Some servers count the output cap against the window.
            if cap and cap > usable - room:
                prompt = replace(prompt, max_tokens=usable - room)
            reply = await ask(model.stream, prompt, self.log, "summary")
            summary = trimmed(reply.message.text, length) if isinstance(reply, ReplyReceived) else ""
        text = preamble(summary or history.summary, history, keep_from, round(budget * _EARLIER_WORDS))
        how = ContextCompacted(
            method="summary" if summary else "window",
            tokens_before=size,
            tokens_after=0,
            mask_before=keep_from,
            keep_from=keep_from,
            preamble=text,
            summary=summary,
            tells_of_plan_mode=history.told_of_plan_mode,
            images=_latest_that_fit(history.pictures_of_request(keep_from), budget * _PICTURES),
        )
        return replace(how, keeps_last_step=any(isinstance(i.message, ToolResult) for i in history.items[len(old) :]))

    def _start_of_recent(self, room: float) -> int:
        """The position of the first recent step that fits in `room`. A call and its result always stay together."""
        items = [item for item in self.history.items if item.position]
        # The model has not yet seen what came after its last reply.
        last_reply = max((i for i, item in enumerate(items) if isinstance(item.message, AssistantMessage)), default=-1)
        start = items[min(last_reply + 1, len(items) - 1)].position if items else 0
        for position, step in groupby(reversed(items), key=lambda item: item.position):
            room -= sum(message_tokens(item.message) for item in step)
            if room < 0:
                break
            start = min(start, position)
        return start

    def _longest_result(self, start: int) -> int:
        """The length in characters of the longest tool result from position `start` on, or 0."""
        results = (i.message for i in self.history.items if i.position >= start and isinstance(i.message, ToolResult))
        return max(map(length_of, results), default=0)

    def _has_unpinned_replies_before(self, position: int) -> bool:
        replies = (item.position for item in self.history.items if isinstance(item.message, AssistantMessage))
        return any(reply < position and reply not in self.history.pinned for reply in replies)


def _latest_that_fit(images: list[Image], room: float) -> tuple[Image, ...]:
    """The last of these pictures that fit in `room` tokens together."""
    while sum(map(image_tokens, images)) > room:
        images = images[1:]
    return tuple(images)
