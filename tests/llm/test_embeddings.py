from contextlib import aclosing

import pytest

from jchatmind_tui.llm.embeddings import Embedder, EmbeddingError
from tests.support.embedding_server import EmbeddingServer
from tests.support.script import fails


async def embedded_after(*faults):
    waiting = list(faults)
    with EmbeddingServer(lambda text: [1.0]) as server:
        server.intercept = lambda _: waiting.pop(0) if waiting else None
        async with aclosing(Embedder(server.endpoint())) as embedder:
            return await embedder.embed(["a"])


async def test_a_passing_fault_is_retried():
    assert await embedded_after(fails(429, "Slow down"), fails(503, "Busy")) == [[1.0]]


@pytest.mark.parametrize("faults", [[fails(401, "Wrong key")], [fails(503, "Busy")] * 4])
async def test_a_lasting_fault_is_reported(faults):
    with pytest.raises(EmbeddingError):
        await embedded_after(*faults)
