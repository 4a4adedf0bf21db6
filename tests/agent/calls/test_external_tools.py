"""Tools that are not ours, under the policy; and the Python API."""

from typing import Annotated

import msgspec
import pytest

import jchatmind_tui
from jchatmind_tui import tool
from jchatmind_tui.changes.timeline import Timeline, net_changes
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.proposals import ExternalCall
from tests.support.assistant import approve, reject
from tests.support.script import calls, says


@pytest.fixture
def with_a_stamp(start, project):
    @tool(changes=True)
    def stamp(text: str) -> str:
        """Stamp the project."""
        (project / "stamp.txt").write_text(text)
        return text * 30_000

    def equipped(approver, **settings):
        assistant = start(approver, **settings)
        assistant.runtime.extensions.own.append(stamp)
        return assistant

    return equipped


@pytest.mark.parametrize("mode", ["ask", "edit", "auto", "plan"])
async def test_in_no_mode_does_it_run_unapproved(with_a_stamp, project, mode):
    result = await with_a_stamp(reject(), mode=mode).use("stamp", text="ok")

    assert result.outcome == "denied" and not (project / "stamp.txt").exists()


async def test_an_approved_call_is_shown_whole_and_its_changes_can_be_undone(with_a_stamp):
    assistant = with_a_stamp(approve)

    result = await assistant.use("stamp", text="好的")

    (question,) = assistant.questions
    assert question.proposal == ExternalCall("stamp", '{\n  "text": "好的"\n}', "test_external_tools.py")
    assert "outside the sandbox" in question.warning
    assert result.output.endswith("[20,000 more characters did not fit.]")
    assert [change.name for change in net_changes(Timeline(assistant.log.entries).in_effect)] == ["stamp.txt"]


@pytest.mark.parametrize(("rule", "outcome"), [("tool:sta*", "ok"), ("tool:other", "denied"), ("*", "denied")])
async def test_only_a_rule_for_tools_lets_it_pass(with_a_stamp, rule, outcome):
    assert (await with_a_stamp(reject(), allow=(rule,)).use("stamp", text="ok")).outcome == outcome


async def test_python_runs_a_turn_with_a_tool_of_its_own_and_continues_by_name(server, project):
    @tool
    def price(item: str) -> float:
        """The price of an item."""
        return {"tea": 2.5}[item]

    write = calls("write_file", file_path="bill.txt", content="2.5\n")
    server.will(calls("price", item="tea"), write, says("Billed."), says("Tea."))
    given = {"folder": project, "session": "shop", "model": "scripted", "base_url": server.url}

    first = await jchatmind_tui.run("Bill the tea", tools=[price], mode="edit", **given)
    second = await jchatmind_tui.run("What was it?", **given)

    assert isinstance(first, jchatmind_tui.Result)
    assert (first.outcome, first.answer, first.steps, first.changed_files) == ("answered", "Billed.", 3, ["bill.txt"])
    assert (second.session_id, second.steps, server.requests[-1].results[0]) == (first.session_id, 1, "2.5")


async def test_python_is_told_of_a_wrong_setting(project):
    with pytest.raises(SetupError, match="modle"):
        await jchatmind_tui.run("Hi", folder=project, modle="x")


async def test_a_struct_with_constraints_is_checked_and_reaches_the_tool(start):
    class Order(msgspec.Struct):
        count: Annotated[int, msgspec.Meta(gt=0)]

    @tool
    def double(order: Order) -> int:
        """Twice the count."""
        return 2 * order.count

    assistant = start()
    assistant.runtime.extensions.own.append(double)

    assert (await assistant.use("double", order={"count": 2})).output == "4"
    assert "Expected `int` >= 1" in (await assistant.use("double", order={"count": 0})).output
