import sys

import pytest

from jchatmind_tui.config.permissions import Permissions
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.support.assistant import until
from tests.support.script import call, calls, says, step
from tests.support.terminal import CTRL_O

SOURCE = "".join(f"v{n} = {n}\r\n" for n in range(1, 31))
THREE_HUNKS = step(
    *(call("edit_file", file_path="v.py", old_string=f"v{n} = {n}\n", new_string=f"v{n} = 0\n") for n in (2, 15, 28))
)


@pytest.fixture
def source(project):
    (project / "v.py").write_bytes(SOURCE.encode())
    return project / "v.py"


def test_one_hunk_is_accepted_one_edited_and_one_rejected_and_the_model_is_told_so(
    terminal, server, source, tmp_path, monkeypatch
):
    editor = tmp_path / "editor.py"
    editor.write_text(
        "import sys, pathlib\np = pathlib.Path(sys.argv[1])\np.write_text(p.read_text().replace('v15 = 0', 'v15 = 99'))"
    )
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", f"{sys.executable} {editor}")
    server.will(THREE_HUNKS, says("Understood."))
    app = terminal("Zero them")
    app.sees("^O review")

    app.type(CTRL_O)
    app.sees("▶ 1 / 3")
    app.type("ye")
    app.sees("✎ edited")
    app.type("jr")
    app.sees("Why?")
    app.type("28 must stay\r")
    app.sees("2 of 3 will be applied")
    app.type("\r")
    app.sees("Understood.")

    assert source.read_bytes().decode() == SOURCE.replace("v2 = 2\r", "v2 = 0\r").replace("v15 = 15", "v15 = 99")
    assert server.requests[-1].results[0].split("\n")[1:] == [
        "v.py:",
        *("Hunk 1, at old line 2, was accepted:", "-v2 = 2", "+v2 = 0"),
        *("Hunk 2, at old line 15, was edited by the user, and landed as:", "-v15 = 15", "+v15 = 99"),
        *("Hunk 3, at old line 28, was rejected and not applied. They said: 28 must stay", "-v28 = 28", "+v28 = 0"),
    ]


def test_an_editor_that_cannot_start_loses_nothing(terminal, server, source, monkeypatch):
    monkeypatch.setenv("VISUAL", "no-such-editor")
    server.will(THREE_HUNKS, says("Done."))
    app = terminal("Zero them")
    app.sees("^O review")
    app.type(CTRL_O)
    app.sees("▶ 1 / 3")
    app.type("e")
    app.sees("could not be started")
    app.type("\r")
    app.sees("Done.")

    assert source.read_text().count(" = 0") == 3


async def test_marks_hold_when_the_review_is_left_and_a_blind_rewrite_cannot_undo_them(app, server, source):
    server.will(
        calls("read_file", file_path="v.py"),
        THREE_HUNKS,
        calls("write_file", file_path="v.py", content=SOURCE),
        says("Oh."),
    )
    async with app() as user:
        await user.say("Zero them")
        await user.sees("^O review")
        await user.press("ctrl+o", "n", "n", "escape")
        await user.sees("Edit v.py  +1 −1")
        await user.press("ctrl+y")
        await user.sees("Oh.")

    assert source.read_bytes().decode() == SOURCE.replace("v28 = 28", "v28 = 0")
    assert "has changed since you read it" in server.requests[-1].last


async def test_a_review_ends_with_its_question(app, server, source):
    server.will(THREE_HUNKS, calls("delete_file", file_path="v.py"), says("Fine."))
    async with app() as user:
        await user.say("Zero them")
        await user.sees("^O review")
        await user.press("ctrl+o", "r", "ctrl+n")
        await user.sees("Delete v.py")
        await user.press("y", "enter")

        assert user.app.screen is user.main and source.read_bytes().decode() == SOURCE


