"""A disk that is full or read-only, a folder that is gone, a store that is locked or damaged, and several instances."""

import asyncio
import contextlib
import resource
import shutil
import sqlite3
import subprocess
from subprocess import DEVNULL, PIPE

import pytest

from jchatmind_tui.config.folders import data_folder
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import FilesChanged, UserSpoke
from jchatmind_tui.store.catalogue import listings, open_database
from jchatmind_tui.store.database import Database
from tests.support.assistant import until
from tests.support.script import calls, says
from tests.support.terminal import COMMAND, CTRL_Q


@pytest.fixture
def store():
    return data_folder() / "conversations.db"


@pytest.fixture
def command(server):
    return [*COMMAND, "--base-url", server.url, "-m", "scripted"]


def finish(command, folder):
    return subprocess.run(command, cwd=folder, input="", capture_output=True, text=True)


def fill_the_disk(pid=0, room=0):
    """To that process, no file can then be written past `room` bytes."""
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))


def make_room(pid=0):
    fill_the_disk(pid, resource.RLIM_INFINITY)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
class TestAFullDisk:
    @pytest.mark.parametrize("events_until_full", range(1, 16))
    async def test_at_any_event_stops_the_turn_and_with_room_the_conversation_goes_on(
        self, start, server, project, events_until_full
    ):
        (project / "a.txt").write_text("old")
        edit = calls("edit_file", file_path="a.txt", old_string="old", new_string="new")
        server.will(edit, calls("execute_command", command="echo ran >> log.txt"), says("Done."))
        assistant = start()
        assistant.log.follow(lambda _: len(assistant.log.entries) == events_until_full and fill_the_disk())

        try:
            with pytest.raises(SetupError, match="disk has room"):
                await assistant.turn("Go")
        finally:
            make_room()
        events_until_full, server.script = 0, [says("Again.")]

        assert await assistant.turn() == "answered"
        assert [event.text for event in assistant.events(UserSpoke)] == ["Go", "Go on"]
        changed = {file.name for event in assistant.events(FilesChanged) for file in event.files}
        assert {path.name for path in project.iterdir() if path.read_text() != "old"} <= changed

    def test_hands_the_message_back_and_prints_it_on_leaving(self, terminal):
        app = terminal()
        fill_the_disk(app.process.pid)
        app.type("My only copy\r")
        app.sees("Cannot use the conversation store")
        app.type(CTRL_Q)

        assert app.exit_status() == 0 and b"My only copy" in app.raw.rpartition(b"\x1b[?1049l")[2]


@pytest.mark.usefixtures("sandboxed")
def test_a_read_only_home_is_named_and_the_advice_works(command, server, project, home, tmp_path, monkeypatch):
    server.will(says("Hello."))
    read_only = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", home, home, *command, "-p", "Hi"]

    refused = finish(read_only, project)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "elsewhere"))

    assert refused.returncode == 2 and "Read-only" in refused.stderr and "XDG_DATA_HOME" in refused.stderr
    assert finish(read_only, project).stdout == "Hello.\n"


def test_a_start_in_a_deleted_folder_is_refused(command, project):
    ran = finish(["sh", "-c", 'rmdir "$PWD" && exec "$@"', "sh", *command, "-p", "Hi"], project)

    assert ran.returncode == 2 and "has been deleted" in ran.stderr


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("write_file", {"file_path": "a/b.txt", "content": "x"}),
        ("list_dir", {}),
        ("execute_command", {"command": "touch x"}),
    ],
)
async def test_a_project_that_is_deleted_meanwhile_is_not_made_again(start, project, name, arguments):
    assistant = start()
    shutil.rmtree(project)

    assert (await assistant.use(name, **arguments)).outcome == "failed" and not project.exists()


