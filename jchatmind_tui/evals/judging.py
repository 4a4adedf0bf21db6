"""Whether a project is as a task wants it. What the model said plays no part."""

import asyncio
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.text import one_line
from jchatmind_tui.evals.tasks import Task
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.shell import process
from jchatmind_tui.workspace.shell.access import Grants
from jchatmind_tui.workspace.shell.folders import lasting_folder, remove_tree
from jchatmind_tui.workspace.shell.launcher import Launcher
from jchatmind_tui.workspace.shell.output import Output

CHECK_SECONDS = 120


@contextmanager
def scratch_copy(task: Task, *, solved: bool = False) -> Iterator[Path]:
    """A temporary folder that holds the task's project, with the reference solution applied if `solved`."""
    with tempfile.TemporaryDirectory(prefix="jchatmind-eval-", ignore_cleanup_errors=True) as parent:
        folder = Path(parent).resolve() / task.name
        folder.mkdir()
        task.lay_out(folder, solved=solved)
        try:
            yield folder
        finally:
            remove_tree(lasting_folder(folder))


async def why_not_done(folder: Path, task: Task, grants: Grants) -> str:
    """The reason why the task is not done in this folder, or "" if it is done."""
    with scratch_copy(task, solved=True) as solved:
        for name in task.exact:
            if _bytes_of(folder / name) != _bytes_of(solved / name):
                return f"{name} is not as it should be"
    return await _failure_of(task.check, folder, grants) if task.check else ""


async def verify(task: Task, grants: Grants) -> None:
    """Raise `SetupError` unless the task's solution passes and its untouched project fails."""
    with scratch_copy(task, solved=True) as solved, scratch_copy(task) as untouched:
        if error := await why_not_done(solved, task, grants):
            raise SetupError(f"{task.source}: its own solution fails ({error}). Correct `solution` or `check`.")
        if not await why_not_done(untouched, task, grants):
            raise SetupError(f"{task.source}: the untouched project passes. Give it a `check` or `exact` that fails.")


async def _failure_of(command: str, folder: Path, grants: Grants) -> str:
    """Run a check, and return why it failed or "". It runs the model's code, so it is sandboxed if possible."""
    output = Output(2000)
    with closing(Launcher(Boundary(folder), grants)) as launcher:
        access = launcher.policy.access() if await asyncio.to_thread(launcher.support) else None
        with launcher.invocation(command, access) as invocation:
            status = await process.run(invocation, folder, CHECK_SECONDS, output.feed)
    if status is None:
        return f"the check took over {CHECK_SECONDS} s"
    last_line = output.decoded().text.strip().rpartition("\n")[2].replace(f"{folder}/", "")
    return "" if status == 0 else one_line(last_line, 200) or f"exit status {status}"


def _bytes_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