async def test_invisible_characters_are_shown_and_changed_words_stand_out(app, server, calc):
    server.will(
        calls("edit_file", file_path="calc.py", old_string="    return a - b", new_string="\treturn a\u00a0+ b\u202e  ")
    )
    async with app() as user:
        await user.say("Go")
        await user.sees("→   return a‹U+00A0›+ b‹U+202E›··")
        await user.sees("breaks the syntax of calc.py")

        marked = user.app.palette["on removed_word"].bgcolor
        assert "".join(s.text for strip in user.strips for s in strip if s.style.bgcolor == marked).strip() == "-"


async def test_a_command_prefix_is_allowed_from_now_on_and_removed_again(app, server, project):
    server.will(
        calls("execute_command", command="echo one"), calls("execute_command", command="echo two"), says("Ran.")
    )
    async with app(mode="ask") as user:
        await user.say("Go")
        await user.sees("^O review")
        await user.press("ctrl+o", "a")
        await user.sees("echo *")
        await user.press("end", "enter")
        await user.sees("Ran.")
        assert len(Permissions(project).saved) == 1

        await user.say("/permissions")
        await user.sees("echo *")
        await user.press("enter")
        await user.sees("no permission rules")


async def test_a_commands_output_streams_into_the_trace_and_its_changes_show_and_revert(app, server, calc):
    async with app() as user:
        await user.say("!echo 'x = 1' >> calc.py; printf '10%%\\r99%%'; until [ -e go ]; do sleep 0.05; done; rm go")
        await user.sees("│ 99%")
        (calc.parent / "go").touch()
        await user.sees("3 + x = 1")
        await user.finishes()
        await user.say("/revert")
        await user.sees("3 - x = 1")
        await user.press("enter")
        await user.sees("Restored calc.py")

    assert "x = 1" not in calc.read_text()


async def test_diff_undo_and_redo_preview_first_and_work_after_a_restart(app, server, calc):
    server.will(calls("edit_file", file_path="calc.py", old_string="-", new_string="+"), says("Fixed."))
    async with app(mode="edit") as user:
        await user.say("Fix")
        await user.sees("Fixed.")
        await user.finishes()

    async with app(choice=ConversationChoice(latest=True)) as user:
        for command, key, sign in [
            ("diff", "escape", "+"),
            ("undo", "escape", "+"),
            ("undo", "enter", "-"),
            ("redo", "enter", "+"),
        ]:
            await user.say(f"/{command}")
            await user.sees(f"2 +     return a {'-' if command == 'undo' else '+'} b")
            await user.press(key)
            await until(lambda: user.app.screen is user.main and not user.app.workers)
            assert f"a {sign} b" in calc.read_text()


@pytest.mark.parametrize(
    ("downs", "file_stays", "message_stays"), [(0, False, False), (1, False, True), (2, True, False)]
)
async def test_rewind_takes_back_files_conversation_or_both(app, server, project, downs, file_stays, message_stays):
    server.will(says("Hello."), calls("write_file", file_path="a.txt", content="a"), says("Written."))
    async with app(mode="edit") as user:
        for message, reply in (("Hi", "Hello."), ("Write it", "Written.")):
            await user.say(message)
            await user.sees(reply)
            await user.finishes()
        await user.say("/rewind")
        await user.sees("before which message")
        await user.press("enter")
        await user.sees("Files only")
        await user.press(*["down"] * downs, "enter")
        if not file_stays:
            await user.sees("Delete a.txt")
            await user.press("enter")
        await user.sees("Removed a.txt" if message_stays else "Rewound to here")

        assert (project / "a.txt").exists() is file_stays and ("Written." in user.text) is message_stays
        assert user.main.composer.text == ("" if message_stays else "Write it")


async def test_a_files_counts_follow_the_marks(app, server, project):
    (project / "a.py").write_text("x = 1\npass\npass\n" * 3)
    server.will(calls("edit_file", file_path="a.py", old_string="1", new_string="2", replace_all=True))
    async with app() as user:
        await user.say("Go")
        await user.sees("^N reject")
        await user.press("ctrl+o")
        await user.sees("3 of 3 will be applied")
        await user.press("n")

        await user.sees("Edit a.py  +2 −2")