async def test_a_locked_store_keeps_the_message_until_it_is_free(start, server, store, monkeypatch):
    monkeypatch.setattr("jchatmind_tui.store.database._BUSY_SECONDS", 0.01)
    server.will(says("Free."))
    assistant = start()

    with contextlib.closing(sqlite3.connect(store)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(SetupError, match="Another program holds it"):
            await assistant.turn("Mine")

    assert await assistant.agent.run_turn() == "answered" and server.requests[0].last == "Mine"


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"not a database" * 100, lambda data: data[: len(data) // 2], lambda data: data[:200] + b"\xff" * 9000],
)
def test_a_damaged_store_is_set_aside_as_it_was_and_a_new_one_begun(command, server, project, store, damage):
    open_database().close()
    store.write_bytes(damaged := damage(store.read_bytes()))
    server.will(says("Hello."))

    ran = finish([*command, "-p", "Hi"], project)

    [kept] = store.parent.glob("damaged-*/conversations.db")
    assert ran.stdout == "Hello.\n" and str(kept.parent) in ran.stderr and kept.read_bytes() == damaged


async def test_damage_that_shows_only_later_is_set_aside_then(command, server, project, store):
    server.will(says("Hello."), says("Afresh."))
    finish([*command, "-p", "Hi"], project)
    with contextlib.closing(Database(store)) as database:
        [(page,)] = database.query("SELECT rootpage FROM sqlite_master WHERE name = 'events'")
    damaged = bytearray(store.read_bytes())
    damaged[(page - 1) * 4096 : page * 4096] = b"\xff" * 4096
    store.write_bytes(damaged)

    first, second = (finish([*command, "-c", "-p", "More"], project) for _ in range(2))

    assert first.returncode == 2 and "set aside" in first.stderr and second.stdout == "Afresh.\n"
    assert [kept.read_bytes() for kept in store.parent.glob("damaged-*/conversations.db")] == [damaged]


async def test_the_app_says_where_a_damaged_store_went(app, store):
    store.parent.mkdir(parents=True)
    store.write_text("not a database" * 100)

    async with app() as user:
        await user.sees("The conversation store was damaged")


async def test_a_store_that_is_deleted_meanwhile_is_not_written_to_in_vain(start, store):
    assistant = start()
    store.unlink()

    with pytest.raises(SetupError, match="moved or deleted"):
        await assistant.turn("Mine")
    assert assistant.agent.inbox == ["Mine"]


def test_a_store_from_a_newer_version_is_left_as_it_is(command, project, store):
    with contextlib.closing(open_database()) as database:
        database.query("PRAGMA user_version = 999")
    before = store.read_bytes()

    ran = finish([*command, "-p", "Hi"], project)

    assert ran.returncode == 2 and "Upgrade" in ran.stderr and store.read_bytes() == before


def test_instances_that_start_together_on_a_new_store_each_keep_their_own(command, server, project):
    def follow(request):
        name = request.messages[1]["content"]
        return says(name) if request.results else calls("write_file", file_path=name, content=name)

    names = [f"file{number}" for number in range(5)]
    server.will(*[follow] * 2 * len(names))
    options = {"cwd": project, "stdin": DEVNULL, "stdout": PIPE, "text": True}
    processes = [subprocess.Popen([*command, "--mode", "edit", "-p", name], **options) for name in names]

    assert [process.communicate()[0].strip() for process in processes] == names
    assert [(project / name).read_text() for name in names] == names
    assert sorted(listing.title for listing in listings(open_database(), project)) == names


@pytest.mark.usefixtures("sandboxed")
async def test_one_instances_command_ending_does_not_let_anothers_write_settings(no_layer, start, server, project):
    first, second = start(), start()
    wait = "touch {0}; until [ -e {0}.go ]; do sleep 0.01; done; "
    server.will(calls("execute_command", command=wait.format("one")))
    server.will(calls("execute_command", command=wait.format("two") + "echo {} > .mcp.json"), *[says("Done.")] * 2)

    one = asyncio.create_task(first.turn())
    await until((project / "one").exists)
    two = asyncio.create_task(second.turn())
    await until((project / "two").exists)
    for name, turn in (("one.go", one), ("two.go", two)):
        (project / name).touch()
        await turn

    assert not (project / ".mcp.json").exists()
