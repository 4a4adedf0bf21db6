"""What a provider would be sent."""

from jchatmind_tui.config.endpoint import endpoint_from
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.messages import Prompt, ToolSpec, UserMessage
from jchatmind_tui.llm.client import HttpModel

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
