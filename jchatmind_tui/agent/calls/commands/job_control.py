"""What the model can do with a job, and what it is told of one."""

import re
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from jchatmind_tui.agent.calls.approval import ApprovalGate, DeniedError
from jchatmind_tui.agent.calls.commands.jobs import Job, Jobs
from jchatmind_tui.agent.calls.commands.sandbox_notes import sandbox_notes
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.core.threads import run_to_the_end

_CTRL_C = "\x03"
_MAX_LINE_BYTES = 4095


@dataclass
class JobControl:
    """Carries out one agent's calls to the `job` tool."""

    jobs: Jobs
    gate: ApprovalGate

    async def use(self, call: ToolCall, number: int, *, text: str, wait: float, stop: bool) -> ToolOutput:
        """Type `text` into a job, wait, and perhaps stop it. Returns its new output and its state."""
        job = self.jobs.get(number)
        if text and job.ending:
            raise ToolError(f"Job {number} {job.ending}, so it takes no input.")
        if any(len(line) > _MAX_LINE_BYTES for line in text.encode(errors="replace").splitlines()):
            raise ToolError(
                f"A terminal takes at most {_MAX_LINE_BYTES:,} bytes on a line. Put longer input in a file."
            )
        if text.strip() == _CTRL_C:
            self.jobs.interrupt(job)
        elif text:
            # Input can make a job do anything, so it needs what starting that job would need now.
            try:
                await self.gate.admit(replace(job.command, input=text), [call])
            except DeniedError as error:
                return error.output
            await self.jobs.type_into(job, text if text[-1] < " " else f"{text}\n")
        await self.jobs.wait(job, wait)
        if stop:
            await self.jobs.stop(job)
        return await self.report(job)

    async def report(self, job: Job) -> ToolOutput:
        """A job's new output and its state. That output then counts as read."""
        printed, encoding = job.output.decoded()
        # A dev server clears its screen with empty lines.
        printed = re.sub(r"\n{3,}", "\n\n", printed).lstrip("\n")
        line_counts = job.output.line_counts(printed)
        job.output.clear()
        lines = [printed or "[No new output]", f"[Job {job.number} {job.ending or _running_state(job)}]"]
        if encoding:
            lines.append(f"[The output was read as {encoding}.]")
        lines += [*job.notes, *job.connections.take_notes()]
        job.notes.clear()
        if job.access:
            find_notes = partial(
                sandbox_notes,
                self.gate.policy.boundary,
                job.access,
                command="",
                printed=printed,
                has_failed=bool(job.status),
                open_ports=job.connections.allowed_ports | job.ports,
            )
            lines += await run_to_the_end(find_notes, "Looking for changes", self.gate.log.signal)
        state = "stopped" if job.status is None else f"exit {job.status}"
        return ToolOutput(
            "\n".join(lines),
            f"job {job.number} {state if job.ending else 'running'}",
            outcome="failed" if job.status else "ok",
            is_waiting=not job.ending,
            printed=line_counts,
        )


def _running_state(job: Job) -> str:
    if job.reachable_ports:
        return f"is running, at {', '.join(f'localhost:{port}' for port in job.reachable_ports)}"
    if job.ports and not job.new_socket:
        return "is running. On this machine, nothing can reach a sandboxed job's port. Start it unconfined for that"
    return "is running"
