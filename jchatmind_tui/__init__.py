"""A terminal coding assistant that shows every step and asks before every write."""

import sys
from typing import Any

__version__ = "0.1.0"
_NEEDS_WSL = "jchatmind-tui does not run on native Windows. Use WSL: run `wsl --install`, then install it in there."
_PUBLIC = {"tool": ".tools.custom", "run": ".api", "Result": ".api"}


def __getattr__(name: str) -> Any:
    """The public names load on first use, since every start and every layer passes through this file."""
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if sys.platform == "win32":
        raise ImportError(_NEEDS_WSL)
    from importlib import import_module

    return getattr(import_module(_PUBLIC[name], __name__), name)
