"""A diff arrives checked."""

import pytest

from tests.support.actions import editing, exactly, writing
from tests.support.language_servers import install_fake, only_real
from tests.support.script import says, step

FAKE = {"fake": {"extensions": ["txt"]}}
LINES = "".join(f"line {number}\n" for number in range(1, 41))


def rows_after(user, text):
    rows = user.text.split("\n")
    return next(rows[index + 1] for index, row in enumerate(rows) if text in row)


@pytest.fixture
def two_hunks(server, put):
    put("a.txt", LINES)
    server.will(step(editing("a.txt", "line 3\n", "BAD three\n"), editing("a.txt", "line 30\n", "thirty\n")))


async def test_a_new_error_stands_at_its_line_and_one_key_sends_it_back(app, server, project, two_hunks, sandboxed):
    install_fake(project)
    before = exactly(project)
    server.will(says("Sorry."))
    async with app(size=(80, 24), language_servers=FAKE) as user:
        await user.say("Edit")
        await user.sees("╰ ✗ BAD three is wrong")
        assert "is wrong" in rows_after(user, "3 + BAD three") and "✗ 1 new error" in user.text

        await user.press("alt+a")
        await user.sees("Sorry.")
        assert "✗ a.txt:3 BAD three is wrong" in user.text

    assert str(server.requests[-1].messages).count("a.txt:3: BAD three is wrong") == 1
    assert exactly(project) == before


async def test_with_nothing_found_there_is_nothing_to_send_back(app, server, project, sandboxed):
    install_fake(project)
    server.will(step(writing("a.txt", "fine\n")))
    async with app(language_servers=FAKE) as user:
        await user.say("Edit")
        await user.sees("✓ No new errors")
        await user.press("alt+a")

        await user.sees("found nothing to send back")
        assert user.main.approval.is_pending


async def test_an_error_far_from_every_hunk_is_shown_with_its_line(app, server, put, sandboxed, monkeypatch):
    only_real("ruff", monkeypatch)
    put("a.py", "import os\n" + "\n" * 30 + "print(os.sep)\n")
    server.will(step(editing("a.py", "import os\n", "")))
    async with app() as user:
        await user.say("Edit")
        await user.sees("╰ ✗")

        assert "`os`" in rows_after(user, "31   print(os.sep)")


async def test_rejecting_the_bad_hunk_turns_the_check_green_before_anything_is_written(
    app, server, project, two_hunks, layered
):
    install_fake(project)
    before = exactly(project)
    server.will(says("Noted."))
    # The run on the second choice waits, so that the stale state can be seen.
    check = "! grep BAD a.txt && until [ -e node_modules/go ] || ls node_modules | grep go; do sleep 0.05; done"
    async with app(size=(100, 30), language_servers=FAKE, check_command=check) as user:
        await user.say("Edit")
        await user.sees("✗ Check failed")
        await user.press("ctrl+o")
        await user.sees("2 of 2 will be applied")
        await user.sees("╰ ✗ BAD three is wrong")
        await user.press("n")
        await user.sees("Stale (it failed)")
        await user.sees("✓ No new errors")
        assert exactly(project) == before

        (project / "node_modules/go").touch()
        await user.sees("✓ Check passed")
        assert "is wrong" not in user.text and (project / "a.txt").read_text() == LINES
        await user.press("enter")
        await user.sees("Noted.")

    assert (project / "a.txt").read_text() == LINES.replace("line 30", "thirty")


async def test_all_that_a_failed_check_printed_can_be_opened(app, two_hunks, layered):
    async with app(check_command="seq 500 520; false") as user:
        await user.say("Edit")
        await user.sees("│ 520")
        await user.press("alt+i")

        await user.sees(" 501 ")


async def test_with_no_sandbox_the_user_trusts_a_server_in_the_list_of_checks(app, server, project, no_sandbox):
    install_fake(project)
    server.will(step(writing("a.txt", "BAD one\n")), step(writing("a.txt", "BAD two\n")))
    async with app(language_servers=FAKE) as user:
        await user.say("Edit")
        await user.sees("Not checked; /checks says why")
        await user.say("/checks")
        await user.sees("needs trust")
        await user.press("enter")
        await user.sees("Trust it")
        await user.press("down", "enter")
        await user.sees("It starts with the next change.")
        await user.say("Again")

        await user.sees("╰ ✗ BAD two is wrong")


async def test_a_users_skill_named_fix_keeps_its_command(app, server, put):
    put(".claude/skills/fix/SKILL.md", "---\nname: fix\ndescription: Fix it\n---\nLook for the cause first.\n")
    server.will(says("Looking."))
    async with app() as user:
        await user.talk(("/fix the bug", "Looking."))

    assert "Look for the cause first." in str(server.requests[-1].messages)
