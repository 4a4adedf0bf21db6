"""Learning from a refused request how to write one that the server takes, and remembering it."""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.config.folders import cache_folder, save_private
from jchatmind_tui.config.quirks import Quirks
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Noticed, RequestFailed, repair
from jchatmind_tui.core.messages import Json, dig
from jchatmind_tui.llm.errors import affordable_tokens

# `store` is among them because leaving it out would have the provider keep the conversation.
_ESSENTIAL = ("model", "messages", "input", "instructions", "system", "tools", "stream", "store")
_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_OTHER_NAMES = {
    "stream_options": "include_usage",
    "thinking": "budget_tokens",
    "include": "encrypted content",
    "output_config": "effort",
    "extra_body": "thinking_config",
}
# Optional fields inside other fields, each with its parent.
_NESTED = {"eager_input_streaming": "tools", "display": "thinking", "summary": "reasoning"}
_CAP_FIELDS = (*_OTHER_CAP, "max_output_tokens")
_LIMIT_WORDS = re.compile("[<>]|less than|at most|maximum|range|limit|between|exceed|范围", re.IGNORECASE)
_MIN_USEFUL_CAP = 1000
# The next prompts are longer, and leave less.
_SHARE_OF_ROOM = 0.9
_TO_RESPONSES: Json = {"moved_to_responses": True, "thinking": "adaptive", "effort_field": "reasoning.effort"}


class LearnedQuirk(NamedTuple):
    """A change to the request format that may fix a refused request."""

    quirks: Json
    """The fields of `Quirks` to change."""
    notice: Noticed
    is_guess: bool = False
    """Whether it may not hold another day, and so must not be saved."""


def quirk_from(failure: RequestFailed, fields: Json, endpoint: Endpoint, learned: Json) -> LearnedQuirk | None:
    """The change to try after the server refused the request `fields`. None if there is nothing to try."""
    if failure.kind == "quota":
        return _affordable_cap(failure.message, fields)
    if failure.kind == "not_found" and learned.get("moved_to_responses"):
        notice = repair("parameter_swapped", old="Responses", new="reasoning_effort=none")
        return LearnedQuirk({"moved_to_responses": False, "reasoning_effort": "none"}, notice)
    if failure.kind != "bad_request" or failure.status not in (400, 422, None):
        return None
    for fix in _specific_fixes(failure.message, fields, endpoint):
        # Each change is tried once, except that the efforts can be narrowed again.
        if not fix.quirks.keys() & learned.keys() - {"efforts"}:
            return fix
    return _without_optional_fields(failure.message, fields, endpoint)


def _without_optional_fields(message: str, fields: Json, endpoint: Endpoint) -> LearnedQuirk | None:
    """Leave out the optional field that the message names first or, if it names none, all of them."""
    essential = (*_ESSENTIAL, "max_tokens") if endpoint.api == "anthropic" else _ESSENTIAL
    optional = [name for name in fields if name not in essential]
    nested = [name for name, parent in _NESTED.items() if _has_field(fields.get(parent), name)]
    for names in (nested, optional):
        matches = {name: re.search(_name_pattern(name), message, re.IGNORECASE) for name in names}
        if places := {name: match.start() for name, match in matches.items() if match}:
            first = min(places, key=places.__getitem__)
            return LearnedQuirk({"omit": (*endpoint.quirks.omit, first)}, repair("parameter_dropped", names=first))
    dropped = optional + [name for name in nested if _NESTED[name] not in optional]
    if not dropped:
        return None
    notice = repair("optional_dropped", names=", ".join(dropped))
    return LearnedQuirk({"omit": (*endpoint.quirks.omit, *dropped)}, notice, is_guess=True)


def _has_field(parent: Any, name: str) -> bool:
    """Whether an object, or the first object of a list, has this field."""
    first = parent[0] if isinstance(parent, list) and parent else parent
    return dig(first, name) is not None


def _cap_in(fields: Json) -> int | None:
    """The output cap of a request, in any wire format."""
    return next((fields[name] for name in _CAP_FIELDS if isinstance(fields.get(name), int)), None)


def _affordable_cap(message: str, fields: Json) -> LearnedQuirk | None:
    """A lower output cap, if the account has room for a useful reply. Credit changes, so this is not saved."""
    room = affordable_tokens(message, _cap_in(fields))
    if room is None or room < _MIN_USEFUL_CAP:
        return None
    cap = int(room * _SHARE_OF_ROOM)
    return LearnedQuirk({"max_tokens_limit": cap}, Noticed("cap_lowered", {"tokens": cap}), is_guess=True)


