"""Jobs: commands that go on in the background, such as a dev server or a watcher."""

import asyncio
import contextlib
import signal
import socket
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from jchatmind_tui.agent.calls.commands.connections import ConnectionGate
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import JobsChanged, Noticed, RunningJob
from jchatmind_tui.core.proposals import Command
from jchatmind_tui.core.text import one_line
from jchatmind_tui.core.wording import describe_notice
from jchatmind_tui.store.conversation import Conversation
from jchatmind_tui.workspace.network.streams import Listener, NewSocket, Streams, connect_to_loopback, join
from jchatmind_tui.workspace.shell.output import Output
from jchatmind_tui.workspace.shell.process import Invocation, Process
from jchatmind_tui.workspace.shell.sandbox import Access
from jchatmind_tui.workspace.signatures import signature_of

MAX_RUNNING = 8
_GRACE_SECONDS = 2.0
_LOOK_SECONDS = 0.2
_SLOW_LOOK_SECONDS = 1.0
_STARTING_SECONDS = 15


@dataclass(kw_only=True, eq=False)
class Job:
    """One background command, running or over."""

    command: Command
    access: Access | None
    """None if it is unconfined."""
    new_socket: NewSocket | None
    """Makes a socket in its network, if that is the sandbox's shared one."""
    connections: ConnectionGate
    output: Output
    """What it has printed since the model last read it."""
    cleanup: contextlib.ExitStack
    """Closed when it ends."""

    number: int = 0
    ending: str = ""
    """How it ended. Empty while it runs."""
    status: int | None = None
    ports: set[int] = field(default_factory=set)
    """The ports on which it listens."""
    forwarded: dict[int, Listener] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What the model has not yet been told."""

    @property
    def has_users_network(self) -> bool:
        return self.access is None or self.access.has_network

    @property
    def reachable_ports(self) -> list[int]:
        """The ports at which the user's browser reaches it."""
        return sorted(self.ports if self.has_users_network else self.forwarded)


