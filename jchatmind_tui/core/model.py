"""All that the loop knows of a model."""

from collections.abc import AsyncGenerator, Callable
from typing import Literal, Protocol

from jchatmind_tui.core.events import Delta, Noticed, Progress, ReplyReceived, RequestFailed
from jchatmind_tui.core.messages import Prompt, Value

Effort = Literal["off", "low", "medium", "high", "max"]
"""How hard a model thinks, from the least to the most."""


class Sending(Value, frozen=True):
    """A request is about to leave, with exactly this body."""

    model: str
    body: bytes
    url: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    """The request headers, with a variable name in place of the API key."""


ModelEvent = Sending | Delta | Progress | Noticed | ReplyReceived | RequestFailed
ModelStream = AsyncGenerator[ModelEvent]


class ModelFacts(Value, frozen=True):
    """What a server tells of a model without being asked to run it."""

    window: int | None = None
    takes_tools: bool = True
    cuts_long_prompts: bool = False
    """Whether the server silently drops what does not fit. Ollama does, and knows its window only after loading."""

    parameter_count: float | None = None
    takes_images: bool | None = None
    """None if the server does not say."""
    output_cap: int | None = None
    """The output cap that is sent if the user sets none."""
    is_retired: bool = False
    """Whether the provider has withdrawn the model, or has said that it will."""
    is_server_down: bool = False
    """Whether the server was not running or was still loading, so that it must be asked again."""


class Model(Protocol):
    """A language model, wherever it runs and whatever wire format it speaks."""

    async def discover(self) -> ModelFacts:
        """Ask the server about the model, without running it."""

    def stream(self, prompt: Prompt) -> ModelStream:
        """Ask once. Of the `ReplyReceived` and `RequestFailed` items, the last is the outcome."""

    async def aclose(self) -> None: ...


Stream = Callable[[Prompt], ModelStream]
