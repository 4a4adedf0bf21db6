"""A command runs first, on a layer, and its changes are the proposal."""

import asyncio
import json
import os
import subprocess
import sys

import pytest

from jchatmind_tui.core.events import CallFinished
from jchatmind_tui.core.proposals import Answer, Command
from jchatmind_tui.workspace.review import Review
from tests.support.actions import contents, exactly, git
from tests.support.assistant import reject, until
from tests.support.layers import shown, undo_in
from tests.support.script import calls, says
from tests.support.undo import redo
from tests.support.undo import undo as undo_turn

pytestmark = pytest.mark.usefixtures("layered")


@pytest.mark.parametrize(
    "command", ["cat a.py", "touch a.py", "cp a.py b && rm b", "sed -i s/y/z/ a.py", "mkfifo pipe"]
)
async def test_a_command_that_changes_nothing_is_not_asked_about(preview, put, project, command):
    put("a.py")
    before, assistant = exactly(project), preview(reject())

    assert (await assistant.run(command)).outcome == "ok"
    assert not assistant.questions and exactly(project) == before


async def test_a_rejected_removal_leaves_every_byte_and_time_as_it_was(preview, put, project):
    put(".gitignore", "dev.db\n")
    put("src/deep/a.py")
    put("dev.db", b"\0rows")
    before, root_time = exactly(project), project.stat().st_mtime_ns
    assistant = preview(reject("Not those"))

    result = await assistant.run("rm -rf src dev.db; echo gone")

    assert exactly(project) == before and project.stat().st_mtime_ns == root_time
    [question] = assistant.questions
    assert shown(question).keys() == {"dev.db", "src/deep/a.py"} and question.proposal.output.startswith("gone")
    assert "files that git ignores: dev.db" in question.warning
    assert result.outcome == "denied" and result.output.startswith("gone")
    assert "none of its changes were applied: dev.db, src/deep/a.py" in result.output and "Not those" in result.output


@pytest.mark.parametrize("mode", ["preview", "auto"])
async def test_the_users_ignored_files_are_part_of_undo(preview, put, project, mode):
    put(".gitignore", "*.db\ndata/\n")
    put("dev.db", b"\0rows")
    put("data/notes.txt")
    before, assistant = contents(project), preview(mode=mode)

    result = await assistant.run("echo more >> dev.db; rm -r data")

    assert result.output.endswith("[It changed: dev.db, data/notes.txt]") and not (project / "data").exists()
    undo_in(assistant, project)
    assert contents(project) == before


async def test_only_the_chosen_hunks_and_folders_land_and_the_model_is_told_which(preview, put, project):
    path = put("a.txt", "".join(f"{number}\n" for number in range(20)))
    put("old/keep.txt", "keep")
    put("old/drop.txt", "drop")

    async def choose(question):
        review = Review(question.proposal.files)
        for file, hunk in review.hunks:
            hunk.accepted = file.change.name == "old/drop.txt" or hunk.lines == ["one\n"]
        return review.answer()

    command = "sed -i 's/^1$/one/; s/^18$/many/' a.txt; rm -r old; mkdir -p node_modules/x new; touch node_modules/x/y"
    result = await preview(choose).run(command)

    assert "one" in path.read_text() and "many" not in path.read_text()
    assert contents(project).keys() == {"a.txt", "old", "old/keep.txt"}
    assert "[It changed: a.txt, old/drop.txt]" in result.output and "node_modules/: rejected" in result.output


@pytest.mark.parametrize("settings", [{"mode": "auto"}, {"allow": ("mkdir *", "touch *")}])
async def test_an_allowed_command_lands_all_that_it_did_unasked(preview, put, project, settings):
    old = put("old")
    assistant = preview(reject(), **settings)

    await assistant.run("mkdir __pycache__ && touch __pycache__/a.pyc new && touch -d 2001-01-01 old")

    assert not assistant.questions and contents(project).keys() == {"__pycache__", "__pycache__/a.pyc", "new", "old"}
    assert old.stat().st_mtime < 1e9


async def test_plan_mode_runs_a_command_and_discards_its_changes(preview, project, home):
    (home / "out").mkdir()
    assistant = preview(mode="plan", allow=("write:*",), sandbox_write=("~/out",))

    result = await assistant.run("echo seen; touch made ~/out/made")

    assert result.output.startswith("seen") and "Plan mode" in result.output and not assistant.questions
    assert not contents(project) and not contents(home / "out")


async def test_with_nobody_to_ask_nothing_lands_and_the_status_is_4(server, project, command):
    server.will(calls("execute_command", command="echo ran; touch made"), says("I could not."))

    flags = ["--mode", "preview", "--output-format", "json", "-p", "Go"]
    ended = subprocess.run([*command, *flags], cwd=project, stdin=subprocess.DEVNULL, capture_output=True)

    assert ended.returncode == 4 and json.loads(ended.stdout)["changed_files"] == [] and not contents(project)
    assert server.requests[-1].results[0].startswith("ran")


