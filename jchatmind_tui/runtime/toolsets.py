"""What one agent is told and which tools it can call, by its role and its model's profile."""

import asyncio
from dataclasses import dataclass

from jchatmind_tui.agent.calls.policy import Policy
from jchatmind_tui.agent.context.active_model import ActiveModel
from jchatmind_tui.agent.context.history import History
from jchatmind_tui.agent.context.refusals import MAX_TOOLS
from jchatmind_tui.agent.context.system_prompt import system_prompt
from jchatmind_tui.core.events import EnvironmentDescribed, Noticed
from jchatmind_tui.core.messages import Prompt
from jchatmind_tui.core.text import listed
from jchatmind_tui.knowledge.environment import describe_environment
from jchatmind_tui.knowledge.project_context import ProjectContext
from jchatmind_tui.knowledge.roles import EXPLORE, MAIN, Role, covers
from jchatmind_tui.runtime.extensions import Extensions
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.builtin import BUILT_IN, offered_tools
from jchatmind_tui.tools.definition import Tool
from jchatmind_tui.tools.delegate import delegate, delegate_to
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.registry import ToolRegistry


@dataclass(kw_only=True)
class Toolset:
    """Keeps an agent's tools and their limits up to date, and makes the fixed start of its prompt.

    The role decides which tools the agent can call. The profile decides only which of them it is told about.
    """

    role: Role
    model: ActiveModel
    registry: ToolRegistry
    limits: ToolLimits
    policy: Policy
    project_context: ProjectContext
    extensions: Extensions
    log: AgentLog
    history: History
    shares_network: bool
    """Whether sandboxed commands have the user's own network."""

    def __post_init__(self) -> None:
        self._update_tools()

    async def describe_environment(self) -> bool:
        """Record the environment, if the model is told of it and it is not yet known. Returns whether it did."""
        boundary = self.policy.boundary
        known = self.history.environment
        if (known and known.folder == str(boundary.root)) or not self.model.profile.states_environment:
            return False
        text = await asyncio.to_thread(describe_environment, boundary, shares_network=self.shares_network)
        self.log.record(EnvironmentDescribed(str(boundary.root), text))
        return True

    def prefix(self, *, reload: bool) -> Prompt:
        """The system prompt and the tools, with no messages. `reload` reads the project's instructions again."""
        if reload and self.role is MAIN:
            self.project_context.reload()
        specs = {tool.name: tool.spec for tool in self._update_tools()}
        if len(specs) > MAX_TOOLS:
            self.project_context.report(Noticed("many_tools", {"count": len(specs), "most": MAX_TOOLS}))
        self._report_missing_tools()
        system = system_prompt(
            self.role,
            self.model.profile,
            self.policy.boundary,
            self.project_context,
            tools=specs,
            environment=self.history.environment.text if self.history.environment else "",
            room=self.limits.characters,
        )
        return Prompt(self.log.redactor.clean(system), (), tuple(specs.values()), cache_key=self.log.conversation.id)

    def _update_tools(self) -> list[Tool]:
        """Bring the registry and the limits up to date. Returns the tools to tell the model about."""
        profile = self.model.profile
        self.limits.context_window = self.model.window.size
        self.limits.line_numbers = profile.line_numbers
        own = [self._delegate() if tool is delegate else tool for tool in BUILT_IN]
        self.registry.set_tools(tool for tool in (*own, *self.extensions.tools) if _suits(self.role, tool))
        built_in = offered_tools(
            profile,
            is_planning=self.policy.mode == "plan",
            has_skills=bool(self.project_context.skills.for_the_model),
        )
        if self.role.tools is None:
            others = self.extensions.offer_tools(self.registry, self.model.window.size)
        else:
            # The role names its tools, so it needs no search to find them.
            others = self.extensions.tools
        return [self.registry.tools[tool.name] for tool in (*built_in, *others) if tool.name in self.registry.tools]

    def _delegate(self) -> Tool:
        """The `delegate` tool with the user's agents among its roles. Those that can only read run in parallel."""
        roles = self.project_context.roles
        if not roles.from_files:
            return delegate
        acting = [tool for tool in (*BUILT_IN, *self.extensions.tools) if tool.effect != "read"]
        read_only = [name for name, role in roles.by_name.items() if not any(_suits(role, tool) for tool in acting)]
        return delegate_to(roles.by_name, read_only)

    def _report_missing_tools(self) -> None:
        """Tell the user of the tools that the role names and that are not here, such as a stopped MCP server's."""
        present = [tool.name for tool in (*BUILT_IN, *self.extensions.tools)]
        if missing := [name for name in self.role.tools or () if not any(covers(name, tool) for tool in present)]:
            arguments = {"name": listed(missing), "file": self.role.file, "reason": "There is no such tool here."}
            self.project_context.report(Noticed("not_used", {**arguments}))


def _suits(role: Role, tool: Tool) -> bool:
    """Whether an agent in this role may call the tool."""
    if role is MAIN:
        return True
    return tool.is_for_subagents and (tool.effect == "read" if role is EXPLORE else role.allows(tool.name))
