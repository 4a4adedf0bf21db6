"""Telling cheaply that a file or folder is as it was."""

import os
import time
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

T = TypeVar("T")
Signature = tuple[int, ...]
# Something written this recently could be written again without its time changing.
_UNSETTLED_NANOSECONDS = 50_000_000


def signature_of(path: str) -> Signature:
    """Its size first, and last the time of its latest change. Empty if it is gone."""
    try:
        status = os.lstat(path)
    except OSError:
        return ()
    return status.st_size, status.st_ino, status.st_mode, status.st_mtime_ns, status.st_ctime_ns


def has_settled(signature: Signature) -> bool:
    return bool(signature) and time.time_ns() - signature[-1] > _UNSETTLED_NANOSECONDS


def until_it_changes(look: Callable[[str], T]) -> Callable[[str], T]:
    """Remember what a function finds at a path."""

    @lru_cache(1 << 15)
    def remembered(path: str, _: Signature) -> T:
        return look(path)

    return lambda path: remembered(path, signature) if has_settled(signature := signature_of(path)) else look(path)
