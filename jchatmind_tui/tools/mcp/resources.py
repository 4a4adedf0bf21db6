"""The tool that reads a resource which a message names with `@`."""

from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.tools.definition import tool
from jchatmind_tui.tools.mcp.servers import Servers


# It is not offered to the model. As an action, it needs approval if the model calls it all the same.
@tool(effect="act", kind="read", subject=("resource",), is_for_subagents=False)
async def read_mcp_resource(servers: Servers, /, resource: str) -> ToolOutput:
    """Read a resource of an MCP server, named as `server:uri`."""
    return await servers.read_resource(resource)
