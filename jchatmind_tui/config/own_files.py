"""Recognising the product's own files, so that nothing opens one as if it were a file of the project.

When a process closes any descriptor of a file, the system drops all its POSIX locks on that file. SQLite depends on
those locks. So reading the store as an ordinary file, even once, lets another process corrupt it.
"""

import errno
import os
from collections.abc import Callable
from io import BufferedReader
from pathlib import Path

from jchatmind_tui.config.folders import cache_folder, config_folder, data_folder, store_path

_STORE_SUFFIXES = ("", "-wal", "-shm")


def own_folders() -> tuple[Path, ...]:
    """The real paths of the folders for settings, data and caches."""
    return tuple(Path(os.path.realpath(folder)) for folder in (config_folder(), data_folder(), cache_folder()))


def is_in_own_folder(path: Path) -> bool:
    """Whether a resolved path is one of our folders, or is inside one. Case is ignored, as macOS ignores it."""
    return own_folder_test()(str(path))


def own_folder_test() -> Callable[[str], bool]:
    """`is_in_own_folder` for many paths. It looks up our folders only once."""
    prefixes = tuple(f"{folder}/".casefold() for folder in own_folders())
    return lambda path: f"{path}/".casefold().startswith(prefixes)


def is_own_hard_link(status: os.stat_result) -> bool:
    """Whether a file is a second name for one of our settings, keys, stores or indexes."""
    if status.st_nlink < 2:
        return False
    own_files = [*config_folder().glob("*"), *data_folder().glob("*"), *cache_folder().glob("*/*.db")]
    return any(_is_same_file(status, path) for path in own_files)


def open_file(path: str | Path, *, follow_link: bool = True) -> BufferedReader:
    """Open for reading a file whose name came from outside. Raises `PermissionError` if it is the store."""
    status = os.stat(path, follow_symlinks=follow_link)
    store = store_path()
    if any(_is_same_file(status, f"{store}{suffix}") for suffix in _STORE_SUFFIXES):
        raise PermissionError(errno.EACCES, "it is jchatmind's own conversation store", str(path))
    flags = os.O_RDONLY | os.O_NONBLOCK | (0 if follow_link else os.O_NOFOLLOW)
    return open(os.open(path, flags), "rb")


def read_bytes(path: str | Path, limit: int = -1) -> bytes:
    """The content of a file, or its first `limit` bytes, through `open_file`."""
    with open_file(path) as file:
        return file.read(limit)


def _is_same_file(status: os.stat_result, path: str | Path) -> bool:
    try:
        return os.path.samestat(status, os.stat(path))
    except OSError:
        return False
