import json

import pytest

from jchatmind_tui.core.events import Noticed
from jchatmind_tui.core.wording import describe_notice
from jchatmind_tui.llm.learned_quirks import quirks_file
from tests.support.script import Raw, calls, fails, says

UNNAMED = fails(400, """'type' must be in ["enabled", "disabled", "auto"]""")
OPTIONAL = {"temperature": 0.2, "extra_body": {"thinking": {"type": "on"}}}
FORBIDDEN = {"detail": [{"loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}]}
BUDGET = {"type": "enabled", "budget_tokens": 32000}


@pytest.mark.parametrize(
    ("settings", "refusal", "changed"),
    [
        ({"temperature": 0.2}, fails(400, "invalid temperature: only 1 is allowed"), {"temperature": None}),
        ({"temperature": 0.2}, fails(400, "Unsupported value", param="temperature"), {"temperature": None}),
        ({}, fails(400, "Unrecognized request argument supplied: stream_options"), {"stream_options": None}),
        ({}, Raw(json.dumps(FORBIDDEN).encode(), 422), {"stream_options": None}),
        (
            {"max_tokens": 64},
            fails(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
            {"max_tokens": None, "max_completion_tokens": 64},
        ),
        (
            {"max_tokens": 64, "model": "gpt-5"},
            fails(422, "max_completion_tokens: Extra inputs are not permitted"),
            {"max_tokens": 64, "max_completion_tokens": None},
        ),
        ({}, fails(400, "Function tools with reasoning_effort are not supported"), {"reasoning_effort": "none"}),
        ({"api": "anthropic"}, fails(400, "max_tokens: 8192 > 4096, which is the maximum"), {"max_tokens": 4096}),
        (
            {"api": "anthropic", "model": "claude-sonnet-4-5"},
            fails(400, '"thinking.type.enabled" is not supported for this model'),
            {"thinking": {"type": "adaptive", "display": "summarized"}},
        ),
        (
            {"api": "anthropic", "model": "claude-sonnet-5"},
            fails(400, "adaptive thinking is not supported on this model"),
            {"thinking": BUDGET},
        ),
        ({"api": "responses"}, fails(400, "Encrypted content is not supported with this model."), {"include": None}),
        (
            {"api": "responses", "model": "o3"},
            fails(400, "Your organization must be verified to generate summaries", param="reasoning.summary"),
            {"reasoning": None},
        ),
    ],
)
async def test_a_named_parameter_is_dropped_or_swapped_and_the_next_run_knows(
    start, server, settings, refusal, changed
):
    server.will(refusal, says("Done."), says("Done."))
    first = start(**settings)

    assert [await first.turn(), await start(**settings).turn()] == ["answered"] * 2

    refused, mended, next_run = (sent.body for sent in server.requests)
    for body in (refused, mended, next_run):
        body.pop("prompt_cache_key", None)
    assert mended == next_run == {name: value for name, value in (refused | changed).items() if value is not None}
    assert any("The server refused" in describe_notice(notice) for notice in first.events(Noticed))


@pytest.mark.parametrize(
    ("words", "thought", "before", "after"),
    [
        ("reasoning_content is missing in assistant tool call message", "", None, "."),
        ("The `reasoning_content` in the thinking mode must be passed back to the API.", "", None, "."),
        ("messages.2.assistant.reasoning_content: Extra inputs are not permitted", "Hm.", "Hm.", None),
    ],
)
async def test_a_server_teaches_whether_it_wants_reasoning_back(start, server, words, thought, before, after):
    looks = calls("list_dir")
    looks.reasoning = thought
    server.will(looks, fails(400, words), says("Done."))

    assert await start().turn() == "answered"
    assert [sent.messages[2].get("reasoning_content") for sent in server.requests[1:]] == [before, after]


async def test_a_model_without_a_system_role_gets_the_instructions_from_the_user(start, server):
    server.will(fails(400, "'messages[0].role' does not support 'system' with this model."), says("Done."))

    assert await start().turn() == "answered"
    assert [message["role"] for message in server.requests[-1].messages] == ["user"]


async def test_a_guess_at_an_unnamed_parameter_lasts_for_this_run_only(start, server):
    server.will(UNNAMED, *[says("Done.")] * 3)
    first = start(**OPTIONAL)

    assert [await first.turn(), await first.turn(), await start(**OPTIONAL).turn()] == ["answered"] * 3
    assert server.requests[1].body.keys() == {"model", "messages", "tools", "stream"}
    assert ["thinking" in sent.body for sent in server.requests] == [True, False, False, True]


@pytest.mark.parametrize("api", ["chat", "anthropic", "responses"])
async def test_an_unnamed_refusal_is_retried_once_and_what_did_not_help_is_forgotten(start, server, api):
    server.will(UNNAMED, UNNAMED, says("Done."))
    assistant = start(api=api, temperature=0.2)

    assert [await assistant.turn(), await assistant.turn()] == ["failed", "answered"]
    assert ["temperature" in sent.body for sent in server.requests] == [True, False, True]


async def test_a_lesson_holds_for_its_own_model_only(start, server):
    server.will(fails(400, "temperature is refused"), says("Done."), says("Done."))

    await start(temperature=0.2).turn()
    await start(temperature=0.2, model="other").turn()

    assert server.requests[-1].body["temperature"] == 0.2


@pytest.mark.parametrize("text", ["{", "[]", '{"KEY": {"omit": 3}}', '{"KEY": {"gone": true}}'])
async def test_a_damaged_file_of_lessons_is_ignored(start, server, text):
    quirks_file().parent.mkdir(parents=True, exist_ok=True)
    quirks_file().write_text(text.replace("KEY", f"scripted chat 127.0.0.1:{server.server_port}"))
    server.will(says("Done."))

    assert await start().turn() == "answered"
