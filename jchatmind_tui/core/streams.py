"""Standard streams whose reader has gone."""

import os
from typing import IO


def discard_output(stream: IO[str]) -> None:
    """Point a broken stream at the null device. Otherwise Python fails at exit on what is still in its buffer."""
    with open(os.devnull, "w") as null_device:
        os.dup2(null_device.fileno(), stream.fileno())
