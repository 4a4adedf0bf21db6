"""Which model to ask, where, and how."""

import os
import re
from collections.abc import Mapping
from typing import get_args
from urllib.parse import urlsplit, urlunsplit

from msgspec import Struct, field
from msgspec.structs import replace

from jchatmind_tui.config.keys import header_secrets, saved_keys
from jchatmind_tui.config.presets import Api, Preset, presets
from jchatmind_tui.config.quirks import Quirks, quirks_for
from jchatmind_tui.config.settings import Price, Settings
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.messages import Json, Prompt
from jchatmind_tui.core.model import Effort


class MissingKeyError(SetupError):
    """The chosen provider needs an API key, and none was found."""

    def __init__(self, provider: str, base_url: str, variable: str) -> None:
        super().__init__(f"{provider} needs an API key. Set {variable}, or choose another provider.")
        self.provider = provider
        self.base_url = base_url


class Endpoint(Struct, frozen=True, kw_only=True):
    """One model at one server: its address, API key and request options."""

    base_url: str
    model: str
    api: Api = "chat"
    may_use_responses: bool = False
    """Whether the client may move to the Responses API if the server says that the model needs it."""
    api_key: str = ""
    stream: bool = True
    temperature: float | None = None
    preset_temperature: float | None = None
    max_tokens: int | None = None
    effort: Effort | None = None
    """The effort that the user asked for. `nearest_effort` gives the one that is sent."""
    tool_choice: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    extra_body: Json = field(default_factory=dict)
    stall_seconds: float | None = None
    ca_bundle: str = ""
    quirks: Quirks = Quirks()
    key_variable: str = "JCHAT_API_KEY"
    price: Price | None = None
    listed_as: str = ""
    """The address by which a price list knows the provider."""

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    @property
    def origin(self) -> str:
        """An id for the model that stays the same across restarts. It has no port, as a local port may change."""
        name = f"{self.model}@{urlsplit(self.base_url).hostname}"
        return name if self.api == "chat" else f"{name}/{self.api}"

    @property
    def secrets(self) -> list[str]:
        """The API key, and the credentials in the user's headers."""
        return [self.api_key, *header_secrets(self.headers)]

    def without_secrets(self) -> "Endpoint":
        """A copy that is safe to show: it has a variable's name for the key, no header values and no key in the URL."""
        parts = urlsplit(self.base_url)
        query = re.sub(r"(?i)((?:key|token|secret|sig)=)[^&]*", r"\1…", parts.query)
        base_url = urlunsplit(parts._replace(netloc=self.host, query=query))
        api_key = f"${self.key_variable}" if self.api_key else ""
        return replace(self, base_url=base_url, api_key=api_key, headers=dict.fromkeys(self.headers, "…"))

    def nearest_effort(self, wanted: Effort | None) -> Effort | None:
        """The model's effort that is nearest to `wanted`. Of two, it is the higher. None to let the provider choose."""
        wanted = wanted or self.quirks.default_effort
        if wanted is None:
            return None
        order: tuple[Effort, ...] = get_args(Effort)
        # Whoever asks for some thinking does not want none.
        offered = [effort for effort in order[::-1] if effort in self.quirks.efforts and effort in (*order[1:], wanted)]
        return min(offered, key=lambda effort: abs(order.index(effort) - order.index(wanted)), default=None)

    def output_cap(self, prompt: Prompt) -> int | None:
        """The most tokens that a reply may have. None to leave that to the provider."""
        wanted = prompt.max_tokens or self.max_tokens or self.quirks.default_max_tokens
        return min(filter(None, (wanted, self.quirks.max_tokens_limit)), default=None)

    def temperature_for(self, prompt: Prompt) -> float | None:
        """The temperature to send: the user's setting, else the prompt's default, else the preset's."""
        if self.temperature is not None or not self.quirks.takes_temperature:
            return self.temperature
        return self.preset_temperature if prompt.default_temperature is None else prompt.default_temperature

    def url(self, path: str) -> str:
        """The full URL of an API path, such as `/models`."""
        parts = urlsplit(self.base_url)
        # Anthropic's base URL is usually written without its version.
        version = "/v1" if self.api == "anthropic" and not parts.path.endswith("/v1") else ""
        return urlunsplit(parts._replace(path=parts.path + version + path))


