import asyncio
import threading

import pytest

from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.core.events import CallFinished, Delta, Noticed, ReplyReceived, RequestFailed, TurnEnded
from jchatmind_tui.tools.definition import tool
from jchatmind_tui.tools.registry import ToolRegistry
from tests.support.assistant import approve, reject, until
from tests.support.script import call, calls, fails, says, step

KEY = "sk-test-0123456789abcdef"
WRITE = call("write_file", file_path="a.txt", content="one\n")


def give_tools(assistant, *functions):
    assistant.agent.executor.registry = ToolRegistry(map(tool(), functions), [])


def outcomes(assistant):
    return [result.outcome for result in assistant.events(CallFinished)]


async def test_a_rejected_edit_leaves_the_file_alone_and_tells_the_model_why(start, server, project):
    (project / "app.py").write_text("x = 1\n")
    server.will(calls("edit_file", file_path="app.py", old_string="1", new_string="2"), says("Understood."))

    assert await start(reject("x must stay 1")).turn("Bump x") == "answered"

    assert (project / "app.py").read_text() == "x = 1\n"
    assert "x must stay 1" in server.requests[-1].last


async def test_the_step_limit_says_what_is_done_and_the_turn_can_be_continued(start, server):
    server.will(step(WRITE), calls("list_dir"), says("Finished."))
    assistant = start(max_steps=2)

    assert await assistant.turn() == "step_limit"

    said = TurnReport(assistant.log.current_turn()).answer
    assert len(server.requests) == 2 and "a.txt" in said and "before the task was finished" in said
    assert await assistant.turn("continue") == "answered"
    assert len(server.requests[-1].results) == 2


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (call("teleport"), "read_file"),
        (("", "{}"), "read_file"),
        (("read_file", '{"file_path": '), "read_file(file_path"),
        (("read_file", "[]"), "read_file(file_path"),
        (call("read_file", where="a"), "`file_path` is missing"),
        (call("read_file", file_path="a", limit="many"), "`limit`"),
    ],
)
async def test_a_mistaken_call_goes_back_with_how_to_do_better(start, server, mistake, advice):
    server.will(step(mistake), says("Sorry."))

    assert await start().turn() == "answered"
    assert advice in server.requests[-1].last


async def test_a_tools_exception_goes_back_to_the_model(start, server):
    def divide() -> str:
        return str(1 / 0)

    assistant = start()
    give_tools(assistant, divide)

    assert (await assistant.use("divide")).outcome == "failed"
    assert "ZeroDivisionError" in server.requests[-1].last


@pytest.mark.parametrize("arguments", ["", WRITE[1][:-4], WRITE[1]])
async def test_a_call_cut_off_by_the_output_limit_never_runs(start, server, project, arguments):
    server.will(step(("write_file", arguments), finish="length"), says("Sorry."))

    await start().turn()

    assert not (project / "a.txt").exists() and "cut off" in server.requests[-1].last


async def test_empty_arguments_after_a_normal_finish_mean_none(start, server):
    server.will(step(("get_current_time", "")), says("Noon."))
    assistant = start()

    await assistant.turn()

    assert outcomes(assistant) == ["ok"]


async def test_a_call_that_the_server_could_not_read_is_shown_to_the_model(start, server):
    server.will(fails(400, "Bad call.", code="tool_use_failed", failed_generation="read_file(a"), says("Sorry."))

    assert await start().turn() == "answered"
    assert "read_file(a" in server.requests[-1].last


async def test_a_model_that_says_nothing_is_asked_again_but_not_for_ever(start, server):
    server.will(*[says("")] * 3)

    assert await start().turn() == "failed"
    assert "empty" in server.requests[-1].last


@pytest.mark.parametrize(("finish", "code"), [("length", "reply_cut_off"), ("content_filter", "reply_filtered")])
async def test_the_user_is_told_of_an_answer_that_ended_early(start, server, finish, code):
    server.will(says("It is", finish=finish))
    assistant = start()

    await assistant.turn()

    assert [notice.code for notice in assistant.events(Noticed)] == [code]


async def test_reads_run_together_and_answer_in_the_order_of_their_calls(start, server):
    second_ran = asyncio.Event()

    async def first() -> str:
        await asyncio.wait_for(second_ran.wait(), 5)
        return "1"

    async def second() -> str:
        second_ran.set()
        return "2"

    server.will(step(call("first"), call("second")), says("Done."))
    assistant = start()
    give_tools(assistant, first, second)

    await assistant.turn()

    assert server.requests[-1].results == ["1", "2"]


async def test_writes_build_on_each_other_under_one_approval_and_a_later_read_sees_them(start, server, project):
    edit = call("edit_file", file_path="a.txt", old_string="one", new_string="two")
    server.will(step(WRITE, edit, call("read_file", file_path="a.txt")), says("Done."))
    assistant = start()

    await assistant.turn()

    assert (project / "a.txt").read_text() == "two\n" and len(assistant.questions) == 1
    assert "two" in server.requests[-1].last


