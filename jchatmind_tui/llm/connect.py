"""From settings to a model, with every layer that it needs around it."""

import contextlib
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple, get_args

import httpx
from msgspec.structs import replace

from jchatmind_tui.config.endpoint import Endpoint, endpoint_from
from jchatmind_tui.config.extras import require_extra
from jchatmind_tui.config.settings import Price, Settings
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import RequestFailed
from jchatmind_tui.core.model import Effort, Model
from jchatmind_tui.core.wording import describe_failure
from jchatmind_tui.llm.client import HttpModel
from jchatmind_tui.llm.errors import ProviderError
from jchatmind_tui.llm.local import model as local
from jchatmind_tui.llm.local.library import DEFAULT_MODEL, Notify
from jchatmind_tui.llm.network import failure_from
from jchatmind_tui.llm.prices import has_a_price
from jchatmind_tui.llm.retries import RateLimiter, RetryingModel
from jchatmind_tui.llm.textcalls.adapter import ToolCallAdapter


class ListingError(SetupError):
    """The server's models could not be listed."""

    def __init__(self, failure: RequestFailed) -> None:
        super().__init__(f"Cannot list the models.\n{describe_failure(failure)}")
        self.failure = failure


class Connection(NamedTuple):
    """A model that is set up for use."""

    model: Model
    name: str
    api_key: str = ""
    start: Callable[[], Awaitable[Model | RequestFailed]] | None = None
    """Downloads and loads a model that runs inside this program. A request does that too, if need be."""
    efforts: Mapping[Effort | None, Effort] = {}
    """For each effort that can be asked for, the nearest one that the model has. Empty if it has none."""


def connect(settings: Settings, rate_limiter: RateLimiter, notify: Notify) -> Connection:
    """The model that the settings name. Nothing is sent or started yet."""

    def layered(endpoint: Endpoint) -> Model:
        """A client for the endpoint, wrapped in retries and then in the tool call adapter."""
        retrying = RetryingModel(HttpModel(endpoint), settings.max_retries, rate_limiter)
        return ToolCallAdapter(retrying, settings.tool_protocol, bare_json_calls=endpoint.quirks.bare_json_calls)

    if not settings.local:
        endpoint = endpoint_from(settings)
        if settings.max_cost and not has_a_price(endpoint):
            raise SetupError(
                f"A cost limit needs the price of {endpoint.model}, which is unknown. "
                "Give it under `prices` in your settings, or use --token-budget."
            )
        return Connection(layered(endpoint), endpoint.model, endpoint.api_key, efforts=_nearest_efforts(endpoint))
    require_extra("local")
    endpoint = endpoint_from(replace(settings, model=settings.model or DEFAULT_MODEL, base_url="http://127.0.0.1"))
    endpoint = replace(endpoint, api="chat", preset_temperature=local.TEMPERATURE, price=Price(0, 0), effort=None)
    model = local.LocalModel(endpoint, settings.context_window or local.CONTEXT_WINDOW, layered, notify)
    return Connection(model, local.short_name(endpoint.model), start=model.ready)


def _nearest_efforts(endpoint: Endpoint) -> dict[Effort | None, Effort]:
    nearest = {wanted: endpoint.nearest_effort(wanted) for wanted in get_args(Effort)}
    return {wanted: effort for wanted, effort in nearest.items() if effort}


async def listed_models(settings: Settings) -> list[str]:
    """The names of the models on the configured server. Raises `ListingError` if they cannot be listed."""
    endpoint = endpoint_from(settings)
    async with contextlib.aclosing(HttpModel(endpoint)) as client:
        try:
            return await client.models()
        except (ProviderError, httpx.HTTPError) as error:
            raise ListingError(failure_from(error, endpoint)) from error


def is_chat_model(name: str) -> bool:
    """Whether a listed model can chat. A server's list does not say, so this goes by the name."""
    return "embed" not in name.lower()


async def with_a_model(settings: Settings) -> Settings:
    """The settings with a model filled in. If none is named, the first chat model on the server is used."""
    if settings.local or endpoint_from(settings).model:
        return settings
    for name in await listed_models(settings):
        if is_chat_model(name):
            return replace(settings, model=name)
    raise SetupError("The server lists no model. Load one there, or name one with -m.")
