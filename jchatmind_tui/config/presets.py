"""The providers that are known by name. The facts are in `providers.toml`."""

import tomllib
from functools import cache
from importlib import resources
from typing import Literal

import msgspec

Api = Literal["chat", "responses", "anthropic"]


class Preset(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The default address, key variables and model of one provider."""

    title: str = ""
    other_names: tuple[str, ...] = ()
    """More names that find the provider in a search, such as its Chinese ones."""
    base_url: str = ""
    base_url_variable: str = ""
    path: str = ""
    """The path added to a base URL that has no path."""
    key_variables: tuple[str, ...] = ()
    api: Api = "chat"
    has_responses: bool = False
    """Whether the Responses API is there too, for the models that need it."""
    model: str = ""
    temperature: float | None = None


@cache
def presets() -> dict[str, Preset]:
    """The built-in presets, by provider name."""
    text = resources.files(__package__).joinpath("providers.toml").read_text("utf-8")
    return msgspec.convert(tomllib.loads(text), dict[str, Preset])
