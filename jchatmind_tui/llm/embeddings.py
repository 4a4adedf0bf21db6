"""Texts to vectors, at any OpenAI-compatible `/embeddings` endpoint."""

import asyncio
from collections.abc import Sequence

import httpx
import msgspec

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.llm.chat import CHAT
from jchatmind_tui.llm.errors import ProviderError
from jchatmind_tui.llm.network import client_for, failure_from, fetch_body
from jchatmind_tui.llm.retries import wait_after

_STALL_SECONDS = 120
# A search waits for this, and can do without it.
_MAX_RETRIES = 3
_LONGEST_WAIT = 30
_MIN_LENGTH_TO_SHORTEN = 300


class EmbeddingError(Exception):
    """An embedding request failed. The message is for the user."""


class _Embedding(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Response(msgspec.Struct):
    data: list[_Embedding]


class Embedder:
    """A client for an `/embeddings` endpoint."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._http = client_for(endpoint.base_url, endpoint.ca_bundle, endpoint.stall_seconds or _STALL_SECONDS)

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """One vector for each text. A refused batch is split, and a text that is too long is shortened."""
        try:
            return await self._request_with_retries(texts)
        except (ProviderError, httpx.HTTPError) as error:
            is_too_long = _says_too_long(error)
            # Servers differ in how many texts they take at once, and in how they say so.
            half = len(texts) // 2
            if half and (is_too_long or _is_bad_request(error)):
                return await self.embed(texts[:half]) + await self.embed(texts[half:])
            # Some refuse a text that is longer than the model's window, where others cut it.
            if is_too_long and len(texts[0]) > _MIN_LENGTH_TO_SHORTEN:
                return await self.embed([texts[0][: len(texts[0]) // 2]])
            failure = failure_from(error, self._endpoint)
            status = f" answered {failure.status}" if failure.status else ""
            raise EmbeddingError(f"{failure.host}{status}: {failure.message}") from error

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _request_with_retries(self, texts: Sequence[str]) -> list[list[float]]:
        for retries in range(_MAX_RETRIES):
            try:
                return await self._request(texts)
            except (ProviderError, httpx.HTTPError) as error:
                wait = wait_after(failure_from(error, self._endpoint), retries)
                if wait > _LONGEST_WAIT or _says_too_long(error):
                    raise
            await asyncio.sleep(wait)
        return await self._request(texts)

    async def _request(self, texts: Sequence[str]) -> list[list[float]]:
        endpoint = self._endpoint
        body = {"model": endpoint.model, "input": texts}
        headers = CHAT.headers_for(endpoint)
        reply = await fetch_body(self._http, "POST", endpoint.url("/embeddings"), json=body, headers=headers)
        try:
            data = msgspec.json.decode(reply, type=_Response).data
        except msgspec.DecodeError as error:
            raise ProviderError("malformed", f"The reply is no list of embeddings ({error}).") from None
        vectors = [item.embedding for item in sorted(data, key=lambda item: item.index)]
        if len(vectors) != len(texts) or len(set(map(len, vectors))) != 1 or not vectors[0]:
            raise ProviderError("malformed", "The reply does not hold one vector of the same size for each text.")
        return vectors


def _is_bad_request(error: Exception) -> bool:
    return isinstance(error, ProviderError) and error.kind == "bad_request"


def _says_too_long(error: Exception) -> bool:
    return isinstance(error, ProviderError) and (error.kind == "overflow" or "too large to process" in error.message)
