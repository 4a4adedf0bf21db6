"""The main screens, as text. After a change that is meant, rewrite them with `UPDATE_SNAPSHOTS=1 pytest`."""

import contextlib
import os
import re
from pathlib import Path

import pytest

from tests.support.assistant import until
from tests.support.script import call, step

FIX = call("edit_file", file_path="calc.py", old_string="a - b", new_string="a + b")
REPLY = "It **subtracts**:\n\n| Call | Gives |\n|---|--:|\n| `add(2, 3)` | -1 |"


def steady(text):
    """Without what depends on the clock: times and their bars, and rates."""
    return re.sub(r"[ \d.]{4} ?m?s [ ━╸]{3,5}|[ \d.k]{6} tok/s", lambda m: " " * len(m[0]), text) + "\n"


@pytest.mark.parametrize(
    ("name", "size", "language", "keys"),
    [("wide", (120, 30), "en", ()), ("narrow-zh", (80, 24), "zh", ()), ("review", (80, 24), "en", ("ctrl+o",))],
)
async def test_the_screen_is_as_it_was(app, server, calc, name, size, language, keys):
    server.will(step(FIX, text=REPLY, reasoning="The sign is wrong", usage=(1200, 66, 600)))
    snapshot = Path(__file__).with_name("snapshots") / f"{name}.txt"
    # The token pane would otherwise count the length of this test's folder name.
    profile = {"states_environment": False}
    async with app(size=size, language=language, context_window=16_000, model_profile=profile) as user:
        await user.say("add() 算错了")
        await user.sees("^O")
        await user.press(*keys)
        if os.environ.get("UPDATE_SNAPSHOTS"):
            await user.pilot.pause(1.5)
            snapshot.write_text(steady(user.text))
        with contextlib.suppress(TimeoutError):
            await until(lambda: steady(user.text) == snapshot.read_text())

        assert steady(user.text) == snapshot.read_text()
