import asyncio
import json
import threading
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from jchatmind_tui.core.events import CallFinished, Noticed, Progress, RequestFailed
from jchatmind_tui.llm import errors, retries
from tests.support.assistant import until
from tests.support.script import call, events, fails, says, step

WRITE = call("write_file", file_path="a.txt", content="one\n")


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only while a request waits, and then at once."""
    clock = SimpleNamespace(now=0.0)

    async def sleep(seconds):
        clock.now += max(seconds, 1e-9)

    monkeypatch.setattr(retries, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(retries, "asyncio", SimpleNamespace(sleep=sleep))
    return clock


def labels(assistant):
    shown = []
    assistant.log.follow(lambda item: shown.append(item.label) if isinstance(item, Progress) else None)
    return shown


def waits(assistant):
    return [float(notice.arguments["seconds"]) for notice in assistant.events(Noticed) if notice.code == "retrying"]


@pytest.mark.parametrize(
    "fault",
    [
        *(fails(status, "Not now") for status in (408, 409, 429, 500, 503, 529)),
        fails(418, "Not now", {"x-should-retry": "true"}),
        events({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
    ],
)
async def test_a_passing_fault_is_retried_with_the_same_request(start, server, fault):
    server.will(fault, says("Done."))
    assistant = start()

    assert await assistant.turn() == "answered"
    assert server.requests[0].raw == server.requests[1].raw and len(waits(assistant)) == 1


@pytest.mark.parametrize("api", ["chat", "anthropic", "responses"])
@pytest.mark.parametrize("how", ["cut", "reset", "gate"])
async def test_a_broken_stream_is_retried_without_doubling_its_text_or_its_call(start, server, api, how):
    stall = threading.Event()
    broken = step(WRITE, text="Writing it.", **{how: stall if how == "gate" else True})
    server.will(broken, step(WRITE, text="Writing it."), says("Done."))
    assistant = start(api=api, stall_seconds=0.5 if how == "gate" else None)

    outcome = await assistant.turn()
    stall.set()

    assert outcome == "answered" and len(assistant.events(CallFinished)) == 1
    assert server.requests[-1].raw.count(b"Writing it.") == 1


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (fails(429, "Pay", code="insufficient_quota"), "quota"),
        (fails(400, "Your credit balance is too low"), "quota"),
        (fails(401, "Wrong key", {"x-should-retry": "true"}), "auth"),
        (fails(404, "The model `m` does not exist"), "not_found"),
        (fails(400, "Model Not Exist"), "not_found"),
        (fails(500, "Jinja Exception: roles must alternate"), "bad_request"),
        (fails(500, "tools param requires --jinja flag"), "no_tools"),
        (fails(500, "Never", {"x-should-retry": "false"}), "server"),
        (fails(429, "Later", {"retry-after": "121"}), "rate_limit"),
    ],
)
async def test_what_waiting_will_not_cure_fails_at_once(start, server, fault, kind):
    server.will(fault)
    assistant = start(tool_protocol="native")

    assert await assistant.turn() == "failed"
    assert [failure.kind for failure in assistant.events(RequestFailed)] == [kind]


async def test_waits_double_up_to_a_limit_and_the_retries_run_out(start, server, clock, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.5)
    server.will(*[fails(503, "Busy")] * 7)
    assistant = start(max_retries=6)

    assert await assistant.turn() == "failed"
    assert all(0.7 * most <= wait <= most for wait, most in zip(waits(assistant), [0.5, 1, 2, 4, 8, 8], strict=True))


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "3"}, "", 3),
        ({"retry-after": "0.25"}, "", 0.25),
        ({"retry-after-ms": "1500", "retry-after": "9"}, "", 1.5),
        ({"retry-after": formatdate(1030, usegmt=True)}, "", 30),
        ({"retry-after": formatdate(900, usegmt=True)}, "", 0),
        ({"retry-after": "soon"}, "", None),
        ({}, "Rate limit reached. Please try again in 4.77s.", 4.77),
        ({}, "Please try again in 1m2.5s", 62.5),
        ({}, "Please try again in 20ms", 0.02),
        ({}, json.dumps([{"error": {"details": [{"retryDelay": "26s"}]}}]), 26),
    ],
)
def test_the_wait_that_a_server_asks_for_is_read_in_any_form(monkeypatch, headers, body, seconds):
    monkeypatch.setattr(errors, "time", SimpleNamespace(time=lambda: 1000))

    assert errors.error_from(body, 429, headers).retry_after == seconds


async def test_a_wait_is_counted_down_and_the_count_is_then_cleared(start, server, clock):
    server.will(fails(429, "Slow down", {"retry-after": "2.5"}), says("Done."))
    assistant = start()
    shown = labels(assistant)

    assert await assistant.turn() == "answered"
    assert shown[-4:] == ["Retrying in 3 s", "Retrying in 2 s", "Retrying in 1 s", ""]


async def test_a_cancelled_countdown_does_not_hold_up_the_next_message(start, server):
    server.will(fails(429, "Slow down", {"retry-after": "100"}), says("Done."))
    assistant = start()
    shown = labels(assistant)
    turn = asyncio.create_task(assistant.turn())
    await until(lambda: any(shown))

    turn.cancel()
    await asyncio.wait([turn])

    assert turn.cancelled() and len(server.requests) == 1
    assert await asyncio.wait_for(assistant.turn(), 5) == "answered"


async def test_pacing_spaces_every_request_even_retries_and_across_a_switch(start, server, clock):
    times = []

    def timed(reply):
        return lambda _: times.append(clock.now) or reply

    server.will(*map(timed, [fails(500, "Oops"), step(WRITE), says("Done."), says("Again.")]))
    assistant = start(requests_per_minute=20)
    shown = labels(assistant)

    await assistant.turn()
    await assistant.runtime.switch(assistant.runtime.settings)
    await assistant.turn()

    assert times == [0, 3, 6, 9] and "Pacing requests: next in 3 s" in shown


@pytest.mark.parametrize("headers", [None, {"retry-after": "1"}])
async def test_a_rate_limit_is_waited_out_for_over_a_minute(start, server, clock, monkeypatch, headers):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.5)
    server.will(*[fails(429, "Slow down", headers)] * 5, says("Done."))

    assert await start().turn() == "answered"
    assert 60 < clock.now < 120
