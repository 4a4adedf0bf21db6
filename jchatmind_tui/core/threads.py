"""Running slow work in a thread, with progress, so that the screen stays alive and Esc can stop it."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from jchatmind_tui.core.events import Progress

T = TypeVar("T")
OnProgress = Callable[[int, int], None]
"""Takes how many items are done, and their total or 0. Raises `StoppedError` if the work should stop."""

_QUIET_SECONDS = 0.3
_REFRESH_SECONDS = 0.1


class StoppedError(Exception):
    """The task that waits for this work has been cancelled."""


def ignore_progress(done: int, total: int) -> None:
    """The `OnProgress` of work that nobody watches."""


async def run_in_thread(work: Callable[[OnProgress], T], label: str, show: Callable[[Progress], None]) -> T:
    """Run `work` in a thread. If it takes more than a moment, `show` gets its progress under `label`.

    The thread is never abandoned. On cancellation its next report of progress raises `StoppedError`. If it returns a
    result all the same, the caller gets that result, and is cancelled at its next `await`.
    """
    fraction: float | None = None
    cancellation: asyncio.CancelledError | None = None

    def on_progress(done: int, total: int) -> None:
        nonlocal fraction
        fraction = done / total if total else None
        if cancellation:
            raise StoppedError

    future = asyncio.get_running_loop().run_in_executor(None, work, on_progress)
    show_from = time.monotonic() + _QUIET_SECONDS
    is_shown = False
    while not future.done():
        if time.monotonic() > show_from:
            is_shown = True
            show(Progress(label, fraction))
        try:
            await asyncio.wait([future], timeout=_REFRESH_SECONDS)
        except asyncio.CancelledError as error:
            cancellation = error
    if is_shown:
        show(Progress(""))
    if cancellation and future.exception():
        raise cancellation
    if cancellation:
        defer_cancellation()
    return future.result()


async def run_to_the_end(work: Callable[[], T], label: str, show: Callable[[Progress], None]) -> T:
    """Like `run_in_thread`, for work that must not be stopped half way."""
    return await run_in_thread(lambda _: work(), label, show)


def defer_cancellation() -> None:
    """After catching `CancelledError`, have it raised again at the next `await`, so that a result can be returned."""
    if task := asyncio.current_task():
        task.uncancel()
        task.cancel()


async def deliver_cancellation() -> None:
    """Raise the cancellation that `defer_cancellation` put off, if there is one."""
    await asyncio.sleep(0)


async def run_in_daemon_thread(work: Callable[[], T]) -> T:
    """Run a function in a daemon thread.

    Not `asyncio.to_thread`: the program waits for those threads at its exit, and this work may never end.
    """
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
