"""`without_bytes.py EXACT ANY_CASE PATH...` prints each file that holds none of the byte strings, ended by a NUL.

EXACT and ANY_CASE are lists of byte strings, in hexadecimal and separated by spaces. Those in ANY_CASE also match with
ASCII letters in the other case. `search` runs this where ripgrep is not installed.
"""

import os
import sys

_CHUNK_BYTES = 1 << 16


def may_hold_any(path: str, exact: list[bytes], lower_case: list[bytes], overlap: int) -> bool:
    """Whether the file holds one of the byte strings, or cannot be read. None of them is longer than `overlap`."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            data = b""
            while chunk := file.read(_CHUNK_BYTES):
                data = data[-overlap:] + chunk
                if _contains_any(data, exact) or (lower_case and _contains_any(data.lower(), lower_case)):
                    return True
    except OSError:
        return True
    return False


def _contains_any(data: bytes, needles: list[bytes]) -> bool:
    # Looking for a single byte is many times faster, and often settles it.
    return any(needle[0] in data and needle[-1] in data and needle in data for needle in needles)


def main(exact_list: str, any_case_list: str, *paths: str) -> None:
    exact = [bytes.fromhex(needle) for needle in exact_list.split()]
    lower_case = [bytes.fromhex(needle).lower() for needle in any_case_list.split()]
    overlap = max(map(len, exact + lower_case))
    ruled_out = [f"{path}\0" for path in paths if not may_hold_any(path, exact, lower_case, overlap)]
    sys.stdout.buffer.write(os.fsencode("".join(ruled_out)))


if __name__ == "__main__":
    main(*sys.argv[1:])
