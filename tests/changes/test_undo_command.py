"""`jchatmind-tui undo` and `redo`."""

import subprocess

import pytest
from click.testing import CliRunner

from jchatmind_tui.changes.timeline import Timeline
from jchatmind_tui.changes.undo import plan_next
from jchatmind_tui.cli import commands
from jchatmind_tui.core.events import Noticed
from jchatmind_tui.core.threads import StoppedError
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.support.assistant import Assistant
from tests.support.undo import redo, tree, undo


@pytest.fixture
def shell(project):
    return lambda *arguments: CliRunner().invoke(commands, [*arguments, "-C", str(project)])


@pytest.fixture
def command(start):
    """Has the model run a command, in a conversation that is then closed."""

    async def run(script):
        assistant = start()
        await assistant.use("execute_command", command=script)
        assistant.log.close()

    return run


@pytest.fixture
def git(project, put):
    def run(words):
        identity = "-c user.name=A -c user.email=a@b"
        subprocess.run(f"git {identity} {words}", shell=True, cwd=project, check=True, capture_output=True)

    put("a.py", "old\n")
    for words in ("init", "add .", "commit -m 1"):
        run(words)
    return run


async def test_a_dry_run_changes_nothing_and_undo_says_how_to_redo(command, shell, project, put):
    put("a.py", "old\n")
    before = tree(project)
    await command("echo new > a.py; echo > b.py")
    after = tree(project)

    assert shell("undo", "--dry-run").stdout == "Would restore a.py\nWould remove b.py\n" and tree(project) == after
    assert "jchatmind-tui redo" in shell("undo").stderr and tree(project) == before
    assert shell("redo", "--dry-run").stdout.count("Would restore") == 2 and tree(project) == before
    assert shell("redo").exit_code == 0 and tree(project) == after
    assert "nothing to redo" in shell("redo").stderr


async def test_redo_retraces_undos_across_conversations(command, shell):
    await command("echo > a")
    await command("echo > b")

    outputs = [shell(name).stdout for name in ("undo", "undo", "redo", "redo")]

    assert outputs == ["Removed b\n", "Removed a\n", "Restored a\n", "Restored b\n"]


@pytest.mark.parametrize("futile_undos", [1, 3])
async def test_an_undo_that_changed_nothing_uses_up_nothing(command, shell, git, project, futile_undos):
    await command("echo new > a.py")
    git("stash")
    outputs = [shell("undo") for _ in range(futile_undos)]
    git("stash pop")

    assert "nothing was changed or used up" in outputs[0].stderr
    assert shell("undo").stdout == "Restored a.py\n" and (project / "a.py").read_text() == "old\n"


async def test_an_undo_uses_up_only_the_files_that_it_restored(command, shell, git):
    await command("echo new > a.py; echo > untracked.py")
    git("stash")
    assert shell("undo").stdout == "Removed untracked.py\n"
    git("stash pop")

    assert shell("undo").stdout == "Restored a.py\n"


async def test_a_turn_that_was_reverted_by_hand_does_not_block_the_one_before(command, shell, git):
    await command("echo > earlier")
    await command("echo new > a.py")
    git("checkout a.py")

    assert [shell("undo").stdout for _ in range(2)] == ["", "Removed earlier\n"]


async def test_neither_a_futile_undo_nor_an_ignored_file_stands_in_the_way_of_redo(no_layer, start, put):
    put(".gitignore", "*.log\n")
    assistant = start()
    await assistant.use("execute_command", command="echo > a")
    undo(assistant)
    await assistant.use("execute_command", command="echo > test.log")
    undo(assistant)

    assert redo(assistant) == (["a"], {})


@pytest.mark.parametrize("by", ["undo", "redo"])
async def test_one_that_is_stopped_halfway_says_so_and_the_next_does_the_rest(start, project, by):
    def stop_after_two(done, _total):
        if done == 2:
            raise StoppedError

    assistant = start()
    await assistant.use("execute_command", command="for n in 1 2 3 4 5; do echo $n > $n; done")
    if by == "redo":
        undo(assistant)
    timeline = Timeline(assistant.log.entries)
    restoration = plan_next(project, timeline.turns if by == "undo" else timeline.undos, by, assistant.log.contents)

    restoration.write(stop_after_two)
    restoration.record(assistant.log)

    assert assistant.events(Noticed)[-1] == Noticed("undo_stopped", {"count": 3, "command": by})
    assert (undo if by == "undo" else redo)(assistant) == (["3", "4", "5"], {})


async def test_a_conversation_continues_and_can_be_undone_after_its_folder_is_renamed(server, project, put):
    put("a.py", "old\n")
    first = Assistant(server, project)
    await first.use("remember", key="style", value="tabs, always")
    await first.use("execute_command", command="echo new > a.py")
    await first.runtime.aclose()
    renamed = project.rename(project.with_name("renamed"))

    second = Assistant(server, renamed, choice=ConversationChoice(id=first.log.id))
    restored = undo(second)
    await second.use("list_dir")
    await second.runtime.aclose()

    assert restored == (["a.py"], {}) and (renamed / "a.py").read_text() == "old\n"
    assert "tabs, always" in server.requests[-1].messages[0]["content"]
    assert first.log.id in CliRunner().invoke(commands, ["sessions", "-C", str(renamed)]).stdout
