"""How hard a model is asked to think."""

import pytest

from tests.llm.requesting import GEMINI_THINKING, sent
from tests.support import providers
from tests.support.assistant import codes
from tests.support.script import fails, says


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
