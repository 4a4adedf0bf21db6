"""A model behind an HTTP endpoint: one request out, one reply back, as it streams."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress

import httpx
import msgspec
from rapidfuzz import fuzz

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.config.presets import Api
from jchatmind_tui.config.proxies import is_loopback
from jchatmind_tui.core.events import ReplyReceived, RequestFailed
from jchatmind_tui.core.messages import Json, Prompt
from jchatmind_tui.core.model import ModelFacts, ModelStream, Sending
from jchatmind_tui.llm.anthropic import ANTHROPIC
from jchatmind_tui.llm.batches import in_batches
from jchatmind_tui.llm.body import ResponseParser
from jchatmind_tui.llm.chat import CHAT
from jchatmind_tui.llm.discovery import discover, model_names
from jchatmind_tui.llm.errors import ProviderError
from jchatmind_tui.llm.network import check_status, client_for, failure_from
from jchatmind_tui.llm.prices import cost_of
from jchatmind_tui.llm.reply import ReplyBuilder
from jchatmind_tui.llm.responses import RESPONSES
from jchatmind_tui.llm.tokens import estimate_usage
from jchatmind_tui.llm.wire import WireFormat, deep_merge

WIRES: dict[Api, WireFormat] = {"chat": CHAT, "anthropic": ANTHROPIC, "responses": RESPONSES}
_DRAIN_SECONDS = 0.2
_MAX_ALTERNATIVES = 12


class HttpModel:
    """A model reached over HTTP, in the wire format of its endpoint."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._http = client_for(endpoint.base_url, endpoint.ca_bundle, _stall_seconds(endpoint))

    @property
    def _wire(self) -> WireFormat:
        return WIRES[self.endpoint.api]

    async def discover(self) -> ModelFacts:
        return await discover(self._http, self.endpoint, self._wire.headers_for(self.endpoint))

    async def models(self) -> list[str]:
        """The names of the models that the server lists."""
        return await model_names(self._http, self.endpoint, self._wire.headers_for(self.endpoint))

    def fields(self, prompt: Prompt) -> Json:
        """The JSON request body for a prompt, with `extra_body` added and refused fields removed."""
        extra = self.endpoint.extra_body
        # The user's fields come first, since all that follows the messages is stored again with each request.
        fields = deep_merge(extra | self._wire.body(prompt, self.endpoint), extra)
        quirks = self.endpoint.quirks
        return {name: value for name, value in fields.items() if name not in quirks.omit}

    async def stream(self, prompt: Prompt) -> ModelStream:
        body = msgspec.json.encode(self.fields(prompt))
        shown = self.endpoint.without_secrets()
        yield Sending(shown.model, body, shown.url(self._wire.path), tuple(self._wire.headers_for(shown).items()))
        try:
            async with aclosing(self._exchange(prompt, body)) as events:
                async for event in events:
                    yield event
        except (ProviderError, httpx.HTTPError) as error:
            yield await self._with_alternatives(failure_from(error, self.endpoint))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _with_alternatives(self, failure: RequestFailed) -> RequestFailed:
        """The failure with the server's models, if it does not have the one that was asked for."""
        if failure.kind != "not_found":
            return failure
        try:
            names = await self.models()
        except (ProviderError, httpx.HTTPError):
            return failure
        others = [name for name in names if name != self.endpoint.model]
        # The nearest names first, since a retired model's successor has one of those.
        others.sort(key=lambda name: -fuzz.ratio(name.lower(), self.endpoint.model.lower()))
        return msgspec.structs.replace(failure, models=tuple(others[:_MAX_ALTERNATIVES]))

    async def _exchange(self, prompt: Prompt, body: bytes) -> ModelStream:
        """Send one request, and yield the reply's deltas and then the whole reply with its usage and cost."""
        endpoint = self.endpoint
        wire = self._wire
        reply = ReplyBuilder()
        parser = ResponseParser(wire.reader(reply), reply)
        headers = {"Content-Type": "application/json"} | wire.headers_for(endpoint)
        began = time.monotonic()
        first_token = 0.0
        async with self._http.stream("POST", endpoint.url(wire.path), content=body, headers=headers) as response:
            await check_status(response)
            async with aclosing(in_batches(response.aiter_bytes())) as batches:
                async for batch in batches:
                    try:
                        parser.feed(batch)
                    finally:
                        # What came before an error is shown too.
                        for delta in reply.take_deltas():
                            first_token = first_token or time.monotonic() - began
                            yield delta
                    if parser.done:
                        await _drain(batches)
                        break
        parser.finish()
        seconds = time.monotonic() - began
        message = reply.message(endpoint.origin)
        usage = reply.usage or await asyncio.to_thread(estimate_usage, prompt, message)
        if usage.cost_usd is None:
            usage = msgspec.structs.replace(usage, cost_usd=await asyncio.to_thread(cost_of, usage, endpoint))
        yield ReplyReceived(
            message,
            "finished",
            finish_reason=reply.finish_reason,
            usage=usage,
            seconds=seconds,
            first_token_seconds=first_token,
        )


async def _drain(chunks: AsyncIterator[bytes]) -> None:
    """Read the rest of a response so that the connection can be reused. Errors do not affect the reply."""
    with suppress(TimeoutError, httpx.HTTPError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            async for _ in chunks:
                pass


def _stall_seconds(endpoint: Endpoint) -> float:
    """The read timeout. It is longer for a local server, which may be slow, and for an unstreamed reply."""
    return endpoint.stall_seconds or (600 if is_loopback(endpoint.base_url) or not endpoint.stream else 180)
