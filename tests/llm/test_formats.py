"""Whole conversations in each wire format. The server rejects any history that a real one would."""

from itertools import permutations

import pytest
from msgspec.structs import replace

from jchatmind_tui.core.events import CallFinished, ReplyReceived
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.support.script import call, says, step

MODELS = {"chat": "deepseek-v4", "anthropic": "claude-sonnet-4-5", "responses": "gpt-5.5"}
each_api = pytest.mark.parametrize("api", MODELS)


def writes(name, **details):
    return step(call("write_file", file_path=name, content="x\n"), reasoning=f"I need {name}.", **details)


def outcomes(assistant):
    return [finished.outcome for finished in assistant.events(CallFinished)]


@each_api
@pytest.mark.parametrize("stream", [True, False])
async def test_calls_go_round_and_a_restart_sends_the_same_history_and_runs_nothing(
    start, server, project, api, stream
):
    (project / "a.txt").write_text("marmalade\n")
    looks = step(call("read_file", file_path="a.txt"), call("list_dir"), text="Looking.", reasoning="Look first.")
    server.will(looks, writes("b.txt"), says("Done.", reasoning="Enough."), says("Again."))
    settings = {"api": api, "model": MODELS[api], "stream": stream}
    first = start(**settings)
    assert await first.turn() == "answered" and outcomes(first) == ["ok"] * 3
    await first.runtime.aclose()
    (project / "b.txt").unlink()

    second = start(choice=ConversationChoice(latest=True), **settings)

    assert await second.turn() == "answered" and not (project / "b.txt").exists()
    before, after = (sent.body.get("messages") or sent.body["input"] for sent in server.requests[-2:])
    assert after[: len(before)] == before
    assert all(words in str(after) for words in ("marmalade", "Look first.", "Enough."))


@pytest.mark.parametrize("order", list(permutations(MODELS)), ids="-".join)
@pytest.mark.parametrize("mid_loop", [False, True])
async def test_a_conversation_moves_between_all_formats_and_back(start, server, order, mid_loop):
    assistant = start(max_steps=1 if mid_loop else 2)
    for number, api in enumerate([*order, order[0]]):
        await assistant.runtime.switch(replace(assistant.runtime.settings, api=api, model=MODELS[api]))
        server.will(writes(f"{api}{number}.txt"), *[says("Done.", reasoning="Enough.")] * (not mid_loop))
        await (assistant.agent.run_turn() if mid_loop and number else assistant.turn())

    last = server.requests[-1].raw.decode()
    assert outcomes(assistant) == ["ok"] * 4
    assert [f"I need {api}" in last for api in order] == [True, False, False]
    assert all(api + str(number) in last for number, api in enumerate(order))


@each_api
async def test_a_provider_that_reuses_call_ids_gets_each_new_call_run(start, server, project, api):
    server.will(*(writes(name, call_ids=["call_0"]) for name in "ab"), says("Done."))

    assert await start(api=api).turn() == "answered"
    assert (project / "a").exists() and (project / "b").exists()


@each_api
async def test_a_call_that_met_the_output_limit_is_not_run_and_does_not_spoil_the_history(start, server, project, api):
    server.will(
        step(("write_file", '{"file_path": "a", "content": "ha'), reasoning="Hm.", finish="length"), says("Oh.")
    )

    assert await start(api=api).turn() == "answered" and not (project / "a").exists()


@each_api
async def test_a_reply_that_was_only_thought_does_not_spoil_the_history(start, server, api):
    server.will(says("", reasoning="Hm."), says("Done."))
    assistant = start(api=api, model=MODELS[api])

    assert await assistant.turn() == "answered"
    assert assistant.events(ReplyReceived)[-1].message.text == "Done."


@each_api
async def test_a_lone_surrogate_does_not_stop_a_request(start, server, api):
    server.will(says("Done."))

    assert await start(api=api).turn("Open caf\udce9.txt") == "answered"