def clean_base_url(written: str, default_path: str = "") -> str:
    """Validate a base URL, and remove a trailing API path such as `/chat/completions`."""
    try:
        parts = urlsplit(written.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not (usable and written.strip().isprintable()):
        shown = re.sub(r"(?<=//).*@|^[^/]*@|\?.*", "", written)
        raise SetupError(f"The base URL {shown!r} is no web address. Write it like http://localhost:11434/v1")
    path = re.sub(r"(/chat/completions|/responses|/messages)?/*$", "", parts.path, count=1) or default_path
    return urlunsplit(parts._replace(path=path, fragment=""))


def endpoint_from(settings: Settings, environment: Mapping[str, str] = os.environ) -> Endpoint:
    """Build the endpoint from the settings, the provider's preset and the environment."""
    preset = _preset(settings)
    written = settings.base_url or environment.get(preset.base_url_variable) or preset.base_url
    if not written:
        raise SetupError(f"{preset.title} needs its address. Set {preset.base_url_variable}, or pass --base-url.")
    base_url = clean_base_url(written, preset.path)
    variables = (settings.api_key_variable,) if settings.api_key_variable else preset.key_variables
    variable = next((name for name in variables if environment.get(name, "").strip()), "")
    exported = environment.get(variable, "").strip()
    # A provider chosen by name gets its own key; JCHAT_API_KEY may have been meant for another.
    keys = (exported, settings.api_key) if settings.provider and not settings.base_url else (settings.api_key, exported)
    api_key = next(filter(None, keys), "") or saved_keys().get(base_url, "")
    if not (api_key.isascii() and api_key.isprintable()):
        raise SetupError("The API key holds a character that no key has. Copy it again, without quotes.")
    if variables and not api_key and base_url == preset.base_url:
        raise MissingKeyError(preset.title, base_url, variables[0])
    model = settings.model or preset.model
    host = urlsplit(base_url).hostname or ""
    provider_host = (settings.provider and urlsplit(preset.base_url).hostname) or ""
    # Azure's older addresses, which name a deployment, have no Responses API.
    may_use_responses = not settings.api and urlsplit(base_url).path.endswith("/v1")
    api = settings.api or _usual_api(settings, preset, base_url)
    if may_use_responses and preset.has_responses and quirks_for(host, model).needs_responses:
        api = "responses"
    return Endpoint(
        base_url=base_url,
        model=model,
        api=api,
        may_use_responses=may_use_responses,
        api_key=api_key,
        stream=settings.stream,
        temperature=settings.temperature,
        preset_temperature=preset.temperature,
        max_tokens=settings.max_tokens,
        effort=settings.effort,
        tool_choice=settings.tool_choice,
        headers=settings.headers,
        extra_body=settings.extra_body,
        stall_seconds=settings.stall_seconds,
        ca_bundle=settings.ca_bundle,
        key_variable=variable if exported and api_key == exported else next(iter(variables), "JCHAT_API_KEY"),
        price=settings.prices.get(model),
        listed_as=preset.base_url or base_url,
        quirks=quirks_for(host, model, api, provider_host=provider_host),
    )


def _usual_api(settings: Settings, preset: Preset, base_url: str) -> Api:
    """The preset's wire format. But OPENAI_BASE_URL often leads to another server, and few have the Responses API."""
    is_elsewhere = urlsplit(base_url).hostname != urlsplit(preset.base_url).hostname
    return "chat" if preset.api == "responses" and is_elsewhere and not settings.provider else preset.api


def _preset(settings: Settings) -> Preset:
    """The preset of the named provider, or else the preset that matches the base URL."""
    if settings.provider or not settings.base_url:
        return presets()[settings.provider or ("anthropic" if settings.api == "anthropic" else "openai")]
    address = clean_base_url(settings.base_url).removesuffix("/v1")
    hosted = (preset for preset in presets().values() if preset.key_variables)
    return next((preset for preset in hosted if preset.base_url.removesuffix("/v1") == address), Preset())
