"""Asking a server what it has, without running a model."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urljoin

import httpx
from msgspec.structs import replace

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.config.presets import presets
from jchatmind_tui.core.messages import Json, dig
from jchatmind_tui.core.model import ModelFacts
from jchatmind_tui.llm.catalogue import look_up
from jchatmind_tui.llm.errors import ProviderError
from jchatmind_tui.llm.network import fetch_body

_DISCOVERY_SECONDS = 3
_LISTING_SECONDS = 20
_MAX_ANTHROPIC_PAGE = 1000
_MULTIPLIERS = {"M": 1e6, "B": 1e9, "T": 1e12}
_WINDOW_FIELDS = ("context_length", "context_window", "max_model_len", "max_input_tokens", "max_context_length")


async def model_names(http: httpx.AsyncClient, endpoint: Endpoint, headers: dict[str, str]) -> list[str]:
    """The model names that the server lists. Raises `ProviderError` or an httpx error."""
    body = await fetch_body(http, "GET", _listing_url(endpoint), headers=headers, timeout=_LISTING_SECONDS)
    try:
        usable = (model for model in _listed(json.loads(body), "data") if model.get("lifecycle") != "retired")
        return [str(model["id"]).removeprefix("models/") for model in usable]
    except (ValueError, LookupError):
        raise ProviderError("malformed", "That is no list of models.") from None


async def discover(http: httpx.AsyncClient, endpoint: Endpoint, headers: dict[str, str]) -> ModelFacts:
    """What the server, or else the price library, says of the model. A late or invalid answer is ignored."""
    is_server_down = False

    async def get(url: str) -> Any:
        """The JSON at the URL, or None if the request fails or times out."""
        nonlocal is_server_down
        try:
            async with asyncio.timeout(_DISCOVERY_SECONDS):
                return json.loads(await fetch_body(http, "GET", url, headers=headers))
        except (TimeoutError, ProviderError, httpx.HTTPError, ValueError) as error:
            is_loading = isinstance(error, ProviderError) and error.status == httpx.codes.SERVICE_UNAVAILABLE
            is_server_down = is_loading or isinstance(error, httpx.ConnectError)
            return None

    listing, entry = await asyncio.gather(get(_listing_url(endpoint)), asyncio.to_thread(look_up, endpoint))
    listed = _named(_listed(listing, "data"), endpoint.model)
    accepted = listed.get("supported_parameters")
    window = _first_positive_int(*map(listed.get, _WINDOW_FIELDS))
    facts = ModelFacts(
        window=window or entry.window or endpoint.quirks.context_window,
        takes_tools=not (isinstance(accepted, list) and accepted and "tools" not in accepted),
        takes_images=_takes_images(listed),
        output_cap=endpoint.quirks.default_max_tokens,
        is_retired=entry.is_retired or listed.get("lifecycle") in ("deprecated", "retired"),
        is_server_down=is_server_down,
    )
    if window or any(preset.key_variables and endpoint.host in preset.base_url for preset in presets().values()):
        return facts
    return await _with_own_pages(facts, listed, endpoint, get)


async def _with_own_pages(
    facts: ModelFacts, listed: Json, endpoint: Endpoint, get: Callable[[str], Awaitable[Any]]
) -> ModelFacts:
    """The facts, with what llama.cpp, Ollama or LM Studio tells on pages of its own."""
    pages = ("/props", "/api/ps", "/api/v1/models")
    llama, ollama, studio = await asyncio.gather(*(get(urljoin(endpoint.base_url, page)) for page in pages))
    in_studio = _named(_listed(studio, "models"), endpoint.model)
    instances = _listed(in_studio, "loaded_instances")
    window = _first_positive_int(
        dig(llama, "default_generation_settings", "n_ctx"),
        dig(listed, "meta", "n_ctx"),
        _named(_listed(ollama, "models"), endpoint.model).get("context_length"),
        *(dig(instance, "config", "context_length") for instance in instances),
    )
    is_ollama = isinstance(dig(ollama, "models"), list)
    parameter_count: float | None = _first_positive_int(dig(listed, "meta", "n_params"))
    if is_ollama:
        loaded = _ollama_parameter_count(ollama, endpoint.model)
        parameter_count = loaded or _ollama_parameter_count(
            await get(urljoin(endpoint.base_url, "/api/tags")), endpoint.model
        )
    # A self-hosted server runs with its configured window, not with the model's maximum.
    published = None if is_ollama or _listed(studio, "models") else facts.window
    return replace(
        facts,
        window=window or published,
        takes_tools=facts.takes_tools and dig(llama, "chat_template_caps", "supports_tools") is not False,
        takes_images=_first_flag(dig(llama, "modalities", "vision"), _takes_images(in_studio), facts.takes_images),
        cuts_long_prompts=is_ollama,
        parameter_count=parameter_count,
    )


def _listing_url(endpoint: Endpoint) -> str:
    url = httpx.URL(endpoint.url("/models"))
    return str(url.copy_set_param("limit", _MAX_ANTHROPIC_PAGE) if endpoint.api == "anthropic" else url)


def _takes_images(listed: Json) -> bool | None:
    """Whether a server's entry for a model says that it can see. None if it does not say."""
    modalities = dig(listed, "architecture", "input_modalities")
    if isinstance(modalities, list):
        return "image" in modalities
    return _first_flag(dig(listed, "capabilities", "vision"), dig(listed, "capabilities", "image_input", "supported"))


def _first_flag(*values: object) -> bool | None:
    return next((value for value in values if isinstance(value, bool)), None)


def _ollama_parameter_count(page: Any, model: str) -> float | None:
    """The size that one of Ollama's lists gives a model. It is written like "3.1B" or "134.52M"."""
    written = dig(_named(_listed(page, "models"), model), "details", "parameter_size")
    match = re.fullmatch(r"(\d+(?:\.\d+)?)([MBT])", str(written))
    return float(match[1]) * _MULTIPLIERS[match[2]] if match else None


def _listed(document: Any, key: str) -> list[Json]:
    """The objects in a document that is either a list or holds one under `key`."""
    items = document if isinstance(document, list) else dig(document, key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _named(models: list[Json], name: str) -> Json:
    """The entry for the model of this name, also as `name:latest` or `models/name`. Empty if there is none."""
    spellings = (name, f"{name}:latest", f"models/{name}")
    return next((m for m in models if any(m.get(key) in spellings for key in ("id", "name", "key"))), {})


def _first_positive_int(*values: object) -> int | None:
    return next((value for value in values if isinstance(value, int) and value > 0), None)
