from itertools import cycle, islice

import pytest

from jchatmind_tui.agent.hooks.loop_detection import NUDGE
from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.core.events import ModelNudged
from tests.support.script import calls, says

READ = calls("read_file", file_path="a.py")
SEARCH = calls("search", pattern="x")


def edit(old, new):
    return calls("edit_file", file_path="a.py", old_string=old, new_string=new)


@pytest.fixture(autouse=True)
def source(project):
    (project / "a.py").write_text("x = 1\n")


@pytest.mark.parametrize("pattern", [[READ], [READ, SEARCH], [edit("1", "2"), edit("2", "1")], [edit("nope", "2")]])
async def test_going_round_earns_a_nudge_and_then_a_stop_that_says_what_was_learned(start, server, pattern):
    server.will(*islice(cycle(pattern), 20))
    assistant = start()

    assert await assistant.turn() == "loop"

    assert [request.last == NUDGE for request in server.requests].index(True) == len(pattern) + 1
    assert len(server.requests) == len(pattern) + 3
    assert f"- {pattern[0].calls[0][0]} a.py: " in TurnReport(assistant.log.current_turn()).answer


async def test_a_model_that_takes_the_nudge_goes_on(start, server):
    server.will(READ, READ, SEARCH, SEARCH, calls("list_dir"), calls("list_dir"), says("Done."))

    assert await start().turn() == "answered"


async def test_the_same_check_after_each_edit_is_no_loop(start, server):
    check = calls("search", pattern="never there")
    server.will(check, edit("1", "2"), check, edit("2", "3"), check, says("Done."))
    assistant = start()

    assert await assistant.turn() == "answered" and not assistant.events(ModelNudged)


async def test_a_file_that_is_still_in_context_is_not_sent_twice(start, project):
    assistant = start()
    outputs = [(await assistant.use("read_file", file_path="a.py")).output for _ in range(2)]
    (project / "a.py").write_text("x = 2\n")
    outputs.append((await assistant.use("read_file", file_path="a.py")).output)

    assert outputs == ["1|x = 1", "a.py is unchanged since you read it above. Use that text.", "1|x = 2"]


async def test_a_file_that_has_left_the_context_is_sent_again(start, server):
    assistant = start()
    await assistant.use("read_file", file_path="a.py")
    server.will(says("A file was read."))
    await assistant.runtime.context.compact_by_hand("")

    assert (await assistant.use("read_file", file_path="a.py")).output == "1|x = 1"
