"""What is said to and by a model, in no provider's format."""

import secrets
import string
from typing import Any

from msgspec import Struct, field

Json = dict[str, Any]


class Value(Struct, frozen=True, omit_defaults=True):
    """Immutable, and ready for JSON."""


def dig(payload: Any, *path: str) -> Any:
    """A nested field, any level of which may be absent or null."""
    for name in path:
        payload = payload.get(name) if isinstance(payload, dict) else None
    return payload


def new_call_id() -> str:
    # Nine alphanumerics is the one shape that every provider accepts.
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(9))


class ToolCall(Value, frozen=True):
    name: str
    arguments: str
    """As the model wrote them, so perhaps not valid JSON."""
    id: str = field(default_factory=new_call_id)
    provider_id: str = ""
    cut_off: bool = False
    opaque: Json | None = None
    """Provider data that must return with the call, such as Gemini's thought signature."""


class Reasoning(Value, frozen=True):
    text: str = ""
    source: str = ""
    """The wire field that it arrived in. Empty if it must not be sent back."""
    opaque: tuple[Json, ...] = ()


class UserMessage(Value, frozen=True):
    text: str


class AssistantMessage(Value, frozen=True):
    text: str = ""
    reasoning: Reasoning = Reasoning()
    calls: tuple[ToolCall, ...] = ()
    origin: str = ""
    """The model that wrote it. Only that model gets its reasoning and call ids back."""

    @property
    def thought(self) -> str:
        return self.reasoning.text or (self.text if self.calls else "")


class ToolResult(Value, frozen=True):
    call: ToolCall
    text: str
    is_error: bool = False


Message = UserMessage | AssistantMessage | ToolResult


class ToolSpec(Value, frozen=True):
    name: str
    description: str
    parameters: Json


class Prompt(Value, frozen=True):
    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    max_tokens: int | None = None
    """Overrides the user's setting for this one request."""
    stop: tuple[str, ...] = ()
    default_temperature: float | None = None
    """Used unless the user set one."""


class Usage(Value, frozen=True):
    input_tokens: int = 0
    """Cached tokens included."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = None
    estimated: bool = False
    cache_write_tokens: int = 0


def total_usage(parts: list[Usage]) -> Usage:
    """The sum. Its cost is unknown if that of any part is."""
    costs = [part.cost_usd for part in parts if part.cost_usd is not None]
    return Usage(
        input_tokens=sum(part.input_tokens for part in parts),
        output_tokens=sum(part.output_tokens for part in parts),
        cached_tokens=sum(part.cached_tokens for part in parts),
        cost_usd=sum(costs) if costs and len(costs) == len(parts) else None,
        estimated=any(part.estimated for part in parts),
    )
