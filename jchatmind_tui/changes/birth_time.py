"""When a file was created. Python's `os.stat` does not tell that on Linux."""

import ctypes
import os
import struct

# From <linux/stat.h> and <linux/fcntl.h>.
_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_STATX_SIZE = 256
_BTIME_OFFSET = 80


def birth_time_ns(path: str) -> int | None:
    """A file's creation time in nanoseconds, or None if the system or the disk does not keep it."""
    statx = getattr(ctypes.CDLL(None), "statx", None)
    if statx is None:
        try:
            seconds = getattr(os.lstat(path), "st_birthtime", None)
        except OSError:
            return None
        return None if seconds is None else int(seconds * 1e9)
    result = ctypes.create_string_buffer(_STATX_SIZE)
    if statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, result) != 0:
        return None
    (known_fields,) = struct.unpack_from("I", result)
    seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_OFFSET)
    return int(seconds * 1_000_000_000 + nanoseconds) if known_fields & _STATX_BTIME else None
