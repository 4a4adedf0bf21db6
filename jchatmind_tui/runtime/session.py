"""Running turns in the background for a user who can speak and interrupt at any moment."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from jchatmind_tui.core.threads import deliver_cancellation

if TYPE_CHECKING:
    from jchatmind_tui.config.settings import Settings
    from jchatmind_tui.runtime.runtime import Runtime

T = TypeVar("T")


class Session:
    """It takes messages from the first frame on, before the runtime has loaded."""

    def __init__(self, on_change: Callable[[], None], on_error: Callable[[Exception], None]) -> None:
        self.runtime: Runtime | None = None
        self.inbox: list[str] = []
        self._on_change, self._on_error = on_change, on_error
        self._attached = asyncio.Event()
        self._preparing: asyncio.Task[None] | None = None
        self._turn: asyncio.Task[None] | None = None
        self._stopping: list[asyncio.Task[None]] = []

    @property
    def is_busy(self) -> bool:
        return self._turn is not None

    def attach(self, runtime: "Runtime") -> None:
        self.runtime, runtime.agent.inbox = runtime, self.inbox
        self._preparing = asyncio.create_task(self._guarded(self._prepare))
        self._attached.set()

    async def switch_model(self, settings: "Settings") -> None:
        assert self.runtime and self._preparing
        self._preparing.cancel()
        await asyncio.wait([self._preparing, *self._stopping])
        await self.runtime.switch(settings)
        self.attach(self.runtime)
        self._on_change()

    def send(self, text: str) -> None:
        """Start a turn with this message, or steer the one that is running."""
        self.inbox.append(text)
        self.carry_on()

    def carry_on(self, first: Callable[[], Awaitable[None]] | None = None) -> None:
        """Run a turn. With `first`, do that instead, and then a turn only if a message has come meanwhile."""
        self._start(lambda: self._run(first))

    async def run_aside(self, work: Callable[[], Awaitable[T]]) -> T | None:
        """Run `work` in place of a turn: the session is busy, and Esc stops it. None if it is stopped or fails."""
        results: list[T] = []

        async def run() -> None:
            result = await work()
            await deliver_cancellation()
            results.append(result)

        self._start(lambda: self._after_what_is_stopping(run))
        if self._turn:
            await asyncio.wait([self._turn])
        return results[0] if results else None

    def take_undelivered(self) -> list[str]:
        undelivered, self.inbox[:] = self.inbox[:], []
        return undelivered

    def interrupt(self) -> None:
        if self._turn:
            self._turn.cancel()
            self._stopping = [task for task in (*self._stopping, self._turn) if not task.done()]
            self._turn = None
        self._on_change()

    async def aclose(self) -> None:
        self._on_change = lambda: None
        for task in filter(None, (self._turn, *self._stopping, self._preparing)):
            task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await task
        if self.runtime:
            await self.runtime.aclose()

    def _start(self, work: Callable[[], Awaitable[None]]) -> None:
        if self._turn is None:
            self._turn = asyncio.create_task(self._guarded(work))
            self._turn.add_done_callback(self._turn_ended)
        self._on_change()

    async def _after_what_is_stopping(self, work: Callable[[], Awaitable[None]]) -> None:
        if self._stopping:
            await asyncio.wait(self._stopping)
        await work()

    async def _run(self, first: Callable[[], Awaitable[None]] | None) -> None:
        await self._attached.wait()
        assert self.runtime and self._preparing
        # Waiting, unlike awaiting, leaves them running if this turn is cancelled.
        await asyncio.wait([self._preparing, *self._stopping])
        if first:
            await first()
        if self.inbox or not first:
            await self.runtime.agent.run_turn()

    async def _prepare(self) -> None:
        assert self.runtime
        await self.runtime.prepare()
        self._on_change()

    async def _guarded(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except Exception as error:
            self._on_error(error)

    def _turn_ended(self, task: asyncio.Task[None]) -> None:
        if task is self._turn:
            self._turn = None
            self._on_change()
