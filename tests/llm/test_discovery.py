import json
from contextlib import aclosing
from pathlib import Path

import pytest

from jchatmind_tui.config.endpoint import endpoint_from
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.model import ModelFacts
from jchatmind_tui.llm.client import HttpModel
from jchatmind_tui.llm.connect import with_a_model
from jchatmind_tui.llm.errors import error_from, window_in
from tests.support.script import Raw, fails

RECORDINGS = Path(__file__).parents[1] / "fixtures" / "recordings"
NEW, OLD, OLLAMA = "llamacpp-b11549-xllamacpp", "llamacpp-b9222-conda", "ollama-0.24.0"
PAGES = {"models": "/v1/models", "props": "/props", "api_ps": "/api/ps"}


async def facts(server, model="m", **settings):
    async with aclosing(HttpModel(endpoint_from(Settings(base_url=server.url, model=model, **settings)))) as client:
        return await client.discover()


@pytest.mark.parametrize(
    ("source", "pages", "model", "expected"),
    [
        (NEW, ["models", "props"], "any name", ModelFacts(4096, takes_images=False)),
        (NEW, ["models"], "local", ModelFacts(4096, parameter_count=3_075_098_624, takes_images=False)),
        (
            OLD,
            ["models", "props"],
            "local",
            ModelFacts(2048, takes_tools=False, parameter_count=134_515_008, takes_images=False),
        ),
        (OLLAMA, ["models", "api_ps"], "local", ModelFacts(4096, cuts_long_prompts=True, parameter_count=3.1e9)),
        (
            OLLAMA,
            ["models", "api_ps"],
            "tiny:latest",
            ModelFacts(512, cuts_long_prompts=True, parameter_count=134.52e6),
        ),
        (OLLAMA, ["models", "api_ps"], "qwen3-not-loaded", ModelFacts(None, cuts_long_prompts=True)),
    ],
)
async def test_a_recorded_server_tells_the_window_that_it_runs_with(server, source, pages, model, expected):
    server.pages = {PAGES[page]: Raw((RECORDINGS / source / f"{page}.body").read_bytes()) for page in pages}

    assert await facts(server, model) == expected


@pytest.mark.parametrize(
    "field", ["context_length", "max_input_tokens", "context_window", "max_context_length", "max_model_len"]
)
@pytest.mark.parametrize("api", ["chat", "anthropic"])
async def test_the_list_of_models_gives_the_window_under_any_name(server, field, api):
    server.pages["/v1/models"] = {"data": [{"id": "other", field: 1000}, {"id": "qwen3", field: 9000}]}

    assert (await facts(server, "qwen3", api=api)).window == 9000


@pytest.mark.parametrize(("accepted", "takes_tools"), [(["tools"], True), (["stop"], False), ([], True)])
@pytest.mark.parametrize("window", [9000, None])
async def test_supported_parameters_tell_whether_a_model_takes_tools(server, accepted, takes_tools, window):
    server.pages["/v1/models"] = {"data": [{"id": "m", "context_length": window, "supported_parameters": accepted}]}

    assert await facts(server) == ModelFacts(window, takes_tools)


@pytest.mark.parametrize(("instances", "window"), [([{"config": {"context_length": 8192}}], 8192), ([], None)])
async def test_lm_studio_tells_the_window_of_the_loaded_instance_only(server, instances, window):
    model = {"key": "qwen3", "max_context_length": 262144, "loaded_instances": instances}
    server.pages["/api/v1/models"] = {"models": [model]}

    assert (await facts(server, "qwen3")).window == window


@pytest.mark.parametrize("page", [fails(500, "No"), Raw(b"<html>"), {"data": None}, [1], {"status": "ok"}])
@pytest.mark.parametrize(("model", "window"), [("deepseek-v4-flash", 1_000_000), ("unheard-of", None)])
async def test_a_server_that_tells_nothing_leaves_it_to_the_table(server, page, model, window):
    server.pages = dict.fromkeys([*PAGES.values(), "/api/v1/models"], page)

    assert (await facts(server, model)).window == window


@pytest.mark.parametrize(
    ("error", "window"),
    [
        ("This model's maximum context length is 8192 tokens. However, you requested 9000 tokens", 8192),
        ("prompt is too long: 210000 tokens > 200000 maximum", 200000),
        ("Your request exceeded model token limit: 8192 (requested: 9000)", 8192),
        ("Prompt contains 9000 tokens, too large for model with 8192 maximum context length", 8192),
        ("This model's maximum prompt length is 131,072 but the request contains 140,000 tokens", 131072),
        ("The input token count (9000) exceeds the maximum number of tokens allowed (8192)", 8192),
        ("Range of input length should be [1, 8192]", 8192),
        ("Range of input length should be [1,8192]", 8192),
        ("request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it", 8192),
        ({"message": "the request exceeds the available context size", "n_ctx": 8192}, 8192),
        ("input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000", 200000),
        ("Input tokens exceed the configured limit of 8192 tokens. Your messages resulted in 9000", 8192),
        ("The input (9000 tokens) is longer than the model's context length (8192 tokens)", 8192),
        ("Your input exceeds the context window of this model", None),
        ("Please reduce the length of the messages or completion", None),
        ("The number of tokens to keep is greater than the context length", None),
        ("Prompt exceeds max length", None),
    ],
)
def test_an_overflow_error_gives_the_window_if_it_names_one(error, window):
    assert window_in(error_from(json.dumps({"error": error}), 400).message) == window


async def test_a_server_of_ones_own_is_asked_for_its_first_model_that_can_chat(server):
    server.pages["/v1/models"] = {"data": [{"id": "nomic-embed-text"}, {"id": "models/coder"}]}

    assert (await with_a_model(Settings(base_url=server.url))).model == "coder"


@pytest.mark.parametrize(
    ("page", "words"), [({"data": []}, "lists no model"), (fails(401, "No"), "API key"), (Raw(b"<p>"), "no list")]
)
async def test_a_server_that_lists_no_model_says_what_to_do(server, page, words):
    server.pages["/v1/models"] = page

    with pytest.raises(SetupError, match=words):
        await with_a_model(Settings(base_url=server.url))


async def test_a_server_that_was_still_loading_is_asked_again(start, server):
    server.pages["/v1/models"] = fails(503, "Loading model")
    assistant = start()
    await assistant.runtime.context.discover()

    server.pages["/v1/models"] = {"data": [{"id": "scripted", "context_length": 12_000}]}
    await assistant.runtime.context.discover()

    assert assistant.runtime.context.window.size == 12_000
