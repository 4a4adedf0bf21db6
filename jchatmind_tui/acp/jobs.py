"""Background commands, each as a row in the editor that stays in progress for as long as it runs."""

import asyncio
from collections.abc import Callable

from acp import schema

from jchatmind_tui.acp.display import last_lines, literal
from jchatmind_tui.acp.editor import Editor
from jchatmind_tui.agent.calls.commands.jobs import Job
from jchatmind_tui.core.events import Entry, JobsChanged, Signal
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import new_call_id
from jchatmind_tui.core.text import one_line, visible
from jchatmind_tui.runtime.runtime import Runtime

_REFRESH_SECONDS = 0.5


def describe_job(job: Job, clean: Callable[[str], str]) -> str:
    """A job on one line: its number, its command and its addresses. `clean` removes secrets."""
    addresses = [f"http://localhost:{port}" for port in job.reachable_ports]
    return "  ".join([tr(f"Job {job.number}: {one_line(clean(job.command.text), 120)}"), *addresses])


class JobRows:
    """Keeps a row for each running job of a conversation."""

    def __init__(self, runtime: Runtime, editor: Editor) -> None:
        self._runtime = runtime
        self._editor = editor
        self._rows: dict[Job, _Row] = {}

    def observe(self, item: Entry | Signal) -> None:
        if not isinstance(item, JobsChanged):
            return
        running = self._runtime.jobs.running
        for job in [job for job in self._rows if job not in running]:
            self._rows.pop(job).finish()
        for job in running:
            if job not in self._rows:
                self._rows[job] = _Row(job, self._runtime, self._editor)


class _Row:
    """Shows a job's latest output. Looking at that does not take it from the model."""

    def __init__(self, job: Job, runtime: Runtime, editor: Editor) -> None:
        self._job = job
        self._jobs = runtime.jobs
        self._clean = runtime.log.redactor.clean
        self._editor = editor
        self._id = new_call_id()
        self._title = visible(describe_job(job, self._clean))
        self._output = ""
        editor.show(
            schema.ToolCallStart(tool_call_id=self._id, title=self._title, kind="execute", status="in_progress")
        )
        self._refreshing = asyncio.create_task(self._keep_fresh())

    def finish(self) -> None:
        self._refreshing.cancel()
        # A job that was stopped for seeing a secret may have printed it.
        if self._job.status is not None:
            self._show(self._job.output.decoded().text)
        status: schema.ToolCallStatus = "failed" if self._job.status else "completed"
        self._editor.show(schema.ToolCallProgress(tool_call_id=self._id, status=status))

    async def _keep_fresh(self) -> None:
        while True:
            await asyncio.sleep(_REFRESH_SECONDS)
            printed = await asyncio.to_thread(self._job.output.decoded)
            # `get` stops a job that can now see a secret.
            if not self._jobs.get(self._job.number).ending:
                self._show(printed.text)

    def _show(self, printed: str) -> None:
        """Update the row if it has changed. The output is empty just after the model has read it."""
        title = visible(describe_job(self._job, self._clean))
        output = last_lines(self._clean(printed)) or self._output
        if (title, output) != (self._title, self._output):
            self._title = title
            self._output = output
            self._editor.show(schema.ToolCallProgress(tool_call_id=self._id, title=title, content=literal(output)))
