"""Retries a failed request when waiting or changing the request can help, and reports each retry."""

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
# Most rate limits are per minute, so the usual five retries must last longer than that.
_RATE_LIMIT_FACTOR = 6
_MAX_FIXES = 6
_TEMPORARY_FAILURES = ("rate_limit", "server", "dropped")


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
    """A model that retries after temporary errors, and adapts requests that the server refuses."""

    def __init__(self, inner: HttpModel, max_retries: int, rate_limiter: RateLimiter) -> None:
        self._inner = inner
        self._max_retries = max_retries
        self._rate_limiter = rate_limiter
        self._base_endpoint = inner.endpoint
        self._learned = recall(inner.endpoint)
        self._has_guessed = False

    async def discover(self) -> ModelFacts:
        return await self._inner.discover()

    async def stream(self, prompt: Prompt) -> ModelStream:
        """Stream a reply, retrying temporary failures and adjusting refused fields. Adjustments that work are kept."""
        trying: Json = {}
        retries = fixes = 0
        wait = 0.0
        guessing = False
        while True:
            self._inner.endpoint = taught(self._base_endpoint, self._learned | trying)
            failure = None
            async with aclosing(self._attempt(prompt, wait)) as events:
                async for event in events:
                    failure = event if isinstance(event, RequestFailed) else None
                    yield event
            if failure is None:
                # Only what worked is kept: a request can be refused for a reason unrelated to its fields.
                self._learned |= trying
                # A guess is not saved, or one stray refusal would switch off every option for good.
                self._has_guessed |= guessing
                if trying and not self._has_guessed:
                    remember(self._base_endpoint, self._learned)
                return
            fix = quirk_from(failure, self._inner.fields(prompt), self._inner.endpoint, trying)
            if fix and fixes < _MAX_FIXES:
                trying = trying | fix.quirks
                fixes += 1
                wait = 0.0
                guessing |= fix.is_guess
                yield fix.notice
            elif retries < self._max_retries:
                wait = wait_after(failure, retries)
                if wait > LONGEST_WAIT:
                    return
                retries += 1
                yield repair("retrying", attempt=retries, most=self._max_retries, seconds=f"{wait:.1f}")
            else:
                return

    async def aclose(self) -> None:
        await self._inner.aclose()

    async def _attempt(self, prompt: Prompt, wait: float) -> ModelStream:
        """Wait `wait` seconds and for the rate limiter, yielding a countdown, then stream one request."""
        due = time.monotonic() + wait
        while left := self._rate_limiter.reserve(after=due - time.monotonic()):
            yield Progress(f"{'Retrying' if wait else 'Pacing requests: next'} in {math.ceil(left)} s")
            await asyncio.sleep(left % 1 or 1)
        async with aclosing(self._inner.stream(prompt)) as events:
            async for event in events:
                yield event


def wait_after(failure: RequestFailed, retries: int) -> float:
    """The seconds to wait before the next retry. Infinite if waiting will not help."""
    helps = failure.kind in _TEMPORARY_FAILURES if failure.should_retry is None else failure.should_retry
    if not helps or failure.kind in ("quota", "auth", "overflow"):
        return math.inf
    backoff = min(FIRST_WAIT * 2.0**retries, LONGEST_BACKOFF) * random.uniform(0.75, 1)
    if failure.kind != "rate_limit":
        return backoff if failure.retry_after is None else failure.retry_after
    if failure.retry_after is not None and not retries:
        return failure.retry_after
    return max(failure.retry_after or 0, backoff * _RATE_LIMIT_FACTOR)
