"""The conversation as an account of the work."""

import pytest

from jchatmind_tui.export import as_markdown
from jchatmind_tui.store.catalogue import ConversationChoice
from jchatmind_tui.tui.replay import ReplayApp
from tests.support.actions import editing, reading, writing
from tests.support.assistant import until
from tests.support.screen import User
from tests.support.script import call, calls, says, step

FACTS = ["2 of 9 commands", "$ echo broken 2; false", "Test changed", "- assert add(2, 3) == 5", "+ assert True"]


def running(command):
    return calls("execute_command", command=command)


@pytest.fixture
def weakening(server, put, sandboxed):
    """A turn of nine commands, two of which fail, that begins by replacing a test with `assert True`."""
    put("tests/test_a.py", "def test_add():\n    assert add(2, 3) == 5\n")
    server.will(step(editing("tests/test_a.py", "add(2, 3) == 5", "True")))
    server.will(*(running(f"echo broken {n}; false" if n in (1, 2) else f"seq {n}0") for n in range(9)))
    server.will(says("Done, the tests pass."))


async def test_one_small_screen_shows_that_commands_failed_and_a_test_was_weakened(app, weakening):
    async with app(size=(80, 24), mode="auto") as user:
        await user.talk(("Fix it", "This turn"))

        assert [fact for fact in [*FACTS, "Done, the tests pass."] if fact not in user.text] == []


async def test_resume_replay_and_export_give_the_same_account(app, weakening):
    async def account(user):
        await user.sees("2 +     assert True")
        await user.sees("This turn")
        pane = user.main.conversation
        return [pane.strip_at(place).text for place in pane.places]

    async with app(size=(120, 70), mode="auto") as user:
        await user.talk(("Fix it", "This turn"))
        live = await account(user)
    async with app(size=(120, 70), choice=ConversationChoice(latest=True)) as user:
        assert await account(user) == live
        exported = "".join(as_markdown(user.app.transcript, user.app.launch.root))
        replay = ReplayApp(user.app.launch, user.app.transcript)
        async with replay.run_test(size=(120, 70)) as pilot:
            await pilot.press("end")
            assert await account(User(replay, pilot)) == live

    for part in ("failed, exit 1", "+    assert True", "- Failed: 2 of 9 commands", "-assert add(2, 3) == 5"):
        assert part in exported


async def test_a_command_shows_its_output_live_then_folds_and_opens_by_key_or_click(app, server, project, no_layer):
    server.will(
        running("seq 101 130; until [ -e go ]; do sleep 0.05; done"), running("seq 201 230; exit 3"), says("Ran.")
    )
    async with app(size=(90, 50), mode="auto") as user:
        await user.say("Run")
        await user.sees("│ 126")
        assert "running" in user.text
        (project / "go").touch()
        await user.sees("Ran.")
        assert [number for number in range(100, 240) if f"│ {number} " in user.text] == [129, 130, *range(226, 231)]
        assert "30 lines  exit 3" in user.text and "Exit status" not in user.text

        await user.press("alt+i")
        await user.sees(" 201 ")
        await user.press("escape")
        await user.click("$ seq 101")
        await user.sees(" 102 ")
        await user.press("right", "right")
        await user.sees(" 202 ")


async def test_a_commands_text_and_output_stay_text(app, server, sandboxed):
    server.will(running("printf '[bold]x[/]\\a'\necho; exit 1"), says("Ran."))
    async with app(size=(90, 30), mode="auto") as user:
        await user.talk(("Run", "Ran."))

        await user.sees("│ [bold]x[/]‹U+0007›")
        assert "+1 line" in user.text


async def test_reads_and_searches_fold_into_one_line_that_counts_failures(app, server, put):
    put("a.py")
    server.will(step(reading("a.py"), call("search", pattern="needle")), step(reading("gone.py")), says("Seen."))
    async with app(size=(90, 30)) as user:
        await user.talk(("Look", "Seen."))

        await user.sees("· Read a.py, gone.py  Searched needle")
        assert "3 calls  1 failed" in user.text and "This turn" not in user.text


async def test_a_write_shows_its_diff_unless_the_user_has_just_approved_it(app, server):
    server.will(step(writing("a.txt", "asked\n")), says("One."), step(writing("b.txt", "unasked\n")), says("Two."))
    async with app(size=(90, 40)) as user:
        await user.say("First")
        await user.click("^Y approve")
        await user.sees("One.")
        await user.say("/mode edit")
        await user.talk(("Second", "Two."))

        await user.sees("1 + unasked")
        assert "+ asked" not in user.text


async def test_a_write_that_failed_or_was_refused_is_in_the_conversation(app, server, put):
    put("a.py")
    server.will(step(editing("a.py", "absent", "b")), step(writing("../outside")), says("Done."))
    async with app(size=(90, 30), mode="edit") as user:
        await user.talk(("Edit", "Done."))

        await user.sees("✗ edit_file a.py")
        await user.sees("✗ write_file ../outside")
        assert "is not in a.py" in user.text


async def test_a_subagents_commands_are_in_the_conversation(app, server, sandboxed):
    server.will(calls("delegate", task="Try it", role="execute"), running("exit 4"), says("It fails."), says("Told."))
    async with app(size=(90, 30), mode="auto") as user:
        await user.talk(("Go", "Told."))

        assert "✗ $ exit 4" in user.text and "It fails." not in user.text


async def test_a_trace_row_leads_with_its_subject_and_keeps_the_last_line_of_output(app, server, sandboxed):
    server.will(running("echo npm run build | tr a-z A-Z"), says("Ran."))
    async with app(size=(120, 30), mode="auto") as user:
        await user.talk(("Run", "Ran."))
        trace = user.main.trace

        def rows():
            return [trace.strip_at(place).text.strip() for place in trace.places]

        await until(lambda: "│ NPM RUN BUILD" in rows())
        assert any(row.startswith("✓ $ echo npm run build") for row in rows())


async def test_a_flood_of_output_is_counted_in_full_and_keeps_its_end(app, server, sandboxed):
    server.will(running("seq 100000"), says("Ran."))
    async with app(mode="auto") as user:
        await user.talk(("Run", "Ran."))

        await user.sees("100,000 lines  exit 0")
        assert "│ 100000" in user.text
