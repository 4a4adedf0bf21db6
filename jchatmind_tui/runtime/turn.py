"""A message that a front end has queued as a turn of its own."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.core.events import TurnOutcome
from jchatmind_tui.runtime.queue import WorkQueue
from jchatmind_tui.runtime.result import Result, result_of
from jchatmind_tui.runtime.runtime import Runtime

Lease = Callable[[], AbstractAsyncContextManager[Runtime]]
"""Provides the open conversation for the length of one turn."""


class Turn:
    """A turn that is waiting, running or over. It can be interrupted by itself."""

    def __init__(self, queue: WorkQueue, message: str, lease: Lease, conversation_id: str) -> None:
        self.report = TurnReport([])
        """What the turn did. It is empty until the turn is over."""

        self._queue = queue
        self._conversation_id = conversation_id
        self._outcome: TurnOutcome = "interrupted"
        self._task = queue.add(lambda: self._run(message, lease))

    def interrupt(self) -> None:
        self._queue.interrupt(self._task)

    def when_over(self, callback: Callable[[], object]) -> None:
        """Have `callback` called once the turn is over, however it ends."""
        self._task.add_done_callback(lambda _: callback())

    async def result(self) -> Result:
        """Wait for the turn to end. If the caller is cancelled, the turn goes on."""
        await asyncio.wait([self._task])
        if not self._task.cancelled():
            self._task.result()
        return result_of(self._conversation_id, self._outcome, self.report)

    async def _run(self, message: str, lease: Lease) -> None:
        async with lease() as runtime:
            start = len(runtime.log.entries)
            try:
                self._outcome = await runtime.answer(message)
            finally:
                self.report = TurnReport(runtime.log.entries[start:])
