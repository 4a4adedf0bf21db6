import json
import re
import subprocess
import sys

import pytest

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.evals.history import history_path, runs_of
from jchatmind_tui.evals.judging import verify
from jchatmind_tui.evals.suites import SHIPPED, load_tasks
from jchatmind_tui.store.catalogue import open_database
from jchatmind_tui.store.transcript import stored_transcript
from jchatmind_tui.workspace.shell.access import Grants
from tests.knowledge.test_instructions import save
from tests.support.claude import hooks_of, write_settings
from tests.support.script import calls, fails, says

TASK = """
prompt = "Make x 2"
check = "grep -q 'x = 2' a.py"
files = { "a.py" = "x = 1" }
solution = { "a.py" = "x = 2" }
"""


@pytest.fixture
def evaluate(command, project):
    def evaluate(*arguments):
        ran = subprocess.run([*command, "eval", *arguments], cwd=project, capture_output=True, text=True)
        return ran.returncode, ran.stdout + ran.stderr

    return evaluate


@pytest.fixture
def tasks(tmp_path):
    for name in ("[b]first", "second"):
        save(tmp_path / f"tasks/{name}.toml", TASK)
    return tmp_path.resolve() / "tasks"


def edit(old):
    return calls("edit_file", file_path="a.py", old_string=old, new_string="x = 2")


@pytest.mark.parametrize("task", load_tasks(SHIPPED), ids=lambda task: task.name)
async def test_a_shipped_tasks_solution_passes_and_doing_nothing_fails(task):
    await verify(task, Grants())


def test_the_suite_has_24_tasks_of_which_a_third_are_held_out():
    assert (len(load_tasks(SHIPPED)), len(load_tasks(SHIPPED, ["held-out"]))) == (24, 8)


def test_tasks_are_judged_by_files_not_words_and_a_failure_can_be_replayed(evaluate, server, tasks, project, home):
    save(home / "config/jchatmind/AGENTS.md", "My own rule.")
    server.will(edit("x = 9"), edit("x = 1"), says("I give up."), says("Done! x = 2 now."))

    status, shown = evaluate(tasks)

    assert status == 0 and "✓ [b]first" in shown and "✗ second" in shown
    for line in (r"Passed .* 50%  1/2", r"First-try edits .* 0%  0/1", r"Steps +4", r"Tokens +480", r"Cost +unknown"):
        assert re.search(line, shown), shown
    assert stored_transcript(open_database(), project, re.search(r"replay (\w+)", shown)[1]).title == "Make x 2"
    assert b"My own rule" not in server.requests[0].raw and not [*project.iterdir()]


def test_the_history_is_plotted_and_outlives_a_line_cut_short(evaluate, server, tasks):
    server.will(says("No."), edit("x = 1"), says("Done."))
    evaluate(tasks, "--only", "second")
    with history_path().open("a") as history:
        history.write('\n{"time": 1')
    evaluate(tasks, "--only", "sec*")

    assert re.findall(r"(█*)░* +(\d+)%", evaluate(tasks, "--history")[1]) == [("", "0"), ("█" * 20, "100")]


def test_a_wrong_key_ends_the_run_and_is_no_score(evaluate, server, tasks):
    server.will(fails(401, "Bad key"))

    status, shown = evaluate(tasks)

    assert status == 1 and "Bad key" in shown and runs_of(str(tasks)) == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"x = 2" }', '"x = 3" }', "its own solution fails"),
        ('"x = 1" }', '"x = 2" }', "the untouched project passes"),
        ('files = { "a.py"', 'files = { "../a.py"', "outside the project"),
        ("check =", "chek =", "chek"),
        ('"Make x 2"', '"Make', "line 2"),
    ],
)
async def test_an_unsound_task_is_refused_by_name(tasks, old, new, words):
    save(tasks / "second.toml", TASK.replace(old, new))

    with pytest.raises(SetupError, match=f"second.toml.*{words}"):
        await verify(*load_tasks(tasks, ["second"]), Grants())


def test_verifying_needs_no_model(tasks):
    ran = subprocess.run(
        [sys.executable, "-m", "jchatmind_tui", "eval", tasks, "--verify"], capture_output=True, text=True
    )

    assert (ran.returncode, "2 tasks: each solution passes" in " ".join(ran.stdout.split())) == (0, True)


def test_the_users_hooks_do_not_run(evaluate, server, tasks, home):
    write_settings(home, hooks=hooks_of("Stop", f"touch {home}/ran"))
    server.will(edit("x = 1"), says("Done."))

    assert "✓ second" in evaluate(tasks, "--only", "second")[1]
    assert not (home / "ran").exists()


ROW = {
    "entry_point": "double",
    "declaration": "def double(x):\n",
    "buggy_solution": "    while True:\n        pass\n",
    "canonical_solution": "    return 2 * x\n",
    "test": "def check(f):\n    assert f(5) == 10\n\ncheck(double)",
}


async def test_humanevalpack_is_imported_with_its_parts_and_a_bug_that_never_ends_fails(tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text("\ufeff" + f"{json.dumps(ROW)}\r\n" * 51)

    assert [task.name for task in load_tasks(path, ["reporting"])] == ["row-040", "row-045", "row-050"]
    assert len(load_tasks(path, ["tuning"])) == 40
    await verify(load_tasks(path)[0], Grants())


def test_another_file_is_refused_with_its_line(tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text(f"{json.dumps(ROW)}\n{{}}\n")

    with pytest.raises(SetupError, match=r"rows.jsonl, line 2: .*entry_point.*HumanEvalPack"):
        load_tasks(path)
