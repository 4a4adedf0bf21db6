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
    if not all(map(find_spec, _EXTRAS[name][1])):
        raise SetupError(how_to_install(name))


def how_to_install(name: str) -> str:
    return f'{_EXTRAS[name][0]} needs the `{name}` extra. In the clone, run: pip install ".[{name}]"'
