"""What single providers want, refuse and report."""

import json

import pytest

from jchatmind_tui.config.endpoint import endpoint_from
from jchatmind_tui.config.files import validated
from jchatmind_tui.config.presets import presets
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Noticed, ReasoningDropped, ReplyReceived, RequestFailed, RequestSent
from jchatmind_tui.core.messages import Prompt, ToolSpec, Usage, UserMessage
from jchatmind_tui.core.wording import describe_failure
from jchatmind_tui.llm.catalogue import look_up
from jchatmind_tui.llm.client import HttpModel
from jchatmind_tui.llm.connect import listed_models
from jchatmind_tui.llm.errors import error_from, window_in
from jchatmind_tui.llm.prices import cost_of
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.llm.reading import delta, reply_to
from tests.support import providers
from tests.support.script import call, calls, events, fails, says, step

PROMPT = Prompt("Be brief.", (UserMessage("Hello"),), (ToolSpec("look", "Look.", {"type": "object"}),), cache_key="k1")
GEMINI_THINKING = "extra_body.google.thinking_config"


def endpoint(provider, **settings):
    return endpoint_from(Settings(provider=provider, api_key="dummy", **settings), {})


def sent(provider, path, **settings):
    """One field of the request to a provider, or None. A number in the dotted path picks from a list."""
    value = HttpModel(endpoint(provider, **settings)).fields(PROMPT)
    for name in path.split("."):
        value = value[int(name)] if isinstance(value, list) else (value or {}).get(name)
    return value


def codes(assistant):
    return [notice.code for notice in assistant.events(Noticed)]


@pytest.fixture
def at(start):
    """Starts an assistant with a provider's preset and default model, on the scripted server."""
    return lambda provider, **settings: start(**{"provider": provider, "model": "", "api_key": "dummy"} | settings)


@pytest.mark.parametrize(
    ("provider", "model", "effort", "path", "value"),
    [
        ("anthropic", "", None, "thinking", {"type": "adaptive", "display": "summarized"}),
        ("anthropic", "", None, "output_config", None),
        ("anthropic", "", "max", "output_config.effort", "max"),
        ("anthropic", "", "off", "thinking", {"type": "between_tools"}),
        ("anthropic", "claude-sonnet-5", "off", "thinking", {"type": "disabled"}),
        ("anthropic", "claude-opus-5-5", "off", "output_config.effort", "low"),
        ("anthropic", "claude-haiku-4-5", "high", "thinking.budget_tokens", 32_000),
        ("anthropic", "claude-haiku-4-5", "high", "output_config", None),
        ("anthropic", "claude-3-5-haiku", "high", "thinking", None),
        ("anthropic", "a-gateways-model", "low", "thinking.type", "enabled"),
        ("openai", "", "high", "reasoning", {"summary": "auto", "effort": "high"}),
        ("openai", "", "off", "reasoning.effort", "low"),
        ("openai", "", "max", "reasoning.effort", "max"),
        ("openai", "gpt-6-sol", "off", "reasoning.effort", "none"),
        ("openai", "gpt-5.5", "max", "reasoning.effort", "xhigh"),
        ("openai", "gpt-5.2", None, "reasoning.effort", "medium"),
        ("openai", "o3", "max", "reasoning.effort", "high"),
        ("openai", "gpt-4.1", "high", "reasoning", None),
        ("gemini", "", None, GEMINI_THINKING, {"include_thoughts": True}),
        ("gemini", "", "max", GEMINI_THINKING, {"include_thoughts": True, "thinking_level": "high"}),
        ("gemini", "", "high", "reasoning_effort", None),
        ("gemini", "gemini-2.5-flash", "off", GEMINI_THINKING, {"thinking_budget": 0}),
        ("openrouter", "", None, "reasoning", {"enabled": True}),
        ("openrouter", "", "off", "reasoning", {"effort": "none"}),
        ("deepseek", "", "off", "thinking", {"type": "disabled"}),
        ("deepseek", "", "medium", "reasoning_effort", "high"),
        ("glm", "", "off", "reasoning_effort", "low"),
        ("glm", "glm-4.7", "off", "thinking", {"type": "disabled"}),
        ("glm", "glm-4.7", "low", "thinking.type", "enabled"),
        ("kimi", "kimi-k3", "medium", "reasoning_effort", "high"),
        ("kimi", "", "off", "thinking", None),
        ("qwen", "", None, "enable_thinking", True),
        ("qwen", "", "off", "enable_thinking", False),
        ("qwen", "", "low", "thinking_budget", 2048),
        ("qwen", "", "max", "thinking_budget", 49_152),
        ("anthropic", "us.anthropic.claude-opus-5-5", "max", "output_config.effort", "max"),
        ("anthropic", "claude-opus-4.7", None, "thinking.type", "adaptive"),
        ("groq", "", "max", "reasoning_effort", "high"),
        ("mistral", "", "low", "reasoning_effort", "high"),
        ("ollama", "qwen3:32b", "off", "reasoning_effort", "none"),
        ("ollama", "qwen3:32b", None, "reasoning_effort", None),
    ],
)
def test_an_effort_is_sent_as_the_nearest_that_the_model_has(provider, model, effort, path, value):
    assert sent(provider, path, model=model, effort=effort) == value


