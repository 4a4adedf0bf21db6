"""Telling cheaply that a file or folder is as it was."""

import os
import time
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeVar

T = TypeVar("T")
# Files are stamped by a clock that moves in ticks.
CLOCK_LAG_NS = 10_000_000
# Something written this recently could be written again without its time changing.
UNSETTLED_NS = 50_000_000


class Signature(NamedTuple):
    """The parts of a file's status that change when the file does."""

    size: int
    inode: int
    mode: int
    modified_ns: int
    changed_ns: int


def signature_of(path: str) -> Signature | None:
    """The signature of what is at a path, or None if nothing is."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return Signature(
        size=status.st_size,
        inode=status.st_ino,
        mode=status.st_mode,
        modified_ns=status.st_mtime_ns,
        changed_ns=status.st_ctime_ns,
    )


def has_settled(signature: Signature | None, at_ns: int | None = None) -> bool:
    """Whether any change after `at_ns`, or after now, is sure to change the signature."""
    return signature is not None and (at_ns or time.time_ns()) - signature.changed_ns > UNSETTLED_NS


def until_it_changes(function: Callable[[str], T]) -> Callable[[str], T]:
    """Decorator that caches a function's result for a path until the file there changes."""

    @lru_cache(1 << 15)
    def cached(path: str, _: Signature) -> T:
        return function(path)

    def wrapper(path: str) -> T:
        signature = signature_of(path)
        return cached(path, signature) if has_settled(signature) else function(path)

    return wrapper
