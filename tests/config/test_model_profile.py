import pytest

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.model_profile import ModelTraits, Repairs, profile_for
from jchatmind_tui.config.settings import user_config
from jchatmind_tui.core.errors import SetupError
from tests.support.script import says


def offered(server):
    return [tool["function"]["name"] for tool in server.requests[-1].body["tools"]]


def save_settings(text):
    user_config().parent.mkdir(parents=True)
    user_config().write_text(text)


@pytest.mark.parametrize(
    ("traits", "size"),
    [
        (ModelTraits("qwen2.5-coder:7b"), "small"),
        (ModelTraits("Qwen/Qwen3-0.6B"), "small"),
        (ModelTraits("llama3.3:70b-instruct-q4_K_M"), "large"),
        (ModelTraits("qwen3:30b-a3b"), "large"),
        (ModelTraits("Qwen3-Coder-480B-A35B"), "large"),
        (ModelTraits("mixtral:8x7b"), "large"),
        (ModelTraits("gpt-oss-120b-4bit"), "large"),
        (ModelTraits("some-model-4bit"), "large"),
        (ModelTraits("claude-sonnet-4-5"), "large"),
        (ModelTraits("mine", parameter_count=3e9), "small"),
        (ModelTraits("named-7b", parameter_count=70e9), "large"),
        (ModelTraits("model", is_embedded=True), "small"),
        (ModelTraits("Qwen3-32B-Q4_K_M", is_embedded=True), "large"),
    ],
)
def test_size_comes_from_the_server_and_then_from_the_name(traits, size):
    assert profile_for(traits, {}).size == size


def test_a_large_model_gets_every_tool_and_no_repair():
    profile = profile_for(ModelTraits("qwen3:32b", context_window=64_000, is_embedded=True), {})

    assert (profile.tools, profile.line_numbers, profile.repairs) == (None, True, Repairs())


def test_a_small_window_takes_tools_away_and_adds_no_repair():
    profile = profile_for(ModelTraits("qwen3:32b", context_window=4096), {})

    assert len(profile.tools) == 8 and profile.repairs == Repairs()


def test_the_users_size_chooses_the_rules_and_one_repair_leaves_the_others():
    repairs = profile_for(ModelTraits("gpt-5"), {"size": "small", "repairs": {"read_first": False}}).repairs

    assert repairs.duplicate_calls and not repairs.read_first


async def test_the_profile_decides_the_tools_and_the_rules_that_are_sent(start, server):
    server.will(says("Hello."))
    profile = {
        "tools": ["read_file", "write_file", "edit_file"],
        "edit_tool": "write_file",
        "prompt": "Use {edit_tool}.",
    }
    await start(model_profile=profile).turn()

    assert offered(server) == ["read_file", "write_file"]
    assert server.requests[0].messages[0]["content"].endswith("\n\nUse write_file.")


def test_an_override_stays_with_the_users_profile_that_has_it(project):
    save_settings('provider = "home"\n[profiles.home]\nprovider = "ollama"\nmodel_profile.size = "small"\n')

    assert Launch(project, {}, {}).settings().model_profile == {"size": "small"}
    assert Launch(project, {"provider": "deepseek"}, {}).settings().model_profile == {}


@pytest.mark.parametrize(
    ("line", "words"),
    [('size = "tiny"', "model_profile.size"), ("repairs.typo = true", "typo"), ("colour = 1", "colour")],
)
def test_a_mistake_in_an_override_is_named(project, line, words):
    save_settings(f"[model_profile]\n{line}\n")

    with pytest.raises(SetupError, match=words):
        Launch(project, {}, {}).settings()


async def test_an_unknown_tool_in_an_override_is_named_with_the_real_ones(start):
    with pytest.raises(SetupError, match=r"no tool 'reed_file'.*read_file"):
        start(model_profile={"tools": ["reed_file"]})