def test_an_effort_wins_over_a_temperature_that_would_turn_claudes_thinking_off():
    settings = {"model": "claude-sonnet-4-6", "effort": "high", "temperature": 0.5}

    assert sent("anthropic", "thinking", **settings) and sent("anthropic", "temperature", **settings) is None


async def test_an_effort_that_the_server_refuses_gives_way_to_the_nearest(at, server):
    server.plays(providers.OpenAI()).will(says("Done."))

    assert await at("openai", model="gpt-6-sol", effort="off").turn() == "answered"
    assert [request.body["reasoning"]["effort"] for request in server.requests] == ["none", "low"]


async def test_the_user_is_told_of_a_model_that_has_no_efforts(at, server):
    server.will(says("Done."))
    assistant = at("openai", model="gpt-4.1", effort="high")

    await assistant.turn()

    assert codes(assistant) == ["no_effort"]


async def test_a_refused_effort_takes_none_of_the_others_with_it(at, server):
    server.will(fails(400, "Unsupported value: 'low'", param="reasoning.effort"), says("Done."), says("Done."))

    for effort in ("low", "high"):
        await at("openai", model="gpt-5.5-pro", effort=effort).turn()

    assert [request.body["reasoning"]["effort"] for request in server.requests] == ["low", "medium", "high"]


def test_the_users_own_thinking_fields_are_not_mixed_with_ours():
    off = {"thinking": {"type": "disabled"}}

    assert sent("anthropic", "thinking", model="claude-haiku-4-5", extra_body=off) == off["thinking"]
    assert sent("gemini", "extra_body", extra_body={"reasoning_effort": "low"}) is None


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("glm-5.3", "tool_stream"),
        ("gemini-3.8-flash", f"{GEMINI_THINKING}.include_thoughts"),
        ("qwen3.7-plus", "messages.0.content.0.cache_control"),
        ("~anthropic/claude-sonnet-latest", "messages.0.content.0.cache_control"),
        ("gpt-5.2", "prompt_cache_key"),
        ("gpt-5.2", "reasoning_effort"),
        *((model, "max_tokens") for model in ("openai/gpt-oss-120b", "deepseek-flash", "kimi-k3", "glm-5.3")),
    ],
)
def test_a_models_rules_hold_behind_a_gateway(model, path):
    assert sent("", path, base_url="http://gateway.invalid/v1", model=model)


@pytest.mark.parametrize("has_responses", [True, False])
async def test_a_gateway_that_points_to_responses_is_tried_there_first(start, server, has_responses):
    refusal = fails(400, "Function tools with reasoning_effort are not supported. Use /v1/responses.")
    server.will(refusal, *([] if has_responses else [fails(404, "Not found")]), says("Done."))

    assert await start(model="gpt-6-sol").turn() == "answered"
    assert server.requests[-1].path == ("/v1/responses" if has_responses else "/v1/chat/completions")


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


