"""The session: the one object through which a front end works on a conversation."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from jchatmind_tui.core.events import Rewound
from jchatmind_tui.core.proposals import Mode
from jchatmind_tui.core.threads import OnProgress, deliver_cancellation, run_in_thread
from jchatmind_tui.runtime.queue import WorkQueue

# The screen makes its session before its first frame, so this module must not load the agent.
if TYPE_CHECKING:
    from jchatmind_tui.changes.timeline import Record
    from jchatmind_tui.changes.undo import Direction, Restoration
    from jchatmind_tui.config.settings import Settings
    from jchatmind_tui.core.model import Effort
    from jchatmind_tui.runtime.runtime import Runtime
    from jchatmind_tui.runtime.turn import Lease, Turn
    from jchatmind_tui.store.conversation import Listener

T = TypeVar("T")


def _raise(error: Exception) -> None:
    raise error


class Session:
    """Queues the work of one conversation, and lets a front end steer, interrupt and undo it."""

    def __init__(
        self,
        runtime: "Runtime | None" = None,
        *,
        on_change: Callable[[], None] = lambda: None,
        on_error: Callable[[Exception], None] = _raise,
    ) -> None:
        """`on_change` is called when `is_busy` or the model may have changed. `on_error` gets errors of queued work."""
        self.runtime: Runtime | None = None
        self.inbox: list[str] = []
        """Messages that were sent, and that the model has not yet been given."""

        self._on_error = on_error
        self._queue = WorkQueue(on_change)
        self._is_attached = asyncio.Event()
        self._preparing: asyncio.Task[None] | None = None
        if runtime:
            self.attach(runtime)

    @property
    def is_busy(self) -> bool:
        return bool(self._queue)

    def attach(self, runtime: "Runtime") -> None:
        """Give the session its open conversation. Messages that were sent before this have waited for it."""
        runtime.agent.inbox += self.inbox
        self.inbox = runtime.agent.inbox
        self.runtime = runtime
        self._is_attached.set()

    def prepare(self) -> None:
        """Get the model ready in the background. A turn waits for that, and Esc does not stop it."""
        self._preparing = asyncio.create_task(self._reporting_errors(self._opened.prepare))
        self._preparing.add_done_callback(lambda _: self._queue.on_change())

    def subscribe(self, listener: "Listener") -> None:
        """Pass every later event and signal of the conversation to `listener`."""
        self._opened.log.follow(listener, from_start=False)

    def send(self, text: str) -> None:
        """Start a turn with this message. If a turn is running, the message joins it at its next step."""
        self.inbox.append(text)
        if self.is_busy:
            self._queue.on_change()
        else:
            self.retry()

    def submit(self, text: str, lease: "Lease | None" = None) -> "Turn":
        """Queue a message as a turn of its own. A session that is not attached gets its conversation from `lease`."""
        from jchatmind_tui.runtime.turn import Turn

        conversation_id = self.runtime.log.id if self.runtime else ""
        return Turn(self._queue, text, lease or (lambda: contextlib.nullcontext(self._opened)), conversation_id)

    def retry(self) -> None:
        """Run a turn that goes on from where the conversation stands."""
        self._start(lambda runtime: runtime.agent.run_turn())

    def run_command(self, command: str) -> None:
        """Run a shell command that the user typed."""
        self._start(lambda runtime: runtime.run_command(command), then_answer=True)

    def compact(self, focus: str) -> None:
        """Replace the history with a summary, which gives most room to `focus`."""
        self._start(lambda runtime: runtime.context.compact_by_hand(focus), then_answer=True)

    def interrupt(self) -> int:
        """Stop the running work and drop what waits behind it. Returns how many pieces of work that was."""
        count = len(self._queue)
        self._queue.interrupt()
        return count

    async def wait(self) -> None:
        """Wait until all the work queued so far has ended."""
        await self._queue.join()

    def take_undelivered(self) -> list[str]:
        """Remove the messages that the model has not been given, and return them."""
        undelivered = list(self.inbox)
        self.inbox.clear()
        return undelivered

    async def stop_job(self, number: int) -> None:
        """Stop a background command. This does not wait for the running turn."""
        jobs = self._opened.jobs
        await jobs.stop(jobs.get(number))

    def set_mode(self, mode: Mode) -> None:
        """Change what needs approval, from the next proposal on."""
        self._opened.policy.mode = mode

    async def set_model(self, settings: "Settings") -> None:
        """Go on with the model that `settings` name. Call it only while the session is not busy."""
        await self._reconfigure(partial(self._opened.switch, settings))

    async def set_effort(self, effort: "Effort | None") -> None:
        """Change how hard the model thinks. Call it only while the session is not busy."""
        await self._reconfigure(partial(self._opened.set_effort, effort))

    async def plan_undo(self, candidates: "Sequence[Sequence[Record]]", by: "Direction") -> "Restoration | None":
        """What an undo or a redo would do, for the user to check. None if the work was stopped or failed."""
        return await self.run_in_thread(partial(self._opened.plan_undo, candidates, by), "Comparing the files")

    async def undo(self, restoration: "Restoration") -> bool:
        """Carry out a planned undo or redo. Returns whether it ran to its end."""

        async def restore() -> bool:
            log = self._opened.log
            await run_in_thread(restoration.write, "Restoring the files", log.signal)
            restoration.record(log)
            return True

        return bool(await self._result_of(restore))

    def rewind(self, position: int) -> None:
        """Go on from just before the entry `position`. The files stay as they are."""
        self._opened.log.record(Rewound(position))

    def fork(self, position: int) -> str:
        """Make a new conversation of all that came before the entry `position`, and return its id."""
        return self._opened.fork(position)

    async def run_in_thread(self, work: Callable[[OnProgress], T], label: str) -> T | None:
        """Queue slow work, and show its progress under `label`. None if it was stopped or failed."""
        return await self._result_of(lambda: run_in_thread(work, label, self._opened.log.signal))

    async def aclose(self) -> None:
        """Stop all work, wait until it has cleaned up, and close the conversation."""
        self._queue.on_change = lambda: None
        self._queue.interrupt()
        await self._queue.join()
        await self._stop_preparing()
        if self.runtime:
            await self.runtime.aclose()

    @property
    def _opened(self) -> "Runtime":
        assert self.runtime, "The session has no conversation yet."
        return self.runtime

    async def _reconfigure(self, change: Callable[[], Awaitable[None]]) -> None:
        """Make a change that replaces the connection to the model, and get the new one ready."""
        await self._stop_preparing()
        await self._queue.join()
        await change()
        self.prepare()
        self._queue.on_change()

    def _start(self, work: Callable[["Runtime"], Awaitable[object]], *, then_answer: bool = False) -> None:
        """Queue work that needs the model to be ready. With `then_answer`, a message sent meanwhile gets a turn."""

        async def run() -> None:
            await self._is_attached.wait()
            if self._preparing:
                await asyncio.wait([self._preparing])
            self._opened.keep_model_choice()
            await work(self._opened)
            if then_answer and self.inbox:
                await self._opened.agent.run_turn()

        self._queue.add(lambda: self._reporting_errors(run))

    async def _result_of(self, work: Callable[[], Awaitable[T]]) -> T | None:
        async def run() -> T:
            result = await work()
            await deliver_cancellation()
            return result

        task = self._queue.add(lambda: self._reporting_errors(run))
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    async def _reporting_errors(self, work: Callable[[], Awaitable[T]]) -> T | None:
        try:
            return await work()
        except Exception as error:
            self._on_error(error)
            return None

    async def _stop_preparing(self) -> None:
        if self._preparing:
            self._preparing.cancel()
            await asyncio.wait([self._preparing])
