"""The tools that one agent can call, and running them."""

import contextlib
import inspect
from collections.abc import Iterable, Mapping
from functools import partial

import msgspec
from msgspec.structs import replace

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import Json, ToolCall
from jchatmind_tui.core.proposals import Proposal, ToolOutput
from jchatmind_tui.core.text import listed
from jchatmind_tui.core.threads import run_in_daemon_thread
from jchatmind_tui.tools.definition import Effect, Tool
from jchatmind_tui.tools.shell import execute_command

_MAX_NAMES = 60


class ToolRegistry:
    """Finds the tool that a call names, and runs it with the objects that it depends on."""

    def __init__(self, tools: Iterable[Tool], dependencies: Iterable[object]) -> None:
        self.tools: Mapping[str, Tool] = {}
        self.set_tools(tools)
        self._dependencies = list(dependencies)

    def set_tools(self, tools: Iterable[Tool]) -> None:
        self.tools = {tool.name: tool for tool in tools}

    def effect_of(self, call: ToolCall) -> Effect:
        """How a call is scheduled. A call to an unknown tool counts as a read, since it only fails."""
        tool = self.tools.get(call.name)
        if tool is None:
            return "read"
        with contextlib.suppress(ToolError):
            if tool.is_read_only and tool.is_read_only(tool.parse(call.arguments)):
                return "read"
        return tool.effect

    def as_rules_see(self, call: ToolCall) -> list[ToolCall]:
        """A call under each name that a `deny` or `ask` rule may have for it."""
        tool = self.tools.get(call.name)
        return [call, replace(call, name=tool.name_in_rules(call))] if tool and tool.name_in_rules else [call]

    def is_external(self, call: ToolCall) -> bool:
        """Whether a call goes to a user's or an MCP server's tool."""
        tool = self.tools.get(call.name)
        return bool(tool and tool.source)

    def makes_a_proposal(self, call: ToolCall) -> bool:
        """Whether the policy always gets to decide on a call, as it does on a write or a command."""
        tool = self.tools.get(call.name)
        if tool is None or tool.effect == "read":
            return tool is None
        return bool(tool.source) or tool.effect == "write" or tool is execute_command

    def ignored_arguments(self, call: ToolCall) -> list[str]:
        """The arguments of a call that its tool does not take, and that only explain the call."""
        tool = self.tools.get(call.name)
        return tool.ignored_arguments(call.parsed_arguments() or {}) if tool else []

    def resolve(self, call: ToolCall) -> tuple[Tool, Json]:
        """A call's tool, and its checked arguments. Raises `ToolError` if the call cannot be run."""
        if call.cut_off:
            raise ToolError(
                "This call was cut off by the output limit, so it was not run. "
                "Send less at once: a smaller edit, or a file in several parts."
            )
        tool = self.tools.get(call.name)
        if tool is None:
            raise ToolError(f"There is no tool {call.name!r}. Use one of: {listed(list(self.tools), _MAX_NAMES)}.")
        return tool, tool.parse(call.arguments)

    async def run(self, call: ToolCall, *overrides: object) -> ToolOutput | Proposal:
        """Run a call's function. `overrides` replace the dependencies of their type. Every failure is a `ToolError`."""
        tool, arguments = self.resolve(call)
        available = [*overrides, call, *self._dependencies]
        dependencies = [next(one for one in available if isinstance(one, kind)) for kind in tool.dependencies]
        function = partial(tool.function, *dependencies, **arguments)
        try:
            result = await (
                function() if inspect.iscoroutinefunction(tool.function) else run_in_daemon_thread(function)
            )
        except ToolError:
            raise
        except (Exception, SystemExit) as error:
            raise ToolError(
                f"{call.name} failed: {type(error).__name__}: {error}. Check the arguments, or try another way."
            ) from error
        if isinstance(result, ToolOutput | Proposal):
            return result
        return ToolOutput(result if isinstance(result, str) else msgspec.json.encode(result, enc_hook=str).decode())
