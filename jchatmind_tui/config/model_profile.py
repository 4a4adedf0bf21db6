"""The model profile: which tools, prompt and repairs a model gets. The rules are in `model_profiles.toml`."""

import re
import tomllib
from functools import cache
from importlib import resources
from typing import Literal, NamedTuple

import msgspec

from jchatmind_tui.core.messages import Json

Size = Literal["small", "large"]

SMALL_WINDOW = 8192
"""In a context window of at most this many tokens, the full set of tools takes too much room."""

_LARGE_MODEL_MIN_PARAMETERS = 10e9
# The "7b" of qwen2.5:7b, or the "8x7b" of Mixtral. Not the "a3b" of qwen3:30b-a3b, which counts active parameters.
_SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])(?:(?P<experts>\d+)x)?(?P<billions>\d+(?:\.\d+)?)b(?![a-z\d])", re.IGNORECASE)


class Repairs(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The mistakes that are corrected for a model. Each would harm a model that does not make it."""

    read_first: bool = False
    """Turn a change to a file that the model has not seen into a read of that file."""

    search_first: bool = False
    """Turn an invented path at the start of a turn into a search for the real file, or a read of it."""

    duplicate_calls: bool = False
    """Run a call only once if a step has it twice."""

    handed_back: bool = False
    """Send the model back to work if it asks the user for a file, or to call a tool."""

    rewrite: bool = False
    """Have the model change a short file or a function by writing it out as plain text, in a separate request."""

    fix_tests: bool = False
    """When asked to make a test pass, try short fixes on a layer until one does, and propose only that."""

    elided_code: bool = False
    """Refuse a write in which a comment such as "rest unchanged" replaces code. Otherwise the user is asked."""

    one_line_file: bool = False
    """Refuse to replace a file with a changed version of just one of its lines."""

    partial_file: bool = False
    """Refuse to replace a file with text that lacks most of its lines, and keep the file's last line break."""


class ModelProfile(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The tools, prompt and repairs that depend on how capable a model is."""

    size: Size = "large"
    tools: tuple[str, ...] | None = None
    """The built-in tools that the model is told of. None for all."""

    edit_tool: Literal["edit_file", "apply_patch", "write_file"] = "edit_file"
    """The tool with which the model should change a file that exists."""

    prompt: str = ""
    """The rules in the system prompt. `{edit_tool}` stands for that tool's name."""

    states_environment: bool = True
    """Whether the system prompt describes the machine and the project in full."""

    images: bool = True
    """Whether the model can see pictures. If not, it gets a line of text in place of each."""

    line_numbers: bool = True
    """Whether a file is shown to the model with the number of each line."""

    repairs: Repairs = Repairs()


class ModelTraits(NamedTuple):
    """The facts about a model from which its profile is chosen."""

    name: str
    parameter_count: float | None = None
    context_window: int | None = None
    is_embedded: bool = False
    calls_as_text: bool = False
    """Whether the user has chosen a text protocol, in place of native tool calls."""
    takes_images: bool | None = None
    """What the server says. None if it does not say."""


def profile_for(traits: ModelTraits, overrides: Json) -> ModelProfile:
    """The profile that the shipped rules give a model, with the user's `model_profile` setting laid over it."""
    size = overrides.get("size") or _size_of(traits)
    has_small_window = traits.context_window is not None and traits.context_window <= SMALL_WINDOW
    conditions = {
        "small": size == "small",
        "limited": size == "small" or has_small_window,
        "embedded": traits.is_embedded,
        "small_window": has_small_window,
        "calls_as_text": traits.calls_as_text,
    }
    layers = [rule["profile"] for rule in _rules() if _applies(rule, conditions, traits.name)]
    if traits.takes_images is not None:
        layers.append({"images": traits.takes_images})
    values: Json = {"size": size, "repairs": {}}
    for layer in [*layers, overrides]:
        repairs = values["repairs"] | layer.get("repairs", {})
        values |= layer | {"repairs": repairs}
    return msgspec.convert(values, ModelProfile)


def _applies(rule: Json, conditions: dict[str, bool], model: str) -> bool:
    is_for_model = re.search(rule.get("model", ""), model, re.IGNORECASE)
    return bool(is_for_model) and all(conditions[name] for name in rule.get("when", ()))


def _size_of(traits: ModelTraits) -> Size:
    """A model of unknown size is taken to be small only if it runs inside this program."""
    count = traits.parameter_count or _parameter_count_in(traits.name)
    if count is None:
        return "small" if traits.is_embedded else "large"
    return "small" if count < _LARGE_MODEL_MIN_PARAMETERS else "large"


def _parameter_count_in(name: str) -> float | None:
    match = _SIZE_IN_NAME.search(name)
    return int(match["experts"] or 1) * float(match["billions"]) * 1e9 if match else None


@cache
def _rules() -> list[Json]:
    text = resources.files(__package__).joinpath("model_profiles.toml").read_text("utf-8")
    return list(tomllib.loads(text)["rule"])
