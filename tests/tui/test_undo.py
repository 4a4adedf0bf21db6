"""Undo on the screen: what it names, and that its slow parts leave the keyboard alive."""

import re
import threading

from jchatmind_tui.changes import snapshot, undo
from jchatmind_tui.core.events import FilesChanged
from tests.support.assistant import until
from tests.support.script import call, calls, says, step


def held_at(monkeypatch, module, name, count):
    """Make the `count`-th call of a function wait, in its thread, until the event that is returned is set."""
    real, release, made = getattr(module, name), threading.Event(), []

    def slow(*arguments, **named):
        made.append(name)
        assert len(made) != count or release.wait(20)
        return real(*arguments, **named)

    monkeypatch.setattr(module, name, slow)
    return release


async def test_the_conversation_and_the_preview_name_what_is_beyond_undo(no_layer, app, server, put):
    put(".gitignore", "dev.db\n"), put("dev.db"), put("big.csv", bytes(5 << 20)), put("a.py")
    server.will(calls("execute_command", command="echo > big.csv; rm dev.db; echo z > a.py"), says("Done."))
    async with app((80, 24), mode="auto", allow=["unconfined:*"]) as user:
        await user.talk(("Go", "Done."))
        await user.sees("Deleted dev.db  beyond undo: it is ignored")
        assert "Changed big.csv  beyond undo: it is too large" in user.text and "but not what follows" in user.text

        await user.say("/undo")
        await user.sees("Enter do it")
        assert "dev.db  beyond undo" in user.text and "big.csv  beyond undo" in user.text


async def test_an_undo_shows_progress_and_esc_stops_it_between_files(app, server, project, monkeypatch):
    server.will(step(*(call("write_file", file_path=f"{n}.txt", content="x") for n in range(4))), says("Done."))
    release = held_at(monkeypatch, undo, "apply", 2)
    async with app(mode="edit") as user:
        await user.talk(("Go", "Done."))
        await user.say("/undo")
        await user.sees("Enter do it")
        await user.press("enter")
        await user.sees("Restoring the files")
        await user.press("escape")
        release.set()

        await user.sees("Stopped, with 2 files to go")
        assert sorted(path.name for path in project.iterdir()) == ["2.txt", "3.txt"]


async def test_a_snapshot_shows_progress_and_esc_stops_it_before_the_command(app, server, project, put, monkeypatch):
    for number in range(3):
        put(f"{number}.py", f"x = {number}")
    monkeypatch.setattr(snapshot, "_BATCH_FILES", 1)
    release = held_at(monkeypatch, snapshot, "holds_private_key", 2)
    async with app() as user:
        await user.say("!touch ran")
        await user.sees("Saving the files for undo")
        await user.press("escape")
        release.set()

        await user.sees("Interrupted")
        entries = user.app.runtime.log.entries
        assert not (project / "ran").exists() and not any(isinstance(e.event, FilesChanged) for e in entries)


async def test_an_undone_plan_leaves_the_screen(app, server):
    work = call("update_plan", steps=["Rename it"]), call("write_file", file_path="a", content="")
    server.will(step(*work), says("Done."))
    async with app(mode="edit") as user:
        await user.talk(("Go", "Done."))
        assert user.main.plan.has_class("-shown")
        await user.say("/undo")
        await user.sees("Enter do it")
        await user.press("enter")

        await until(lambda: not user.main.plan.has_class("-shown"))


async def test_changes_far_along_a_long_line_are_in_view(app, server, put):
    put("a.min.js", "".join(f"var v{n}=f({n});" for n in range(20_000)))
    edits = [
        call("edit_file", file_path="a.min.js", old_string=f"f({n})", new_string="changed()") for n in (9000, 19_000)
    ]
    server.will(step(*edits), says("Done."))
    async with app((80, 24)) as user:
        await user.say("Go")
        await user.sees("unchanged›")

        pane = re.sub(r"[\s│┃]", "", user.text)
        assert "v9000=changed()" in pane and "v19000=changed()" in pane and "v19000=f(19000)" in pane, user.text


async def test_a_diff_names_an_encoding_that_is_not_utf_8(app, server, put):
    put("a.py", "# 状态\nx = 1\n".encode("gbk"))
    server.will(calls("edit_file", file_path="a.py", old_string="1", new_string="2"), says("Done."))
    async with app(encoding="gbk") as user:
        await user.say("Go")

        await user.sees("Edit a.py  +1 −1  GBK")
        assert "# 状态" in user.text


async def test_starting_at_home_warns(app, project, monkeypatch):
    monkeypatch.setenv("HOME", str(project))
    async with app() as user:
        await user.sees("The project folder is")
