"""Landing a layer gives what the command would have done directly, also across a crash."""

import os
import random
import shutil
import signal
import subprocess
import sys

import pytest

from jchatmind_tui import undo
from jchatmind_tui.store.catalogue import ConversationChoice
from jchatmind_tui.workspace.shell.folders import lasting_folder
from tests.support.actions import contents, exactly
from tests.support.script import calls, says

pytestmark = pytest.mark.usefixtures("layered")
NAMES = ["a", "b", "中 文", "c"]
RENAME = f"{os.path.realpath(sys.executable)} -IS -c 'import os, sys; os.rename(*sys.argv[1:])'"
# Not of a folder into itself, where cp stops at a point that depends on the order of the inodes.
COPY = "case {1} in {0}/*) ;; *) cp -aT {0} {1};; esac"
OPERATIONS = [
    *("echo {n} >> {0}.db", "rm -f {0}.db", "mv -T {0}.db {1}"),
    *("echo {n} > {0}", "echo {n} >> {0}", ": > {0}", "rm -f {0}", "rm -rf {0}", "mkdir -p {0}", "rmdir {0}"),
    *("mv -T {0} {1}", RENAME + " {0} {1}", RENAME + " {0} {1}", COPY, "ln -sT {name} {0}"),
    *(
        "[ -f {0} ] && chmod 755 {0}",
        "touch {0}",
        "sed -i s/1/2/ {0}",
        "rm -rf {0}; mkdir {0}",
        "rm -rf {0}; echo > {0}",
    ),
]
# The program kills itself just before its Nth step of a landing.
KILLED_AT_STEP = """
import itertools, os, sys
from jchatmind_tui.changes.layers import landing
from jchatmind_tui.cli import main
take, count, last = landing._take, itertools.count(), int(sys.argv.pop(1))
landing._take = lambda *step: os.kill(os.getpid(), 9) if next(count) == last else take(*step)
main()
"""


def random_tree(dice, folder, depth=0):
    for name in dice.sample(NAMES, dice.randint(0 if depth else 3, 4)):
        kind = dice.choice(["file", "file", "link", *["folder"] * 3 * (depth < 2)])
        if kind == "folder":
            (folder / name).mkdir()
            random_tree(dice, folder / name, depth + 1)
        elif kind == "link":
            (folder / name).symlink_to(dice.choice(NAMES))
        else:
            (folder / name).write_text(f"{dice.randrange(20)}\n")
        if dice.random() < 0.3:
            (folder / f"{name}.db").write_text("ignored\n")


def random_script(dice):
    def path():
        return "'" + "/".join(dice.choices(NAMES, k=dice.choice([1, 1, 2, 2, 3]))) + "'"

    lines = (dice.choice(OPERATIONS).format(path(), path(), n=n, name=f"'{dice.choice(NAMES)}'") for n in range(14))
    return "exec 2>/dev/null\n" + "\n".join(lines) + "\ntrue"


def tree(folder):
    return {name: (content, mode) for name, (content, mode, _) in exactly(folder).items()}


@pytest.mark.seeds(quick=20, long=600)
async def test_landing_gives_the_same_tree_as_running_directly_and_undo_restores_the_original(start, project, seed):
    dice = random.Random(seed)
    random_tree(dice, project)
    (project / ".gitignore").write_text("*.db\n")
    direct = shutil.copytree(project, project.with_name("direct"), symlinks=True)
    original, script = tree(project), random_script(dice)
    subprocess.run(["bash", "-c", script], cwd=direct, check=True)
    assistant = start(mode=dice.choice(["preview", "auto"]))

    result = await assistant.use("execute_command", command=script)

    assert result.outcome == "ok" and tree(project) == tree(direct), script
    assistant.log.close()
    undo.run(project)
    assert tree(project) == original, script


@pytest.mark.parametrize("step", range(7))
async def test_a_landing_that_is_killed_at_any_step_is_completed_and_can_be_undone(start, server, put, project, step):
    put("old/a.txt", "a")
    put("edited.txt", "1")
    before = contents(project)
    script = "mv old new; echo 2 > edited.txt; mkdir -p node_modules/x; touch node_modules/x/y"
    server.will(calls("execute_command", command=script))
    flags = [str(step), "--base-url", server.url, "-m", "scripted", "--mode", "auto", "-p", "Go"]

    killed = subprocess.run([sys.executable, "-c", KILLED_AT_STEP, *flags], cwd=project, stdin=subprocess.DEVNULL)
    assistant = start(choice=ConversationChoice(latest=True))

    installed = {"node_modules": None, "node_modules/x": None, "node_modules/x/y": b""}
    assert killed.returncode == -signal.SIGKILL
    assert contents(project) == {"new": None, "new/a.txt": b"a", "edited.txt": b"2\n"} | installed
    assert not list(lasting_folder(project).glob("run-*"))
    server.will(says("Resumed."))
    assert await assistant.turn() == "answered"
    assistant.log.close()
    undo.run(project)
    assert contents(project) == before | installed


async def test_completing_a_landing_leaves_what_the_user_saved_after_the_crash(start, server, put, project):
    put("a")
    put("b")
    server.will(calls("execute_command", command="echo its | tee a b"))
    flags = ["0", "--base-url", server.url, "-m", "scripted", "--mode", "auto", "-p", "Go"]
    subprocess.run([sys.executable, "-c", KILLED_AT_STEP, *flags], cwd=project, stdin=subprocess.DEVNULL)
    put("a", "mine")

    start()

    assert contents(project) == {"a": b"mine", "b": b"its\n"}