async def test_a_deprecated_parameter_is_no_retired_model(start, server):
    server.will(fails(400, "For this model, `temperature` has been deprecated."), says("Done."))

    assert await start(temperature=0.5).turn() == "answered"


async def test_a_token_in_a_header_is_hidden_when_the_server_quotes_it(start, server):
    server.will(fails(401, "Unknown token tok-0123456789"))
    assistant = start(headers={"Authorization": "Bearer tok-0123456789"})

    await assistant.turn()

    assert "Unknown token" in str(assistant.log.entries) and "tok-0123456789" not in str(assistant.log.entries)


def test_extra_body_is_merged_into_our_own_objects():
    reasoning = sent("openai", "reasoning", effort="high", extra_body={"reasoning": {"summary": "detailed"}})

    assert reasoning == {"summary": "detailed", "effort": "high"}


@pytest.mark.parametrize(
    ("provider", "settings", "path", "value"),
    [
        ("anthropic", {}, "tools.0.eager_input_streaming", True),
        ("anthropic", {"stream": False}, "tools.0.eager_input_streaming", None),
        ("glm", {}, "tool_stream", True),
        ("deepseek", {}, "tool_stream", None),
        ("anthropic", {}, "max_tokens", 128_000),
        ("groq", {}, "max_tokens", 65_536),
        ("groq", {"max_tokens": 500}, "max_tokens", 500),
        ("ollama", {"model": "m"}, "max_tokens", None),
        ("openai", {}, "prompt_cache_key", "k1"),
        ("openai", {"api": "chat"}, "prompt_cache_key", "k1"),
        ("gemini", {}, "prompt_cache_key", None),
        ("openai", {}, "input.0", {"role": "developer", "content": "Be brief."}),
        ("openai", {"model": "gpt-5.5"}, "instructions", "Be brief."),
        ("qwen", {}, "messages.1.content.0.cache_control", {"type": "ephemeral"}),
    ],
)
def test_a_provider_gets_the_fields_that_it_needs(provider, settings, path, value):
    assert sent(provider, path, **settings) == value


@pytest.mark.parametrize("name", ["eager_input_streaming", "display"])
async def test_a_gateway_that_refuses_a_nested_field_still_gets_tools_and_thinking(at, server, name):
    server.will(fails(400, f"tools.0.thinking.{name}: Extra inputs are not permitted"), says("Done."))

    assert await at("anthropic").turn() == "answered"

    mended = server.requests[-1]
    assert f'"{name}"' not in mended.raw.decode() and mended.body["tools"] and mended.body["thinking"]


@pytest.mark.parametrize(("preset", "provider"), [("anthropic", providers.Anthropic), ("openai", providers.OpenAI)])
async def test_thoughts_that_are_bound_to_an_older_prompt_are_dropped_for_good(at, server, put, preset, provider):
    server.plays(provider()).will(says("One.", reasoning="Old"), says("Two.", reasoning="New"), says("Three."))
    first = at(preset)
    await first.turn()
    await first.runtime.aclose()
    put("AGENTS.md", "Use tabs.")

    for _ in range(2):
        assistant = at(preset, choice=ConversationChoice(id=first.log.id))
        assert await assistant.turn() == "answered"
        await assistant.runtime.aclose()

    last = server.requests[-1].raw.decode()
    assert len(server.refusals) == len(assistant.events(ReasoningDropped)) == 1
    assert '"New"' in last and '"Old"' not in last and "One." in last


async def test_thoughts_are_dropped_after_a_compaction_that_only_masks(at, server, put):
    reads = (step(call("read_file", file_path="long.txt", limit=n), reasoning=f"Read {n}") for n in range(1, 8))
    put("long.txt", "".join(f"{n} " * 400 + "\n" for n in range(8)))
    server.plays(providers.Anthropic()).will(*reads, says("Done."))
    assistant = at("anthropic", context_window=24_000)

    assert await assistant.turn() == "answered"
    assert server.refusals and "reasoning_dropped" in codes(assistant)


