import os

import pytest
from click.testing import CliRunner

from jchatmind_tui.cli import commands
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.store.catalogue import listings
from jchatmind_tui.store.transcript import from_jsonl
from jchatmind_tui.tui.replay import ReplayApp
from tests.support.assistant import until
from tests.support.screen import User
from tests.support.script import calls, says
from tests.support.terminal import Terminal


def titles(user):
    return [listing.title for listing in listings(user.app.database)]


async def start_anew(user):
    await user.say("/new")
    await user.sees("You see every step")


async def test_conversations_are_started_renamed_and_found_by_what_was_said(app, server):
    server.will(says("这是关于数据库的回答"), says("Cats."), says("Back."))
    async with app() as user:
        await user.talk(("First", "数据库"))
        await user.say("/rename Storage")
        await start_anew(user)
        await user.talk(("Second", "Cats."))
        assert titles(user) == ["Second", "Storage"]

        await user.press("ctrl+s")
        await user.sees("Storage")
        await user.press("数", "据", "enter")
        await user.sees("数据库")
        await user.talk(("More", "Back."))

    assert [message["content"] for message in server.requests[-1].messages[1::2]] == ["First", "More"]


async def test_a_fork_shares_the_past_and_outlives_the_deletion_of_its_parent(app, server):
    server.will(says("One."), says("SECRET-TWO."), says("Other two."), says("Three."))
    async with app() as user:
        await user.talk(("First", "One."), ("Second", "SECRET-TWO."))
        await user.say("/fork")
        await user.sees("before which message")
        await user.press("enter")
        await until(lambda: user.main.composer.text == "Second")
        await user.talk((", differently", "Other two."))

        await user.say("/delete")
        await user.sees("⑂ First")
        await user.press("down", "enter")
        await user.sees("Keep it")
        await user.press("down", "enter")
        await user.sees("Deleted.")
        await user.talk(("Third", "Three."))

        assert titles(user) == ["⑂ First"]
        assert not user.app.database.query("SELECT id FROM events WHERE body LIKE '%SECRET-TWO%'")
        first = next(entry.id for entry in user.app.runtime.log.entries if type(entry.event).__name__ == "RequestSent")
        assert user.app.transcript.body(first) == server.requests[0].raw

    assert [m["content"] for m in server.requests[-1].messages[1::2]] == ["First", "Second, differently", "Third"]


async def test_an_exported_file_replays_step_by_step_and_nothing_is_sent_or_written(start, server, project, home, calc):
    server.will(calls("delete_file", file_path="calc.py"), says("Gone."))
    assistant = start()
    await assistant.turn("Delete it")
    exported = home / "run.jsonl"
    exported.write_text(CliRunner().invoke(commands, ["export", assistant.log.id, "--format", "jsonl"]).stdout)
    calc.write_text("back again")
    assert "return a - b" not in exported.read_text()

    replay = ReplayApp(Launch(project, {}, os.environ), from_jsonl(exported))
    async with replay.run_test(size=(120, 56)) as pilot:
        user = User(replay, pilot)
        await user.sees("replay 1 / 4")
        await user.press("end")
        await user.sees("Gone.")
        await user.press("ctrl+t", "enter", "right")
        await user.sees("Deleted calc.py.")
        await user.press("escape", "escape", "left")
        await until(lambda: "Gone." not in user.text and "Deleted calc.py" in user.text)

    assert calc.read_text() == "back again" and len(server.requests) == 2


async def test_replay_takes_an_id_in_a_real_terminal(start, server, project):
    server.will(says("Stored answer."))
    assistant = start()
    await assistant.turn("Question")

    terminal = Terminal(["replay", assistant.log.id[:6]], project)
    terminal.sees("replay 1 / 2")
    terminal.type("n")
    terminal.sees("Stored answer.")
    terminal.type("q")
    assert terminal.exit_status() == 0
    terminal.close()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('\n{"type": "user_spoke"}', "line 2"),
        ("not json", "line 1"),
        ('{"type": "conversation", "format": 9}', "newer"),
    ],
)
def test_a_file_that_is_no_export_is_refused_with_its_line(tmp_path, text, complaint):
    (tmp_path / "bad.jsonl").write_text(text)

    with pytest.raises(SetupError, match=complaint):
        from_jsonl(tmp_path / "bad.jsonl")
