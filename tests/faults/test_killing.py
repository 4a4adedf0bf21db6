"""kill -9, at any moment of a turn that streams, writes and runs commands."""

import contextlib
import json
import os
import random
import subprocess
import time
from subprocess import DEVNULL, PIPE

import psutil
import pytest

from jchatmind_tui import undo
from jchatmind_tui.core.events import CallFinished, FilesChanged
from jchatmind_tui.core.proposals import digest_of
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.support.assistant import until
from tests.support.script import call, calls, says, step
from tests.support.server import ScriptedServer
from tests.support.terminal import COMMAND

OLD = {"big.txt": "old\n" * 50_000, "small.txt": "one\n", "doomed.txt": "bye\n", "tally.txt": ""}
NEW = {"big.txt": "new\n" * 50_000, "small.txt": "one more\n", "deep/made.txt": "made\n" * 20_000}
TALLIES = ["", "a\n", "a\nb\n", "a\nb\nc\n"]
TURN = [
    step(
        call("edit_file", file_path="big.txt", old_string="old", new_string="new", replace_all=True),
        call("edit_file", file_path="small.txt", old_string="one", new_string="one more"),
        call("write_file", file_path="deep/made.txt", content=NEW["deep/made.txt"]),
        text="Thinking aloud. " * 300,
    ),
    calls("execute_command", command="sleep 600 & echo a >> tally.txt; sleep 0.1; echo b >> tally.txt"),
    calls("delete_file", file_path="doomed.txt"),
    calls("execute_command", command="sleep 600 & echo c >> tally.txt; sleep 0.1", unconfined=True),
    says("Done. " * 300),
]
FLAGS = ["-m", "scripted", "--mode", "auto", "--output-format", "stream-json"]
EVENTS_IN_THE_TURN = 32


def everything_in(project):
    return {str(path.relative_to(project)): path.is_file() and path.read_text() for path in project.rglob("*")}


def processes_in(project):
    return [process for process in psutil.process_iter(["cwd", "name"]) if process.info["cwd"] == str(project)]


@contextlib.contextmanager
def running(project, *replies, flags=()):
    """On a server of its own, whose script need not run out."""
    commands = [json.loads(arguments).get("command") for reply in replies for _, arguments in reply.calls]
    rules = [f"--allow=unconfined:{command}" for command in commands if command]
    with ScriptedServer() as server:
        command = [*COMMAND, *FLAGS, *flags, *rules, "--base-url", server.will(*replies).url, "-p", "Go"]
        with subprocess.Popen(command, cwd=project, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL) as process:
            try:
                yield process
            finally:
                process.kill()
                server.shutdown()


@pytest.fixture(autouse=True)
def old_files(project):
    for name, text in OLD.items():
        (project / name).write_text(text)


def test_left_alone_the_turn_does_all_that_it_can_be_killed_in(project):
    with running(project, *TURN) as process:
        assert len(process.stdout.readlines()) == EVENTS_IN_THE_TURN + 1

    assert everything_in(project) == NEW | {"deep": False, "tally.txt": TALLIES[-1]}


@pytest.mark.seeds(quick=6, long=200)
async def test_a_turn_that_is_killed_at_any_moment_loses_nothing(project, server, start, seed):
    dice = random.Random(seed)
    with running(project, *TURN) as process:
        for _ in range(dice.randrange(2, EVENTS_IN_THE_TURN)):
            process.stdout.readline()
        time.sleep(dice.choice([0.002, 0.02, 0.2]) * dice.random())
    await until(lambda: not processes_in(project))

    server.will(says("Resumed."))
    assistant = start(choice=ConversationChoice(latest=True))
    left = everything_in(project)
    assert left.pop("tally.txt") in TALLIES
    assert all(text is False or text in (OLD.get(name), NEW.get(name)) for name, text in left.items() if name != "deep")
    assert left.keys() <= {*OLD, *NEW, "deep"} and {"big.txt", "small.txt"} <= left.keys()

    before = everything_in(project)
    assert await assistant.turn() == "answered" and server.requests[0].messages[1]["content"].startswith("Go")
    assert everything_in(project) == before

    assistant.log.close()
    assert undo.run(project) == 0
    assert everything_in(project) == OLD


async def test_undo_covers_a_command_that_was_cut_short_but_not_what_the_user_did_afterwards(project, start):
    command = "echo a >> tally.txt; rm doomed.txt; mkdir made; echo x > made/x; sleep 600"
    with running(project, calls("execute_command", command=command, unconfined=True)):
        await until((project / "made/x").exists)
    await until(lambda: not processes_in(project))
    time.sleep(1.1)
    (project / "small.txt").write_text("mine\n")
    (project / "my folder").mkdir()

    assert undo.run(project) == 0

    assert everything_in(project) == OLD | {"small.txt": "mine\n", "my folder": False}
    assistant = start(choice=ConversationChoice(latest=True))
    assert [event.by for event in assistant.events(FilesChanged)] == ["command", "undo"]
    assert assistant.events(CallFinished)[0].outcome == "unknown"


async def test_a_denied_file_that_a_killed_command_wrote_is_not_copied_into_the_store(project, start):
    command = "echo ordinary > a.txt; echo private > patients.$(echo csv); touch written; sleep 600"
    with running(project, calls("execute_command", command=command, unconfined=True), flags=["--deny=read:*.csv"]):
        await until((project / "written").exists)
    await until(lambda: not processes_in(project))

    contents = start(choice=ConversationChoice(latest=True)).log.contents

    assert contents.missing([digest_of(b"ordinary\n"), digest_of(b"private\n")]) == {digest_of(b"private\n")}


async def test_a_command_that_was_cut_short_on_a_layer_has_changed_nothing(layered, project, start):
    with running(project, calls("execute_command", command="echo a >> tally.txt; rm doomed.txt; sleep 600")):
        await until(lambda: any(process.info["name"] == "sleep" for process in processes_in(project)))
    await until(lambda: not processes_in(project))

    assistant = start(choice=ConversationChoice(latest=True))

    assert everything_in(project) == OLD and not assistant.events(FilesChanged)


async def test_a_write_that_was_cut_short_leaves_no_draft(project, server, start, monkeypatch):
    def die(*_):
        raise SystemExit

    server.will(calls("write_file", file_path="deep/made.txt", content="made"))
    with monkeypatch.context() as crash:
        for name, stand_in in {"workspace.writing._quietly": id, "agent.loop.end_turn": lambda *_, **__: None}.items():
            crash.setattr(f"jchatmind_tui.{name}", stand_in)
        crash.setattr(os, "fsync", die)
        first = start()
        with pytest.raises(SystemExit):
            await first.turn()
    first.log.close()
    assert len([*project.glob(".jchatmind-*")]) == 1

    start(choice=ConversationChoice(latest=True))

    assert everything_in(project) == OLD
