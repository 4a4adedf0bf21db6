"""Finding the tools over which a provider refused a prompt, so that one odd tool never ends a conversation."""

import re

from jchatmind_tui.core.events import Noticed, RequestFailed
from jchatmind_tui.core.messages import Prompt, ToolSpec

MAX_TOOLS = 128
"""Most providers refuse a request with more."""

_TOOL_INDEX = re.compile(r"(?:tools\[0\]\.function_declarations|tools)[.\[](\d{1,4})")


def refused_tools(prompt: Prompt, failure: RequestFailed) -> tuple[list[str], Noticed] | None:
    """The names of the refused tools, and what to tell the user. None if no tool was the cause."""
    if failure.kind == "bad_request" and len(prompt.tools) > MAX_TOOLS and str(MAX_TOOLS) in failure.message:
        excess = [tool.name for tool in prompt.tools[MAX_TOOLS:]]
        return excess, Noticed("tools_cut", {"count": len(excess), "first": excess[0]})
    name = _tool_meant_by(failure.message, prompt.tools) if failure.kind == "bad_schema" else None
    return ([name], Noticed("tool_left_out", {"name": name, "reason": failure.message})) if name else None


def _tool_meant_by(message: str, tools: tuple[ToolSpec, ...]) -> str | None:
    """The tool that an error gives by its name, its place in the list or one of its parameters."""
    if quoted := re.search(r"function '([^']+)'", message):
        return next((tool.name for tool in tools if tool.name == quoted[1]), None)
    if place := _TOOL_INDEX.search(message):
        return tools[int(place[1])].name if int(place[1]) < len(tools) else None
    if parameter := re.search(r"properties\.([\w-]+)", message):
        # From the end, since the built-in tools come first.
        return next((tool.name for tool in tools[::-1] if parameter[1] in tool.parameters.get("properties", ())), None)
    return None
