"""Changes that must not land, since they would lose data or run code."""

import asyncio
import os
import subprocess
import sys

import pytest

from jchatmind_tui.core.events import FilesChanged, Noticed
from jchatmind_tui.core.proposals import Answer
from tests.support.actions import approve_after, contents, exactly
from tests.support.assistant import until

pytestmark = pytest.mark.usefixtures("layered")


async def test_a_file_that_stays_blocks_the_folder_that_would_replace_it(preview, put, project):
    put("a", "mine")

    async def keep_the_old_file(question):
        return Answer("approved", files=tuple(one for one in question.proposal.files if one.after), account="Part.")

    result = await preview(keep_the_old_file).run("rm a; mkdir a; echo new > a/b")

    assert contents(project) == {"a": b"mine"} and "a/b: a file or folder that stays" in result.output
    assert "It changed" not in result.output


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


@pytest.mark.parametrize("command", ["rm -rf config", "echo x > new; mv -f new config/.env", "mv config other"])
async def test_a_secret_is_never_replaced_by_its_empty_mask(preview, put, project, command):
    secret = put("config/.env", "PASSWORD=1\n")

    result = await preview(mode="auto").run(command)

    assert secret.read_text() == "PASSWORD=1\n" and result.outcome == "failed" and not (project / "other").exists()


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
