import string

import pytest

from tests.support.script import call, calls, says, step

FIX = calls("edit_file", file_path="calc.py", old_string="a - b", new_string="a + b")


async def test_the_diff_is_shown_and_ctrl_y_writes_it(app, server, calc):
    server.will(FIX, says("Fixed."))
    async with app() as user:
        await user.say("Fix add")
        await user.sees("2 +     return a + b")
        assert "2 -     return a - b" in user.text and "Edit calc.py  +1 −1" in user.text
        assert "a - b" in calc.read_text()

        await user.press("ctrl+y")
        await user.sees("Fixed.")

    assert calc.read_text() == "def add(a, b):\n    return a + b\n"


async def test_no_typing_answers_and_what_is_sent_becomes_the_reason_for_rejecting(app, server, calc):
    server.will(FIX, says("As you wish."))
    async with app() as user:
        await user.say("Fix add")
        await user.sees("^N reject")
        await user.press("enter", "tab", *"yYaA1", "space")
        await user.paste(string.punctuation + "\x19\n/approve\n")
        assert user.main.approval.is_pending

        await user.press("enter")
        await user.sees("As you wish.")

    assert "a - b" in calc.read_text()
    assert "They said: yYaA1" in server.requests[-1].last


async def test_slash_commands_answer_too(app, server, calc):
    server.will(FIX, FIX, says("Fixed."))
    async with app() as user:
        await user.say("Fix add")
        await user.sees("^N reject")
        await user.say("/reject not yet")
        await user.sees("? calc.py  edit_file")
        await user.sees("^N reject")
        await user.say("/approve")
        await user.sees("Fixed.")

    assert "not yet" in server.requests[1].last
    assert "a + b" in calc.read_text()


async def test_a_long_diff_scrolls_while_the_composer_keeps_the_focus(app, server):
    server.will(calls("write_file", file_path="long.txt", content="".join(f"row {n}.\n" for n in range(1, 41))))
    async with app() as user:
        await user.say("Write it")
        await user.sees("PgDn more below")
        assert "row 40." not in user.text

        await user.press("pagedown", "pagedown", "pagedown")
        await user.sees("row 40.")
        assert user.app.focused is user.main.composer


async def test_a_step_is_one_question_that_names_every_file(app, server, project, calc):
    (project / "old.txt").write_text("kept\n")
    (project / "logo.png").write_bytes(b"\x89PNG\0\0\xff")
    moves = call("move_file", file_path="old.txt", new_path="new.txt")
    server.will(step(*FIX.calls, moves, call("delete_file", file_path="logo.png")))
    async with app() as user:
        await user.say("Tidy up")
        await user.sees("Change 3 files")

        for expected in ("Edit calc.py", "Move old.txt → new.txt", "Delete logo.png", "7 bytes → nothing"):
            await user.sees(expected)


async def test_esc_at_a_question_writes_nothing_and_the_next_message_works(app, server, calc):
    server.will(FIX, says("Still here."))
    async with app() as user:
        await user.say("Fix add")
        await user.sees("^N reject")
        await user.press("escape")
        await user.sees("Interrupted")
        await user.press("ctrl+y")
        await user.say("Hello?")
        await user.sees("Still here.")

    assert "a - b" in calc.read_text()


async def test_shift_tab_goes_through_the_modes_and_the_policy_follows(app, server, calc):
    server.will(FIX, says("Planned."), FIX, says("Fixed."))
    async with app() as user:
        await user.press("shift+tab", "shift+tab", "shift+tab")
        await user.sees("plan · read only")
        await user.say("Fix add")
        await user.sees("Planned.")
        assert "a - b" in calc.read_text()

        await user.press("shift+tab", "shift+tab", "shift+tab")
        await user.say("Now do it")
        await user.sees("Fixed.")

    assert "a + b" in calc.read_text()


async def test_reading_a_secret_is_asked_about_without_showing_it(app, server, project):
    (project / ".env").write_text("PASSWORD=hunter2\n")
    server.will(calls("read_file", file_path=".env"), says("Fine."))
    async with app(mode="edit") as user:
        await user.say("Look")
        await user.sees(".env may hold secrets")
        await user.press("ctrl+n")
        await user.sees("Fine.")

    assert b"hunter2" not in server.requests[-1].raw


@pytest.mark.parametrize("keys", [("/", "enter", "enter"), ("ctrl+p", "enter")])
async def test_a_stray_enter_in_a_list_of_actions_does_not_approve(app, server, calc, keys):
    server.will(FIX, says("Left alone."))
    async with app() as user:
        await user.say("Fix add")
        await user.sees("^N reject")
        await user.press(*keys)
        await user.sees("Left alone.")

    assert "a - b" in calc.read_text()
