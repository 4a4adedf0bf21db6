"""Wiring an agent. The main one and its subagents are made the same way, from what they all share."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from jchatmind_tui.agent.calls.approval import ApprovalGate
from jchatmind_tui.agent.calls.checks import ProposalChecker
from jchatmind_tui.agent.calls.commands.connections import SandboxNetwork
from jchatmind_tui.agent.calls.commands.job_control import JobControl
from jchatmind_tui.agent.calls.commands.jobs import Jobs
from jchatmind_tui.agent.calls.commands.layer_changes import LayerLander
from jchatmind_tui.agent.calls.commands.runner import CommandRunner
from jchatmind_tui.agent.calls.commands.trial import TrialRunner
from jchatmind_tui.agent.calls.executor import ToolExecutor
from jchatmind_tui.agent.calls.external import ExternalCallGuard
from jchatmind_tui.agent.calls.fetching import PageFetcher
from jchatmind_tui.agent.calls.policy import Policy
from jchatmind_tui.agent.context.active_model import ActiveModel
from jchatmind_tui.agent.context.history import History
from jchatmind_tui.agent.context.manager import ContextManager
from jchatmind_tui.agent.hook import Hook
from jchatmind_tui.agent.hooks.answer_warnings import AnswerWarningsHook
from jchatmind_tui.agent.hooks.budget import BudgetHook
from jchatmind_tui.agent.hooks.check_command import CheckCommandHook
from jchatmind_tui.agent.hooks.inbox import InboxHook
from jchatmind_tui.agent.hooks.instructions import InstructionsHook
from jchatmind_tui.agent.hooks.loop_detection import LoopDetectionHook
from jchatmind_tui.agent.hooks.plan_mode import PlanModeHook
from jchatmind_tui.agent.hooks.repeated_reads import RepeatedReadHook
from jchatmind_tui.agent.hooks.role_commands import RoleCommandsHook
from jchatmind_tui.agent.hooks.slash_commands import SlashCommandHook
from jchatmind_tui.agent.loop import Agent
from jchatmind_tui.agent.small_model.fixing.hook import FixTestsHook
from jchatmind_tui.agent.small_model.handed_back import HandedBackHook
from jchatmind_tui.agent.small_model.step_repairs import StepRepairer
from jchatmind_tui.agent.small_model.write_guards import WriteGuardHook
from jchatmind_tui.agent.subagents import SubagentPool
from jchatmind_tui.agent.user_hooks.calls import CallHooks
from jchatmind_tui.agent.user_hooks.runner import HookRunner, SharedHooks
from jchatmind_tui.agent.user_hooks.turns import AnswerHooks, SessionHooks
from jchatmind_tui.changes.recorder import ChangeRecorder
from jchatmind_tui.changes.snapshot import Snapshotter
from jchatmind_tui.core.events import Entry
from jchatmind_tui.core.proposals import Answer, Approver, Question
from jchatmind_tui.diagnostics.pool import LanguageServers
from jchatmind_tui.knowledge.project_context import ProjectContext
from jchatmind_tui.knowledge.retrieval import Retriever
from jchatmind_tui.knowledge.roles import Role
from jchatmind_tui.runtime.services import Services
from jchatmind_tui.runtime.toolsets import Toolset
from jchatmind_tui.store.conversation import AgentLog, Conversation
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.registry import ToolRegistry
from jchatmind_tui.workspace.files import Workspace
from jchatmind_tui.workspace.shell.access import Grants
from jchatmind_tui.workspace.shell.launcher import Launcher


@dataclass(kw_only=True)
class AgentFactory:
    """Builds the agents of one conversation from the parts that they share."""

    conversation: Conversation
    services: Services
    policy: Policy
    approve: Approver
    launcher: Launcher
    jobs: Jobs
    language_servers: LanguageServers
    project_context: ProjectContext
    retriever: Retriever
    attaches_files: bool
    user_hooks: SharedHooks
    _question_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    _network: SandboxNetwork = field(default_factory=SandboxNetwork)

    def __post_init__(self) -> None:
        self._boundary = self.policy.boundary
        self._snapshotter = Snapshotter(self._boundary, self.conversation.contents)

    def make_agent(self, role: Role, name: str) -> Agent:
        """An agent whose events are logged under `name`. If the log has such events already, it goes on from them."""
        settings = self.services.settings
        log = self.conversation.agent_log(name)
        history = History()
        log.follow(history.observe)
        workspace = Workspace(self._boundary, settings.encoding, temporary_file=self.launcher.temporary_file)
        log.follow(lambda item: workspace.seen.observe(item.event) if isinstance(item, Entry) else None)

        limits = ToolLimits()
        hooks: list[Hook] = []
        inbox: list[str] = []
        recorder = ChangeRecorder(self._boundary, self._snapshotter, log, workspace.encoding)
        executor = self._make_executor(log, workspace, recorder, limits, hooks, inbox)
        session_hooks = self._make_session_hooks(log, history, recorder)
        context = self._make_context(role, log, history, executor.registry, limits, session_hooks)
        agent = Agent(
            log=log,
            history=history,
            context=context,
            next_reply=StepRepairer(context, workspace, self.retriever).next_reply,
            executor=executor,
            policy=self.policy,
            hooks=hooks,
            inbox=inbox,
            max_steps=min(role.max_steps or settings.max_steps, settings.max_steps),
            timeout=None if log.is_subagent else settings.timeout,
        )
        hooks += self._make_hooks(agent, role, workspace, limits, session_hooks)
        return agent

    def _make_session_hooks(self, log: AgentLog, history: History, recorder: ChangeRecorder) -> SessionHooks:
        runner = HookRunner(
            shared=self.user_hooks,
            launcher=self.launcher,
            recorder=recorder,
            policy=self.policy,
            history=history,
            log=log,
        )
        return SessionHooks(runner)

    def _make_hooks(
        self, agent: Agent, role: Role, workspace: Workspace, limits: ToolLimits, session_hooks: SessionHooks
    ) -> Iterator[Hook]:
        """An agent's hooks, in the order in which the loop calls them."""
        log, history, model = agent.log, agent.history, agent.context.model
        check_command = self.services.settings.check_command

        async def approve(question: Question) -> Answer:
            session_hooks.announce_question()
            return await self.approve(question)

        plan_mode = PlanModeHook(policy=self.policy, approve=approve, history=history, inbox=agent.inbox, log=log)
        budget = BudgetHook(self.services.budget, approve, agent.inbox, log)

        yield LoopDetectionHook(log, history)
        yield budget
        yield session_hooks
        yield RepeatedReadHook(history)
        yield WriteGuardHook(model, workspace)
        if self.user_hooks.settings:
            yield CallHooks(session_hooks.runner, agent.executor.registry, agent.executor.gate)
        yield RoleCommandsHook(role)
        yield HandedBackHook(model, log)
        if check_command and not log.is_subagent:
            yield CheckCommandHook(check_command, agent.executor, log)
        yield plan_mode
        inbox = InboxHook(
            inbox=agent.inbox,
            mode_note=plan_mode.mode_note,
            executor=agent.executor,
            root=self._boundary.root,
            servers=self.services.extensions.servers,
            attaches_files=self.attaches_files and not log.is_subagent,
            accepts=session_hooks.accepts_message,
            log=log,
            history=history,
        )
        yield inbox
        if not log.is_subagent:
            yield SlashCommandHook(
                skills=self.project_context.skills,
                servers=self.services.extensions.servers,
                executor=agent.executor,
                boundary=self._boundary,
                limits=limits,
                use_model=partial(self._use_model, agent.context),
                log=log,
            )
        yield InstructionsHook(self.project_context, limits, log, history)
        if not log.is_subagent:
            yield FixTestsHook(
                model=model, executor=agent.executor, inbox=inbox, budget=budget, check_command=check_command, log=log
            )
        yield AnswerHooks(session_hooks.runner, role.name)
        yield AnswerWarningsHook(agent.executor.registry, log)

    def _use_model(self, context: ContextManager, alias: str) -> None:
        models = self.services.models
        job = models.job_for_alias(alias)
        if context.model.connection is not models.connections[job]:
            context.model.switch(models.connections[job], models.settings[job])

    def _make_executor(
        self,
        log: AgentLog,
        workspace: Workspace,
        recorder: ChangeRecorder,
        limits: ToolLimits,
        hooks: list[Hook],
        inbox: list[str],
    ) -> ToolExecutor:
        memory, skills = self.project_context.memory, self.project_context.skills
        subagents = SubagentPool(self.make_agent, self.project_context.roles, limits)
        gate = ApprovalGate(self.policy, self.approve, log, self._question_lock, inbox)
        checker = self._make_checker(gate, limits)
        job_control = JobControl(self.jobs, gate)
        pages = PageFetcher(gate=gate, job_ports=self.jobs.ports_outside, ca_bundle=self.services.settings.ca_bundle)
        dependencies = [workspace, limits, log, memory, skills, self.retriever, subagents, job_control, pages]
        registry = ToolRegistry([], [*dependencies, self.services.extensions.servers])
        commands = CommandRunner(
            launcher=self.launcher,
            network=self._network,
            jobs=self.jobs,
            job_control=job_control,
            gate=gate,
            lander=LayerLander(
                boundary=self.launcher.boundary, gate=gate, checker=checker, encoding=workspace.encoding, log=log
            ),
            recorder=recorder,
            boundary=self._boundary,
            encoding=workspace.encoding,
            limits=limits,
            log=log,
        )
        return ToolExecutor(
            registry=registry,
            hooks=hooks,
            gate=gate,
            checker=checker,
            workspace=workspace,
            commands=commands,
            external_calls=ExternalCallGuard(registry, gate, recorder, limits),
            memory=memory,
            log=log,
        )

    def _make_checker(self, gate: ApprovalGate, limits: ToolLimits) -> ProposalChecker:
        settings = self.services.settings
        trials = TrialRunner(
            launcher=self.launcher,
            network=self._network,
            jobs=self.jobs,
            gate=gate,
            encoding=settings.encoding,
            limits=limits,
        )
        return ProposalChecker(
            servers=self.language_servers, trials=trials, command=settings.check_command, log=gate.log
        )

    def _make_context(
        self,
        role: Role,
        log: AgentLog,
        history: History,
        registry: ToolRegistry,
        limits: ToolLimits,
        session_hooks: SessionHooks,
    ) -> ContextManager:
        models = self.services.models
        job = models.job_for(role)
        model = ActiveModel(models.connections[job], models.settings[job])
        toolset = Toolset(
            role=role,
            model=model,
            registry=registry,
            limits=limits,
            policy=self.policy,
            project_context=self.project_context,
            extensions=self.services.extensions,
            log=log,
            history=history,
            shares_network=Grants.of(self.services.settings).network,
        )
        summariser = models.connections["summary"].model if "summary" in models.connections else None
        return ContextManager(
            log=log,
            history=history,
            model=model,
            source=toolset,
            summariser=summariser,
            may_compact=session_hooks.accepts_compaction,
        )
