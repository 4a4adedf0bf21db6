"""MCP servers. Only `sdk.py` and `oauth.py` import the SDK, which takes most of a second and is an extra."""

from jchatmind_tui.tools.mcp.servers import Servers, ServerState

__all__ = ["ServerState", "Servers"]
