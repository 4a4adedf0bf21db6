"""What single providers want, refuse and report."""

import json

import pytest

from jchatmind_tui.config.presets import presets
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.events import ReasoningDropped, ReplyReceived, RequestFailed
from jchatmind_tui.core.messages import Usage
from jchatmind_tui.core.wording import describe_failure
from jchatmind_tui.llm.catalogue import look_up
from jchatmind_tui.llm.connect import listed_models
from jchatmind_tui.llm.errors import error_from, window_in
from jchatmind_tui.llm.prices import cost_of
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.llm.reading import delta, reply_to
from tests.llm.requesting import GEMINI_THINKING, endpoint, sent
from tests.support import providers
from tests.support.assistant import codes
from tests.support.script import call, events, fails, says, step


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


async def test_a_deprecated_parameter_is_no_retired_model(start, server):
    server.will(fails(400, "For this model, `temperature` has been deprecated."), says("Done."))

    assert await start(temperature=0.5).turn() == "answered"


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
