import asyncio
import os
import random
import subprocess

import pytest
from click.testing import CliRunner

from jchatmind_tui.changes.timeline import Timeline
from jchatmind_tui.changes.undo import Restoration
from jchatmind_tui.cli import commands
from jchatmind_tui.core.events import FilesChanged, Rewound
from tests.support.script import call, calls, says, step
from tests.support.undo import carry_out, redo, revert, tree, undo


def edit(name, old, new):
    return {"file_path": name, "old_string": old, "new_string": new}


async def test_a_turn_of_tools_and_commands_is_undone_and_redone_exactly_and_git_is_untouched(start, server, project):
    (project / "gbk.txt").write_bytes("# 你好，世界\r\nx = 1".encode("gbk"))
    (project / "run.sh").write_text("echo\n")
    (project / "run.sh").chmod(0o750)
    (project / "old/empty").mkdir(parents=True)
    (project / "old/data.bin").write_bytes(bytes(range(256)))
    (project / "swap").write_text("a file")
    subprocess.run("git init -q && git add gbk.txt", shell=True, cwd=project, check=True)
    before = tree(project)
    script = "rm -r old swap; mkdir swap; echo in > swap/x; chmod 600 run.sh; ln -s gbk.txt link; echo 2 >> new/deep/f"
    tools = call("edit_file", **edit("gbk.txt", "1", "2")), call("write_file", file_path="new/deep/f", content="1")
    server.will(step(*tools), calls("execute_command", command=script), says("Done."))
    assistant = start()
    await assistant.turn()
    after = tree(project)

    assert not undo(assistant)[1] and tree(project) == before != after
    assert not redo(assistant)[1] and tree(project) == after
    assert not undo(assistant)[1] and tree(project) == before


async def test_a_file_that_the_user_changed_since_is_left_and_only_the_rest_is_reported(start, server, project):
    server.will(step(*(call("write_file", file_path=name, content="model") for name in "ab")), says("Ok."), says("Hm."))
    assistant = start()
    await assistant.turn()
    (project / "a").write_text("user")

    assert undo(assistant) == (["b"], {"a": "it has been changed since"})

    await assistant.turn()
    assert (project / "a").read_text() == "user" and "undid the changes to: b]" in server.requests[-1].last


async def test_the_users_edit_in_the_middle_of_a_turn_is_a_conflict_too(start, server, project):
    (project / "a").write_text("1\n")

    def meanwhile(_request):
        (project / "a").write_text("2\nuser\n")
        return calls("edit_file", **edit("a", "2", "3"))

    server.will(calls("edit_file", **edit("a", "1", "2")), meanwhile, says("Ok."))
    assistant = start()
    await assistant.turn()

    assert "a" in undo(assistant)[1] and (project / "a").read_text() == "3\nuser\n"


async def test_a_change_between_the_preview_and_the_yes_is_not_overwritten(start, project):
    assistant = start()
    await assistant.use("write_file", file_path="a", content="model")
    restoration = Restoration(project, Timeline(assistant.log.entries).turns[0], "undo", assistant.log.contents).plan()
    (project / "a").write_text("user")

    assert carry_out(restoration, assistant) == [] and (project / "a").read_text() == "user"


async def test_ignored_and_very_large_files_are_never_taken_for_new_ones(no_layer, start, project):
    (project / ".gitignore").write_text("local.db\n")
    (project / "local.db").write_text("the user's")
    (project / "big").write_bytes(bytes(5 << 20))
    assistant = start()

    result = await assistant.use("execute_command", command="rm .gitignore; echo small > big")

    assert "beyond undo: big" in result.output and undo(assistant) == ([".gitignore"], {})
    assert (project / "local.db").read_text() == "the user's" and (project / "big").exists()


async def test_a_command_alone_can_be_reverted(start, server, project):
    server.will(
        calls("write_file", file_path="a", content="1"), calls("execute_command", command="echo 2 > a"), says(".")
    )
    assistant = start()
    await assistant.turn()

    revert(assistant, Timeline(assistant.log.entries).commands[0])
    assert (project / "a").read_text() == "1"
    assert undo(assistant) == (["a"], {}) and not (project / "a").exists()


async def test_rewinding_takes_later_messages_out_and_leaves_their_changes_undoable(start, server, project):
    assistant = start()
    for name in "abc":
        await assistant.use("write_file", file_path=name, content=name)
    second = assistant.agent.history.said[1].position

    assistant.log.record(Rewound(second))
    server.will(says("Ok."))
    await assistant.turn("Instead")

    assert [m["content"] for m in server.requests[-1].messages[1:]] == ["Go on", "", "Created a.", "Done.", "Instead"]
    assert revert(assistant, Timeline(assistant.log.entries).since(second)) == (["b", "c"], {})


async def test_the_shell_undoes_the_folders_turns_one_by_one_across_conversations(start, project):
    for name in "ab":
        assistant = start()
        await assistant.use("write_file", file_path=name, content=name)
        assistant.log.close()
    (project / "a").write_text("user")

    first, second = (CliRunner().invoke(commands, ["undo", "-C", str(project)]) for _ in range(2))

    assert (first.exit_code, first.stdout) == (0, "Removed b\n")
    assert (second.exit_code, second.stdout) == (1, "") and "Left a as it is" in second.stderr


async def test_contents_are_kept_once_and_the_oldest_go_at_the_cap(start, project, monkeypatch):
    monkeypatch.setattr("jchatmind_tui.store.contents.MAX_BYTES", 40_000)
    assistant, noise = start(), random.Random(0)
    for number in range(8):
        data = noise.randbytes(9000)
        for name in (f"{number}", f"{number}-copy"):
            (project / name).write_bytes(data)
            await assistant.use("delete_file", file_path=name)

    assert assistant.runtime._database.query("SELECT count(*), sum(size) < 40000 FROM contents") == [(4, 1)]
    restored, left = revert(assistant, Timeline(assistant.log.entries).in_effect)
    assert len(restored) == 8 and left["0"] == "its earlier content is no longer kept"