async def test_esc_drops_the_changes_of_a_previewed_command(preview, server, project):
    assistant = preview()
    running = asyncio.create_task(assistant.run("touch made /tmp/began; sleep 600"))
    await until(lambda: assistant.runtime._launcher.temporary_file("/tmp/began"))

    running.cancel()
    await asyncio.wait([running])

    assert not contents(project) and not assistant.questions
    assert "None of its changes" in assistant.events(CallFinished)[0].output


@pytest.mark.parametrize("mode", ["preview", "auto"])
async def test_pythons_rename_of_a_folder_works_and_nothing_is_done_twice(preview, put, project, mode):
    put("old/deep/a.py").chmod(0o755)
    before = exactly(project)["old/deep/a.py"]
    assistant = preview(mode=mode)
    rename = f"""{os.path.realpath(sys.executable)} -c 'import os; os.rename("old", "new")' 2>/dev/null"""

    result = await assistant.run(f"echo once | tee -a log >> /tmp/log; {rename} && cat /tmp/log")

    assert result.output.startswith("once\n[Exit status 0]") and (project / "log").read_text() == "once\n"
    assert exactly(project)["new/deep/a.py"] == before and not (project / "old").exists()
    assert not any(isinstance(question.proposal, Command) for question in assistant.questions)


async def test_an_added_folder_is_on_the_layer_too(preview, home):
    (home / "odd, name: here").mkdir()
    added = (home / "odd, name: here").resolve()

    await preview(reject(), add_dirs=(str(added),)).run(f"touch '{added}/no'")
    await preview(add_dirs=(str(added),)).run(f"touch '{added}/yes'")

    assert os.listdir(added) == ["yes"]


async def test_an_empty_project_is_empty_and_can_be_cloned_into(preview, project, home):
    (home / "origin").mkdir()
    git(home / "origin", "git init -q; echo hello > a.txt; git add .; git commit -qm first")
    assistant = preview(sandbox_read=("~/origin",))

    result = await assistant.run("ls -A; git clone -q ~/origin .")

    assert (
        result.output.startswith("[Exit status 0]") and git(project, "git status -s; git log --format=%s") == "first\n"
    )
    assert shown(assistant.questions[0]) == {".git/": "a new git repository", "a.txt": ""}


async def test_a_file_too_large_for_undo_is_named_before_the_question(preview, put, project, monkeypatch):
    monkeypatch.setattr("jchatmind_tui.changes.layers.change_set.MAX_FILE_BYTES", 100)
    put("big.bin", b"x" * 101)
    assistant = preview()

    result = await assistant.run("rm big.bin")

    assert "Deleted big.bin, beyond undo: it is too large" in assistant.questions[0].warning
    assert "beyond undo: big.bin" in result.output and not contents(project)


async def test_a_layer_on_another_disk_lands_too(preview, put, project, monkeypatch):
    rename = os.rename

    def across_disks(source, target):
        if "/upper/" in str(source):
            raise OSError(18, "Invalid cross-device link")
        rename(source, target)

    monkeypatch.setattr(os, "rename", across_disks)
    put("a")

    await preview().run(
        "echo new > a; touch -d @5 a; ln -s a b; mkdir -p node_modules/x; ln -s ../../a node_modules/x/c"
    )

    expected = {"a": b"new\n", "b": "a", "node_modules": None, "node_modules/x": None, "node_modules/x/c": "../../a"}
    assert contents(project) == expected and (project / "a").stat().st_mtime == 5


async def test_a_log_that_the_tests_write_does_not_stand_in_the_way_of_redo(preview, put):
    put(".gitignore", "*.log\n")
    assistant = preview()
    await assistant.run("echo > a")
    undo_turn(assistant)
    await assistant.run("echo > test.log")

    assert redo(assistant) == (["a"], {})


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file to any group")
async def test_a_file_that_cannot_be_copied_up_sends_the_next_command_past_the_layer(preview, put, project):
    assistant = preview(mode="auto")
    assert "again" not in (await assistant.run("echo Value too large for defined data type; false")).output
    os.chown(put("shared", ""), -1, 12345)

    first = await assistant.run("echo once >> log; echo once >> shared")
    assert "Run it again" in first.output and contents(project) == {"shared": b""}

    await assistant.run("echo once >> log; echo once >> shared")
    assert contents(project) == {"log": b"once\n", "shared": b"once\n"}


async def test_always_saves_no_rule_for_a_folder_that_was_rejected_in_the_review(preview):
    async def keep_the_last(question):
        return Answer("approved", files=question.proposal.files[-1:], account="Part.", always=True)

    assistant = preview(keep_the_last)
    await assistant.run("mkdir .venv node_modules; touch .venv/a node_modules/a")

    assert assistant.runtime.policy.permissions.saved == ["write:node_modules/"]
