"""What is said to and by a model, in no provider's format."""

import secrets
import string
from collections.abc import Iterable
from typing import Any

from msgspec import DecodeError, Struct, field, json

Json = dict[str, Any]
_MIN_READABLE_SCALE = 0.4


class Value(Struct, frozen=True, omit_defaults=True):
    """The base of data classes that are immutable and can be encoded as JSON."""


def dig(payload: Any, *path: str) -> Any:
    """A nested field, any level of which may be absent or null."""
    for name in path:
        payload = payload.get(name) if isinstance(payload, dict) else None
    return payload


def new_call_id() -> str:
    # Nine alphanumerics is the one shape that every provider accepts.
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(9))


class Image(Value, frozen=True):
    """A content part that holds a picture."""

    media_type: str
    data: bytes = b""
    """Empty in the log and in the history, where `digest` names the bytes in the store."""
    width: int = 0
    height: int = 0
    digest: str = ""
    name: str = ""
    """Where it came from: a file, a tool or the clipboard."""
    original_width: int = 0
    original_height: int = 0
    """The size before it was scaled down. Both are 0 if it was not."""

    @property
    def scaling_warning(self) -> str:
        """Says that the picture was scaled down so far that ordinary text in it is lost. Empty if it was not."""
        if max(self.width, self.height) >= _MIN_READABLE_SCALE * max(self.original_width, self.original_height):
            return ""
        original = f"{self.original_width}×{self.original_height}"
        return f"Scaled down from {original}, so its text may be unreadable. Crop it to the part that matters."

    @property
    def short_id(self) -> str:
        """Tells the picture from others of the same name or size."""
        return self.digest[:6]

    @property
    def text(self) -> str:
        """The words that stand for the picture where only text can go."""
        title = f"Image {self.short_id}".strip()
        return f"[{title}, {self.width}×{self.height} pixels]"


class Attachment(Value, frozen=True):
    """A content part that holds a file which the user attached to a message."""

    name: str
    body: str

    @property
    def text(self) -> str:
        return f"[The user attached: {self.name}]\n{self.body}"


Part = str | Image | Attachment
Content = str | tuple[Part, ...]
"""The body of a message or of a tool's output: plain text, or a series of parts."""


def parts_of(content: Content) -> tuple[Part, ...]:
    """The content as a tuple of parts. Plain text is one part."""
    return (content,) if isinstance(content, str) else content


def images_in(content: Content) -> list[Image]:
    """The pictures among the parts of the content."""
    return [part for part in parts_of(content) if isinstance(part, Image)]


def text_of(content: Content) -> str:
    """All of the content as text, with a line break between its parts."""
    if isinstance(content, str):
        return content
    return "\n".join(part if isinstance(part, str) else part.text for part in content)


class ToolCall(Value, frozen=True):
    """A request to run one tool."""

    name: str
    arguments: str
    """The arguments as the model wrote them, so perhaps not valid JSON."""
    id: str = field(default_factory=new_call_id)
    provider_id: str = ""
    cut_off: bool = False
    opaque: Json | None = None
    """Provider data that must return with the call, such as Gemini's thought signature."""

    def parsed_arguments(self) -> Json | None:
        """The arguments by name, or None if they are not a JSON object."""
        try:
            return json.decode(self.arguments, type=Json)
        except (DecodeError, RecursionError):
            return None

    def text_argument(self, name: str) -> str:
        """The value of one argument. Empty if it is missing, or is not a string."""
        value = (self.parsed_arguments() or {}).get(name)
        return value if isinstance(value, str) else ""


class Reasoning(Value, frozen=True):
    """What a model thought before it replied."""

    text: str = ""
    source: str = ""
    """The wire field that it arrived in. Empty if it must not be sent back."""
    opaque: tuple[Json, ...] = ()


class UserMessage(Value, frozen=True):
    """A message to the model, from the user or from the assistant's own code."""

    content: Content

    @property
    def text(self) -> str:
        return text_of(self.content)


class AssistantMessage(Value, frozen=True):
    """A reply of the model: its text, its reasoning and its tool calls."""

    text: str = ""
    reasoning: Reasoning = Reasoning()
    calls: tuple[ToolCall, ...] = ()
    origin: str = ""
    """The model that wrote it. Only that model gets its reasoning and call ids back."""

    @property
    def thought(self) -> str:
        """The model's reasoning or, if there is none, the text that came with its tool calls."""
        return self.reasoning.text or (self.text if self.calls else "")


class ToolResult(Value, frozen=True):
    """The message that answers a tool call."""

    call: ToolCall
    content: Content
    is_error: bool = False

    @property
    def text(self) -> str:
        return text_of(self.content)


Message = UserMessage | AssistantMessage | ToolResult


class ToolExample(Value, frozen=True):
    """A sample call, which shows a model without function calling how to write one."""

    thought: str
    arguments: Json


class ToolSpec(Value, frozen=True):
    """A tool as the model client knows it. Only its name, description and parameters go to a provider."""

    name: str
    description: str
    parameters: Json
    aliases: tuple[str, ...] = ()
    """Other names by which models call this tool."""
    example: ToolExample | None = None


def schema_text(tools: Iterable[ToolSpec]) -> str:
    """The JSON of what a provider is sent about these tools, for measuring its size."""
    return json.encode([ToolSpec(tool.name, tool.description, tool.parameters) for tool in tools]).decode()


class Prompt(Value, frozen=True):
    """All that one request gives to the model."""

    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    max_tokens: int | None = None
    """Overrides the user's setting for this one request."""
    stop: tuple[str, ...] = ()
    default_temperature: float | None = None
    """The temperature to use unless the user set one."""
    reply_schema: Json | None = None
    """A JSON schema for the reply's text. Only a Chat Completions server is told of it, and not all obey."""
    cache_key: str = ""
    """The same for all prompts that extend each other, so that a provider can route them to one cache."""


class Usage(Value, frozen=True):
    """The tokens and the cost of one or more requests."""

    input_tokens: int = 0
    """All input tokens, including the cached ones."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = None
    estimated: bool = False
    cache_write_tokens: int = 0


def total_usage(parts: list[Usage]) -> Usage:
    """The sum of several usages. The cost is unknown if the cost of any one is unknown."""
    costs = [part.cost_usd for part in parts if part.cost_usd is not None]
    return Usage(
        input_tokens=sum(part.input_tokens for part in parts),
        output_tokens=sum(part.output_tokens for part in parts),
        cached_tokens=sum(part.cached_tokens for part in parts),
        cost_usd=sum(costs) if costs and len(costs) == len(parts) else None,
        estimated=any(part.estimated for part in parts),
        cache_write_tokens=sum(part.cache_write_tokens for part in parts),
    )
