"""Learning from a refused request how to write one that the server takes, and remembering it."""

import contextlib
import json
import re
from pathlib import Path
from typing import NamedTuple

import msgspec

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.config.folders import cache_folder, save_private
from jchatmind_tui.config.quirks import Quirks
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Noticed, repair
from jchatmind_tui.core.messages import Json

# `store` is among them because leaving it out would have the provider keep the conversation.
_ESSENTIAL = ("model", "messages", "input", "instructions", "system", "tools", "stream", "store")
_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_OTHER_NAMES = {"stream_options": "include_usage", "thinking": "budget_tokens", "include": "encrypted content"}


class LearnedQuirk(NamedTuple):
    quirks: Json
    """The fields of `Quirks` to change."""
    notice: Noticed
    is_guess: bool = False


def quirk_from(message: str, fields: Json, endpoint: Endpoint, learned: Json) -> LearnedQuirk | None:
    """What to change about `fields`, which the server refused in these words."""
    optional = [name for name in fields if name not in _ESSENTIAL + ("max_tokens",) * (endpoint.api == "anthropic")]
    for lesson in _specific(message, fields, endpoint):
        if not lesson.quirks.keys() & learned.keys():
            return lesson
    named = {name: m.start() for name in optional if (m := re.search(_spelled(name), message, re.IGNORECASE))}
    if not (dropped := [min(named, key=named.__getitem__)] if named else optional):
        return None
    code = "parameter_dropped" if named else "optional_dropped"
    return LearnedQuirk({"omit": (*endpoint.quirks.omit, *dropped)}, repair(code, names=", ".join(dropped)), not named)


def _spelled(name: str) -> str:
    return rf"\b({re.escape(name)}|{_OTHER_NAMES.get(name, re.escape(name.replace('_', ' ')))})\b"


def _specific(message: str, fields: Json, endpoint: Endpoint) -> list[LearnedQuirk]:
    """The cures that are better than dropping a field, where they apply."""

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, message, re.IGNORECASE))

    def swap(old: str, new: str, **changes: object) -> LearnedQuirk:
        return LearnedQuirk(changes, repair("parameter_swapped", old=old, new=new))

    quirks, cap, lessons = endpoint.quirks, endpoint.quirks.output_cap_field, []
    if ceiling := re.search(r"max_tokens: \d+ > (\d+)", message):
        lessons.append(swap("max_tokens", f"max_tokens={ceiling[1]}", default_max_tokens=int(ceiling[1])))
    elif endpoint.api == "chat" and cap in fields and says(cap):
        lessons.append(swap(cap, _OTHER_CAP[cap], output_cap_field=_OTHER_CAP[cap]))
    if says("tools with reasoning_effort"):
        lessons.append(swap("reasoning", "reasoning_effort=none", reasoning_effort="none"))
    if says(r"reasoning_content.*(missing|must be passed back)"):
        lessons.append(swap("missing reasoning", "a filler", reasoning_filler="."))
    elif says(r"reasoning_(content|details|text)|messages\W.*\breasoning\b"):
        lessons.append(
            LearnedQuirk({"replay_reasoning": "never"}, repair("parameter_dropped", names="earlier reasoning"))
        )
    if endpoint.api == "anthropic" and "thinking" in fields and says(r"adaptive|thinking\.type"):
        other = "budget" if quirks.thinking == "adaptive" else "adaptive"
        lessons.append(swap(f"{quirks.thinking} thinking", f"{other} thinking", thinking=other))
    if says(r"role 'user' after role 'tool'"):
        lessons.append(swap("a user message after a result", "one after a reply", bridge_after_tool=True))
    if says("system.*(not supported|unsupported|does not support)|does not support 'system'"):
        lessons.append(swap("the system message", "a user message", system_as_user=True))
    return lessons


def taught(endpoint: Endpoint, learned: Json) -> Endpoint:
    quirks = msgspec.convert(msgspec.structs.asdict(endpoint.quirks) | learned, Quirks)
    return msgspec.structs.replace(endpoint, quirks=quirks)


def quirks_file() -> Path:
    return cache_folder() / "lessons.json"


def recall(endpoint: Endpoint) -> Json:
    known = _all().get(_key(endpoint), {})
    try:
        taught(endpoint, known)
    except msgspec.ValidationError:
        return {}
    return known


def remember(endpoint: Endpoint, learned: Json) -> None:
    # It is a cache: at worst the lesson is learned again.
    with contextlib.suppress(SetupError):
        save_private(quirks_file(), json.dumps(_all() | {_key(endpoint): learned}, indent=2))


def _key(endpoint: Endpoint) -> str:
    return f"{endpoint.model} {endpoint.api} {endpoint.host}"


def _all() -> dict[str, Json]:
    try:
        return msgspec.json.decode(quirks_file().read_bytes(), type=dict[str, Json])
    except (OSError, msgspec.DecodeError):
        return {}
