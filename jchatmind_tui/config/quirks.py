"""How hosts and models depart from the common protocol. The facts are in `quirks.toml`."""

import re
import tomllib
from importlib import resources
from typing import Literal

import msgspec

from jchatmind_tui.core.messages import Json


class Quirks(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How requests to one model at one host must differ from the common protocol."""

    output_cap_field: str = "max_tokens"
    key_header: str = ""
    """Where the key goes, if not in the wire format's usual header."""
    omit: tuple[str, ...] = ()
    """Request fields that are refused."""
    replay_reasoning: Literal["always", "this-turn", "never"] = "always"
    reasoning_filler: str | None = None
    """The text sent as `reasoning_content` where an assistant message has none."""
    signature_filler: str = ""
    """The text sent as the thought signature of a call that another model made."""
    bridge_after_tool: bool = False
    """Whether an assistant message must stand between a tool result and a user message."""
    system_as_user: bool = False
    thinking: Literal["off", "adaptive", "budget"] = "off"
    """How Anthropic's API, or with any value but `off` the Responses API, is asked for reasoning."""
    reasoning_effort: str | None = None
    cache_marks: bool = False
    """Whether Chat Completions must mark what to cache, as Claude through OpenRouter needs."""
    default_max_tokens: int = 8192
    """The default output limit for Anthropic's API, which requires one."""
    context_window: int | None = None
    """The context window, for a hosted provider that does not report it."""
    reports_cost: bool = False
    takes_temperature: bool = True
    """Whether a preset's or a protocol's temperature may be sent. The user's own always is."""
    bare_json_calls: bool = False
    """Whether the model's own format for a call is a bare JSON object, with no markup around it."""
    tool_call_bias: dict[str, float] | None = None
    """The value sent as `logit_bias` when tools are offered."""


def quirks_for(host: str, model: str) -> Quirks:
    """The quirks from every rule that matches a host and a model. Later rules win."""
    rules = tomllib.loads(resources.files(__package__).joinpath("quirks.toml").read_text("utf-8"))["rule"]
    values: Json = {}
    for rule in rules:
        patterns = (rule.pop("host", ""), host), (rule.pop("model", ""), model)
        if all(re.search(pattern, name, re.IGNORECASE) for pattern, name in patterns):
            values |= rule
    return msgspec.convert(values, Quirks)
