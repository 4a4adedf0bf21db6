"""What one agent is told and given, by its role and the size of its model."""

from dataclasses import dataclass

from jchatmind_tui.agent.calls.policy import Policy
from jchatmind_tui.agent.context.system_prompt import Role, system_prompt
from jchatmind_tui.agent.context.window import SMALL
from jchatmind_tui.agent.subagents import DELEGATE
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.messages import Prompt
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.knowledge.project_context import ProjectContext
from jchatmind_tui.runtime.extensions import Extensions
from jchatmind_tui.runtime.models import Models
from jchatmind_tui.tools.builtin import ALL_TOOLS, CORE_TOOLS, TOOLS_FOR_A_SMALL_WINDOW
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.memory import load_skill, remember
from jchatmind_tui.tools.plan import update_plan
from jchatmind_tui.tools.registry import Tool, ToolRegistry

BUILT_IN = (*ALL_TOOLS, DELEGATE, load_skill)
_NOT_FOR_DELEGATES = (DELEGATE, update_plan, remember)


@dataclass
class Toolset:
    role: Role
    models: Models
    registry: ToolRegistry
    limits: ToolLimits
    policy: Policy
    project_context: ProjectContext
    extensions: Extensions
    redactor: Redactor

    def __post_init__(self) -> None:
        self._stock()

    @property
    def settings(self) -> Settings:
        return self.models.settings[self.models.job_for(self.role)]

    def beginning(self, window: int | None, *, afresh: bool) -> Prompt:
        if afresh and self.role == "main":
            self.project_context.reload()
        is_small = self.settings.local or (window is not None and window <= SMALL)
        self.limits.context_window = window
        self.limits.doubts_rewrites = is_small or self.settings.tool_protocol not in ("auto", "native")
        self.limits.is_embedded = self.settings.local
        self._stock()
        offered = [*self._built_in(is_small), *self.extensions.tools]
        specs = {tool.spec.name: tool.spec for tool in offered if self.registry.tools.get(tool.spec.name) is tool}
        system = system_prompt(self.role, self.policy.boundary, self.project_context, self.limits.characters)
        return Prompt(self.redactor.clean(system), (), tuple(specs.values()))

    def _stock(self) -> None:
        """The toolbox is what holds a delegate to its role. What is offered only spares a small model."""
        self.registry.stock(filter(self._suits_the_role, [*BUILT_IN, *self.extensions.tools]))

    def _built_in(self, is_small: bool) -> list[Tool]:
        few = [*(CORE_TOOLS if self.settings.local else TOOLS_FOR_A_SMALL_WINDOW)]
        tools = few + [update_plan] * (self.policy.mode == "plan") if is_small else [*ALL_TOOLS, DELEGATE]
        return tools + [load_skill] * bool(self.project_context.skills.for_the_model)

    def _suits_the_role(self, tool: Tool) -> bool:
        if self.role == "main":
            return True
        return tool not in _NOT_FOR_DELEGATES and (self.role == "execute" or tool.effect == "read")
