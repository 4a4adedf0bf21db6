import pytest

from tests.support.actions import editing, writing
from tests.support.assistant import codes
from tests.support.script import call, calls, says, step

EDIT = '{"file_path": "a.py", "old_string": "1", "new_string": "2"}'


@pytest.fixture(autouse=True)
def source(put):
    return put("a.py", "x = 1\ny = 0\n")


async def test_a_small_models_edit_of_an_unread_file_becomes_a_reading_of_it(small, server, source):
    guess = calls("edit_file", file_path="a.py", old_string="GUESSED", new_string="2")
    server.will(guess, step(("edit_file", EDIT)), says("Done."))
    assistant = small()
    await assistant.turn()

    assert server.requests[1].last == "1|x = 1\n2|y = 0" and b"GUESSED" not in server.requests[1].raw
    assert codes(assistant) == ["read_first"] and "x = 2" in source.read_text()


@pytest.mark.parametrize(
    ("first", "repairs"),
    [
        (step(call("write_file", file_path="a.py", content="GUESSED")), ["read_first"]),
        (
            step(call("read_file", file_path="a.py"), call("write_file", file_path="a.py", content="GUESSED")),
            ["read_first"],
        ),
        (calls("search", pattern="x = "), []),
    ],
)
async def test_a_small_model_may_change_what_it_has_read_or_found(small, server, source, first, repairs):
    server.will(first, calls("edit_file", file_path="a.py", old_string="x = 1", new_string="x = 2"), says("Done."))
    assistant = small()
    await assistant.turn()

    assert codes(assistant) == repairs and "x = 2" in source.read_text() and b"GUESSED" not in server.requests[1].raw


async def test_a_small_models_twin_calls_run_once(small, server, source):
    grow = call("edit_file", file_path="a.py", old_string="x = 1", new_string="x = 1 + 1")
    server.will(calls("read_file", file_path="a.py"), step(grow, grow), says("Done."))
    assistant = small()
    await assistant.turn()

    assert codes(assistant) == ["twin_dropped"] and source.read_text().startswith("x = 1 + 1\n")


@pytest.mark.parametrize("size", ["3.1B", "70.6B"])
async def test_after_a_command_has_shown_a_file_its_edit_and_a_new_file_both_land(start, server, source, project, size):
    server.pages["/api/ps"] = {"models": [{"name": "scripted", "details": {"parameter_size": size}}]}
    both = step(editing("a.py", "x = 1", "x = 2"), writing("new.py"))
    server.will(calls("execute_command", command="cat a.py"), both, says("Done."))
    assistant = start()
    await assistant.turn()

    assert source.read_text().startswith("x = 2") and (project / "new.py").exists() and codes(assistant) == []


async def test_a_large_model_on_ollama_may_edit_a_file_that_it_has_not_read(start, server, source):
    server.pages["/api/ps"] = {"models": [{"name": "scripted", "details": {"parameter_size": "70.6B"}}]}

    assert (await start().use("edit_file", file_path="a.py", old_string="1", new_string="2")).outcome == "ok"
    assert source.read_text().startswith("x = 2")


async def test_a_guess_keeps_the_other_writes_of_its_step_and_drops_its_commands(small, server, project):
    guess = editing("a.py", "GUESSED", "2")
    server.will(step(guess, writing("new.py"), call("execute_command", command="touch ran")), says("Done."))
    await small().turn()

    assert server.requests[-1].results == ["Created new.py.", "1|x = 1\n2|y = 0"] and not (project / "ran").exists()


async def test_an_attached_file_counts_as_seen(small, server, source):
    server.will(step(("edit_file", EDIT)), says("Done."))
    assistant = small(attaches_files=True)
    await assistant.turn("Change @a.py")

    assert codes(assistant) == [] and source.read_text().startswith("x = 2")