@pytest.mark.parametrize("point", range(14))
async def test_a_turn_can_be_stopped_after_any_event_and_the_next_message_works(start, server, project, point):
    async def after_a_moment(question):
        await asyncio.sleep(0)
        return await approve(question)

    def model(request):
        if request.last.endswith("Next") or request.results:
            return says("Done.")
        return step(call("list_dir"), WRITE, call("get_current_time"), text="Working.")

    server.will(*[model] * 3)
    assistant = start(after_a_moment)
    turn = asyncio.create_task(assistant.turn("First"))
    assistant.log.follow(lambda item: assistant.log.entries[point:] == [item] and turn.cancel())

    await asyncio.wait([turn])

    assert turn.cancelled() and assistant.events(TurnEnded) == [TurnEnded("interrupted")]
    made = [one for reply in assistant.events(ReplyReceived) for one in reply.message.calls]
    results = {result.call_id: result.outcome for result in assistant.events(CallFinished)}
    assert len(made) == len(results) == len(outcomes(assistant))
    assert (project / "a.txt").exists() == any(one.name == "write_file" and results[one.id] == "ok" for one in made)
    assert await assistant.turn("Next") == "answered"


async def test_stopping_a_stream_keeps_its_text_and_runs_none_of_its_calls(start, server, project):
    gate, seen = threading.Event(), []
    server.will(step(WRITE, text="I will write it.", gate=gate), says("Fine."))
    assistant = start()
    assistant.log.follow(seen.append)
    turn = asyncio.create_task(assistant.turn())
    await until(lambda: any(isinstance(item, Delta) and item.channel == "call" for item in seen))

    turn.cancel()
    await asyncio.wait([turn])
    gate.set()

    assert await assistant.turn("No") == "answered" and not (project / "a.txt").exists()
    assert server.requests[-1].messages[-2] == {"role": "assistant", "content": "I will write it."}


async def test_stopping_does_not_wait_for_a_slow_tool(start, server):
    began, release = threading.Event(), threading.Event()

    def slow() -> str:
        began.set()
        return str(release.wait(20))

    server.will(calls("slow"))
    assistant = start()
    give_tools(assistant, slow)
    turn = asyncio.create_task(assistant.turn())
    await until(began.is_set)

    turn.cancel()
    await asyncio.wait([turn], timeout=5)
    release.set()

    assert outcomes(assistant) == ["cancelled"]


@pytest.mark.parametrize("reply", [calls("list_dir"), says("Done.")], ids=["call", "answer"])
async def test_a_message_sent_meanwhile_goes_in_before_the_next_request(start, server, reply):
    assistant = start()
    server.will(lambda _: assistant.agent.inbox.append("In French") or reply, says("Fini."))

    assert await assistant.turn() == "answered"
    assert server.requests[1].messages[-1] == {"role": "user", "content": "In French"}


@pytest.mark.parametrize("failure", [fails(500, "Out of memory"), step(WRITE, text="Half", cut=True)])
async def test_a_failure_keeps_the_message_and_a_retry_sends_the_same_request(start, server, project, failure):
    server.will(failure, says("Done."))
    assistant = start(max_retries=0)

    assert await assistant.turn("Hello") == "failed" and assistant.events(RequestFailed)
    assert await assistant.agent.run_turn() == "answered"

    assert server.requests[0].raw == server.requests[1].raw and not (project / "a.txt").exists()


async def test_a_retry_before_any_message_does_nothing(start, server):
    assistant = start()

    await assistant.agent.run_turn()

    assert not server.requests and not assistant.log.entries


async def test_a_change_of_mode_rides_on_the_next_message_and_the_prefix_stays(start, server, project):
    server.will(step(WRITE), says("A plan."), says("More plan."), says("Done."))
    assistant = start(mode="plan")

    await assistant.turn("Plan")
    await assistant.turn("More")
    assistant.runtime.policy.mode = "edit"
    await assistant.turn("Do it")

    first, _, more, last = server.requests
    assert "Plan mode is on" in first.last and more.last == "More" and "Plan mode is off" in last.last
    assert not (project / "a.txt").exists() and not assistant.questions
    assert all(last.raw.startswith(request.raw.removesuffix(b"]}")) for request in server.requests)


async def test_the_key_reaches_neither_the_model_nor_the_log(start, server, project, home):
    (project / "notes.txt").write_text(f"key: {KEY}\n")
    server.will(calls("read_file", file_path="notes.txt"), fails(401, f"Wrong key {KEY}"))

    await start(api_key=KEY).turn(f"Is {KEY} in my notes?")

    assert server.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    assert "key: [redacted" in server.requests[-1].last and KEY.encode() not in server.requests[-1].raw
    assert not any(KEY.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_a_placeholder_key_is_no_secret(start, server):
    server.will(says("Yes."))

    await start(api_key="ollama").turn("Is ollama up?")

    assert server.requests[0].last == "Is ollama up?"


async def test_the_user_is_told_when_the_model_claims_an_edit_that_failed(start, project):
    (project / "app.py").write_text("x = 1\n")
    assistant = start()

    result = await assistant.use("edit_file", file_path="app.py", old_string="8080", new_string="9000")

    assert result.output.endswith("x = 1") and assistant.events(Noticed)[-1].code == "nothing_changed"
