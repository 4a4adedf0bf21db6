"""What a provider's name stands for, and where keys go. Nothing here makes a request."""

import pytest

from jchatmind_tui.config.endpoint import MissingKeyError, endpoint_from
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.settings import Settings, save_user_settings
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.messages import Prompt, UserMessage
from jchatmind_tui.llm.client import WIRES

PROMPT = Prompt("Be brief.", (UserMessage("Hi"),))
HOME, WORK = "http://home.invalid/v1", "http://work.invalid/v1"


def resolved(project, flags, **environment):
    return endpoint_from(Launch(project, flags, environment, trust=True).settings(), environment)


def body(prompt=PROMPT, **settings):
    endpoint = endpoint_from(Settings(api_key="k", **settings), {})
    return WIRES[endpoint.api].body(prompt, endpoint)


@pytest.mark.parametrize(
    ("provider", "variable", "address"),
    [
        ("openai", "OPENAI", "api.openai.com/v1/responses"),
        ("anthropic", "ANTHROPIC", "api.anthropic.com/v1/messages"),
        ("deepseek", "DEEPSEEK", "api.deepseek.com/chat/completions"),
        ("qwen", "DASHSCOPE", "dashscope-intl.aliyuncs.com/compatible-mode/v1/chat/completions"),
        ("qwen-cn", "DASHSCOPE", "dashscope.aliyuncs.com/compatible-mode/v1/chat/completions"),
        ("kimi", "MOONSHOT", "api.moonshot.ai/v1/chat/completions"),
        ("kimi-cn", "MOONSHOT", "api.moonshot.cn/v1/chat/completions"),
        ("glm", "ZAI", "api.z.ai/api/paas/v4/chat/completions"),
        ("glm-coding", "ZAI", "api.z.ai/api/coding/paas/v4/chat/completions"),
        ("glm-cn", "ZAI", "open.bigmodel.cn/api/paas/v4/chat/completions"),
        ("openrouter", "OPENROUTER", "openrouter.ai/api/v1/chat/completions"),
        ("gemini", "GEMINI", "generativelanguage.googleapis.com/v1beta/openai/chat/completions"),
        ("gemini", "GOOGLE", "generativelanguage.googleapis.com/v1beta/openai/chat/completions"),
        ("groq", "GROQ", "api.groq.com/openai/v1/chat/completions"),
        ("mistral", "MISTRAL", "api.mistral.ai/v1/chat/completions"),
    ],
)
def test_a_providers_name_and_its_usual_variable_are_all_that_is_needed(project, provider, variable, address):
    endpoint = resolved(project, {"provider": provider}, **{f"{variable}_API_KEY": "k"})

    assert endpoint.url(WIRES[endpoint.api].path) == f"https://{address}"
    assert endpoint.api_key == "k" and endpoint.model


@pytest.mark.parametrize(
    ("provider", "port"), [("ollama", 11434), ("llamacpp", 8080), ("vllm", 8000), ("lmstudio", 1234)]
)
def test_a_local_server_needs_no_key_and_gets_no_other_providers(project, provider, port):
    endpoint = resolved(project, {"provider": provider}, OPENAI_API_KEY="k")

    assert (endpoint.base_url, endpoint.api_key) == (f"http://localhost:{port}/v1", "")


@pytest.mark.parametrize(
    ("written", "path"),
    [("/", "/openai/v1/chat/completions"), ("/openai/deployments/d/chat/completions?api-version=1",) * 2],
)
def test_azure_takes_its_address_from_its_variable_and_its_key_in_its_own_header(project, written, path):
    host = "https://mine.openai.azure.com"

    endpoint = resolved(project, {"provider": "azure"}, AZURE_OPENAI_ENDPOINT=host + written, AZURE_OPENAI_API_KEY="k")

    assert (endpoint.url("/chat/completions"), WIRES["chat"].headers(endpoint)) == (host + path, {"api-key": "k"})


@pytest.mark.parametrize(
    ("flags", "variable", "api"),
    [
        ({"provider": "anthropic"}, "ANTHROPIC_BASE_URL", "anthropic"),
        ({"provider": "openai"}, "OPENAI_BASE_URL", "responses"),
        ({"model": "m"}, "OPENAI_BASE_URL", "chat"),
    ],
)
def test_the_makers_own_variables_move_the_address(project, flags, variable, api):
    endpoint = resolved(project, flags, **{variable: HOME})

    assert (endpoint.base_url, endpoint.api) == (HOME, api)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"provider": "deepseek"}, "DEEPSEEK_API_KEY"),
        ({"provider": "azure"}, "AZURE_OPENAI_ENDPOINT"),
        ({"provider": "deepsek"}, "Choose from: deepseek"),
        ({"base_url": "htp://me:secret@home.invalid"}, "no web address"),
    ],
)
def test_what_is_missing_or_wrong_is_named_without_any_secret(project, flags, words):
    with pytest.raises(SetupError, match=words) as raised:
        resolved(project, flags, OPENAI_API_KEY="secret")

    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("settings", "temperature"),
    [
        ({"provider": "deepseek"}, 0),
        ({"provider": "deepseek", "temperature": 0.7}, 0.7),
        *(({"provider": name}, None) for name in ("kimi", "openai", "anthropic", "gemini", "qwen", "glm", "minimax")),
        *(({"provider": name, "model": "m"}, None) for name in ("ollama", "llamacpp", "vllm", "lmstudio")),
        ({"provider": "qwen", "model": "kimi-k2.5"}, None),
        ({"base_url": HOME}, None),
    ],
)
def test_a_low_temperature_is_set_only_where_it_is_accepted(settings, temperature):
    assert body(**settings).get("temperature") == temperature


