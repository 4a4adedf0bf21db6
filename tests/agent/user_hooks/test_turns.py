import json

import pytest

from jchatmind_tui.core.events import ContextCompacted, HookRan, Noticed, UserSpoke
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.support.assistant import codes, until
from tests.support.claude import decides, hook, prints, python
from tests.support.script import calls, says


def last_request(server):
    return json.dumps(server.requests[-1].body, ensure_ascii=False)


@pytest.mark.parametrize("event", ["UserPromptSubmit", "SessionStart"])
@pytest.mark.parametrize("command", ["echo 今天发布", decides(additionalContext="今天发布")])
async def test_a_hooks_text_goes_to_the_model_with_the_message(start, server, event, command):
    server.will(says("Hello."))

    await start(hooks=(hook(event, command),)).turn()

    assert "今天发布" in last_request(server)


async def test_a_refused_message_is_neither_sent_nor_kept_and_the_next_one_is(start, server):
    guard = python("'password' in given['prompt'] and (sys.stderr.write('No passwords'), sys.exit(2))")
    assistant = start(hooks=(hook("UserPromptSubmit", guard),))

    assert await assistant.turn("my password is 1234") == "hook"
    server.will(says("Hello."))
    assert await assistant.turn("Hi") == "answered"

    assert [said.text for said in assistant.events(UserSpoke)] == ["Hi"]
    assert Noticed("hook_refused_prompt", {"reason": "No passwords"}) in assistant.events(Noticed)
    assert len(server.requests) == 1


async def test_the_start_hook_runs_once_and_says_why(start, server):
    hooks = (hook("SessionStart", python("print(given['source'])")),)
    first = start(hooks=hooks)
    server.will(says("One."), says("Two."), says("A summary."), says("Three."), says("Four."))
    await first.turn("A long story. " * 300)
    await first.turn()
    await first.runtime.context.compact_by_hand("")
    await first.turn()
    await first.runtime.aclose()

    resumed = start(hooks=hooks, choice=ConversationChoice(id=first.log.id))
    await resumed.turn()

    assert [run.output for run in resumed.events(HookRan)] == ["startup", "compact", "resume"]


async def test_a_stop_hook_sends_the_model_back_to_work(start, server):
    objects = python("given['stop_hook_active'] or print(json.dumps({'decision': 'block', 'reason': 'Run the tests'}))")
    server.will(says("Done."), says("Now done."))

    assert await start(hooks=(hook("Stop", objects),)).turn() == "answered"

    assert "Run the tests" in last_request(server)


async def test_a_stop_hook_is_obeyed_eight_times_at_most(start, server):
    assistant = start(hooks=(hook("Stop", "exit 2"),))
    server.will(*(says(f"Done, {count}.") for count in range(9)))

    assert await assistant.turn() == "answered"

    assert len(server.requests) == 9
    assert codes(assistant)[-1] == "hook_unsatisfied"


async def test_a_subagents_answer_runs_the_subagents_hook(start, server):
    say = python("print(given['hook_event_name'], given['last_assistant_message'])")
    assistant = start(hooks=(hook("SubagentStop", say), hook("Stop", say)))
    server.will(calls("delegate", task="Look around"), says("Found it."), says("Done."))

    await assistant.turn()

    assert [run.output for run in assistant.events(HookRan)] == ["SubagentStop Found it.", "Stop Done."]


async def test_a_hook_can_refuse_a_compaction(start, server):
    assistant = start(hooks=(hook("PreCompact", "exit 2", matcher="manual"),))
    server.will(says("One."))
    await assistant.turn("A long story. " * 300)

    await assistant.runtime.context.compact_by_hand("")

    assert not assistant.events(ContextCompacted)
    assert codes(assistant)[-1] == "hook_refused_compaction"


async def test_a_question_and_the_end_run_their_hooks(start, tmp_path):
    keep = python(f"print(given.get('message') or given['reason'], file=open('{tmp_path}/said', 'a'))")
    assistant = start(hooks=(hook("Notification", keep), hook("SessionEnd", keep)))
    await assistant.use("write_file", file_path="new.py", content="x = 1\n")
    await until(lambda: assistant.events(HookRan))

    await assistant.runtime.aclose()

    assert (tmp_path / "said").read_text().splitlines() == ["jchatmind needs your permission", "other"]


async def test_a_system_message_is_for_the_user_alone(start, server):
    assistant = start(hooks=(hook("UserPromptSubmit", prints(systemMessage="Mind the quota")),))
    server.will(says("Hello."))

    await assistant.turn()

    assert Noticed("hook_says", {"event": "UserPromptSubmit", "text": "Mind the quota"}) in assistant.events(Noticed)
    assert "quota" not in last_request(server)


async def test_the_question_about_a_plan_runs_the_notification_hooks(start, server, tmp_path):
    server.will(calls("update_plan", steps=["Write it"]), says("My plan."), says("Done."))
    assistant = start(mode="plan", hooks=(hook("Notification", f"touch {tmp_path}/told"),))

    await assistant.turn()

    await until((tmp_path / "told").exists)
    assert len(assistant.questions) == 1
