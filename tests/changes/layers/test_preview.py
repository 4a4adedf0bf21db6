"""A command runs first, on a layer, and its changes are the proposal."""

import asyncio
import json
import os
import subprocess
import sys

import pytest

from jchatmind_tui import undo
from jchatmind_tui.core.events import CallFinished, FilesChanged, Noticed
from jchatmind_tui.core.proposals import Answer, Command
from jchatmind_tui.workspace.review import Review
from tests.support.actions import approve_after, contents, exactly, git
from tests.support.assistant import approve, reject, until
from tests.support.script import calls, says
from tests.support.undo import redo
from tests.support.undo import undo as undo_turn

pytestmark = pytest.mark.usefixtures("layered")


@pytest.fixture
def preview(start):
    """Starts an assistant in preview mode. Its `run` has the model run a command."""

    def preview(approver=approve, **settings):
        assistant = start(approver, **{"mode": "preview"} | settings)
        assistant.run = lambda command, **more: assistant.use("execute_command", command=command, **more)
        return assistant

    return preview


def shown(question):
    return {change.name: change.summary for change in question.proposal.files}


def undo_in(assistant, project):
    assistant.log.close()
    assert undo.run(project) == 0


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


async def test_a_file_that_stays_blocks_the_folder_that_would_replace_it(preview, put, project):
    put("a", "mine")

    async def keep_the_old_file(question):
        return Answer("approved", files=tuple(one for one in question.proposal.files if one.after), account="Part.")

    result = await preview(keep_the_old_file).run("rm a; mkdir a; echo new > a/b")

    assert contents(project) == {"a": b"mine"} and "a/b: a file or folder that stays" in result.output
    assert "It changed" not in result.output


async def test_bulk_output_is_one_line_and_one_key_allows_it_from_then_on(preview, put, project):
    put("node_modules/old/index.js")
    put("node_modules/kept/index.js")

    async def always(_question):
        return Answer("approved", always=True)

    assistant = preview(always)
    await assistant.run("cd node_modules; rm -r old; echo >> kept/index.js; mkdir new; touch new/{1..30}")
    await assistant.run("touch node_modules/more")

    assert [shown(question) for question in assistant.questions] == [
        {"node_modules/": "30 files added, 1 file changed, 1 file removed"}
    ]
    assert len(os.listdir(project / "node_modules/new")) == 30 and (project / "node_modules/more").exists()
    assert not (project / "node_modules/old").exists() and not os.listxattr(project / "node_modules/new")


async def test_caches_cause_no_question_stay_warm_and_never_reach_the_disk(preview, put, project):
    put("pkg/a.py")
    before, assistant = exactly(project), preview(reject())

    result = await assistant.run(
        "mkdir pkg/__pycache__ target; echo 1 > pkg/__pycache__/a.pyc; touch target/CACHEDIR.TAG"
    )
    await assistant.run("echo 2 >> pkg/__pycache__/a.pyc; echo 3 > target/out")
    later = await preview(reject()).run("cat pkg/__pycache__/a.pyc target/out")

    assert not assistant.questions and exactly(project) == before
    assert "do not reach the project: target]" in result.output and later.output.startswith("1\n2\n3\n")

    await assistant.run("rm -r target")
    subprocess.run(["rm", "-r", project / "pkg"], check=True)
    assert (await assistant.run("ls -A")).output == "[Exit status 0]"


async def test_a_cache_that_was_built_from_rejected_changes_is_dropped(preview, put):
    put("a.py")
    assistant = preview(reject())

    await assistant.run("echo new > a.py; mkdir __pycache__; cp a.py __pycache__/a.pyc")

    assert (await assistant.run("ls")).output == "a.py\n[Exit status 0]"


async def test_a_tag_makes_no_cache_of_the_users_folder_or_of_a_virtual_environment(preview, put):
    put("src/a.py")
    assistant = preview(reject())

    await assistant.run("touch src/CACHEDIR.TAG; echo new > src/a.py; mkdir env; touch env/{CACHEDIR.TAG,pyvenv.cfg}")

    assert shown(assistant.questions[0]).keys() == {"src/CACHEDIR.TAG", "src/a.py", "env/"}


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


@pytest.mark.parametrize("mode", ["preview", "auto"])
async def test_what_the_user_saves_while_it_runs_is_neither_overwritten_nor_taken_for_its_own(
    preview, put, project, mode
):
    put("both.txt")
    put("dir/old.txt")
    assistant = preview(mode=mode)
    command = (
        "echo its > both.txt; rm -r dir; echo its > own.txt; touch /tmp/began; until [ -e /tmp/go ]; do sleep .01; done"
    )
    running = asyncio.create_task(assistant.run(command))
    await until(lambda: assistant.runtime._launcher.temporary_file("/tmp/began"))
    for name in ("both.txt", "mine.txt", "dir/new.txt"):
        put(name, "mine")
    assistant.runtime._launcher.temporary_file("/tmp/began").with_name("go").touch()

    result = await running

    mine = dict.fromkeys(["both.txt", "mine.txt", "dir/new.txt"], b"mine")
    assert contents(project) == mine | {"own.txt": b"its\n", "dir": None}
    assert {change.name for change in assistant.events(FilesChanged)[0].files} == {"own.txt", "dir/old.txt"}
    assert "change to both.txt, dir/new.txt: it was changed on disk" in result.output
    assert [notice.code for notice in assistant.events(Noticed)] == ["not_landed"]


