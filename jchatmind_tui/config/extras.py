"""The optional parts of the package."""

from importlib.util import find_spec

from jchatmind_tui.core.errors import SetupError

_EXTRAS = {
    "local": ("The embedded model", ["xllamacpp"]),
    "serve": ("Serving", ["fastapi", "uvicorn"]),
    "acp": ("The Agent Client Protocol", ["acp"]),
    "mcp": ("MCP", ["mcp"]),
    "embeddings": ("Ranking by meaning", ["numpy"]),
}


def require_extra(name: str) -> None:
    """Raise `SetupError` unless the packages of an optional extra are installed."""
    _, modules = _EXTRAS[name]
    if not all(map(find_spec, modules)):
        raise SetupError(how_to_install(name))


def how_to_install(name: str) -> str:
    """The message that tells the user how to install an extra."""
    feature, _ = _EXTRAS[name]
    return f'{feature} needs the `{name}` extra. In the clone, run: pip install ".[{name}]"'
