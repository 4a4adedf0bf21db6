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
from jchatmind_tui.config.settings import LanguageServerSetting, Settings
from jchatmind_tui.core.events import Entry, Noticed, Progress, ReplyReceived, RequestFailed, Signal
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.text import counted, one_line, visible
from jchatmind_tui.core.wording import describe_failure, describe_notice
from jchatmind_tui.diagnostics.catalogue import built_in_servers
from jchatmind_tui.evals.display import line_for, plot_of, summary_of
from jchatmind_tui.evals.history import Run, keep, runs_of
from jchatmind_tui.evals.judging import verify
from jchatmind_tui.evals.suites import SHIPPED, load_tasks
from jchatmind_tui.evals.tasks import Task
from jchatmind_tui.evals.trial import Score, attempt
from jchatmind_tui.runtime.services import Services
from jchatmind_tui.tools.labels import describe_call
from jchatmind_tui.workspace.shell.access import Grants
from jchatmind_tui.workspace.shell.launcher import available_sandbox

DEFAULTS = {"mode": "auto", "max_steps": 20, "timeout": 300.0}
_NO_SANDBOX = "No sandbox works here: the model can run no commands, and checks run its code unconfined."


def run(launch: Launch, folder: Path | None, only: Sequence[str], *, verify_only: bool) -> int:
    """Verify the tasks, run them unless `verify_only` is set, and return the exit status."""
    tasks = load_tasks(folder or SHIPPED, only)
    console = Console(highlight=False)
    settings = _isolated_settings(launch.settings() if verify_only else launch.settings_with_a_model(), launch)
    if not available_sandbox():
        console.print(Text(tr(_NO_SANDBOX), "yellow"))
    with console.status("") as status:
        for task in tasks:
            status.update(Text(tr(f"Verifying {visible(task.name)}")))
            asyncio.run(verify(task, Grants.of(settings)))
        if verify_only:
            console.print(tr(f"{counted(len(tasks), 'task')}: each solution passes, and each untouched project fails."))
            return 0
        eval_run = _EvalRun(tasks, status)
        try:
            status_code = asyncio.run(eval_run.run(launch, settings))
        finally:
            if eval_run.scores:
                console.print("", summary_of(eval_run.scores), sep="")
    if status_code == 0:
        keep(
            Run(
                time=time.time(),
                suite=str(folder or ""),
                model=eval_run.model,
                version=__version__,
                scores=eval_run.scores,
            )
        )
        console.print()
        show_history(folder)
    return status_code


def show_history(folder: Path | None) -> None:
    """Plot the earlier runs of the tasks in a folder, or of the shipped tasks."""
    runs = runs_of(str(folder or ""))
    Console().print(plot_of(runs) if runs else tr("No finished runs of these tasks yet."))


def _isolated_settings(settings: Settings, launch: Launch) -> Settings:
    """Settings without the user's folders, servers, and allow and ask rules, which would sway a score."""
    overrides = {name: launch.flags.get(name, default) for name, default in DEFAULTS.items()}
    allow = tuple(launch.flags.get("allow", ()))
    overrides["language_servers"] = dict.fromkeys(built_in_servers(), LanguageServerSetting(disabled=True))
    return replace(
        settings, allow=allow, ask=(), add_dirs=(), document_dirs=(), mcp_servers={}, check_command="", **overrides
    )


class _EvalRun:
    def __init__(self, tasks: Sequence[Task], status: Status) -> None:
        self._tasks = tasks
        self._status = status
        self._current_task = ""
        self._console = status.console
        self.scores: list[Score] = []
        self.model = ""

    async def run(self, launch: Launch, settings: Settings) -> int:
        """Attempt each task, and return the exit status."""
        services = await Services.of(launch, settings)
        connection = services.models.connections["main"]
        self.model = connection.name
        self._console.print(Text(f"{tr(counted(len(self._tasks), 'task'))} · {visible(self.model)}\n", "bold"))
        total = str(len(self._tasks))
        name_width = max(len(task.name) for task in self._tasks)
        async with services.held(self._update_status_line):
            # Start the model now, so that its download does not count towards the first task's time.
            failure = await connection.start() if connection.start else None
            if isinstance(failure, RequestFailed):
                return self._abort(failure)
            for number, task in enumerate(self._tasks, 1):
                place = f"{number:{len(total)}}/{total}"
                self._current_task = f"{place} {task.name}"
                result = await attempt(task, services, self._update_status_line)
                if isinstance(result, RequestFailed):
                    return self._abort(result)
                if result.outcome == "cost_limit":
                    self._console.print(Text(tr("Stopped at this run's budget."), "yellow"))
                    return 3
                self.scores.append(result)
                self._console.print(line_for(result, place, name_width))
        return 0

    def _abort(self, failure: RequestFailed) -> int:
        """Print the failure and return the exit status for it. The caller does the stopping."""
        self._console.print(Text(visible(tr(describe_failure(failure))), "red"))
        return 1

    def _update_status_line(self, item: Entry | Signal | Noticed) -> None:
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
        self._status.update(Text.assemble(visible(self._current_task), "  ", (visible(one_line(detail, 50)), "dim")))
