"""Ranking by an embedding model, and keeping the passages' vectors up to date in the background."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import Noticed, Progress, repair
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.knowledge.retrieval.cache import Cache
from jchatmind_tui.knowledge.retrieval.index import Index
from jchatmind_tui.knowledge.retrieval.passages import Passage
from jchatmind_tui.knowledge.retrieval.vectors import Vectors, packed
from jchatmind_tui.llm.embeddings import Embedder, EmbeddingError

MAX_WAIT_SECONDS = 2.0
"""How long a query waits for the background embedding that it starts. This is enough for a few edits."""
QUERY_SECONDS = 15.0
_BATCH_SIZE = 32
# With more missing than this, the passages that happen to have vectors would be favoured.
_MAX_MISSING = 0.1
_FAILED = "Ranked by keywords alone, since the embedding model failed."


class SemanticSearch:
    """Ranks passages by embedding similarity, and embeds new passages in the background."""

    def __init__(
        self, endpoint: Endpoint, cache: Cache, redactor: Redactor, notify: Callable[[Noticed | Progress], None]
    ) -> None:
        self._endpoint = endpoint
        self._cache = cache
        self._redactor = redactor
        self._notify = notify
        self._model = endpoint.origin
        self._embedder = Embedder(endpoint)
        self._vectors = Vectors(self._model)
        self._run: asyncio.Task[bool] | None = None
        self._missing = 0

    async def rank(self, query: str, limit: int) -> tuple[list[Passage], list[str]]:
        """The nearest passages, or else a note on why there are none."""
        digests, total = await asyncio.to_thread(self._cache.use, lambda index: index.unembedded(self._model))
        self._missing = len(digests)
        if digests and (not self._run or self._run.done()):
            run = asyncio.create_task(self._embed_passages(digests))
            self._run = run
            await asyncio.wait([run], timeout=MAX_WAIT_SECONDS)
            if run.done() and (run.cancelled() or not run.result()):
                return [], [_FAILED]
        if self._missing > _MAX_MISSING * total:
            return [], [f"Ranked by keywords alone while embedding goes on ({1 - self._missing / total:.0%} done)."]
        try:
            async with asyncio.timeout(QUERY_SECONDS):
                [vector] = await self._embed([query])
        except (EmbeddingError, TimeoutError) as error:
            self._notify(_failure(str(error) or f"{self._endpoint.host} gave no answer in {QUERY_SECONDS:g} s."))
            return [], [_FAILED]
        self._notify(repair("embedded", count=1, model=self._endpoint.model))
        found = await asyncio.to_thread(
            self._cache.use, lambda index: index.passages_with(self._vectors.nearest(index, vector), limit)
        )
        return list(found.values()), []

    async def aclose(self) -> None:
        if self._run:
            self._run.cancel()
            with suppress(asyncio.CancelledError):
                await self._run
        await self._embedder.aclose()

    async def _embed_passages(self, digests: list[bytes]) -> bool:
        """Embed passages, and return whether all were done. Finished batches are kept, and the next query resumes."""
        count = 0
        try:
            for start in range(0, len(digests), _BATCH_SIZE):
                self._notify(Progress("Embedding", start / len(digests)))
                count += await self._embed_batch(digests[start : start + _BATCH_SIZE])
                self._missing = max(0, len(digests) - start - _BATCH_SIZE)
        except (EmbeddingError, ToolError) as error:
            self._notify(_failure(str(error)))
            return False
        finally:
            if count:
                self._notify(repair("embedded", count=count, model=self._endpoint.model))
            self._notify(Progress(""))
        return True

    async def _embed_batch(self, digests: list[bytes]) -> int:
        """Embed the passages with these digests, store the vectors, and return how many passages still existed."""
        found = await asyncio.to_thread(self._cache.use, partial(Index.passages_with, digests=digests))
        if found:
            vectors = await self._embed([passage.redacted(self._redactor).gist for passage in found.values()])
            await asyncio.to_thread(self._cache.use, lambda index: index.add_vectors(self._model, [*found], vectors))
        return len(found)

    async def _embed(self, texts: Sequence[str]) -> list[bytes]:
        return [packed(vector) for vector in await self._embedder.embed(texts)]


def _failure(reason: str) -> Noticed:
    return Noticed("embedding_failed", {"reason": reason})
