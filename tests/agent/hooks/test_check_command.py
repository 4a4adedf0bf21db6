import asyncio

import pytest

from jchatmind_tui.agent.hooks.check_command import MAX_ROUNDS
from jchatmind_tui.core.events import CallAdded, CallFinished, Noticed
from jchatmind_tui.core.proposals import Command
from tests.support.script import calls, says

CHECK = "grep -q good a.txt || { echo 'a.txt is not good'; exit 1; }"


def write(content):
    return calls("write_file", file_path="a.txt", content=content)


@pytest.mark.parametrize(
    ("name", "before", "flagged"),
    [
        ("a.py", "x = [1]\n", True),
        ("a.json", '\ufeff{"x": [1]}', True),
        ("a.toml", "x = [1]\n", True),
        ("a.json", '// a comment\n{"x": [1]}', False),
        ("a.txt", "[1]", False),
    ],
)
async def test_breaking_a_file_that_parsed_is_flagged_to_the_user_and_the_model(start, project, name, before, flagged):
    (project / name).write_text(before)
    assistant = start()

    result = await assistant.use("edit_file", file_path=name, old_string="1]", new_string="1")

    assert [f"breaks the syntax of {name}" in text for text in (assistant.questions[0].warning, result.output)] == [
        flagged
    ] * 2


async def test_a_failing_check_goes_back_to_the_model_and_is_asked_about_like_any_command(start, server):
    server.will(write("bad"), says("Done."), write("good"), says("Now really."))
    assistant = start(check_command=CHECK, mode="edit")

    assert await assistant.turn() == "answered"

    assert "a.txt is not good" in server.requests[2].last and not assistant.events(Noticed)
    assert [(type(q.proposal), q.proposal.text) for q in assistant.questions] == [(Command, CHECK)] * 2


async def test_it_goes_back_a_bounded_number_of_times_and_the_user_is_told(start, server):
    server.will(*(reply for n in range(9) for reply in (write(f"bad {n}"), says("Done."))))
    assistant = start(check_command=CHECK)

    assert await assistant.turn() == "answered"
    assert len(assistant.events(CallAdded)) == MAX_ROUNDS + 1 and assistant.events(Noticed)[-1].code == "check_failed"


async def test_it_runs_only_when_something_has_changed(start, server):
    server.will(says("Nothing to do."), write("bad"), says("Done."), says("I cannot mend that."))
    assistant = start(check_command=CHECK)

    await assistant.turn()
    assert not assistant.events(CallAdded)
    await assistant.turn()
    assert len(assistant.events(CallAdded)) == 1 and assistant.events(Noticed)[-1].code == "check_failed"


@pytest.mark.parametrize("own_commands", [[], ["true"]])
async def test_a_check_that_was_interrupted_runs_in_the_next_turn(no_layer, start, server, project, own_commands):
    server.will(write("bad"), says("Done."), says("Done."))
    assistant = start(check_command="test -e begun || { touch begun; sleep 20; }")
    turn = asyncio.create_task(assistant.turn())
    while not (project / "begun").exists():
        await asyncio.sleep(0.01)
    turn.cancel()
    await asyncio.wait([turn])
    for command in own_commands:
        await assistant.runtime.run_command(command)

    await assistant.turn()

    assert [event.by for event in assistant.events(CallAdded)].count("check") == 2
    assert assistant.events(CallFinished)[-1].outcome == "ok"


@pytest.mark.parametrize("lines", [10, 10_000])
async def test_broken_python_is_flagged_with_its_line_in_a_file_of_any_length(start, project, lines):
    (project / "a.py").write_text("名 = 1 + 1\n" * lines + "last = (2)\n")

    result = await start().use("edit_file", file_path="a.py", old_string="(2)", new_string="(2")

    assert f"'(' was never closed (line {lines + 1})" in result.output


async def test_a_command_that_writes_only_ignored_files_does_not_start_it(either, start, put):
    put(".gitignore", "*.log\n")
    put("test.log", "")
    assistant = start(check_command=CHECK)

    await assistant.use("execute_command", command="echo ran > test.log")

    assert not assistant.events(CallAdded)