@pytest.mark.parametrize("seed", range(12))
async def test_no_mix_of_edits_commands_undo_and_redo_loses_a_byte_that_the_user_wrote(start, project, seed):
    """The user's lines are unique. Undo and redo may remove none, except that redo repeats what the model did."""
    chance, assistant, names = random.Random(seed), start(), ["a", "b", "d/c"]
    original = set()

    def users_lines():
        lines = (line for path in project.rglob("*") if path.is_file() for line in path.read_text().splitlines())
        return {line for line in lines if line.startswith("user")}

    removed_by_the_model = set()
    for number in range(30):
        name, other = chance.sample(names, 2)
        path, before, had = project / name, tree(project), users_lines()
        records = len(assistant.events(FilesChanged))
        move = chance.choice(["user", "user", "tool", "command", "undo", "undo", "redo"])
        if move == "user":
            path.parent.mkdir(exist_ok=True)
            with path.open("a") as file:
                file.write(f"user {number}\n")
            original.add(f"user {number}")
        elif move in ("undo", "redo"):
            (undo if move == "undo" else redo)(assistant)
            assert had - users_lines() <= removed_by_the_model
        else:
            if move == "command":
                script = chance.choice([f"echo model >> {name}", f"rm {name}", f"mv {name} {other}", "rm -r d"])
                await assistant.use("execute_command", command=script)
            elif not path.exists():
                await assistant.use("write_file", file_path=name, content="model\n")
            elif chance.random() < 0.3:
                await assistant.use("delete_file", file_path=name)
            else:
                await assistant.use("edit_file", **edit(name, "\n", f"\nmodel {number}\n"), replace_all=True)
            removed_by_the_model |= had - users_lines()
            if len(assistant.events(FilesChanged)) > records:
                after = tree(project)
                assert not undo(assistant)[1] and tree(project) == before
                assert not redo(assistant)[1] and tree(project) == after

    assert original - removed_by_the_model <= users_lines()


@pytest.mark.parametrize("script", ["mv a b", "mv a b; echo more >> b", "mv a b; echo other > a"])
@pytest.mark.parametrize("after_the_preview", [False, True])
async def test_a_moved_file_is_kept_while_its_old_name_cannot_be_restored(start, project, script, after_the_preview):
    (project / "a").write_text("precious\n")
    assistant = start()
    await assistant.use("execute_command", command=script)
    restoration = Restoration(project, Timeline(assistant.log.entries).turns[0], "undo", assistant.log.contents)
    if after_the_preview:
        restoration.plan()
    (project / "a").write_text("user")
    if not after_the_preview:
        restoration.plan()

    assert carry_out(restoration, assistant) == [] and {*restoration.left} == {"a", "b"}
    assert "precious" in (project / "b").read_text()


async def test_a_folder_that_was_replaced_by_a_link_comes_back(start, project):
    (project / "d/empty").mkdir(parents=True)
    (project / "d/x").write_text("precious")
    assistant, before = start(), tree(project)
    await assistant.use("execute_command", command="mv d e; ln -s e d")
    after = tree(project)

    assert not undo(assistant)[1] and tree(project) == before
    assert not redo(assistant)[1] and tree(project) == after


async def test_ignored_files_that_were_moved_to_tracked_names_are_not_removed(no_layer, start, project):
    (project / ".gitignore").write_text("*.local\nout/\n")
    for name in ("notes.local", "out/deep/x", "out/y", "node_modules/z"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(name)
        os.utime(project / name, (1, 1))
    assistant = start()
    script = "mv notes.local notes.md; echo >> notes.md; mv out/y y; mv out results; mv node_modules m; cp -p y copy"

    result = await assistant.use("execute_command", command=script)

    assert all(f"{name} (created; it was moved" in result.output for name in ("notes.md", "y", "m/z", "results/deep/x"))
    assert undo(assistant) == (["copy"], {})


async def test_a_new_file_on_a_freed_inode_is_undone_and_one_moved_in_from_outside_is_not(start, project, put):
    put(".gitignore", "dev.db\n"), put("dev.db"), put("../download.txt", "the only copy")
    assistant = start()
    await asyncio.sleep(0.02)

    await assistant.use("execute_command", command="rm dev.db; echo z > a.py; mv ../download.txt .", unconfined=True)

    assert undo(assistant) == (["a.py"], {}) and (project / "download.txt").read_text() == "the only copy"


@pytest.mark.parametrize("conflicts", ["a", "ab"])
@pytest.mark.parametrize("resolved", [True, False])
async def test_what_an_undo_leaves_is_tried_once_more_before_the_turn_before(start, project, conflicts, resolved):
    assistant = start()
    await assistant.use("write_file", file_path="earlier", content="1")
    await assistant.use("execute_command", command="printf model | tee a > b")
    for name in conflicts:
        (project / name).write_text("user")
    assert [*undo(assistant)[1]] == [*conflicts]
    for name in conflicts * resolved:
        (project / name).write_text("model")

    assert undo(assistant)[0] == [*conflicts] * resolved
    assert undo(assistant) == (["earlier"], {})


async def test_a_moved_file_is_kept_while_a_folder_of_the_users_has_its_old_name(start, project):
    (project / "a").write_text("precious")
    assistant = start()
    await assistant.use("execute_command", command="mv a b; mkdir a; mv b a/b")
    (project / "a/mine").write_text("user")

    assert undo(assistant)[0] == [] and (project / "a/b").read_text() == "precious"
