"""Small programs that the sandbox and `search` start with `python -I -S`, so that they start fast."""

import os
import sys
from pathlib import Path


def command_for(program: str) -> list[str]:
    """The arguments that start one of these programs."""
    # Not the interpreter's link in a virtual environment, which may be in the project, where commands write.
    return [os.path.realpath(sys.executable), "-I", "-S", str(Path(__file__).with_name(f"{program}.py"))]


def loader_variables() -> dict[str, str]:
    """The only variables that these programs need: some builds of Python cannot start without them."""
    return {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
