"""delegate."""

import dataclasses
from collections.abc import Collection
from typing import Literal, Protocol, runtime_checkable

from msgspec.structs import replace

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.tools.definition import Tool, tool

SubagentRole = Literal["explore", "execute"]


@runtime_checkable
class Subagents(Protocol):
    """The interface for running subagents, implemented in `agent/subagents.py`."""

    async def run(self, role: str, task: str, name: str) -> ToolOutput:
        """Run a new agent on a task, and return its report. Raises `ToolError` if it does not finish."""


# Explorers run together, as reads do. An executor runs alone, as a command does.
@tool(effect="act", is_read_only=lambda given: given.get("role") != "execute", kind="think", is_for_subagents=False)
async def delegate(subagents: Subagents, call: ToolCall, /, task: str, role: SubagentRole = "explore") -> ToolOutput:
    """Hand a self-contained task to a fresh agent, which reports back. Explorers only read, and run in parallel."""
    if not task.strip():
        raise ToolError("The task is empty. Say what to do, with all that the agent needs to know.")
    return await subagents.run(role, task, name=call.id)


def delegate_to(roles: Collection[str], read_only_roles: Collection[str]) -> Tool:
    """`delegate`, for these roles in place of the built-in ones."""
    parameters = delegate.spec.parameters
    properties = parameters["properties"] | {"role": parameters["properties"]["role"] | {"enum": list(roles)}}
    return dataclasses.replace(
        delegate,
        spec=replace(delegate.spec, parameters=parameters | {"properties": properties}),
        argument_types={"task": str, "role": str},
        is_read_only=lambda given: given.get("role", "explore") in read_only_roles,
    )