async def test_what_the_user_saves_while_the_diff_is_shown_stays(preview, put, project):
    put("a.txt")

    result = await preview(approve_after(lambda: [put(name, "mine") for name in ("a.txt", "b.txt")])).run(
        "echo its | tee a.txt b.txt c.txt"
    )

    assert contents(project) == {"a.txt": b"mine", "b.txt": b"mine", "c.txt": b"its\n"}
    assert "[It changed: c.txt]" in result.output


async def test_a_folder_that_became_a_link_meanwhile_leads_no_write_out(preview, project, home):
    (project / "sub").mkdir()
    (home / "out").mkdir()

    def swap():
        (project / "sub").rmdir()
        (project / "sub").symlink_to(home / "out")

    result = await preview(approve_after(swap)).run("touch sub/made")

    assert not contents(home / "out") and "replaced by a link" in result.output and "It changed" not in result.output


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


@pytest.mark.parametrize("command", ["rm -rf config", "echo x > new; mv -f new config/.env", "mv config other"])
async def test_a_secret_is_never_replaced_by_its_empty_mask(preview, put, project, command):
    secret = put("config/.env", "PASSWORD=1\n")

    result = await preview(mode="auto").run(command)

    assert secret.read_text() == "PASSWORD=1\n" and result.outcome == "failed" and not (project / "other").exists()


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


@pytest.mark.parametrize(
    "planting",
    [
        "git config core.fsmonitor ./run",
        "touch .git/hooks/pre-commit",
        "echo ../x > .git/commondir",
        "mv .git x; ln -s x .git",
    ],
)
@pytest.mark.parametrize("folder", [".", "node_modules/pkg"])
async def test_a_new_repository_that_would_run_code_does_not_land(preview, project, planting, folder):
    result = await preview(mode="auto").run(f"mkdir -p {folder}; cd {folder}; git init -q; {planting}")

    assert not os.path.lexists(project / folder / ".git") and "git would run outside the sandbox" in result.output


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


async def test_undo_leaves_a_file_that_was_moved_out_of_bulk_output(preview, put, project):
    os.utime(put("node_modules/patched.js", "my patch"), (1, 1))
    assistant = preview()

    result = await assistant.run("mv node_modules/patched.js mine.js; echo new > other.js")

    assert "mine.js (created; it was moved" in result.output
    undo_in(assistant, project)
    assert contents(project) == {"node_modules": None, "mine.js": b"my patch"}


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


@pytest.mark.parametrize("command", ["mv a a.sql", "mv -f a .env", "mv a target/", "mv .env .env.bak", "cp .env b"])
async def test_a_move_lands_whole_or_not_at_all(preview, put, project, command):
    for name in ("a", ".env", "target/CACHEDIR.TAG"):
        put(name)
    before = contents(project)

    result = await preview(deny=("write:*.sql",)).run(command)

    assert contents(project) == before and "Did not apply" in result.output


async def test_a_database_that_a_program_has_open_is_not_replaced_under_it(preview, project):
    script = (
        "import sqlite3; c = sqlite3.connect('dev.db'); c.execute('insert into t values (1)'); c.commit(); c.close()"
    )
    command = f'{os.path.realpath(sys.executable)} -c "{script}"'
    server = (
        "import sqlite3; c = sqlite3.connect('dev.db'); c.executescript('pragma journal_mode=wal; create table t(x)')"
    )
    arguments = [sys.executable, "-c", f"{server}; print(flush=True); input()"]
    with subprocess.Popen(arguments, cwd=project, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        before = exactly(project)

        assert "has this database open" in (await preview(mode="auto").run(command)).output
        assert exactly(project) == before
        program.communicate(b"\n")

    assert "It changed: dev.db" in (await preview(mode="auto").run(command)).output


@pytest.mark.parametrize("command", ["echo old > target/debug/app", "rm -r target"])
async def test_a_private_cache_gives_way_to_a_newer_one_of_the_users(preview, put, command):
    put("target/CACHEDIR.TAG")
    put("target/debug/app")
    assistant = preview(reject())
    assert "do not reach the project: target" in (await assistant.run(command)).output

    await asyncio.sleep(0.02)
    put("target/debug/draft", "new").replace(put("target/debug/app"))

    assert (await assistant.run("cat target/debug/app")).output.startswith("new")


async def test_what_git_tracks_is_never_a_cache_or_bulk_output(preview, put, project):
    put(".gitignore", "build\n.turbo\n")
    put(".turbo/config.json")
    put("tools/build/release.sh")
    git(project, "git init -q; git add -f .")
    assistant = preview()

    result = await assistant.run("echo new | tee .turbo/config.json tools/build/release.sh")

    assert result.output.endswith("[It changed: .turbo/config.json, tools/build/release.sh]")


async def test_always_saves_no_rule_for_a_folder_that_was_rejected_in_the_review(preview):
    async def keep_the_last(question):
        return Answer("approved", files=question.proposal.files[-1:], account="Part.", always=True)

    assistant = preview(keep_the_last)
    await assistant.run("mkdir .venv node_modules; touch .venv/a node_modules/a")

    assert assistant.runtime.policy.permissions.saved == ["write:node_modules/"]
