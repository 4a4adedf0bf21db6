"""What a call does beyond the obvious is said, or asked about."""

import json
import os

import pytest

from jchatmind_tui.core.events import Noticed
from tests.support.actions import deleting, editing, in_turn, moving, together, writing
from tests.support.assistant import reject

LONG = "".join(f"line {number}\n" for number in range(500))


@pytest.mark.parametrize("value", [{"name": "商店", "version": None}, [1, {"a": 2}]])
async def test_a_json_value_as_content_is_written_as_json(start, project, value):
    await in_turn(start(), writing("data.json", value))

    assert json.loads((project / "data.json").read_text()) == value


async def test_a_list_as_the_content_of_another_file_is_not_guessed_at(start, project):
    result = await in_turn(start(), writing("a.py", ["x = 1", "y = 2"]))

    assert result.outcome == "failed" and not (project / "a.py").exists()


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("write_file", {"file_path": "made", "content": ""}), ("execute_command", {"command": "touch made"})],
)
@pytest.mark.parametrize(("extra", "runs"), [("description", True), ("cwd", False), ("append", False)])
async def test_an_argument_that_only_explains_is_ignored_and_no_other_is(start, project, tool, arguments, extra, runs):
    result = await start().use(tool, **arguments, **{extra: "sub"})

    assert (project / "made").exists() == runs and extra in result.output
    assert ("Ignored" in result.output) == runs


@pytest.mark.parametrize("name", ["a.ipynb", "map.geojson"])
async def test_breaking_any_json_file_is_flagged(start, put, name):
    put(name, '{"cells": [1]}')

    assert "breaks the syntax" in (await in_turn(start(), editing(name, "[1]", "[1"))).output


async def test_parting_a_file_from_its_hard_link_is_said_to_both(start, project, put):
    os.link(put("a.py"), project / "b.py")
    assistant = start()

    result = await in_turn(assistant, editing("a.py"))

    assert "hard link" in result.output and "hard link" in assistant.questions[0].warning
    assert assistant.events(Noticed) == [Noticed("hard_link", {"file": "a.py"})]


@pytest.mark.parametrize(
    ("content", "step", "asked"),
    [
        (LONG, [deleting("a")], True),
        ("x" * 5000, [deleting("a")], True),
        (LONG, [moving("a", "b"), editing("b", LONG[:-9], "")], True),
        (LONG, [moving("a", "b")], False),
        ("x = 1\n", [deleting("a")], False),
    ],
    ids=["deleted", "one long line", "moved and shrunk", "moved", "tiny"],
)
async def test_deleting_a_file_has_the_same_guard_as_shrinking_it(start, project, put, content, step, asked):
    put("a", content)
    assistant = start(reject(), mode="edit")

    await together(assistant, *step)

    assert bool(assistant.questions) == asked == (project / "a").exists()
