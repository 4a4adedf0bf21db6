"""Wiring an agent. The main one and its delegates are made the same way, from what they all share."""

import asyncio
from dataclasses import dataclass, field

from jchatmind_tui.agent.calls.approval import Gate
from jchatmind_tui.agent.calls.commands import Commander
from jchatmind_tui.agent.calls.executor import Actor
from jchatmind_tui.agent.calls.policy import Policy
from jchatmind_tui.agent.context.manager import Context
from jchatmind_tui.agent.context.system_prompt import Role
from jchatmind_tui.agent.context.window import Window
from jchatmind_tui.agent.hooks.instructions import Briefer
from jchatmind_tui.agent.loop import Agent
from jchatmind_tui.agent.subagents import Crew
from jchatmind_tui.changes.recorder import ChangeRecorder
from jchatmind_tui.changes.snapshot import Snapshotter
from jchatmind_tui.core.events import Entry
from jchatmind_tui.core.proposals import Approver
from jchatmind_tui.knowledge.project_context import Background
from jchatmind_tui.knowledge.retrieval import Retriever
from jchatmind_tui.runtime.services import Services
from jchatmind_tui.runtime.toolsets import Equipment
from jchatmind_tui.store.conversation import Conversation
from jchatmind_tui.tools.limits import Limits
from jchatmind_tui.tools.registry import Toolbox
from jchatmind_tui.workspace.files import Workspace
from jchatmind_tui.workspace.shell.bubblewrap import Sandbox


@dataclass
class Assembly:
    conversation: Conversation
    services: Services
    policy: Policy
    approve: Approver
    sandbox: Sandbox
    background: Background
    retriever: Retriever
    _asking: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __post_init__(self) -> None:
        self._snapshotter = Snapshotter(self.policy.boundary, self.conversation.contents)

    def agent(self, role: Role, name: str) -> Agent:
        log, boundary, models = self.conversation.strand(name), self.policy.boundary, self.services.models
        encoding = self.services.settings.encoding
        workspace, limits, memory = Workspace(boundary, encoding), Limits(), self.background.memory
        log.follow(lambda news: workspace.seen.observe(news.event) if isinstance(news, Entry) else None)
        toolbox = Toolbox(
            [], [workspace, limits, log, memory, self.background.skills, self.retriever, Crew(self.agent)]
        )
        job = models.job_for(role)
        settings, summariser = models.settings[job], models.connections.get("summary")
        equipment = Equipment(
            role, models, toolbox, limits, self.policy, self.background, self.services.extensions, log.redactor
        )
        window = Window(settings.context_window, settings.max_tokens)
        context = Context(
            log,
            equipment,
            models.connections[job].model,
            window,
            boundary.root,
            summariser.model if summariser else None,
        )
        gate = Gate(self.policy, self.approve, log, self._asking)
        recorder = ChangeRecorder(boundary, self._snapshotter, log, encoding)
        commander = Commander(boundary, self.sandbox, recorder, encoding, limits, log)
        actor = Actor(toolbox, workspace, gate, commander, memory, log, context.history)
        briefer = Briefer(self.background, limits, log, context.history)
        main = self.services.settings
        agent = Agent(context, actor, briefer, log, main.max_steps, self.services.budget)
        if role == "main":
            agent.check_command, agent.timeout = main.check_command, main.timeout
        return agent