@pytest.mark.parametrize("name", [name for name, preset in presets().items() if preset.model])
def test_no_default_model_is_retired(name):
    assert not look_up(endpoint(name)).is_retired


async def test_the_user_is_told_of_a_retired_model_and_its_refusal_lists_the_nearest_others(at, server):
    server.pages["/v1/models"] = {"data": [{"id": "mistral-embed"}, {"id": "devstral-2612"}]}
    server.will(fails(400, "The model `devstral-2512` has been decommissioned"))
    assistant = at("mistral", model="devstral-2512")

    assert await assistant.turn() == "failed"

    [failure] = assistant.events(RequestFailed)
    assert codes(assistant) == ["model_retired"]
    assert describe_failure(failure).endswith("The server has: devstral-2612, mistral-embed.")


@pytest.mark.parametrize(
    ("provider", "model", "window"),
    [
        ("qwen", "", 991_808),
        ("qwen-cn", "qwen3.8-max", 991_808),
        ("glm", "", 1_000_000),
        ("glm", "glm-4.7", 200_000),
        ("kimi", "kimi-k3", 1_048_576),
        ("minimax", "", 1_000_000),
        ("anthropic", "claude-haiku-4-5", 200_000),
        ("gemini", "gemini-3.1-pro-preview", 1_000_000),
        ("", "gpt-6.2-sol", 922_000),
    ],
)
async def test_a_window_that_the_server_does_not_tell_is_the_makers(at, provider, model, window):
    context = at(provider, model=model).runtime.context

    await context.discover()

    assert context.window.size == window


@pytest.mark.parametrize(("deployment", "refusals"), [("gpt-6-astra", 0), ("our-deployment", 1)])
async def test_azure_gets_responses_for_a_model_that_needs_it(at, server, deployment, refusals):
    server.plays(providers.OpenAI()).will(step(call("list_dir"), reasoning="Look"), says("Done."), says("Again."))

    assert [await at("azure", model=deployment).turn() for _ in range(2)] == ["answered"] * 2

    assert len(server.refusals) == refusals and server.requests[-1].path == "/v1/responses"
    assert "encrypted_content" in str(server.requests[-2].body["input"])


@pytest.mark.parametrize(
    ("settings", "api"),
    [
        ({"model": "gpt-4.1"}, "chat"),
        ({"model": "gpt-6-sol"}, "responses"),
        ({"model": "gpt-6-sol", "api": "chat"}, "chat"),
        ({"model": "gpt-6-sol", "base_url": "https://a.openai.azure.com/openai/deployments/x?api-version=1"}, "chat"),
    ],
)
def test_azure_keeps_chat_completions_where_that_is_right(settings, api):
    assert endpoint("azure", **{"base_url": "https://a.openai.azure.com"} | settings).api == api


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


def test_dashscopes_limit_per_minute_is_no_lack_of_credit():
    error = {"code": "insufficient_quota", "message": "You exceeded your current quota."}
    linked = error | {"message": "Allocated quota exceeded. See https://example.invalid/error-code#token-limit"}

    assert [error_from(json.dumps({"error": one}), 429).kind for one in (error, linked)] == ["quota", "rate_limit"]


@pytest.mark.parametrize(
    ("message", "window"),
    [
        ("Cannot truncate prompt with n_keep (13575) >= n_ctx (4096)", 4096),
        ("Trying to keep the first 9000 tokens. The model is loaded with context length of only 4096 tokens", 4096),
        ("prompt too long; exceeded max context length by 100918 tokens", None),
        ("invalid params, context window exceeds limit (2013)", None),
        ("Input is too long for requested model.", None),
    ],
)
def test_an_overflow_is_known_by_each_servers_words(message, window):
    assert error_from(json.dumps({"error": message}), 400).kind == "overflow" and window_in(message) == window