class Jobs:
    """The jobs of one conversation. None of them outlives it."""

    def __init__(self, root: Path, log: Conversation) -> None:
        self._root = root
        self._log = log
        self._jobs: list[Job] = []
        self._processes: dict[Job, Process] = {}
        self._masks: dict[Job, dict[Path, int | None]] = {}
        self._watchers: set[asyncio.Task[None]] = set()

    @property
    def running(self) -> list[Job]:
        return list(self._processes)

    def ports_inside(self) -> set[int]:
        """The ports of the jobs that run in the sandbox's network."""
        return {port for job in self.running if not job.has_users_network for port in job.ports}

    def ports_outside(self) -> set[int]:
        """The ports of the jobs that run in the user's own network."""
        return {port for job in self.running if job.has_users_network for port in job.ports}

    def get(self, number: int) -> Job:
        """Raises `ToolError` if there is no such job."""
        if not 0 < number <= len(self._jobs):
            running = ", ".join(str(job.number) for job in self.running) or "none"
            raise ToolError(f"There is no job {number}. Jobs end when the program does. Running now: {running}.")
        self._stop_if_unmasked(self._jobs[number - 1])
        return self._jobs[number - 1]

    def check_room(self) -> None:
        """Raise `ToolError` if no more jobs may be started."""
        if len(self.running) >= MAX_RUNNING:
            raise ToolError(f"{MAX_RUNNING} jobs are running, which is the limit. Stop one first.")

    def start(self, job: Job, invocation: Invocation) -> None:
        """Start a job, and give it its number."""
        self._masks[job] = {path: _inode_of(path) for path in (job.access.hidden if job.access else ())}
        self._processes[job] = Process(invocation, self._root, job.output.feed, has_terminal=True)
        self._jobs.append(job)
        job.number = len(self._jobs)
        watcher = asyncio.create_task(self._watch(job, self._processes[job]))
        self._watchers.add(watcher)
        watcher.add_done_callback(self._watchers.discard)
        self._announce()

    async def type_into(self, job: Job, text: str) -> None:
        """Type text into a running job. Raises `ToolError` if the job does not take all of it."""
        data = text.encode(errors="replace")
        deadline = time.monotonic() + _GRACE_SECONDS
        while data and job in self._processes and time.monotonic() < deadline:
            data = data[self._processes[job].write(data) :]
            await asyncio.sleep(0.01)
        if data:
            raise ToolError(f"Job {job.number} did not read the last {len(data):,} bytes of that input.")

    def interrupt(self, job: Job) -> None:
        """Do what Ctrl+C does in a terminal."""
        if job in self._processes:
            self._processes[job].send_signal(signal.SIGINT)

    async def wait(self, job: Job, seconds: float) -> None:
        """Wait until a job ends or opens a port, for at most `seconds`."""
        ports = set(job.ports)
        deadline = time.monotonic() + seconds
        while not job.ending and (left := deadline - time.monotonic()) > 0:
            await asyncio.sleep(min(left, _LOOK_SECONDS / 4))
            if job.ports - ports:
                # A server prints its address just after it has begun to listen.
                deadline = min(deadline, time.monotonic() + 2 * _LOOK_SECONDS)
        self._stop_if_unmasked(job)

    async def stop(self, job: Job) -> None:
        """Ask a job to end, and kill it if it does not."""
        if process := self._processes.get(job):
            notice = Noticed("job_stopped", {"number": job.number, "command": one_line(job.command.text, 80)})
            job.ending = "was stopped"
            try:
                process.send_signal(signal.SIGTERM)
                await asyncio.wait([process.exited], timeout=_GRACE_SECONDS)
            finally:
                self._end(job)
            self._log.record(notice)

    async def aclose(self) -> None:
        try:
            await asyncio.gather(*map(self.stop, self.running), return_exceptions=True)
        finally:
            for job in self.running:
                self._end(job)
            for watcher in self._watchers:
                watcher.cancel()

    async def _watch(self, job: Job, process: Process) -> None:
        from jchatmind_tui.workspace.network.ports import listening_ports

        began = time.monotonic()
        while not process.exited.done():
            is_settled = job.ports and time.monotonic() - began > _STARTING_SECONDS
            await asyncio.wait([process.exited], timeout=_SLOW_LOOK_SECONDS if is_settled else _LOOK_SECONDS)
            ports = await asyncio.to_thread(lambda: listening_ports(process.descendants()))
            self._stop_if_unmasked(job)
            if not job.ending:
                self._forward(job, ports)
        if not job.ending:
            status = job.status = process.exited.result()
            job.ending = f"has ended with status {status}"
            self._end(job)
            command = one_line(job.command.text, 80)
            self._log.record(Noticed("job_ended", {"number": job.number, "status": status, "command": command}))

    def _forward(self, job: Job, ports: set[int]) -> None:
        """Listen on the user's loopback, at exactly the ports on which a job listens in the sandbox."""
        shown = job.reachable_ports
        for port in job.forwarded.keys() - ports:
            job.forwarded.pop(port).close()
        for port in ports - job.forwarded.keys():
            try:
                if job.new_socket:
                    job.forwarded[port] = Listener(socket.socket, port, partial(_serve, job.new_socket, port))
            except OSError:
                if port not in job.ports:
                    self._tell(job, Noticed("port_taken", {"number": job.number, "port": port}))
        job.ports = ports
        if job.reachable_ports != shown:
            self._announce()

    def _stop_if_unmasked(self, job: Job) -> None:
        """Saving a file by a rename lifts the mount that hides it. What the job printed since may hold the secret."""
        saved = [path for path, inode in self._masks.get(job, {}).items() if _inode_of(path) not in (inode, None)]
        if saved:
            job.ending = "was stopped"
            self._end(job)
            job.output.clear()
            self._tell(job, Noticed("job_saw_secret", {"number": job.number, "file": saved[0].name}))

    def _end(self, job: Job) -> None:
        if process := self._processes.pop(job, None):
            del self._masks[job]
            with job.cleanup:
                process.close(thoroughly=True)
                self._forward(job, set())
            self._announce()

    def _tell(self, job: Job, notice: Noticed) -> None:
        job.notes.append(f"[{describe_notice(notice)}]")
        self._log.record(notice)

    def _announce(self) -> None:
        clean = self._log.redactor.clean
        jobs = (RunningJob(job.number, clean(job.command.text), tuple(job.reachable_ports)) for job in self.running)
        self._log.signal(JobsChanged(tuple(jobs)))


async def _serve(new_socket: NewSocket, port: int, client: Streams) -> None:
    await join(client, await connect_to_loopback(new_socket, port))


def _inode_of(path: Path) -> int | None:
    signature = signature_of(str(path))
    return signature.inode if signature else None
