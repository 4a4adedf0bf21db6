"""Room on the screen, the plan's pane, and clicks."""

import pytest

from jchatmind_tui.store.catalogue import ConversationChoice
from jchatmind_tui.tui.key_hints import hints_content
from tests.support.actions import writing
from tests.support.assistant import until
from tests.support.script import calls, says, step

PLAN = calls("update_plan", steps=[{"step": "Step one", "status": "in_progress"}, *(f"Step {n}" for n in range(2, 9))])
LONG = step(writing("a.txt", "line\n" * 100))


@pytest.mark.parametrize(("size", "rows"), [((120, 32), 6), ((80, 24), 3)])
async def test_with_a_plan_a_job_a_question_and_a_long_draft_the_conversation_keeps_its_rows(
    app, server, sandboxed, size, rows
):
    server.will(PLAN, calls("execute_command", command="echo up; sleep 600", background=True), LONG)
    async with app(size=size) as user:
        await user.say("Go")
        await user.sees("Start a job")
        await user.press("ctrl+y")
        await user.sees("Create a.txt")
        await user.paste("a\n" * 9)
        await user.sees("Plan  0 / 8  ▶ Step one")
        await user.pilot.pause()

        assert user.main.conversation.size.height >= rows
        assert user.main.approval.size.height >= 10


async def test_on_a_narrow_screen_the_plan_folds_for_the_trace(app, server):
    server.will(PLAN, says("Planned."))
    async with app(size=(80, 24)) as user:
        await user.talk(("Go", "Planned."))
        await user.press("ctrl+t")
        await user.sees("Plan  0 / 8  ▶ Step one")

        await until(lambda: user.main.trace.size.height >= 8)


async def test_the_user_folds_hides_and_shows_the_plan(app, server):
    server.will(PLAN, says("Planned."))
    async with app() as user:
        await user.talk(("Go", "Planned."))
        await user.sees("○ Step 2")
        await user.press("alt+h")
        await user.sees("Plan  0 / 8  ▶ Step one")
        await user.press("alt+h")
        await until(lambda: "Step one" not in user.text)
        await user.say("/checklist")
        await user.click("○ Step 2")
        await user.sees("Plan  0 / 8  ▶ Step one")


async def test_a_plan_that_a_whole_turn_left_alone_goes_and_stays_gone_after_a_restart(app, server):
    server.will(PLAN, says("Planned."), says("Something else."))
    async with app() as user:
        await user.talk(("Go", "Planned."))
        await user.sees("▶ Step one")
        await user.talk(("Forget that", "Something else."))
        await until(lambda: "▶ Step one" not in user.text)
    async with app(choice=ConversationChoice(latest=True)) as user:
        await user.sees("Something else.")

        assert "▶ Step one" not in user.text


async def test_the_keys_of_the_footer_and_of_dialogs_can_be_clicked(app, server, project):
    server.will(LONG, says("Written."))
    async with app(size=(100, 30)) as user:
        await user.click("F1 help")
        await user.click("Esc close")
        await user.paste("Go")
        await user.click("Enter send")
        await user.click("PgDn more below")
        await user.sees("20 + line")
        await user.click("^O review")
        await user.click("Enter apply")
        await user.sees("Written.")

    assert (project / "a.txt").exists()


async def test_a_double_click_on_approve_answers_one_question(app, server, project):
    server.will(step(writing("a.txt")), step(writing("b.txt")))
    async with app() as user:
        await user.say("Go")
        await user.click("^Y approve", times=2)
        await user.sees("Create b.txt")

        assert user.main.approval.is_pending and not (project / "b.txt").exists()


def test_a_word_of_a_hint_is_never_taken_for_a_key():
    content = hints_content("r reject with a reason · y/n hunk")
    keys = {content.plain[span.start : span.end]: span.style.meta["key"] for span in content.spans}

    assert (keys["a"], keys["reject"], keys["y"], keys["n"], keys["hunk"]) == ("r", "r", "y", "n", "")
