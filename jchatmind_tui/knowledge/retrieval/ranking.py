"""Merging several rankings into one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from jchatmind_tui.knowledge.retrieval.passages import Passage

_DAMPING = 60


def fused(rankings: Iterable[Sequence[Passage]]) -> list[Passage]:
    """Merge rankings by reciprocal rank. Each further passage of a source counts half, so no file fills the list."""
    scores: defaultdict[Passage, float] = defaultdict(float)
    for ranking in rankings:
        for rank, passage in enumerate(ranking, 1):
            scores[passage] += 1 / (_DAMPING + rank)
    earlier: Counter[str] = Counter()
    for passage in sorted(scores, key=scores.__getitem__, reverse=True):
        scores[passage] /= 2 ** earlier[passage.source]
        earlier[passage.source] += 1
    return sorted(scores, key=scores.__getitem__, reverse=True)