async def test_geminis_thinking_is_shown_and_counted(at, server):
    server.plays(providers.Gemini()).will(says("Hi.", reasoning="Greet them", usage=(100, 12, 0)))
    assistant = at("gemini")

    await assistant.turn()

    [reply] = assistant.events(ReplyReceived)
    assert (reply.message.text, reply.message.reasoning.text, reply.usage.output_tokens) == ("Hi.", "Greet them", 91)


@pytest.mark.parametrize("name", ["cache_write_tokens", "cache_creation_input_tokens"])
def test_tokens_written_to_a_cache_are_counted(name):
    usage = {"prompt_tokens": 900, "completion_tokens": 5, "prompt_tokens_details": {name: 800}}

    assert reply_to(delta("stop", content="a") | {"usage": usage}).usage.cache_write_tokens == 800


async def test_tokens_written_to_openais_cache_cost_more(at, server):
    usage = {"input_tokens": 9000, "output_tokens": 5, "input_tokens_details": {"cache_write_tokens": 8000}}
    item = {"type": "message", "content": [{"text": "Hi."}]}
    done = {"type": "response.output_item.done", "output_index": 0, "item": item}
    server.will(events(done, {"type": "response.completed", "response": {"usage": usage}}))
    assistant = at("openai")

    await assistant.turn()

    assert assistant.events(ReplyReceived)[0].usage.cost_usd > cost_of(Usage(9000, 5), endpoint("openai"))


@pytest.mark.parametrize(
    ("api", "reason"), [("anthropic", "refusal"), ("chat", "content_filter"), ("chat", "sensitive")]
)
async def test_an_empty_refusal_is_shown_and_not_sent_again(start, server, api, reason):
    server.will(says("", finish=reason), says("Fine."))
    assistant = start(api=api)

    assert await assistant.turn() == "failed"
    assert len(server.requests) == 1 and codes(assistant) == ["reply_filtered"]
    assert await assistant.turn("Something else") == "answered"


@pytest.mark.parametrize("reason", ["network_error", "insufficient_system_resource"])
async def test_a_reply_that_the_provider_broke_off_is_asked_for_again(start, server, reason):
    server.will(says("Hal", finish=reason), says("Whole."))
    assistant = start()

    assert await assistant.turn() == "answered"
    assert assistant.events(ReplyReceived)[-1].message.text == "Whole." and codes(assistant) == ["retrying"]


async def test_anthropics_model_list_is_whole_and_has_no_retired_model(server):
    models = [{"id": f"claude-{number}"} for number in range(30)]
    server.pages["/v1/models"] = {"data": models[:20]}
    server.pages["/v1/models?limit=1000"] = {"data": [*models, {"id": "claude-old", "lifecycle": "retired"}]}

    assert len(await listed_models(Settings(base_url=server.url, api="anthropic"))) == 30


async def test_anthropics_token_goes_as_a_bearer_and_is_kept_out_of_the_log(start, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "token-0123456789")
    server.will(says("Hi."))
    assistant = start(provider="anthropic")

    await assistant.turn()

    headers = server.requests[0].headers
    assert headers["authorization"] == "Bearer token-0123456789" and "x-api-key" not in headers
    assert ("Authorization", "Bearer $ANTHROPIC_AUTH_TOKEN") in assistant.events(RequestSent)[0].headers


@pytest.mark.parametrize("api", ["chat", "anthropic", "responses"])
async def test_the_users_headers_are_sent_and_their_values_are_not_stored(start, server, api):
    server.will(says("Hi."))
    assistant = start(api=api, api_key="dummy", headers={"X-Team": "blue-team", "authorization": "Basic abc"})

    await assistant.turn()

    assert server.requests[0].headers.items() >= {"x-team": "blue-team", "authorization": "Basic abc"}.items()
    assert "blue-team" not in str(assistant.log.entries) and "X-Team" in str(assistant.log.entries)


@pytest.mark.parametrize("headers", [{"X Team": "a"}, {"X-Team": "a\r\nHost: b"}, {"X-Team": "蓝队"}])
def test_a_header_that_cannot_be_sent_is_refused_with_the_settings(headers):
    with pytest.raises(SetupError, match="headers"):
        validated({"headers": headers}, Settings, "config.toml")
