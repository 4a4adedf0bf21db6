"""Filtering files in batches, on all processors, while the walk goes on."""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from jchatmind_tui.tools.search.files import FileGroup

_FIRST_BATCH_FILES = 500
_MAX_BATCH_FILES = 6000
# The paths of a batch are a program's arguments, of which macOS allows a megabyte.
_MAX_BATCH_CHARACTERS = 400_000
_MAX_THREADS = 8


def filter_in_batches(
    groups: Iterable[FileGroup], keep: Callable[[list[FileGroup]], list[str]], deadline: float
) -> Generator[str, None, None]:
    """The paths that `keep` returns for each batch, in order. Raises `TimeoutError` if the walk passes the deadline."""
    threads = min(os.cpu_count() or 1, _MAX_THREADS)
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[list[str]]] = deque()
    try:
        for batch in _batches(groups, deadline):
            pending.append(pool.submit(keep, batch))
            while pending and (pending[0].done() or len(pending) > 2 * threads):
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _batches(groups: Iterable[FileGroup], deadline: float) -> Iterator[list[FileGroup]]:
    """The groups in batches. The first are small, since a search for something common ends early."""
    batch: list[FileGroup] = []
    files = characters = 0
    max_files = _FIRST_BATCH_FILES
    for group in groups:
        if time.monotonic() > deadline:
            raise TimeoutError
        for piece in _pieces(group):
            batch.append(piece)
            files += len(piece.paths)
            characters += sum(map(len, piece.paths))
            if files >= max_files or characters >= _MAX_BATCH_CHARACTERS:
                yield batch
                batch = []
                files = characters = 0
                max_files = min(2 * max_files, _MAX_BATCH_FILES)
    if batch:
        yield batch


def _pieces(group: FileGroup) -> list[FileGroup]:
    """The group, split if it is too large for a batch. An empty group has no pieces."""
    if 0 < len(group.paths) <= _MAX_BATCH_FILES:
        return [group]
    starts = range(0, len(group.paths), _FIRST_BATCH_FILES)
    return [FileGroup(group.paths[start : start + _FIRST_BATCH_FILES], group.secrets) for start in starts]
