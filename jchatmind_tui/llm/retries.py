"""Wraps a model so that faults which waiting or rewording can cure are cured, in plain sight."""

import asyncio
import math
import random
import time
from contextlib import aclosing

from jchatmind_tui.core.events import Progress, RequestFailed, repair
from jchatmind_tui.core.messages import Json, Prompt
from jchatmind_tui.core.model import ModelFacts, ModelStream
from jchatmind_tui.llm.client import HttpModel
from jchatmind_tui.llm.learned_quirks import quirk_from, recall, remember, taught

FIRST_WAIT = 0.5
LONGEST_BACKOFF = 8.0
LONGEST_WAIT = 120.0
_MAX_LESSONS = 6
_PASSING = ("rate_limit", "server", "dropped")


class RateLimiter:
    """Spaces requests evenly. All the models of a run share one."""

    def __init__(self, requests_per_minute: float | None) -> None:
        self._interval = 60 / requests_per_minute if requests_per_minute else 0.0
        self._next = 0.0

    def reserve(self, after: float) -> float:
        """The seconds until a request may leave, at least `after`. If there are none, its slot is taken.

        No slot is taken in advance, since a wait that was cancelled would then hold up the next request.
        """
        now = time.monotonic()
        left = max(after, self._next - now, 0.0)
        if not left:
            self._next = now + self._interval
        return left


class RetryingModel:
    def __init__(self, inner: HttpModel, max_retries: int, rate_limiter: RateLimiter) -> None:
        self._inner, self._max_retries, self._rate_limiter = inner, max_retries, rate_limiter
        self._untaught = inner.endpoint
        self._learned = recall(inner.endpoint)
        self._has_guessed = False

    async def discover(self) -> ModelFacts:
        return await self._inner.discover()

    async def stream(self, prompt: Prompt) -> ModelStream:
        trying: Json = {}
        retries = lessons = 0
        wait, guessing = 0.0, False
        while True:
            self._inner.endpoint = taught(self._untaught, self._learned | trying)
            failure = None
            async with aclosing(self._attempt(prompt, wait)) as events:
                async for event in events:
                    failure = event if isinstance(event, RequestFailed) else None
                    yield event
            if failure is None:
                # Only what worked is kept: a request can be refused for a reason that no field had a part in.
                self._learned |= trying
                # A guess is not saved, or one stray refusal would switch off every option for good.
                self._has_guessed |= guessing
                if trying and not self._has_guessed:
                    remember(self._untaught, self._learned)
                return
            if failure.kind == "bad_request" and failure.status in (400, 422, None) and lessons < _MAX_LESSONS:
                lesson = quirk_from(failure.message, self._inner.fields(prompt), self._inner.endpoint, trying)
                if lesson is None:
                    return
                trying, lessons, wait = trying | lesson.quirks, lessons + 1, 0.0
                guessing |= lesson.is_guess
                yield lesson.notice
            elif retries < self._max_retries and (wait := _wait_after(failure, retries)) <= LONGEST_WAIT:
                retries += 1
                yield repair("retrying", attempt=retries, most=self._max_retries, seconds=f"{wait:.1f}")
            else:
                return

    async def aclose(self) -> None:
        await self._inner.aclose()

    async def _attempt(self, prompt: Prompt, wait: float) -> ModelStream:
        due = time.monotonic() + wait
        while left := self._rate_limiter.reserve(after=due - time.monotonic()):
            yield Progress(f"{'Retrying' if wait else 'Pacing requests: next'} in {math.ceil(left)} s")
            await asyncio.sleep(left % 1 or 1)
        async with aclosing(self._inner.stream(prompt)) as events:
            async for event in events:
                yield event


def _wait_after(failure: RequestFailed, retries: int) -> float:
    """Infinite if waiting will not help."""
    helps = failure.kind in _PASSING if failure.should_retry is None else failure.should_retry
    if not helps or failure.kind in ("quota", "auth", "overflow"):
        return math.inf
    backoff = min(FIRST_WAIT * 2.0**retries, LONGEST_BACKOFF) * random.uniform(0.75, 1)
    return backoff if failure.retry_after is None else failure.retry_after
