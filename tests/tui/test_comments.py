"""Comments on the lines of a diff, and on the steps of a plan."""

import pytest

from tests.support.actions import editing, writing
from tests.support.script import calls, says, step
from tests.support.terminal import CTRL_O

LINES = "".join(f"line {number}\n" for number in range(1, 41))
DOWN = "\x1b[B"


@pytest.fixture
def two_files(server, put):
    put("a.txt", LINES)
    edits = editing("a.txt", "line 3\n", "three\nand more\n"), editing("a.txt", "line 30\n", "thirty\n")
    server.will(step(*edits, writing("b.txt", "first\nsecond\n")), says("Noted."))


async def comment(user, text):
    await user.press("c")
    await user.sees("─ Comment ")
    await user.say(text)
    await user.sees(f"╰ › {text}")


async def open_review(user, message="Edit"):
    await user.say(message)
    await user.sees("^O review")
    await user.press("ctrl+o")
    await user.sees("c comment")


def test_three_comments_on_two_files_reach_the_model_as_one_message(terminal, server, project, two_files):
    screen = terminal()
    screen.type("Edit\r")
    screen.sees("^O review")
    screen.type(CTRL_O)
    screen.sees("3 of 3 will be applied")
    for keys, title, text in (
        ("", "a.txt:3", "why words?"),
        ("j", "a.txt:31", "用数字"),
        (f"j{DOWN}", "b.txt:2", "drop it"),
    ):
        screen.type(f"{keys}c")
        screen.sees(f"Comment  {title}")
        screen.type(f"{text}\r")
        screen.sees(f"╰ › {text[0]}")
    screen.type("\r")
    screen.sees("Noted.")

    message = server.requests[-1].messages[-1]
    assert message["role"] == "user"
    assert (
        message["content"] == "a.txt:3\n> three\nwhy words?\n\na.txt:31\n> thirty\n用数字\n\nb.txt:2\n> second\ndrop it"
    )
    assert (project / "b.txt").exists()


async def test_a_comments_line_number_is_that_of_the_file_as_it_lands(app, server, project, two_files):
    async with app() as user:
        await open_review(user)
        await comment(user, "no")
        await user.press("n")
        await comment(user, "yes")
        await user.press("up")
        await comment(user, "bye")
        await user.press("enter")
        await user.sees("Noted.")

    assert server.requests[-1].last.split("\n\n") == [
        "a.txt:3 (proposed, and not applied)\n> three\nno",
        "a.txt:30\n> thirty\nyes",
        "a.txt:30 (an old line, now removed)\n> line 30\nbye",
    ]
    assert (project / "a.txt").read_text().split("\n")[29] == "thirty"


async def test_comments_go_with_a_rejection_from_the_main_screen(app, server, project, two_files):
    async with app() as user:
        await open_review(user)
        await user.click("30 - line 30", times=2)
        await user.sees("─ Comment ")
        await user.say("keep this")
        await user.sees("1 comment")
        await user.press("escape")
        await user.click("^N reject")
        await user.sees("Noted.")

    assert server.requests[-1].last == "a.txt:30\n> line 30\nkeep this"
    assert not (project / "b.txt").exists()


async def test_an_emptied_comment_is_removed_and_an_interruption_returns_the_others(app, two_files):
    async with app() as user:
        await open_review(user)
        await comment(user, "first thought")
        await user.press("c")
        await user.sees("─ Comment ")
        await user.press("end", "ctrl+u", "enter", "j")
        await comment(user, "second thought")
        await user.press("escape", "escape")
        await user.sees("Interrupted")

        assert user.main.composer.text == "a.txt:31\n> thirty\nsecond thought"


@pytest.mark.parametrize(("key", "mode"), [("enter", "plan"), ("n", "plan"), ("y", "ask")])
async def test_a_plan_goes_back_with_its_comments_unless_it_is_approved_outright(app, server, key, mode):
    server.will(calls("update_plan", steps=["Rename it", "Delete the tests"]), says("My plan."), says("Noted."))
    async with app(mode="plan") as user:
        await open_review(user, "Plan it")
        await user.press("down")
        await comment(user, "keep them")
        await user.press(key)
        await user.sees("Noted.")

        assert user.app.runtime.policy.mode == mode
    assert server.requests[-1].last.endswith("Step 2 of the plan\n> Delete the tests\nkeep them")


async def test_diff_shows_the_conversation_or_the_turn_and_sends_comments(app, server):
    server.will(
        step(writing("a.txt", "early\n")), says("One."), step(writing("b.txt", "late\n")), says("Two."), says("Noted.")
    )
    async with app(mode="edit") as user:
        await user.talk(("First", "One."), ("Second", "Two."))
        await user.say("/diff turn")
        await user.sees("What the latest turn changed")
        await user.sees("1 + late")
        assert "early" not in user.text
        await comment(user, "too late")
        await user.press("tab")
        await user.sees("1 + early")
        await comment(user, "too early")
        await user.press("enter")
        await user.sees("Noted.")

    assert server.requests[-1].last == "a.txt:1\n> early\ntoo early\n\nb.txt:1\n> late\ntoo late"


async def test_a_quoted_line_attaches_no_file(app, server, put):
    put("notes.md", "private\n")
    server.will(step(writing("a.txt", "see @notes.md\n")), says("Noted."))
    async with app() as user:
        await open_review(user)
        await comment(user, "why?")
        await user.press("enter")
        await user.sees("Noted.")

    assert server.requests[-1].last == "a.txt:1\n> see @notes.md\nwhy?"


async def test_a_comment_follows_its_line_through_an_edit(app, server, monkeypatch):
    async def add_a_first_line(_app, text, *_):
        return f"zero\n{text}"

    monkeypatch.setattr("jchatmind_tui.tui.review.proposal.edit", add_a_first_line)
    server.will(step(writing("a.txt", "one\n")), says("Noted."))
    async with app() as user:
        await open_review(user)
        await comment(user, "why?")
        await user.press("e")
        await user.sees("2 + one")
        await user.sees("╰ › why?")
        await user.press("enter")
        await user.sees("Noted.")

    assert server.requests[-1].last == "a.txt:2\n> one\nwhy?"
