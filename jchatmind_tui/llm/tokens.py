"""Token estimates, for when the provider gives no count. The vocabulary ships with the package."""

import base64
import gzip
import math
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import resources
from typing import TYPE_CHECKING

import msgspec

from jchatmind_tui.core.events import ReplyReceived
from jchatmind_tui.core.messages import (
    AssistantMessage,
    Image,
    Message,
    Prompt,
    ToolResult,
    Usage,
    images_in,
    schema_text,
)

if TYPE_CHECKING:
    from tiktoken import Encoding

_CL100K_PIECES = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
# The encoder panics on a megabyte of spaces, so it is fed this much at a time.
_PIECE = 4096
_FRAMING_PER_MESSAGE = 4
_PATCH_PIXELS = 28
# A picture counts as the text that would cost as much.
_BYTES_PER_TOKEN = 4
_TEMPLATE_TOKENS = 15
# In a longer prompt, the tools are fewer tokens than two vocabularies differ by.
_SHORT_PROMPT = 1500
# `cache` alone would let every thread that comes early load a vocabulary of its own.
_LOADING = threading.Lock()


def vocabulary() -> bytes:
    """The bundled cl100k_base vocabulary, decompressed."""
    return gzip.decompress(resources.files(__package__).joinpath("cl100k_base.tiktoken.gz").read_bytes())


@cache
def _encoding() -> "Encoding":
    # Not tiktoken.get_encoding(): it downloads, with no timeout, from a host that many cannot reach.
    from tiktoken import Encoding

    ranks = {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, vocabulary().splitlines())}
    return Encoding("cl100k_base", pat_str=_CL100K_PIECES, mergeable_ranks=ranks, special_tokens={})


@lru_cache(4096)
def count_tokens(text: str) -> int:
    """The text's length in cl100k_base tokens, which is only an estimate for models with another tokenizer."""
    with _LOADING:
        encoding = _encoding()
    pieces = (text[start : start + _PIECE] for start in range(0, len(text), _PIECE))
    return sum(len(encoding.encode_ordinary(piece)) for piece in pieces)


def message_tokens(message: Message) -> int:
    return _FRAMING_PER_MESSAGE + sum(map(count_tokens, _texts(message))) + _tokens_of_images(message)


def image_tokens(image: Image) -> int:
    """A picture's tokens as Anthropic counts them, which is an estimate for other providers."""
    return math.ceil(image.width / _PATCH_PIXELS) * math.ceil(image.height / _PATCH_PIXELS)


def _tokens_of_images(message: Message) -> int:
    return 0 if isinstance(message, AssistantMessage) else sum(map(image_tokens, images_in(message.content)))


def prompt_tokens(prompt: Prompt) -> int:
    fixed = count_tokens(prompt.system) + count_tokens(schema_text(prompt.tools))
    return fixed + sum(map(message_tokens, prompt.messages))


def prompt_bytes(prompt: Prompt) -> int:
    """The prompt's size in bytes. This is an upper bound on its tokens, and needs no vocabulary."""
    return sum(part_sizes(prompt))


def part_sizes(prompt: Prompt) -> tuple[int, int, int, int]:
    """The sizes in bytes of the system prompt, the tool schemas, the conversation and the tool results."""
    conversation = results = 0
    for message in prompt.messages:
        size = _FRAMING_PER_MESSAGE + sum(len(text.encode()) for text in _texts(message))
        size += _BYTES_PER_TOKEN * _tokens_of_images(message)
        if isinstance(message, ToolResult):
            results += size
        else:
            conversation += size
    return len(prompt.system.encode()), len(schema_text(prompt.tools).encode()), conversation, results


def left_out_tools(prompt: Prompt, reply: ReplyReceived) -> bool:
    """Whether the server's own counts show that it gave the model the prompt without its tools."""
    bare = msgspec.structs.replace(prompt, tools=())
    usage = reply.usage
    if usage is None or usage.estimated or usage.input_tokens > prompt_bytes(bare) // 2 + _TEMPLATE_TOKENS:
        return False
    ours = estimate_usage(bare, reply.message)
    # Only a server that counts the reply as we do can be believed about the prompt.
    same_scale = abs(usage.output_tokens - ours.output_tokens) <= 2 + ours.output_tokens // 5
    upper_bound = min(1.2 * ours.input_tokens + _TEMPLATE_TOKENS, (ours.input_tokens + prompt_tokens(prompt)) / 2)
    return (
        same_scale
        and 0.95 * ours.input_tokens <= usage.input_tokens <= upper_bound
        and ours.input_tokens < _SHORT_PROMPT
    )


def estimate_usage(prompt: Prompt, reply: AssistantMessage) -> Usage:
    return Usage(prompt_tokens(prompt), sum(map(count_tokens, _texts(reply))), estimated=True)


def _texts(message: Message) -> Iterator[str]:
    yield message.text
    if isinstance(message, AssistantMessage):
        yield message.reasoning.text
        yield from (call.name + call.arguments for call in message.calls)
