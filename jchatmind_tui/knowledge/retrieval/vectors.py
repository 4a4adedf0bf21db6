"""Finding the nearest vectors. Only this module needs numpy."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from jchatmind_tui.knowledge.retrieval.index import Index


def packed(vector: Sequence[float]) -> bytes:
    """A vector as float32 bytes, scaled to unit length so that a dot product is a cosine."""
    values = np.array(vector)
    return bytes((values / (np.linalg.norm(values) or 1)).astype(np.float32).tobytes())


class Vectors:
    """A copy in memory of one model's vectors, which reads only what the index has gained."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._copy_of = ("", 0)
        self._last_id = 0
        self._digests: list[bytes] = []
        self._blocks: list[NDArray[np.float32]] = []

    def nearest(self, index: Index, query: bytes) -> Iterable[bytes]:
        """The digests of all vectors, nearest to the query first. Some may belong to deleted passages."""
        self._load_new_vectors(index, len(query))
        if not self._blocks:
            return []
        # Not `@`, whose threads cost more than they save on a product this small.
        cosines = np.concatenate([np.einsum("ij,j", block, np.frombuffer(query, np.float32)) for block in self._blocks])
        return (self._digests[row] for row in np.argsort(-cosines))

    def _load_new_vectors(self, index: Index, size: int) -> None:
        """Load the vectors not yet in memory. On a new index or size, first delete those of other models or sizes."""
        if self._copy_of != (index.identity, size):
            # A server may put another model behind the same name; then at least the size tends to differ.
            index.keep_only_vectors_of(self._model, size)
            self._copy_of = (index.identity, size)
            self._last_id = 0
            self._digests = []
            self._blocks = []
        if rows := index.vectors_after(self._last_id, self._model, size):
            ids, digests, vectors = zip(*rows, strict=True)
            self._last_id = ids[-1]
            self._digests += digests
            self._blocks.append(np.frombuffer(b"".join(vectors), np.float32).reshape(len(rows), -1))
