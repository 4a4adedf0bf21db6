"""How hosts and models depart from the common protocol. The facts are in `quirks.toml`."""

import re
import tomllib
from collections.abc import Collection
from importlib import resources
from typing import Literal

import msgspec

from jchatmind_tui.core.messages import Json
from jchatmind_tui.core.model import Effort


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
    """How Anthropic's API, or with any value but `off` the Responses API, is asked for the model's thoughts."""
    thinking_on: Json = {}
    """Request fields that ask for the model's thoughts. They are sent at every effort but `off`."""
    thinking_off: Json | None = None
    """Request fields for the effort `off`, where that is not a value of `effort_field`."""
    efforts: tuple[Effort, ...] = ()
    """The efforts that the model has."""
    effort_field: str = ""
    """Where the effort goes in a request, with a dot between nested fields."""
    effort_values: dict[Effort, str | int] = {}
    """What is sent for an effort, where that is not its own name."""
    default_effort: Effort | None = None
    """The effort to ask for if the user sets none, for a model that would otherwise not think."""
    reasoning_effort: str | None = None
    """The only `reasoning_effort` with which Chat Completions takes tools, if there is just one."""
    needs_responses: bool = False
    """Whether the model can think and call tools together only through the Responses API."""
    moved_to_responses: bool = False
    """Whether the server has said that the model needs the Responses API."""
    instructions_in_input: bool = False
    """Whether the Responses API would put `instructions` last, and so never cache them."""
    streams_calls_on_request: bool = False
    """Whether a call's arguments arrive in one piece, after a long silence, unless the request asks for a stream."""
    cache_marks: bool = False
    """Whether Chat Completions must mark what to cache, as Claude through OpenRouter needs."""
    takes_cache_key: bool = False
    """Whether Chat Completions takes `prompt_cache_key`."""
    default_max_tokens: int | None = None
    """The output cap to send if the user sets none, where the provider needs one or has a low default."""
    max_tokens_limit: int | None = None
    """The highest output cap that the server takes. It is learned from a refusal."""
    maker: str = ""
    """The provider under which the price library lists this model, for when its address is not known there."""
    context_window: int | None = None
    """The context window, for when neither the server nor the price library tells it."""
    kept_for_output: int = 0
    """The part of the price library's window that a prompt may not use."""
    reports_cost: bool = False
    takes_temperature: bool = True
    """Whether a preset's or a protocol's temperature may be sent. The user's own always is."""
    bare_json_calls: bool = False
    """Whether the model's own format for a call is a bare JSON object, with no markup around it."""
    tool_call_bias: dict[str, float] | None = None
    """The value sent as `logit_bias` when tools are offered."""


def quirks_for(host: str, model: str, api: str = "chat", *, provider_host: str = "") -> Quirks:
    """The quirks from every rule that matches either host, the model and the wire format. Later rules win."""
    rules = tomllib.loads(resources.files(__package__).joinpath("quirks.toml").read_text("utf-8"))["rule"]
    facts = {"host": [host, provider_host], "model": [model], "api": [api]}
    values: Json = {}
    for rule in rules:
        patterns = {name: rule.pop(name, "") for name in facts}
        if all(_matches_any(patterns[name], facts[name]) for name in facts):
            values |= rule
    return msgspec.convert(values, Quirks)


def _matches_any(pattern: str, names: Collection[str]) -> bool:
    return any(re.search(pattern, name, re.IGNORECASE) for name in names)
