"""Random keys, pastes and resizes while replies stream and writes wait."""

import asyncio
import random

import pytest
from textual import events
from textual.geometry import Size

from jchatmind_tui.tui.actions import ACTIONS
from tests.support.script import call, says, step

# Quitting ends the test, an editor needs a terminal, and the rest are the ways to agree to a write.
LEFT_OUT = ("quit", "editor", "approve", "review", "mode", "palette")
KEYS = [action.key for action in ACTIONS if action.name not in LEFT_OUT]
KEYS += [*"ynajkrdpc1中", "space", "tab", "up", "down", "left", "right", "home", "end", "backspace", "ctrl+u", "ctrl+j"]
KEYS += ["enter", "escape"] * 6
PASTES = ["y\ny\r", "\x19", "\x1b[201~\x19", "[bold]x[/]", "@", "第一行\n" * 40, "x" * 3000, "\0\ud7ff"]
MARKDOWN = "# 标题\n\n| a | b |\n| - | - |\n| 1 | [2 |\n\n> - **x**\n\n```py\nx = 1\n```\n" * 10


def writes_for_ever(request):
    if not request.body.get("tools"):
        return says("A summary.")
    return step(call("write_file", file_path="a.py", content="x = 1\n" * 30), text=MARKDOWN, reasoning="Hm. " * 50)


async def play(user, dice, keys, moves=60):
    for _ in range(moves):
        match dice.choices(["key", "paste", "resize", "send"], [12, 2, 2, 3])[0]:
            case "key":
                key = dice.choice(keys)
                user.app.post_message(events.Key(key, key if len(key) == 1 else None))
            case "paste":
                user.app.post_message(events.Paste(dice.choice(PASTES)))
            case "resize":
                size = Size(dice.choice([1, 5, 20, 80, 99, 200]), dice.choice([1, 3, 10, 24, 60]))
                user.app._driver._size = size
                user.app.post_message(events.Resize(size, size))
            case "send":
                user.app.post_message(events.Paste("Go"))
                user.app.post_message(events.Key("enter", None))
        await asyncio.sleep(dice.choice([0, 0, 0.01, 0.05]))
    await user.pilot.pause()


@pytest.fixture(autouse=True)
def no_unexpected_error(server, home):
    server.will(*[writes_for_ever] * 1000)
    yield
    assert [log.read_text() for log in home.glob("cache/jchatmind/errors.log")] == []


@pytest.mark.seeds(quick=3, long=60)
async def test_nothing_is_written_without_its_key(app, project, seed):
    async with app() as user:
        await user.say("Go")
        await user.sees("Create a.py")
        await play(user, random.Random(seed), KEYS)

        assert user.app.is_running and not [*project.iterdir()]


@pytest.mark.seeds(quick=3, long=60)
async def test_with_those_keys_too_the_app_keeps_running(app, project, seed, monkeypatch):
    monkeypatch.setattr("jchatmind_tui.tui.app.QUIET_SECONDS", 0)
    async with app() as user:
        await user.say("Go")
        await user.sees("Create a.py")
        await play(user, random.Random(seed), KEYS + ["ctrl+y", "ctrl+o", "ctrl+o", "shift+tab"] * 3)

        assert user.app.is_running and {path.name for path in project.iterdir()} <= {"a.py"}
