"""After an undo or a rewind, the plan, the summary and the model know that the work is undone."""

import pytest

from jchatmind_tui.core.events import ContextCompacted, Rewound
from tests.support.script import call, calls, says, step
from tests.support.undo import redo, undo


def plan(*statuses):
    return call("update_plan", steps=[{"step": f"Step {n}", "status": s} for n, s in enumerate(statuses, 1)])


def writing(name):
    return call("write_file", file_path=name, content="x\n")


async def turn(assistant, message, *made):
    assistant.server.will(*([step(*made)] if made else []), says("Done."))
    await assistant.turn(message)


async def compacted(assistant):
    """The sections of what stands for the conversation after /compact, by title."""
    assistant.server.will(says("A summary."))
    await assistant.runtime.context.compact_by_hand("")
    sections = f"\n\n{assistant.events(ContextCompacted)[-1].preamble}".split("\n\n[")[1:]
    return dict(section.split("]\n", 1) for section in sections)


def section(sections, start):
    return next((text for title, text in sections.items() if title.startswith(start)), "")


async def test_an_undone_plan_neither_holds_nor_is_listed_and_a_finished_turn_is_no_request(start, server):
    assistant = start()
    await turn(assistant, "Plan a rename", plan("pending", "pending"))
    await turn(assistant, "Run it", writing("new.py"), plan("completed", "in_progress"))
    undo(assistant)
    await turn(assistant, "Use tabs")
    assert "no longer done" in server.requests[-1].last
    await turn(assistant, "What time is it")

    sections = await compacted(assistant)

    assert section(sections, "What the user said earlier") == "Use tabs\n\nWhat time is it"
    assert all(words in section(sections, "Undone") for words in ("Plan a rename", "Run it", "new.py"))
    assert "Your plan" not in sections and "The user's current request" not in sections


async def test_undoing_a_later_step_takes_the_plan_back_to_before_it_and_redo_forward_again(start):
    assistant = start()
    await turn(assistant, "Begin", writing("a"), plan("completed", "pending", "pending"))
    await turn(assistant, "Go on", writing("b"), plan("completed", "completed", "pending"))

    undo(assistant)
    assert [item.status for item in assistant.agent.history.plan] == ["completed", "pending", "pending"]

    redo(assistant)
    assert [item.status for item in assistant.agent.history.plan] == ["completed", "completed", "pending"]
    assert section(await compacted(assistant), "Undone") == ""


async def test_work_that_an_earlier_summary_calls_done_is_known_to_be_undone(start):
    assistant = start()
    await turn(assistant, "Make a", writing("a"))
    await compacted(assistant)
    undo(assistant)
    await turn(assistant, "Hello")

    assert "The changes to: a" in section(await compacted(assistant), "Undone")


async def test_a_rewind_does_not_make_the_model_forget_an_undo_of_earlier_work(start, server):
    assistant = start()
    await turn(assistant, "Make a", writing("a"))
    await turn(assistant, "Hello")
    undo(assistant)

    assistant.log.record(Rewound(assistant.agent.history.said[1].position))
    await turn(assistant, "Instead")

    assert b"undid the changes to: a" in server.requests[-1].raw and b"Hello" not in server.requests[-1].raw


async def test_the_model_is_told_what_an_undo_had_to_leave(no_layer, start, server, put):
    put(".gitignore", "dev.db\n"), put("dev.db")
    assistant = start()
    await assistant.use("execute_command", command="rm dev.db; echo > a; echo > b")
    put("b", "the user's")
    undo(assistant)

    await turn(assistant, "And now?")

    assert b"stay as they were: b, dev.db]" in server.requests[-1].raw


@pytest.mark.parametrize("loaded_by", ["model", "user"])
async def test_a_skill_outlasts_compaction_in_the_turn_that_loaded_it(start, server, put, loaded_by):
    put(".claude/skills/release/SKILL.md", "Tag it with the word marmalade. " + "Take care. " * 30)
    for number in range(12):
        put(f"{number}.txt", f"line {number} of many words here\n" * 120)
    replies = [calls("load_skill", name="release")] if loaded_by == "model" else []
    replies += [calls("read_file", file_path=f"{number}.txt") for number in range(12)] + [says("Done.")]

    def reply(request):
        return says("A summary.") if b"handover notes" in request.raw else replies.pop(0)

    assistant = start(context_window=5000)
    server.will(*[reply] * 40)
    await assistant.turn("Release it" if loaded_by == "model" else "/release")
    await compacted(assistant)

    steps = [request for request in server.requests[1:] if b"handover notes" not in request.raw]
    assert len(assistant.events(ContextCompacted)) > 1 and all(b"Take care. Take" in r.raw for r in steps)
    assert "marmalade" in assistant.events(ContextCompacted)[-1].preamble
