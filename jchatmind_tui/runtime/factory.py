"""Wiring an agent. The main one and its delegates are made the same way, from what they all share."""

import asyncio
from dataclasses import dataclass, field

from jchatmind_tui.agent.calls.approval import ApprovalGate
from jchatmind_tui.agent.calls.commands import CommandRunner
from jchatmind_tui.agent.calls.executor import ToolExecutor
from jchatmind_tui.agent.calls.policy import Policy
from jchatmind_tui.agent.context.manager import ContextManager
from jchatmind_tui.agent.context.system_prompt import Role
from jchatmind_tui.agent.context.window import ContextWindow
from jchatmind_tui.agent.hooks.instructions import Briefer
from jchatmind_tui.agent.loop import Agent
from jchatmind_tui.agent.subagents import SubagentPool
from jchatmind_tui.changes.recorder import ChangeRecorder
from jchatmind_tui.changes.snapshot import Snapshotter
from jchatmind_tui.core.events import Entry
from jchatmind_tui.core.proposals import Approver
from jchatmind_tui.knowledge.project_context import ProjectContext
from jchatmind_tui.knowledge.retrieval import Retriever
from jchatmind_tui.runtime.services import Services
from jchatmind_tui.runtime.toolsets import Toolset
from jchatmind_tui.store.conversation import Conversation
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.registry import ToolRegistry
from jchatmind_tui.workspace.files import Workspace
from jchatmind_tui.workspace.shell.bubblewrap import Sandbox


@dataclass
class AgentFactory:
    conversation: Conversation
    services: Services
    policy: Policy
    approve: Approver
    sandbox: Sandbox
    project_context: ProjectContext
    retriever: Retriever
    _asking: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __post_init__(self) -> None:
        self._snapshotter = Snapshotter(self.policy.boundary, self.conversation.contents)

    def agent(self, role: Role, name: str) -> Agent:
        log, boundary, models = self.conversation.agent_log(name), self.policy.boundary, self.services.models
        encoding = self.services.settings.encoding
        workspace, limits, memory = Workspace(boundary, encoding), ToolLimits(), self.project_context.memory
        log.follow(lambda item: workspace.seen.observe(item.event) if isinstance(item, Entry) else None)
        registry = ToolRegistry(
            [], [workspace, limits, log, memory, self.project_context.skills, self.retriever, SubagentPool(self.agent)]
        )
        job = models.job_for(role)
        settings, summariser = models.settings[job], models.connections.get("summary")
        equipment = Toolset(
            role, models, registry, limits, self.policy, self.project_context, self.services.extensions, log.redactor
        )
        window = ContextWindow(settings.context_window, settings.max_tokens)
        context = ContextManager(
            log,
            equipment,
            models.connections[job].model,
            window,
            boundary.root,
            summariser.model if summariser else None,
        )
        gate = ApprovalGate(self.policy, self.approve, log, self._asking)
        recorder = ChangeRecorder(boundary, self._snapshotter, log, encoding)
        commands = CommandRunner(boundary, self.sandbox, recorder, encoding, limits, log)
        executor = ToolExecutor(registry, workspace, gate, commands, memory, log, context.history)
        briefer = Briefer(self.project_context, limits, log, context.history)
        main = self.services.settings
        agent = Agent(context, executor, briefer, log, main.max_steps, self.services.budget)
        if role == "main":
            agent.check_command, agent.timeout = main.check_command, main.timeout
        return agent
