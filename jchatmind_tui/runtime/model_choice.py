"""Keeping the user's choice of model with a conversation, so that it holds when that is continued."""

from collections.abc import Sequence

from msgspec.structs import replace

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.events import Entry, Noticed
from jchatmind_tui.core.proposals import digest_of

_SWITCHED = "model_switched"
_FLAGS_THAT_CHOOSE = ("model", "provider", "local")


def model_switch(configured: Settings, chosen: Settings, name: str) -> Noticed:
    """The record of a switch from the `configured` model. It holds no address, since one can contain a key."""
    is_same_server = _server_of(chosen) == _server_of(configured)
    provider = "" if is_same_server else "local" if chosen.local else chosen.provider
    return Noticed(_SWITCHED, {"model": name, "id": chosen.model, "provider": provider, "over": _identity(configured)})


def last_switch(entries: Sequence[Entry]) -> dict[str, str | int]:
    """What was recorded of a conversation's last switch. Empty if there was none."""
    notices = (entry.event for entry in reversed(entries) if isinstance(entry.event, Noticed))
    return next((notice.arguments for notice in notices if notice.code == _SWITCHED), {})


def remembered_model(launch: Launch, configured: Settings, entries: Sequence[Entry]) -> Settings | None:
    """The settings for a conversation's last switch. None if a flag names a model, or the configured one is another."""
    switch = last_switch(entries)
    if switch.get("over") != _identity(configured) or any(map(launch.flags.get, _FLAGS_THAT_CHOOSE)):
        return None
    if switch["provider"]:
        return launch.switched(configured, f"{switch['provider']} {switch['id']}")
    return replace(configured, model=str(switch["id"]))


def _server_of(settings: Settings) -> tuple[object, ...]:
    return settings.local, settings.provider, settings.base_url


def _identity(settings: Settings) -> str:
    return digest_of(repr((*_server_of(settings), settings.model)).encode())[:12]
