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
    """A change to the request format that may fix a refused request."""

    quirks: Json
    """The fields of `Quirks` to change."""
    notice: Noticed
    is_guess: bool = False


def quirk_from(message: str, fields: Json, endpoint: Endpoint, learned: Json) -> LearnedQuirk | None:
    """The change to try after the server refused `fields` with `message`. None if there is nothing to try."""
    essential = (*_ESSENTIAL, "max_tokens") if endpoint.api == "anthropic" else _ESSENTIAL
    optional = [name for name in fields if name not in essential]
    for fix in _specific_fixes(message, fields, endpoint):
        if not fix.quirks.keys() & learned.keys():
            return fix
    matches = {name: re.search(_name_pattern(name), message, re.IGNORECASE) for name in optional}
    named = {name: match.start() for name, match in matches.items() if match}
    dropped = [min(named, key=named.__getitem__)] if named else optional
    if not dropped:
        return None
    code = "parameter_dropped" if named else "optional_dropped"
    return LearnedQuirk({"omit": (*endpoint.quirks.omit, *dropped)}, repair(code, names=", ".join(dropped)), not named)


def _name_pattern(name: str) -> str:
    """A regular expression for a request field's name, in the ways that error messages spell it."""
    return rf"\b({re.escape(name)}|{_OTHER_NAMES.get(name, re.escape(name.replace('_', ' ')))})\b"


def _specific_fixes(message: str, fields: Json, endpoint: Endpoint) -> list[LearnedQuirk]:
    """The fixes for known error messages. They are tried before any field is dropped."""

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, message, re.IGNORECASE))

    def swap(old: str, new: str, **changes: object) -> LearnedQuirk:
        return LearnedQuirk(changes, repair("parameter_swapped", old=old, new=new))

    quirks = endpoint.quirks
    cap = endpoint.quirks.output_cap_field
    fixes = []
    if limit := re.search(r"max_tokens: \d+ > (\d+)", message):
        fixes.append(swap("max_tokens", f"max_tokens={limit[1]}", default_max_tokens=int(limit[1])))
    elif endpoint.api == "chat" and cap in fields and says(cap):
        fixes.append(swap(cap, _OTHER_CAP[cap], output_cap_field=_OTHER_CAP[cap]))
    if says("tools with reasoning_effort"):
        fixes.append(swap("reasoning", "reasoning_effort=none", reasoning_effort="none"))
    if says(r"reasoning_content.*(missing|must be passed back)"):
        fixes.append(swap("missing reasoning", "a filler", reasoning_filler="."))
    elif says(r"reasoning_(content|details|text)|messages\W.*\breasoning\b"):
        fixes.append(
            LearnedQuirk({"replay_reasoning": "never"}, repair("parameter_dropped", names="earlier reasoning"))
        )
    if endpoint.api == "anthropic" and "thinking" in fields and says(r"adaptive|thinking\.type"):
        other = "budget" if quirks.thinking == "adaptive" else "adaptive"
        fixes.append(swap(f"{quirks.thinking} thinking", f"{other} thinking", thinking=other))
    if says(r"role 'user' after role 'tool'"):
        fixes.append(swap("a user message after a result", "one after a reply", bridge_after_tool=True))
    if says("system.*(not supported|unsupported|does not support)|does not support 'system'"):
        fixes.append(swap("the system message", "a user message", system_as_user=True))
    return fixes


def taught(endpoint: Endpoint, learned: Json) -> Endpoint:
    """A copy of the endpoint with the learned quirks applied."""
    quirks = msgspec.convert(msgspec.structs.asdict(endpoint.quirks) | learned, Quirks)
    return msgspec.structs.replace(endpoint, quirks=quirks)


def quirks_file() -> Path:
    """The path of the cache of learned quirks."""
    return cache_folder() / "lessons.json"


def recall(endpoint: Endpoint) -> Json:
    """The saved quirks of an endpoint. Empty if there are none, or if they are invalid."""
    known = _all().get(_key(endpoint), {})
    try:
        taught(endpoint, known)
    except msgspec.ValidationError:
        return {}
    return known


def remember(endpoint: Endpoint, learned: Json) -> None:
    """Save an endpoint's learned quirks for later runs."""
    # It is a cache: at worst the quirk is learned again.
    with contextlib.suppress(SetupError):
        save_private(quirks_file(), json.dumps(_all() | {_key(endpoint): learned}, indent=2))


def _key(endpoint: Endpoint) -> str:
    return f"{endpoint.model} {endpoint.api} {endpoint.host}"


def _all() -> dict[str, Json]:
    """The saved quirks of every endpoint. Empty if the file is missing or unreadable."""
    try:
        return msgspec.json.decode(quirks_file().read_bytes(), type=dict[str, Json])
    except (OSError, msgspec.DecodeError):
        return {}
