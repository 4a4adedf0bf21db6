from jchatmind_tui.core.proposals import Answer, Plan, PlanItem, deny_unattended
from tests.support.script import calls, says

PLAN = calls("update_plan", steps=[{"step": "Read it", "status": "completed"}, "Write it"])
STEPS = PlanItem("Read it", "completed"), PlanItem("Write it")
WRITE = calls("write_file", file_path="a.txt", content="a\n")


async def test_an_approved_plan_ends_plan_mode_and_work_begins_with_each_write_still_asked(start, server, project):
    server.will(PLAN, says("That is my plan."), WRITE, says("Done."))
    assistant = start(mode="plan")

    assert await assistant.turn() == "answered"

    assert assistant.questions[0].proposal == Plan(STEPS, "ask") and len(assistant.questions) == 2
    assert "approved the plan" in server.requests[2].last
    assert (project / "a.txt").exists() and assistant.runtime.policy.mode == "ask"


async def test_going_back_to_plan_mode_after_an_approval_is_told_to_the_model(start, server):
    server.will(PLAN, says("My plan."), says("Done."), says("Thinking."))
    assistant = start(mode="plan")
    await assistant.turn()
    assistant.runtime.policy.mode = "plan"

    await assistant.turn("And next?")

    assert "Plan mode is on" in server.requests[-1].last and len(assistant.questions) == 1


async def test_a_rejected_plan_is_revised_in_plan_mode(start, server, project):
    answers = [Answer("rejected", "Add tests"), Answer("rejected")]

    async def answer(_question):
        return answers.pop(0)

    server.will(PLAN, says("My plan."), WRITE, PLAN, says("A better one."))
    assistant = start(answer, mode="plan")

    assert await assistant.turn() == "answered"

    assert server.requests[2].last.endswith("Add tests") and not answers
    assert not (project / "a.txt").exists() and assistant.runtime.policy.mode == "plan"


async def test_with_nobody_to_ask_the_plan_is_the_answer(start, server):
    server.will(PLAN, says("My plan."))
    assistant = start(deny_unattended, mode="plan")

    assert (await assistant.turn(), assistant.runtime.policy.mode) == ("answered", "plan")


async def test_outside_plan_mode_a_checklist_needs_no_approval_and_outlasts_compaction(start, server):
    server.will(PLAN, says("Started."), says("A summary."), says("Going on."))
    assistant = start()
    await assistant.turn()

    await assistant.runtime.context.compact_by_hand("")
    await assistant.turn()

    assert "[x] Read it\n[ ] Write it" in server.requests[-1].messages[1]["content"] and not assistant.questions


async def test_a_small_model_is_offered_the_checklist_in_plan_mode_alone(start, server):
    server.will(says("One."), says("Two."))
    assistant = start(context_window=8000)
    await assistant.turn()
    assistant.runtime.policy.mode = "plan"
    await assistant.turn()

    assert [b'"name":"update_plan"' in request.raw for request in server.requests] == [False, True]


async def test_plan_mode_outlasts_a_summary_and_the_plan_is_still_put_to_the_user(start, server):
    server.will(says("Looking."), says("A summary."), PLAN, says("My plan."))
    assistant = start(deny_unattended, mode="plan")
    await assistant.turn()
    await assistant.runtime.context.compact_by_hand("")

    await assistant.agent.run_turn()

    assert "Plan mode is on" in server.requests[2].messages[1]["content"]
    assert [question.proposal for question in assistant.questions] == [Plan(STEPS, "ask")]


async def test_plan_mode_that_begins_in_the_middle_of_a_turn_still_puts_the_plan_to_the_user(start, server, project):
    async def switch_to_plan_mode(_question):
        assistant.runtime.policy.mode = "plan"
        return Answer("rejected", "Plan it first")

    server.will(WRITE, WRITE, PLAN, says("My plan."), says("Noted."), says("Going on."))
    assistant = start(switch_to_plan_mode)
    await assistant.turn()
    assistant.runtime.policy.mode = "ask"
    await assistant.turn()

    assert assistant.questions[-1].proposal == Plan(STEPS, "ask")
    assert "Plan mode is off" in server.requests[-1].last
