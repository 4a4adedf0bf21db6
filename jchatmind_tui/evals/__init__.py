"""`eval`: run a suite of tasks against the configured model, and keep the score."""

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from rich.console import Console
from rich.status import Status
from rich.text import Text

from jchatmind_tui import __version__
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.events import Entry, Noticed, Progress, ReplyReceived, RequestFailed, Signal
from jchatmind_tui.core.text import counted, one_line, visible
from jchatmind_tui.core.wording import describe_failure, describe_notice
from jchatmind_tui.evals.display import line_for, plot_of, summary_of
from jchatmind_tui.evals.history import Run, keep, runs_of
from jchatmind_tui.evals.judging import verify
from jchatmind_tui.evals.tasks import SHIPPED, Task, load_tasks
from jchatmind_tui.evals.trial import Score, attempt
from jchatmind_tui.runtime.services import Services
from jchatmind_tui.tools.labels import describe_call
from jchatmind_tui.workspace.shell.access import Grants
from jchatmind_tui.workspace.shell.launcher import available_sandbox

DEFAULTS = {"mode": "auto", "max_steps": 20, "timeout": 300.0}
_NO_SANDBOX = "No sandbox works here: the model can run no commands, and checks run its code unconfined."


def run(launch: Launch, folder: Path | None, only: Sequence[str], *, verify_only: bool) -> int:
    tasks, console = load_tasks(folder or SHIPPED, only), Console(highlight=False)
    settings = _impersonal(launch.settings() if verify_only else launch.settings_with_a_model(), launch)
    if not available_sandbox():
        console.print(Text(_NO_SANDBOX, "yellow"))
    with console.status("") as status:
        for task in tasks:
            status.update(Text(f"Verifying {visible(task.name)}"))
            asyncio.run(verify(task, Grants.of(settings)))
        if verify_only:
            console.print(f"{counted(len(tasks), 'task')}: each solution passes, and each untouched project fails.")
            return 0
        eval_run = _EvalRun(tasks, status)
        try:
            status_code = asyncio.run(eval_run.run(launch, settings))
        finally:
            if eval_run.scores:
                console.print("", summary_of(eval_run.scores), sep="")
    if status_code == 0:
        keep(Run(time.time(), str(folder or ""), eval_run.model, __version__, eval_run.scores))
        console.print()
        show_history(folder)
    return status_code


def show_history(folder: Path | None) -> None:
    runs = runs_of(str(folder or ""))
    Console().print(plot_of(runs) if runs else "No finished runs of these tasks yet.")


def _impersonal(settings: Settings, launch: Launch) -> Settings:
    """A score should depend on the model alone, and no task should reach the user's folders or servers."""
    limits = {name: launch.flags.get(name, default) for name, default in DEFAULTS.items()}
    allow = tuple(launch.flags.get("allow", ()))
    return replace(settings, allow=allow, add_dirs=(), document_dirs=(), mcp_servers={}, check_command="", **limits)


class _EvalRun:
    def __init__(self, tasks: Sequence[Task], status: Status) -> None:
        self._tasks, self._status, self._doing = tasks, status, ""
        self.scores: list[Score] = []
        self.model = ""

    async def run(self, launch: Launch, settings: Settings) -> int:
        """The exit status."""
        services, say = await Services.of(launch, settings), self._status.console.print
        connection = services.models.connections["main"]
        self.model = connection.name
        say(Text(f"{counted(len(self._tasks), 'task')} on {visible(self.model)}\n", "bold"))
        total, name_width = str(len(self._tasks)), max(len(task.name) for task in self._tasks)
        async with services.held(self._show):
            # Its download is no part of the first task's time.
            if connection.start and isinstance(failure := await connection.start(), RequestFailed):
                return self._abandoned(failure)
            for number, task in enumerate(self._tasks, 1):
                place = f"{number:{len(total)}}/{total}"
                self._doing = f"{place} {task.name}"
                if isinstance(result := await attempt(task, services, self._show), RequestFailed):
                    return self._abandoned(result)
                if result.outcome == "cost_limit":
                    say(Text("Stopped at this run's budget.", "yellow"))
                    return 3
                self.scores.append(result)
                say(line_for(result, place, name_width))
        return 0

    def _abandoned(self, failure: RequestFailed) -> int:
        self._status.console.print(Text(visible(describe_failure(failure)), "red"))
        return 1

    def _show(self, item: Entry | Signal | Noticed) -> None:
        match item.event if isinstance(item, Entry) else item:
            case ReplyReceived(message=message) if message.calls:
                detail = describe_call(message.calls[-1])
            case Progress(label=label, fraction=fraction):
                detail = f"{label} {fraction:.0%}" if fraction else label
            case Noticed() as notice:
                detail = describe_notice(notice)
            case _ if isinstance(item, Entry) and item.parent_id is None:
                detail = ""
            case _:
                return
        self._status.update(Text.assemble(visible(self._doing), "  ", (visible(one_line(detail, 50)), "dim")))
