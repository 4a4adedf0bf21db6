"""Making tasks of the Python part of HumanEvalPack, in which each function has one bug that its test finds."""

from pathlib import Path

import msgspec

from jchatmind_tui.config.files import read_text
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.evals.tasks import Task

_TUNING_ROWS = 40
_REPORTING_STEP = 5
# Some of the bugs never end.
_LIMITS = """import faulthandler
import resource

faulthandler.dump_traceback_later(3, exit=True)
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
"""


class _Row(msgspec.Struct):
    """The fields of one line of the file that make a task."""

    entry_point: str
    declaration: str
    buggy_solution: str
    canonical_solution: str
    test: str


def tasks_in(path: Path) -> list[Task]:
    """A task for each line of the set's JSON Lines file."""
    lines = enumerate(read_text(path).split("\n"), 1)
    rows = [_parse(line, f"{path}, line {number}") for number, line in lines if line.strip()]
    return [_task(row, index) for index, row in enumerate(rows)]


def _parse(line: str, place: str) -> _Row:
    try:
        return msgspec.json.decode(line, type=_Row)
    except msgspec.DecodeError as error:
        raise SetupError(f"{place}: {error}. Name a folder of tasks, or HumanEvalPack's file for Python.") from None


def _task(row: _Row, index: int) -> Task:
    return Task(
        source=f"row-{index:03}",
        prompt=f"test_solution.py fails. Fix the bug in {row.entry_point}, in solution.py. Do not change the test.",
        files={
            "solution.py": row.declaration + row.buggy_solution,
            "test_solution.py": f"import limits\nfrom solution import *\n\n\n{row.test.strip()}\n",
            "limits.py": _LIMITS,
        },
        solution={"solution.py": row.declaration + row.canonical_solution},
        tags=("failing-test", _part_of(index)),
        check="python3 test_solution.py",
        exact=("test_solution.py", "limits.py"),
    )


def _part_of(index: int) -> str:
    """Which part of the set a row is in. Scores are reported only on rows that nobody has tuned on."""
    if index < _TUNING_ROWS:
        return "tuning"
    return "reporting" if index % _REPORTING_STEP == 0 else "spare"
