"""One open conversation, with its agent and all that the agent needs."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing, closing
from pathlib import Path

from msgspec.structs import replace

from jchatmind_tui.agent.calls.commands.jobs import Jobs
from jchatmind_tui.agent.calls.policy import Policy
from jchatmind_tui.agent.recovery import recover
from jchatmind_tui.agent.user_hooks.runner import SharedHooks
from jchatmind_tui.agent.user_hooks.turns import SessionHooks
from jchatmind_tui.changes.timeline import Record
from jchatmind_tui.changes.undo import Direction, Restoration, plan_next
from jchatmind_tui.config.keys import known_keys
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.permissions import Permissions
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import MAIN_AGENT, Noticed, Progress, RequestFailed, TurnOutcome, TurnStarted
from jchatmind_tui.core.model import Effort
from jchatmind_tui.core.proposals import Approver
from jchatmind_tui.core.rules import NET
from jchatmind_tui.core.slash_commands import SKILL_PREFIX, SlashCommand
from jchatmind_tui.core.threads import OnProgress
from jchatmind_tui.diagnostics.pool import LanguageServers
from jchatmind_tui.knowledge.project_context import ProjectContext
from jchatmind_tui.knowledge.retrieval import Retriever
from jchatmind_tui.knowledge.roles import MAIN
from jchatmind_tui.llm.connect import with_a_model
from jchatmind_tui.runtime.boundaries import boundary_for, existing_folders, for_commands
from jchatmind_tui.runtime.factory import AgentFactory
from jchatmind_tui.runtime.model_choice import last_switch, model_switch, remembered_model
from jchatmind_tui.runtime.services import Services
from jchatmind_tui.store.catalogue import ConversationChoice, choose, fork, open_database
from jchatmind_tui.store.conversation import Conversation
from jchatmind_tui.tools.shell import MAX_SECONDS, execute_command
from jchatmind_tui.workspace.shell.access import Grants
from jchatmind_tui.workspace.shell.launcher import Launcher
from jchatmind_tui.workspace.shell.mount_points import remove_mount_points

# How long MCP servers may hold up the first request. Without a screen there may be no second request.
SERVER_WAIT_ON_SCREEN = 5
SERVER_WAIT_UNATTENDED = 10


class Runtime:
    """An open conversation. It holds the conversation's lock until it is closed. A `Session` runs its turns."""

    def __init__(
        self,
        services: Services,
        choice: ConversationChoice,
        approve: Approver,
        *,
        attaches_files: bool = False,
        scratch: Path | None = None,
    ) -> None:
        """This reads the disk, so call it in a thread.

        With `attaches_files`, `@name` in a message attaches that file.
        With `scratch`, the work is done in that folder, and without the user's memory and instructions.
        """
        root = scratch or services.root
        settings = services.settings
        self.services = services
        self._launch_settings = settings
        self.extensions = services.extensions
        self.boundary = boundary_for(root, settings)
        documents = existing_folders(root, settings.document_dirs, "document_dirs")
        grants = Grants.of(settings)
        allowed = [*settings.allow, f"{NET}*"] if settings.sandbox_network and not grants.network else settings.allow
        self.policy = Policy(self.boundary, Permissions(root, allowed, settings.deny, settings.ask), settings.mode)
        self._models = services.models
        self._launcher = Launcher(for_commands(self.boundary, settings), grants)
        self._database = open_database()

        keys = [*known_keys(settings), *self._models.keys, *self.extensions.servers.secrets]
        self.log = Conversation(self._database, choose(self._database, root, choice), keys)
        if self.log.folder != root:
            self.log.move_to(root)
        remove_mount_points(root)
        recover(self.log)
        self.jobs = Jobs(root, self.log)
        self.language_servers = LanguageServers(
            self.boundary, settings.language_servers, self._launcher, self.log.redactor
        )

        self.project_context = ProjectContext(self.boundary, self._database, self._notify, is_personal=not scratch)
        self._retriever = Retriever(
            boundary=self.boundary,
            document_dirs=documents,
            database=self._database,
            redactor=self.log.redactor,
            endpoint=self._models.embedding,
            notify=self._notify,
            in_context=self._positions_in_context,
            encoding=settings.encoding,
        )
        source = "resume" if self.log.entries else "startup"
        self._user_hooks = SharedHooks(settings=() if scratch else settings.hooks, start_source=source)
        factory = AgentFactory(
            conversation=self.log,
            services=services,
            policy=self.policy,
            approve=approve,
            launcher=self._launcher,
            jobs=self.jobs,
            language_servers=self.language_servers,
            project_context=self.project_context,
            retriever=self._retriever,
            attaches_files=attaches_files,
            user_hooks=self._user_hooks,
        )
        self.agent = factory.make_agent(MAIN, MAIN_AGENT)
        self.context = self.agent.context
        services.join(self._notify)

    @classmethod
    async def open(
        cls,
        launch: Launch,
        choice: ConversationChoice,
        approve: Approver,
        after: "Runtime | None" = None,
        *,
        attaches_files: bool = False,
        is_replacement: bool = False,
    ) -> "Runtime":
        """Open a conversation. The services and the mode carry over from the runtime that this one comes `after`.

        `is_replacement` says that the user leaves that one for this.
        """
        services = after.services if after else await Services.of(launch)
        runtime = await asyncio.to_thread(cls, services, choice, approve, attaches_files=attaches_files)
        runtime.language_servers.is_trusted = launch.trust
        if after:
            runtime.policy.mode = after.policy.mode
            if is_replacement and not runtime.log.entries:
                runtime._user_hooks.start_source = "clear"
        else:
            await services.extend(launch)
        runtime._launch_settings = after._launch_settings if after else services.settings
        # A conversation that stays open shares the model, and must keep it.
        if is_replacement or not after:
            await runtime._restore_model(launch)
        return runtime

    @property
    def settings(self) -> Settings:
        return self.services.settings

    @property
    def model_name(self) -> str:
        return self._models.connections["main"].name

    @property
    def model_label(self) -> str:
        """The model's name, with its effort if the user has set one."""
        effort = self._models.connections["main"].efforts.get(self.settings.effort)
        return f"{self.model_name} · {effort}" if effort else self.model_name

    @property
    def loaded(self) -> dict[str, list[str]]:
        """The names of all that shapes the assistant here, by kind."""
        project_context = self.project_context
        skills = project_context.skills.by_name.values()
        return {
            "instructions": [document.name for document in project_context.instructions.standing],
            "skills": [skill.name for skill in skills if skill.folder],
            "commands": [skill.name for skill in skills if skill.source and not skill.folder],
            "agents": [role.name for role in project_context.roles.from_files],
            "hooks": list(dict.fromkeys(hook.event for hook in self._user_hooks.settings)),
            "memory": [memo.key for memo in project_context.memos],
            "tools": [tool.name for tool in self.extensions.own],
            "MCP": [server.name for server in self.extensions.servers.states],
        }

    @property
    def slash_commands(self) -> list[SlashCommand]:
        """The skills, the command files and the MCP servers' prompts that a message can call by name."""
        return [*self.project_context.skills.slash_commands, *self.extensions.servers.prompts]

    def has_slash_command(self, name: str) -> bool:
        """Whether `/name` calls one of `slash_commands`, by any of its spellings."""
        is_prompt = any(prompt.name == name.removeprefix(SKILL_PREFIX) for prompt in self.extensions.servers.prompts)
        return is_prompt or self.project_context.skills.called(name) is not None

    async def prepare(self) -> None:
        """Use the time in which the user types: ask about the model, or start the embedded one and warm it up."""
        self.project_context.report()
        self.warm_up_sandbox()
        await self.context.discover()
        await self.extensions.settled(SERVER_WAIT_ON_SCREEN)
        self.context.refresh_prefix()
        start = self._models.connections["main"].start
        if start is None:
            return
        if not self.settings.model and not self.log.entries:
            self.log.record(Noticed("local_small", {"model": self.model_name}))
        started = await start()
        if isinstance(started, RequestFailed):
            self.log.record(started)
        else:
            await self.context.warm_up()

    def warm_up_sandbox(self) -> None:
        """Start the sandbox in the background, so that the first command need not. Too costly for a busy server."""
        self._launcher.warm_up()

    async def answer(self, message: str) -> TurnOutcome:
        """Run one turn for just this message, once the MCP servers have had time to start."""
        await self.extensions.settled(min(SERVER_WAIT_UNATTENDED, self.settings.timeout or SERVER_WAIT_UNATTENDED))
        self.agent.inbox[:] = [message]
        return await self.agent.run_turn()

    async def run_command(self, command: str) -> None:
        """Run a command that the user typed. It is unconfined, and the model sees it with the next message."""
        await self.agent.run_for_user(execute_command.make_call(command=command, timeout=MAX_SECONDS, unconfined=True))

    def plan_undo(self, candidates: Sequence[Sequence[Record]], by: Direction, on_progress: OnProgress) -> Restoration:
        """What taking back the first of the candidates would do. This compares files, so call it in a thread."""
        restoration = plan_next(self.boundary.root, candidates, by, self.log.contents, on_progress)
        if restoration is None:
            raise SetupError("There is nothing to take back.")
        return restoration

    def fork(self, position: int) -> str:
        """Make a new conversation of all that came before the entry `position`, and return its id."""
        earlier = [entry for entry in self.log.entries if entry.id < position]
        while earlier and isinstance(earlier[-1].event, TurnStarted):
            earlier.pop()
        return fork(self._database, self.log.id, earlier[-1].id if earlier else None)

    async def switch(self, settings: Settings) -> None:
        """Go on with another model. History is in no provider's format, so nothing needs converting."""
        await self._use(await with_a_model(self._with_chosen_effort(settings)))
        self.log.record(model_switch(self._launch_settings, self.settings, self.model_name))

    async def set_effort(self, effort: Effort | None) -> None:
        """Have the model think this hard for the rest of the run. None leaves that to the provider."""
        await self._use(replace(self.settings, effort=effort))
        self._models.is_effort_chosen = True
        self.log.record(Noticed("effort_set", {"model": self.model_label}))

    def keep_model_choice(self) -> None:
        """Record a choice of model that was made in an earlier conversation of this run, and still holds."""
        switch = model_switch(self._launch_settings, self.settings, self.model_name)
        is_another = replace(self.settings, effort=self._launch_settings.effort) != self._launch_settings
        if is_another and switch.arguments != last_switch(self.log.entries):
            self.log.record(replace(switch, in_trace_only=True))

    async def aclose(self) -> None:
        """Release the conversation, also if the task is cancelled meanwhile."""
        with closing(self._database), closing(self.log), closing(self._launcher), closing(self.language_servers):
            async with aclosing(self._retriever), aclosing(self.jobs):
                try:
                    await next(hook for hook in self.agent.hooks if isinstance(hook, SessionHooks)).end()
                finally:
                    await self.services.leave(self._notify)

    async def _restore_model(self, launch: Launch) -> None:
        """Go on with the model that the user last chose in this conversation, if that can still be used."""
        try:
            settings = remembered_model(launch, self._launch_settings, self.log.entries)
            if settings and (settings := self._with_chosen_effort(settings)) != self.settings:
                await self._use(settings)
        except SetupError as error:
            self.log.record(Noticed("model_not_restored", {"model": self.model_name, "reason": str(error)}))

    def _with_chosen_effort(self, settings: Settings) -> Settings:
        """The settings with the effort that the user chose for this run, if they chose one."""
        return replace(settings, effort=self.settings.effort) if self._models.is_effort_chosen else settings

    async def _use(self, settings: Settings) -> None:
        await self._models.switch(settings)
        self.context.model.switch(self._models.connections["main"], settings)
        self.log.redactor.add(self._models.keys)

    def _positions_in_context(self) -> set[int]:
        return {item.position for item in self.context.history.items}

    def _notify(self, notice: Noticed | Progress) -> None:
        if isinstance(notice, Noticed):
            self.log.record(notice)
        else:
            self.log.signal(notice)
