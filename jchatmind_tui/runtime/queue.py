"""The queue in which a conversation's work waits, so that only one thing runs at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

T = TypeVar("T")


class WorkQueue:
    """Runs jobs one after another. A job that is interrupted may clean up before the next one starts."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.on_change = on_change
        self._unfinished: list[asyncio.Task[Any]] = []
        self._interrupted: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        """How many jobs are running or waiting, without those that were interrupted."""
        return len(self._unfinished) - len(self._interrupted)

    def add(self, job: Callable[[], Awaitable[T]]) -> asyncio.Task[T]:
        """Queue a job, and return the task that will run it."""
        earlier = list(self._unfinished)

        async def run() -> T:
            if earlier:
                # Waiting, unlike awaiting, leaves them running if this job is cancelled.
                await asyncio.wait(earlier)
            return await job()

        task = asyncio.create_task(run())
        task.add_done_callback(self._remove)
        self._unfinished.append(task)
        self.on_change()
        return task

    def interrupt(self, only: asyncio.Task[Any] | None = None) -> None:
        """Cancel one job, or all the jobs queued so far."""
        for task in self._unfinished:
            if only in (None, task) and task not in self._interrupted:
                self._interrupted.add(task)
                task.cancel()
        self.on_change()

    async def join(self) -> None:
        """Wait until every job queued so far has ended."""
        if self._unfinished:
            await asyncio.wait(self._unfinished)

    def _remove(self, task: asyncio.Task[Any]) -> None:
        self._unfinished.remove(task)
        if task in self._interrupted:
            self._interrupted.remove(task)
        else:
            self.on_change()
