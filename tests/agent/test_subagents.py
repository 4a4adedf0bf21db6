import asyncio
import os
import threading
from contextlib import aclosing, closing

import pytest

from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.events import CallFinished, RequestSent, TurnEnded
from jchatmind_tui.core.proposals import deny_unattended
from jchatmind_tui.export import as_markdown
from jchatmind_tui.runtime.runtime import Runtime
from jchatmind_tui.store import catalogue
from jchatmind_tui.store.catalogue import ConversationChoice, open_database
from jchatmind_tui.store.transcript import as_jsonl, from_jsonl, stored_transcript
from tests.support.assistant import reject, until
from tests.support.script import call, calls, fails, says, step
from tests.support.subagents import planner_with_subagents
from tests.support.undo import undo

EXECUTE = calls("delegate", task="Write it", role="execute")
WRITE = calls("write_file", file_path="a.txt", content="a\n")


async def test_only_reports_return_while_tokens_writes_and_undo_are_shared(start, server, project):
    planner_with_subagents(server, project)
    assistant = start()

    assert await assistant.turn("Sum them") == "answered"

    assert server.requests[-1].results[1:] == ["In a.py.", "In b.py.", "Wrote it.\n[It changed: sum.py]"]
    assert b"ALPHA" not in server.requests[-1].raw and len(assistant.questions) == 1
    report = TurnReport(assistant.log.current_turn())
    assert (len(report.replies), report.usage.input_tokens, report.changed_files) == (4, 1000, ["sum.py"])
    undo(assistant)
    assert not (project / "sum.py").exists()


async def test_every_agents_requests_are_stored_and_exported_as_sent(start, server, project, tmp_path):
    planner_with_subagents(server, project)
    assistant = start()
    await assistant.turn("Sum them")

    with closing(open_database()) as database:
        stored = stored_transcript(database, project, assistant.log.id)
        (tmp_path / "out.jsonl").write_text("\n".join(as_jsonl(stored)))
        for transcript in (stored, from_jsonl(tmp_path / "out.jsonl")):
            bodies = [transcript.body(e.id) for e in transcript.entries if isinstance(e.event, RequestSent)]
            assert sorted(bodies) == sorted(request.raw for request in server.requests)
        page = "".join(as_markdown(stored, project))
    _, *delegated = page.split("> ## Delegated task")
    assert len(delegated) == 3 and ["ALPHA" in work for work in delegated if "> Beta is where?" in work] == [False]


@pytest.mark.parametrize(
    ("role", "forbidden"),
    [
        ("explore", call("write_file", file_path="a.txt", content="a")),
        ("explore", call("execute_command", command="touch a.txt")),
        ("explore", call("delegate", task="More")),
        ("execute", call("delegate", task="More")),
        ("execute", call("remember", key="a", value="b")),
        ("execute", call("update_plan", steps=["a"])),
    ],
)
async def test_a_delegate_cannot_step_outside_its_role(start, server, project, role, forbidden):
    server.will(calls("delegate", task="Look", role=role), step(forbidden), says("No luck."), says("Done."))

    await start(mode="auto").turn()

    assert f'"name":"{forbidden[0]}"'.encode() not in server.requests[1].raw
    assert "There is no tool" in server.requests[2].last and not (project / "a.txt").exists()


async def test_an_executor_in_plan_mode_cannot_write(start, server, project):
    server.will(EXECUTE, WRITE, says("Refused."), says("Done."))

    await start(mode="plan").turn()

    assert "Refused" in server.requests[2].last and not (project / "a.txt").exists()


async def test_the_parent_hears_why_the_user_rejected_a_delegates_write(start, server):
    server.will(EXECUTE, WRITE, says("It was rejected."), says("Done."))

    await start(reject("Use b.txt")).turn()

    assert "Use b.txt" in server.requests[-1].last


async def test_a_delegate_that_lacks_approval_marks_the_whole_turn(start, server):
    server.will(EXECUTE, WRITE, says("I could not."), says("Neither could I."))

    assert await start(deny_unattended).turn() == "needs_approval"


async def test_a_delegates_failure_is_a_result_and_the_parent_goes_on(start, server):
    server.will(EXECUTE, fails(401, "Wrong key"), says("I will do it myself."))

    assert await start().turn() == "answered"
    assert "Wrong key" in server.requests[-1].last


async def test_a_delegates_tokens_use_up_the_budget_and_the_user_is_asked_once(start, server):
    server.will(calls("delegate", task="Look"), calls("list_dir"))
    assistant = start(reject(), token_budget=200)

    assert await assistant.turn() == "cost_limit"
    assert len(assistant.questions) == 1


async def test_the_check_runs_after_a_delegates_write(start, server):
    server.will(EXECUTE, WRITE, says("Wrote it."), says("Done."))
    assistant = start(check_command="cat a.txt")

    await assistant.turn()

    assert assistant.events(CallFinished)[-1].output.startswith("a\n")


async def test_an_interruption_stops_every_delegate_and_the_conversation_goes_on(start, server):
    never = threading.Event()
    two = step(call("delegate", task="One"), call("delegate", task="Two"))
    server.will(two, says("Hm", gate=never), says("Hm", gate=never), says("Here again."))
    assistant = start()
    turn = asyncio.create_task(assistant.turn())
    await until(lambda: len(server.requests) == 3)

    turn.cancel()
    await asyncio.wait([turn])

    assert assistant.events(TurnEnded) == [TurnEnded("interrupted")] * 3
    assert await assistant.turn() == "answered"
    never.set()


async def test_a_crash_inside_a_delegate_leaves_no_call_without_a_result(start, server, project):
    async def crash(_question):
        with closing(open_database()) as database:
            copies.append(catalogue.fork(database, first.log.id, first.log.entries[-1].id))
        return await deny_unattended(_question)

    server.will(EXECUTE, WRITE, says("No."), says("No."), says("Here again."))
    first, copies = start(crash), []
    await first.turn()

    resumed = start(choice=ConversationChoice(id=copies[0]))

    assert [result.outcome for result in resumed.events(CallFinished)] == ["unknown", "unknown"]
    assert await resumed.turn() == "answered" and not (project / "a.txt").exists()


async def test_each_role_runs_on_the_model_named_for_it(server, project):
    server.will(calls("delegate", task="Look"), says("Seen."), EXECUTE, says("Done."), says("All done."))
    flags = {"model": "planner", "base_url": server.url, "explore_model": "quick"}

    async with aclosing(
        await Runtime.open(Launch(project, flags, os.environ), ConversationChoice(), deny_unattended)
    ) as runtime:
        await runtime.answer("Go")

    assert [r.body["model"] for r in server.requests] == ["planner", "quick", "planner", "planner", "planner"]
