import json
import os
from itertools import pairwise

import pytest

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.events import CallFinished, ContextCompacted, Noticed, RequestSent
from jchatmind_tui.llm.tokens import count_tokens
from jchatmind_tui.runtime.runtime import Runtime
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.support.script import Reply, call, calls, fails, says, step

TASK = "Audit every module, and report what each one's checksum is."


def tokens_in(request, scale=1.0):
    counted = [json.dumps(request.body.get("tools", ""), separators=(",", ":"))]
    for message in request.messages:
        counted += [message["content"], *(c["function"]["arguments"] for c in message.get("tool_calls", []))]
    return round(scale * (sum(map(count_tokens, counted)) + 5 * len(request.messages)))


def is_summary(request):
    return "tools" not in request.body


class SmallModel:
    """Counts what it is sent, refuses what does not fit, and summarises when asked."""

    def __init__(self, server, window, replies, summary=None, scale=1.0, complaint=None):
        self.window, self.replies, self.scale, self.refused = window, iter(replies), scale, 0
        self.summary = summary or says("Modules were read.")
        self.complaint = complaint or f"This model's maximum context length is {window} tokens."
        server.will(*[self] * 1000)

    def __call__(self, request):
        size = tokens_in(request, self.scale)
        if size + request.body.get("max_tokens", 0) > self.window:
            self.refused += 1
            return fails(400, self.complaint)
        reply = self.summary if is_summary(request) else next(self.replies)
        if isinstance(reply, Reply):
            reply.usage = size, 20, 0
        return reply


def readings(project, count, lines=40):
    for number in range(count):
        (project / f"m{number}.py").write_text("".join(f"value_{number}_{n} = {n * 7919}\n" for n in range(lines)))
    return [step(call("read_file", file_path=f"m{n}.py"), text=f"Now module {n}.") for n in range(count)]


def methods(assistant):
    return [event.method for event in assistant.events(ContextCompacted)]


@pytest.mark.parametrize("scale", [1.0, 1.4])
async def test_two_hundred_steps_fit_a_window_of_8000_and_the_task_stays_stated(start, server, project, scale):
    model = SmallModel(server, 8000, [*readings(project, 200), says("All audited.")], scale=scale)
    assistant = start(context_window=8000, max_steps=250)

    assert await assistant.turn(TASK) == "answered"

    steps = [request for request in server.requests if not is_summary(request)]
    assert model.refused == 0 and len(steps) == 201
    assert all(TASK in request.messages[1]["content"] for request in steps)
    assert all(f"value_{n}_39" in request.last for n, request in enumerate(steps[1:]))
    assert methods(assistant)[0] == "mask" and "summary" in methods(assistant)
    rewritten = sum(not b.raw.startswith(a.raw.rpartition(b"]")[0]) for a, b in pairwise(steps))
    assert rewritten == len(methods(assistant)) < 50


@pytest.mark.parametrize("summary", [fails(401, "No"), says(" ")], ids=["fails", "is empty"])
async def test_recent_steps_are_kept_when_the_summary(start, server, project, summary):
    model = SmallModel(server, 3000, [*readings(project, 50, lines=8), says("Done.")], summary)
    assistant = start(context_window=3000, max_steps=60)

    assert await assistant.turn(TASK) == "answered"

    assert "window" in methods(assistant) and "summary" not in methods(assistant) and model.refused == 0
    assert TASK in server.requests[-1].messages[1]["content"]


async def test_standing_instructions_outlive_many_compactions_word_for_word(start, server):
    SmallModel(server, 3000, [says("Noted. " * 150) for _ in range(30)])
    assistant = start(context_window=3000)
    rules = ["Never touch the vendor folder.", "Answer in French."]

    for number in range(30):
        rule = rules[number - 1] if number in (1, 2) else ""
        await assistant.turn(f"Question {number}. " + "Some background. " * 40 + rule)

    assert methods(assistant).count("summary") > 2
    assert all(rule in server.requests[-1].messages[1]["content"] for rule in rules)


@pytest.mark.parametrize("complaint", [None, "Prompt exceeds max length"], ids=["with a number", "without"])
async def test_an_overflow_error_compacts_and_retries(start, server, project, complaint):
    model = SmallModel(server, 4000, [*readings(project, 30), says("Done.")], complaint=complaint)

    assert await start().turn(TASK) == "answered"
    assert model.refused == 1


async def test_a_refusal_that_our_count_cannot_explain_still_compacts(start, server):
    server.will(says("One."), fails(400, "No", code="context_length_exceeded"), says("Said one."), says("Two."))
    assistant = start()
    await assistant.turn("First")

    assert await assistant.turn("Second") == "answered"
    assert "Said one." in server.requests[-1].last and server.requests[-1].last.endswith("Second")


async def test_with_nothing_older_to_remove_a_refused_result_is_cut(start, server, project):
    server.will(*readings(project, 1, lines=300), fails(400, "maximum context length is 128000 tokens"), says("Ok."))

    assert await start().turn(TASK) == "answered" and "did not fit" in server.requests[-1].last


async def test_a_servers_fixed_overhead_is_not_taken_for_a_larger_vocabulary(start, server, project):
    [reading] = readings(project, 1, lines=120)
    reading.usage = 3000, 20, 0
    server.will(reading, says("Ok."))
    assistant = start(context_window=8000)

    assert await assistant.turn(TASK) == "answered" and not methods(assistant)


