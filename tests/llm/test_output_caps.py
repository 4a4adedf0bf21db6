"""The limit on the length of a reply."""

import pytest

from jchatmind_tui.core.events import RequestFailed
from tests.support import providers
from tests.support.assistant import codes
from tests.support.script import calls, fails, says


async def test_a_summary_asks_for_no_more_than_the_window_has_left(at, server):
    server.will(says("Hi."), says("A summary."))
    assistant = at("deepseek", context_window=131_072)
    await assistant.turn()

    await assistant.runtime.context.compact_by_hand("")

    assert 20_000 < server.requests[-1].body["max_tokens"] < 40_000


async def test_an_error_code_is_not_taken_for_a_cap(at, server):
    server.will(fails(400, "invalid params, max_tokens is out of range (2013)"), says("Done."))

    await at("minimax").turn()

    assert server.requests[-1].body["max_tokens"] > 2013


@pytest.mark.parametrize(
    ("preset", "provider", "most"),
    [("openrouter", providers.OpenRouter(affordable=5000), 5000), ("groq", providers.Groq(per_minute=8000), 6500)],
)
async def test_a_cap_that_the_account_cannot_afford_is_lowered_for_this_run_only(at, server, preset, provider, most):
    server.plays(provider).will(calls("list_dir"), says("Done."), says("Done."))
    assistant = at(preset)

    assert await assistant.turn() == "answered"
    assert len(server.refusals) == 1 and 3000 < server.requests[-1].body["max_tokens"] <= most
    assert "cap_lowered" in codes(assistant)

    await at(preset).turn()
    assert len(server.refusals) == 2


async def test_an_account_that_affords_no_useful_reply_is_out_of_credit(at, server):
    server.plays(providers.OpenRouter(affordable=40))
    assistant = at("openrouter")

    assert await assistant.turn() == "failed"
    assert [failure.kind for failure in assistant.events(RequestFailed)] == ["quota"]


@pytest.mark.parametrize(
    "message",
    [
        "Range of max_tokens should be [1, 8192]",
        "`max_tokens` must be less than or equal to `8192`",
        "max_tokens (65536) exceeds model's maximum output tokens (8192) for model qwen-2507-20250731",
    ],
)
async def test_a_cap_over_the_models_limit_is_lowered_to_it(at, server, message):
    server.will(fails(400, message), says("Done."))

    assert await at("qwen").turn() == "answered"
    assert server.requests[-1].body["max_tokens"] == 8192


async def test_the_default_cap_shrinks_to_what_the_window_has_left(at, server):
    server.will(says("Done."))

    await at("groq", context_window=20_000).turn()

    assert 15_000 < server.requests[0].body["max_tokens"] < 19_000
