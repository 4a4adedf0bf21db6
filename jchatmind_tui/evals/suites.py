"""Choosing the tasks of one run."""

from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.text import listed
from jchatmind_tui.evals import humanevalpack
from jchatmind_tui.evals.tasks import Task, tasks_in

SHIPPED = Path(__file__).with_name("suite")
_MAX_NAMES = 40


def load_tasks(source: Path, only: Sequence[str] = ()) -> list[Task]:
    """The tasks in a folder or in HumanEvalPack's file. With `only`, just those whose name or tag matches a pattern."""
    tasks = tasks_in(source) if source.is_dir() else humanevalpack.tasks_in(source)
    if not tasks:
        raise SetupError(f"{source} holds no task. Each is a .toml file, as docs/evaluation.md shows.")
    for pattern in only:
        if not any(_matches(task, pattern) for task in tasks):
            known = [*sorted({tag for task in tasks for tag in task.tags}), *(task.name for task in tasks)]
            raise SetupError(f"No task or tag is called {pattern}. Choose from: {listed(known, _MAX_NAMES)}.")
    return [task for task in tasks if any(_matches(task, pattern) for pattern in only or ["*"])]


def _matches(task: Task, pattern: str) -> bool:
    """Whether the glob pattern matches the task's name or one of its tags."""
    return any(fnmatch(word, pattern) for word in (task.name, *task.tags))
