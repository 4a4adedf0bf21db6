"""Asking the model, with every request and its end written to the log."""

import asyncio
import time
from contextlib import aclosing
from typing import Literal

from msgspec.structs import replace

from jchatmind_tui.agent.context.pictures import pictures_of, with_bytes
from jchatmind_tui.core.events import Delta, Progress, Purpose, ReplyReceived, RequestFailed, RequestSent
from jchatmind_tui.core.messages import AssistantMessage, Prompt, Reasoning
from jchatmind_tui.core.model import Sending, Stream
from jchatmind_tui.llm.tokens import part_sizes
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.store.requests import with_references
from jchatmind_tui.tools.mcp.search import unwrapped, wrapped


class _Unfinished:
    """What has arrived of a reply. It is kept if the rest never comes, though never its calls."""

    def __init__(self, purpose: Purpose) -> None:
        self._purpose = purpose
        self.deltas: list[Delta] = []
        self._began = time.monotonic()

    def as_event(self, state: Literal["interrupted", "discarded"]) -> ReplyReceived:
        text, thought = ("".join(d.text for d in self.deltas if d.channel == c) for c in ("text", "reasoning"))
        message = AssistantMessage(text.strip(), Reasoning(thought))
        return ReplyReceived(message, state, seconds=time.monotonic() - self._began, purpose=self._purpose)


async def ask(
    stream: Stream, prompt: Prompt, log: AgentLog, purpose: Purpose = "step"
) -> ReplyReceived | RequestFailed:
    """Send one prompt, stream the reply to the log, and return the recorded reply or failure."""
    prompt = wrapped(prompt)
    if pictures_of(prompt.messages):
        prompt = await asyncio.to_thread(with_bytes, prompt, log.images)
    unfinished: _Unfinished | None = None
    try:
        async with aclosing(stream(prompt)) as events:
            async for event in events:
                match event:
                    case Sending():
                        body = await _body_to_store(event, prompt)
                        unfinished = _Unfinished(purpose)
                        log.signal(Progress(""))
                        sent = RequestSent(
                            model=event.model,
                            purpose=purpose,
                            url=event.url,
                            headers=event.headers,
                            sizes=part_sizes(prompt),
                        )
                        log.requests.keep(log.record(sent).id, body)
                    case Delta() | Progress():
                        if unfinished and isinstance(event, Delta):
                            unfinished.deltas.append(event)
                        log.signal(event)
                    case ReplyReceived():
                        ending = log.record(replace(event, message=unwrapped(event.message), purpose=purpose)).event
                        unfinished = None
                    case RequestFailed():
                        if unfinished and unfinished.deltas:
                            log.record(unfinished.as_event("discarded"))
                        ending = log.record(event).event
                        unfinished = None
                    case _:
                        log.record(event)
    except asyncio.CancelledError:
        log.signal(Progress(""))
        if unfinished:
            log.record(unfinished.as_event("interrupted"))
        raise
    assert isinstance(ending, ReplyReceived | RequestFailed)
    return ending


async def _body_to_store(sending: Sending, prompt: Prompt) -> bytes:
    """A request's body without the bytes of its pictures, which the store has already."""
    if images := pictures_of(prompt.messages):
        return await asyncio.to_thread(with_references, sending.body, images)
    return sending.body