def _cap_limit(message: str, fields: Json) -> int | None:
    """The highest output cap that a refusal allows: its largest number below the one that was asked for."""
    asked = _cap_in(fields)
    if not asked or not re.search(r"max.{0,12}tokens", message, re.IGNORECASE) or not _LIMIT_WORDS.search(message):
        return None
    # MiniMax ends a message with its error code, in brackets.
    without_code = re.sub(r"(?<!tokens) \(\d+\)$", "", message)
    numbers = map(int, re.findall(r"(?<![\w.:-])\d{4,9}\b(?!-)", without_code))
    return max((number for number in numbers if _MIN_USEFUL_CAP <= number < asked), default=None)


def _name_pattern(name: str) -> str:
    """A regular expression for a request field's name, in the ways that error messages spell it."""
    return rf"\b({re.escape(name)}|{_OTHER_NAMES.get(name, re.escape(name.replace('_', ' ')))})\b"


def _specific_fixes(message: str, fields: Json, endpoint: Endpoint) -> list[LearnedQuirk]:
    """The fixes for known error messages. They are tried before any field is dropped."""

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, message, re.IGNORECASE))

    quirks = endpoint.quirks
    cap = endpoint.quirks.output_cap_field
    fixes = []
    if limit := _cap_limit(message, fields):
        fixes.append(_swap("max_tokens", f"max_tokens={limit}", max_tokens_limit=limit))
    elif endpoint.api == "chat" and cap in fields and says(cap):
        fixes.append(_swap(cap, _OTHER_CAP[cap], output_cap_field=_OTHER_CAP[cap]))
    fixes += _thinking_fixes(message, fields, endpoint)
    if quirks.cache_marks and says("cache_control|content.{0,30}string"):
        fixes.append(LearnedQuirk({"cache_marks": False}, repair("parameter_dropped", names="cache_control")))
    if says(r"reasoning_content.*(missing|must be passed back)"):
        fixes.append(_swap("missing reasoning", "a filler", reasoning_filler="."))
    elif says(r"reasoning_(content|details|text)|messages\W.*\breasoning\b"):
        fixes.append(
            LearnedQuirk({"replay_reasoning": "never"}, repair("parameter_dropped", names="earlier reasoning"))
        )
    if says(r"role 'user' after role 'tool'"):
        fixes.append(_swap("a user message after a result", "one after a reply", bridge_after_tool=True))
    if says("system.*(not supported|unsupported|does not support)|does not support 'system'"):
        fixes.append(_swap("the system message", "a user message", system_as_user=True))
    return fixes


def _thinking_fixes(message: str, fields: Json, endpoint: Endpoint) -> Iterator[LearnedQuirk]:
    """The fixes for a refusal of the way in which thinking was asked for."""
    quirks = endpoint.quirks
    words = message.lower()
    if "tools with reasoning_effort" in words:
        if "/responses" in words and endpoint.may_use_responses:
            yield _swap("Chat Completions", "Responses", **_TO_RESPONSES)
        yield _swap("reasoning", "reasoning_effort=none", reasoning_effort="none")
        return
    form = dig(fields, "thinking", "type") if endpoint.api == "anthropic" else None
    if form in ("enabled", "adaptive") and re.search(r"adaptive|thinking\.type", words):
        if form == "enabled":
            yield _swap(
                "budget thinking", "adaptive thinking", thinking="adaptive", effort_field="output_config.effort"
            )
        else:
            yield _swap("adaptive thinking", "budget thinking", thinking="budget", effort_field="")
    effort = endpoint.nearest_effort(endpoint.effort)
    # `off` and `max` are the ones that a model most often lacks, and they go by several names.
    is_about_this_effort = effort in ("off", "max") or re.search(rf"\b{effort}\b", words)
    if effort and is_about_this_effort and re.search("effort|thinking", words):
        others = [other for other in quirks.efforts if other != effort]
        yield _swap(f"effort={effort}", "the nearest effort", efforts=others)


def _swap(old: str, new: str, **changes: object) -> LearnedQuirk:
    return LearnedQuirk(changes, repair("parameter_swapped", old=old, new=new))


def taught(endpoint: Endpoint, learned: Json) -> Endpoint:
    """A copy of the endpoint with the learned quirks applied."""
    quirks = msgspec.convert(msgspec.structs.asdict(endpoint.quirks) | learned, Quirks)
    api = "responses" if quirks.moved_to_responses and endpoint.may_use_responses else endpoint.api
    return msgspec.structs.replace(endpoint, quirks=quirks, api=api)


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