@pytest.mark.parametrize(
    ("model", "marked"),
    [
        ("anthropic/claude-sonnet-5", True),
        ("~anthropic/claude-opus-latest", True),
        ("qwen/qwen3", True),
        ("z-ai/glm", False),
    ],
)
def test_claude_and_qwen_through_openrouter_get_cache_marks_on_text_parts(model, marked):
    assert ["cache_control" in str(m) for m in body(provider="openrouter", model=model)["messages"]] == [marked] * 2


def test_a_profile_is_chosen_like_a_provider_and_flags_still_win(project):
    profile = {"base_url": WORK, "model": "big", "api": "anthropic", "api_key_variable": "WORK_KEY"}
    save_user_settings({"profiles": {"work": profile}})

    found = resolved(project, {"provider": "work", "model": "small"}, WORK_KEY="w", ANTHROPIC_API_KEY="a")

    assert (found.base_url, found.model, found.api, found.api_key) == (WORK, "small", "anthropic", "w")


def test_a_profile_with_a_providers_name_adjusts_that_provider(project):
    save_user_settings({"profiles": {"deepseek": {"model": "pro"}}})

    found = resolved(project, {"provider": "deepseek"}, DEEPSEEK_API_KEY="d", OPENAI_API_KEY="o")

    assert (found.host, found.model, found.api_key) == ("api.deepseek.com", "pro", "d")


@pytest.mark.parametrize(
    "saved",
    [{"provider": "kimi"}, {"provider": "openai"}, {"provider": "openai", "base_url": HOME}],
    ids=str,
)
@pytest.mark.parametrize(
    "flags",
    [{"base_url": WORK}, {"provider": "ollama"}, {"provider": "work"}, {"provider": "openai", "base_url": WORK}],
    ids=str,
)
def test_one_servers_key_and_model_never_go_to_another(project, saved, flags):
    save_user_settings(saved | {"api_key": "theirs", "model": "theirs", "profiles": {"work": {"base_url": WORK}}})

    found = resolved(project, flags)

    assert found.api_key == "" and found.model != "theirs"


def test_a_model_and_a_key_with_no_server_are_openais_and_stay_there(project):
    save_user_settings({"model": "gpt-5.5", "api_key": "for-openai"})

    assert resolved(project, {"provider": "openai"}).api_key == "for-openai"
    with pytest.raises(MissingKeyError):
        resolved(project, {"provider": "deepseek"})


@pytest.mark.parametrize(
    ("flags", "environment", "key"),
    [
        ({"provider": "deepseek"}, {"JCHAT_API_KEY": "j"}, "j"),
        ({"provider": "deepseek"}, {"JCHAT_API_KEY": "j", "DEEPSEEK_API_KEY": "d"}, "d"),
        ({"base_url": "https://api.deepseek.com/v1"}, {"DEEPSEEK_API_KEY": "d"}, "d"),
        ({"base_url": HOME}, {"OPENAI_API_KEY": "o"}, ""),
        ({"base_url": HOME}, {"JCHAT_API_KEY": "j", "JCHAT_MODEL": "m"}, "j"),
        ({"base_url": HOME + "/"}, {"JCHAT_API_KEY": "j", "JCHAT_API_BASE": HOME}, "j"),
        ({"base_url": HOME}, {"JCHAT_API_KEY": "j", "JCHAT_API_BASE": WORK}, "j"),
        ({"provider": "ollama"}, {"JCHAT_API_KEY": "j", "JCHAT_API_BASE": WORK}, ""),
        ({"provider": "openai", "base_url": HOME, "api_key": "own"}, {"OPENAI_API_KEY": "o"}, "own"),
    ],
)
def test_the_key_that_was_meant_for_the_server_is_the_one_sent(project, flags, environment, key):
    assert resolved(project, flags, **environment).api_key == key


@pytest.mark.parametrize(
    "saved",
    [
        {"model": "m", "api_key_variable": "MINE", "api": "anthropic", "context_window": 4000},
        {"provider": "kimi", "api_key": "mine", "context_window": 4000, "tool_protocol": "react"},
        {"provider": "work", "profiles": {"work": {"base_url": WORK, "api_key": "mine", "temperature": 1.5}}},
    ],
)
def test_switching_provider_leaves_behind_what_was_said_of_the_first(project, saved):
    save_user_settings(saved | {"max_steps": 7})
    launch = Launch(project, {}, {})

    switched = launch.switched(launch.settings(), "ollama coder")

    assert switched == Settings(provider="ollama", model="coder", max_steps=7, profiles=switched.profiles)


def test_switching_to_a_bare_name_stays_on_the_same_server(project):
    launch = Launch(project, {"base_url": HOME, "api_key": "k"}, {})

    assert launch.switched(launch.settings(), " other ") == Settings(base_url=HOME, api_key="k", model="other")
