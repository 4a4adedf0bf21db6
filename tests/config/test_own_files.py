"""The product never opens its own files as if they were the project's, and copies no secret unasked."""

import os
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from jchatmind_tui.config.folders import config_folder, data_folder, store_path
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.events import CallFinished
from jchatmind_tui.tui.panes.completion import FileCompleter
from tests.support.actions import deleting, editing, in_turn, moving, reading, together, writing
from tests.support.assistant import Assistant, reject
from tests.support.script import call, calls, says
from tests.support.terminal import COMMAND

KEY = f"-----BEGIN PRIVATE KEY-----\n{'swordfish1' * 6}\n-----END PRIVATE KEY-----\n"
# SQLite holds these bytes of the database, and of its shared-memory file, while it has them open.
LOCK_PROBE = """
import fcntl, sys
for suffix, offset in (("", 0x40000002), ("-shm", 128)):
    try:
        fcntl.lockf(open(sys.argv[1] + suffix, "r+b"), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
    except OSError:
        print("held")
"""


def store_is_locked():
    probe = subprocess.run([sys.executable, "-c", LOCK_PROBE, store_path()], capture_output=True, text=True, check=True)
    return probe.stdout.split() == ["held", "held"]


def stored_bytes(assistant):
    rows = assistant.runtime._database.query("SELECT compressed FROM contents")
    return b"".join(zlib.decompress(compressed) for (compressed,) in rows)


def everything_that_reads(name):
    return [
        reading(name),
        editing(name),
        writing(name),
        moving(name, "moved"),
        deleting(name),
        call("search", pattern="SQLite"),
        call("search", pattern="SQLite", path=name),
        call("list_dir", pattern="*"),
        call("retrieve", query="SQLite"),
        call("execute_command", command="true"),
    ]


@pytest.fixture
async def at_home(server, home):
    assistant = Assistant(server, home.resolve())
    yield assistant
    await assistant.runtime.aclose()


def test_the_probe_notices_a_lost_lock(at_home):
    assert store_is_locked()

    store_path().read_bytes()

    assert not store_is_locked()


@pytest.mark.parametrize("rules", ["", "data/\n"], ids=["tracked", "ignored"])
async def test_started_at_home_nothing_opens_or_lists_the_store(at_home, home, rules):
    (home / ".gitignore").write_text(rules)
    completer = FileCompleter()
    completer.boundary = at_home.runtime.boundary

    await in_turn(at_home, *everything_that_reads("data/jchatmind/conversations.db"))

    outcomes = [result.outcome for result in at_home.events(CallFinished)]
    assert outcomes == ["denied"] * 5 + ["ok", "denied", "ok", "ok", "ok"]
    assert completer.suggestions("@conversations") == []
    assert store_is_locked() and b"SQLite" not in stored_bytes(at_home)


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("suffix", ["", "-shm"])
@pytest.mark.parametrize(
    "name", ["a.txt", ".gitignore", ".git", ".git/config", ".env", "AGENTS.md", ".venv/pyvenv.cfg", ".mcp.json"]
)
async def test_no_link_under_any_name_leads_to_opening_the_store(start, project, link, suffix, name):
    assistant = start(add_dirs=(str(data_folder().parent.parent),))
    (project / name).parent.mkdir(exist_ok=True)
    link(f"{store_path()}{suffix}", project / name)

    await in_turn(assistant, *everything_that_reads(name))
    assistant.runtime.project_context.reload()
    Launch(project, {}, os.environ).warnings()

    assert store_is_locked()


async def test_a_hard_link_to_the_saved_keys_is_neither_read_nor_stored(start, server, project):
    config_folder().mkdir(parents=True)
    (config_folder() / "credentials.toml").write_text('"https://a.example" = "swordfish"\n')
    os.link(config_folder() / "credentials.toml", project / "notes.txt")
    assistant = start()

    await together(assistant, reading("notes.txt"), call("search", pattern="."), call("execute_command", command=":"))

    assert not any(b"swordfish" in request.raw for request in server.requests)
    assert b"swordfish" not in stored_bytes(assistant)


async def test_our_settings_are_protected_in_any_letter_case(at_home):
    result = await in_turn(at_home, writing("CONFIG/JChatMind/config.toml"))

    assert result.outcome == "denied" and "own files" in result.output


@pytest.mark.parametrize(
    ("name", "content"),
    [(".ssh/id_ed25519", "swordfish"), (".env", "A=swordfish"), (".bash_history", "swordfish"), ("deploy", KEY)],
)
async def test_no_secret_is_copied_into_the_store_unasked(start, put, name, content):
    put(name, content), put("a.py", "ordinary")
    assistant = start(reject(), mode="auto", allow=("unconfined:touch *",))

    await in_turn(
        assistant,
        call("execute_command", command=f"touch {name}", unconfined=True),
        deleting(name),
        moving(name, "notes.txt"),
    )

    assert b"ordinary" in stored_bytes(assistant) and b"swordfish" not in stored_bytes(assistant)


async def test_two_instances_one_of_them_at_home_lose_nothing(at_home, server, project):
    def run(*arguments):
        return subprocess.run([*COMMAND, *arguments], cwd=project, stdin=subprocess.DEVNULL, capture_output=True)

    for number in range(2):
        await at_home.use("execute_command", command=f"echo {number} > note.txt")
        run("sessions")
        server.will(calls("execute_command", command=f"echo {number} > a"), says("Done."))
        run("-p", f"Other {number}", "--mode", "auto", "-m", "scripted", "--base-url", server.url)

    listed = run("sessions", "--all").stdout.decode()
    assert "Other 0" in listed and "Other 1" in listed and at_home.log.id in listed
    with closing(sqlite3.connect(store_path())) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_starting_at_home_or_above_warns_and_starting_in_a_project_does_not(home, project):
    for folder in (home.resolve(), Path("/")):
        assert f"The project folder is {folder}, " in Launch(folder, {}, os.environ).warnings()
    assert Launch(project, {}, os.environ).warnings() == ""