async def test_a_task_that_is_continued_after_the_step_limit_stays_whole(start, server, project):
    SmallModel(server, 3000, [says("Hello."), *readings(project, 30), says("Done.")])
    assistant = start(context_window=3000, max_steps=16)
    task = " ".join(f"Then do part {n} of the audit." for n in range(50))
    await assistant.turn("Hi")

    assert [await assistant.turn(task), await assistant.turn("continue")] == ["step_limit", "answered"]
    assert "summary" in methods(assistant) and task in server.requests[-1].messages[1]["content"]


async def test_compacting_by_hand_changes_nothing_if_no_summary_comes(start, server):
    server.will(says("One."), fails(401, "No"))
    assistant = start()
    await assistant.turn()

    await assistant.runtime.context.compact_by_hand("")

    assert not methods(assistant) and assistant.events(Noticed)[-1].code == "no_summary"


async def test_attachments_that_cannot_fit_go_back_with_their_message(start, server, project):
    readings(project, 8, lines=80)
    SmallModel(server, 4000, [says("Fine.")])
    assistant = start(context_window=4000, attaches_files=True)

    assert await assistant.turn(" ".join(f"@m{n}.py" for n in range(8))) == "too_long"
    assert not assistant.agent.history.items


async def test_an_output_cap_that_leaves_no_room_is_lowered(start, server):
    SmallModel(server, 4000, [says("Done.")])

    assert await start(max_tokens=3900).turn("Hello") == "answered"
    assert 2000 < server.requests[-1].body["max_tokens"] < 3900


async def test_results_too_large_together_are_cut_and_do_not_count_as_read(start, server, project):
    together = step(*(reading.calls[0] for reading in readings(project, 12, lines=70)))
    model = SmallModel(server, 4000, [together, calls("write_file", file_path="m0.py", content="a\nb\n"), says("Ok.")])
    assistant = start(context_window=4000)

    assert await assistant.turn(TASK) == "answered" and model.refused == 0

    assert [f"value_{n}_0" in text and "did not fit" in text for n, text in enumerate(server.requests[1].results)] == [
        True
    ] * 12
    assert "you have not read it" in assistant.events(CallFinished)[-1].output


async def test_a_step_larger_than_the_window_is_summarised_too(start, server, project):
    long_file = "".join(f"line number {n}\n" for n in range(900))
    model = SmallModel(server, 4000, [calls("write_file", file_path="big.txt", content=long_file), says("Written.")])

    assert await start(context_window=4000).turn(TASK) == "answered"
    assert model.refused == 0 and TASK in server.requests[-1].last


@pytest.mark.parametrize("known", [{"context_window": 4000}, {}], ids=["known window", "told by the refusal"])
async def test_a_message_that_cannot_fit_goes_back_and_spoils_nothing(start, server, known):
    SmallModel(server, 4000, [says("Hello."), says("Fine.")])
    assistant = start(**known)
    await assistant.turn("Hi")

    assert await assistant.turn("word " * 9000) == "too_long"
    assert assistant.agent.inbox.pop() == "word " * 9000 and assistant.events(Noticed)[-1].code == "message_too_long"

    assert await assistant.turn("Shorter") == "answered"
    assert [message["content"] for message in server.requests[-1].messages[1:]] == ["Hi", "Hello.", "Shorter"]


async def test_a_resumed_conversation_is_compacted_as_the_live_one_was(start, server, project):
    SmallModel(server, 3000, [*readings(project, 40), says("Done."), says("Again.")])
    live = start(context_window=3000)
    await live.turn(TASK)
    before = server.requests[-1].messages
    live.log.close()

    await start(choice=ConversationChoice(latest=True), context_window=30_000).turn("More")

    assert server.requests[-1].messages[1 : len(before)] == before[1:] and methods(live)


async def test_a_cheaper_model_can_write_the_summary_with_a_focus(server, project):
    server.will(says("It is in db.py."), says("The bug is in db.py."), says("Yes."))
    flags = {"base_url": server.url, "model": "large", "summary_model": "cheap"}
    runtime = await Runtime.open(Launch(project, flags, os.environ), ConversationChoice(), None)
    runtime.agent.inbox.append("Where is the bug?")
    await runtime.agent.run_turn()

    await runtime.context.compact_by_hand("the database")
    runtime.agent.inbox.append("Sure?")
    await runtime.agent.run_turn()
    await runtime.aclose()

    assert [request.body["model"] for request in server.requests] == ["large", "cheap", "large"]
    assert "the database" in server.requests[1].last and "The bug is in db.py." in server.requests[2].last
    assert [e.event.purpose for e in runtime.log.entries if isinstance(e.event, RequestSent)][1] == "summary"


async def test_ollamas_window_is_found_once_the_model_is_loaded_and_its_silent_cut_is_explained(start, server):
    loaded = []
    server.pages["/api/ps"] = lambda _: {"models": loaded}

    def load_and_cut(_request):
        loaded.append({"name": "scripted:latest", "context_length": 2048})
        return says("Eh?", usage=(2048, 2, 0))

    server.will(load_and_cut)
    assistant = start()
    await assistant.turn("many words here " * 1500)

    assert [notice.code for notice in assistant.events(Noticed)] == ["ollama_small", "ollama_truncated"]
    assert assistant.runtime.context.window.size == 2048
