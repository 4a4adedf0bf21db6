"""A query in, ranked passages out."""

import asyncio
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.config.extras import how_to_install
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Noticed, Progress
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.knowledge.retrieval.cache import Cache
from jchatmind_tui.knowledge.retrieval.files import Files
from jchatmind_tui.knowledge.retrieval.index import Index, Versions
from jchatmind_tui.knowledge.retrieval.messages import Messages, message_key
from jchatmind_tui.knowledge.retrieval.passages import Passage
from jchatmind_tui.knowledge.retrieval.ranking import fused
from jchatmind_tui.knowledge.retrieval.refresh import Refresher
from jchatmind_tui.knowledge.retrieval.terms import match_expression
from jchatmind_tui.store.database import Database
from jchatmind_tui.workspace.boundary import Boundary

if TYPE_CHECKING:
    from jchatmind_tui.knowledge.retrieval.semantic import SemanticSearch

_CANDIDATES = 100
_MAX_QUERY_CHARACTERS = 1000


class Findings(NamedTuple):
    """The passages found for a query, with notes for the model."""

    passages: list[Passage]
    """The passages, best first."""
    notes: list[str]
    """Notes for the model on why the results may be worse than usual."""


class Retriever:
    """Finds passages in files and past messages by keywords, and by embeddings if a model is configured."""

    def __init__(
        self,
        boundary: Boundary,
        document_dirs: tuple[Path, ...],
        database: Database,
        redactor: Redactor,
        endpoint: Endpoint | None,
        notify: Callable[[Noticed | Progress], None],
        in_context: Callable[[], Collection[int]],
        encoding: str = "",
    ) -> None:
        """`in_context` gives the ids of the entries that the model can still see, which are not worth finding."""
        self._redactor = redactor
        self._endpoint = endpoint
        self._notify = notify
        self._in_context = in_context
        self._cache = Cache(boundary.root)
        self._files = Files(boundary, document_dirs, encoding)
        self._refresher = Refresher(self._files, Messages(database, boundary.root), redactor, self._cache.check_open)
        self._semantic: SemanticSearch | None = None
        self._preparing = asyncio.Lock()
        self._jobs: set[asyncio.Task[tuple[Versions, list[Passage]]]] = set()

    async def find(self, query: str) -> Findings:
        """Refresh the index and search it by keywords and by meaning, leaving out messages still in the context."""
        query = self._redactor.clean(query)[:_MAX_QUERY_CHARACTERS]
        hidden = {message_key(entry_id) for entry_id in self._in_context()}
        sources, by_keywords = await self._by_keywords(query, hidden)
        by_meaning, notes = await self._by_meaning(query, _CANDIDATES + len(hidden))
        # Meanwhile a process with other folders may have refreshed the index.
        by_meaning = [passage for passage in by_meaning if passage.source in sources and passage.source not in hidden]
        ranked = fused([by_keywords, by_meaning[:_CANDIDATES]])
        redacted = [passage.redacted(self._redactor) for passage in ranked]
        self._refresher.needs_redaction_check |= redacted != ranked
        return Findings(redacted, notes + self._files.notes)

    async def aclose(self) -> None:
        self._cache.close()
        async with self._preparing:
            self._endpoint = None
            if self._semantic:
                await self._semantic.aclose()
        await asyncio.gather(*self._jobs, return_exceptions=True)

    async def _by_keywords(self, query: str, hidden: set[str]) -> tuple[Versions, list[Passage]]:
        """Refresh the index and search it. The work outlives a cancelled call, so the next call can reuse it."""
        loop = asyncio.get_running_loop()

        def notify(progress: Progress) -> None:
            loop.call_soon_threadsafe(self._notify, progress)

        def work(index: Index) -> tuple[Versions, list[Passage]]:
            return self._refresher.refresh(index, notify), index.matching(match_expression(query), hidden, _CANDIDATES)

        job = asyncio.create_task(asyncio.to_thread(self._cache.use, work))
        self._jobs.add(job)
        job.add_done_callback(self._forget)
        return await asyncio.shield(job)

    def _forget(self, job: asyncio.Task[tuple[Versions, list[Passage]]]) -> None:
        self._jobs.discard(job)
        # If its caller is gone, asyncio would print its error over the screen. The next query meets it again.
        if not job.cancelled():
            job.exception()

    async def _by_meaning(self, query: str, limit: int) -> tuple[list[Passage], list[str]]:
        """The passages nearest in meaning, and notes on the search. Both are empty if embeddings are unavailable."""
        async with self._preparing:
            if self._endpoint and not self._semantic:
                try:
                    self._semantic = await asyncio.to_thread(self._make_semantic_search, self._endpoint)
                except SetupError as error:
                    self._endpoint = None
                    self._notify(Noticed("embedding_failed", {"reason": str(error)}))
        return await self._semantic.rank(query, limit) if self._semantic and self._endpoint else ([], [])

    def _make_semantic_search(self, endpoint: Endpoint) -> "SemanticSearch":
        try:
            from jchatmind_tui.knowledge.retrieval.semantic import SemanticSearch
        except ImportError:
            raise SetupError(how_to_install("embeddings")) from None
        return SemanticSearch(endpoint, self._cache, self._redactor, self._notify)
