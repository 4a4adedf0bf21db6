"""Settings in, a wired agent out. Every front end starts here."""

import asyncio
import os
from collections.abc import Iterable
from pathlib import Path

from jchatmind_tui.agent.calls.policy import Policy
from jchatmind_tui.agent.context.window import ContextWindow
from jchatmind_tui.agent.recovery import recover
from jchatmind_tui.config.keys import saved_keys
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.permissions import Permissions
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import MAIN_AGENT, Noticed, Progress, RequestFailed, TurnOutcome
from jchatmind_tui.core.proposals import Approver
from jchatmind_tui.knowledge.project_context import ProjectContext
from jchatmind_tui.knowledge.retrieval import Retriever
from jchatmind_tui.llm.connect import with_a_model
from jchatmind_tui.llm.local.model import LocalModel
from jchatmind_tui.runtime.factory import AgentFactory
from jchatmind_tui.runtime.result import Result, result_of
from jchatmind_tui.runtime.services import Services
from jchatmind_tui.store.catalogue import ConversationChoice, choose, open_database
from jchatmind_tui.store.conversation import Conversation
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.shell.bubblewrap import Grants, Sandbox
from jchatmind_tui.workspace.shell.mount_points import remove_mount_points

# The seconds that MCP servers may hold up the first request. Without a screen there may be no second.
PATIENCE_ON_SCREEN = 5
PATIENCE_UNATTENDED = 10


class Runtime:
    def __init__(
        self, services: Services, choice: ConversationChoice, approve: Approver, *, scratch: Path | None = None
    ) -> None:
        """It reads the disk, so make it in a thread. Work in a `scratch` folder knows nothing of the user."""
        self.services, self.extensions, self._models = services, services.extensions, services.models
        root, settings, models = scratch or services.root, services.settings, services.models
        self.boundary = boundary = Boundary(root, _folders(root, settings.add_dirs, "--add-dir or add_dirs"))
        documents = _folders(root, settings.document_dirs, "document_dirs")
        self.policy = Policy(boundary, Permissions(root, settings.allow), settings.mode)
        self._sandbox = Sandbox(boundary, Grants.of(settings))
        self._database = database = open_database()
        keys = [*_keys(settings), *models.keys, *self.extensions.servers.secrets]
        self.log = log = Conversation(database, choose(database, root, choice), keys)
        if log.folder != root:
            log.move_to(root)
        remove_mount_points(root)
        recover(log)
        self.project_context = ProjectContext(boundary, database, self._notify, is_personal=not scratch)
        self._retriever = Retriever(
            boundary,
            documents,
            database,
            log.redactor,
            models.embedding,
            self._notify,
            self._in_context,
            settings.encoding,
        )
        self.agent = AgentFactory(
            log, services, self.policy, approve, self._sandbox, self.project_context, self._retriever
        ).agent("main", MAIN_AGENT)
        self.context = self.agent.context
        services.join(self._notify)

    @classmethod
    async def open(
        cls, launch: Launch, choice: ConversationChoice, approve: Approver, after: "Runtime | None" = None
    ) -> "Runtime":
        """The services and the mode carry over from the runtime that this one comes `after`."""
        services = after.services if after else await Services.of(launch)
        runtime = await asyncio.to_thread(cls, services, choice, approve)
        if after:
            runtime.policy.mode = after.policy.mode
        else:
            await services.extend(launch)
        return runtime

    @property
    def settings(self) -> Settings:
        return self.services.settings

    @property
    def model_name(self) -> str:
        return self._models.connections["main"].name

    @property
    def loaded(self) -> dict[str, list[str]]:
        """The names of all that shapes the assistant here, by kind."""
        project_context = self.project_context
        return {
            "instructions": [document.name for document in project_context.instructions.standing],
            "skills": [skill.name for skill in project_context.skills.by_name.values() if skill.folder],
            "memory": [memo.key for memo in project_context.memos],
            "tools": [tool.spec.name for tool in self.extensions.own],
            "MCP": [server.name for server in self.extensions.servers.states],
        }

    async def prepare(self) -> None:
        """Use the time in which the user types: ask about the model, or start the embedded one and warm it."""
        self.project_context.report()
        await self.context.discover()
        await self.extensions.settled(PATIENCE_ON_SCREEN)
        self.context.renew()
        if not isinstance(model := self.context.model, LocalModel):
            return
        if not self.settings.model and not self.log.entries:
            self.log.record(Noticed("local_small", {"model": self.model_name}))
        if isinstance(failure := await model.ready(), RequestFailed):
            self.log.record(failure)
        else:
            await self.agent.warm_up()

    async def answer(self, message: str, stop: asyncio.Event | None = None) -> Result:
        """One turn, for a front end in which nobody types meanwhile. Setting `stop` interrupts it."""
        since, stop = len(self.log.entries), stop or asyncio.Event()
        if stop.is_set():
            return result_of(self.log, "interrupted", since)
        turn, stopping = asyncio.create_task(self._turn_for(message)), asyncio.create_task(stop.wait())
        stopping.add_done_callback(lambda _: turn.cancel())
        try:
            return result_of(self.log, await turn, since)
        except asyncio.CancelledError:
            if not stop.is_set():
                raise
            return result_of(self.log, "interrupted", since)
        finally:
            stopping.cancel()

    async def switch(self, settings: Settings) -> None:
        """Go on with another model. History is in no provider's format, so nothing needs converting."""
        await self._models.switch(settings := await with_a_model(settings))
        self.context.model = self._models.connections["main"].model
        self.context.window = ContextWindow(settings.context_window, settings.max_tokens)
        self.log.redactor.add(self._models.keys)
        self.log.record(Noticed("model_switched", {"model": self.model_name}))

    async def aclose(self) -> None:
        await self.services.leave(self._notify)
        await self._retriever.aclose()
        self._sandbox.close()
        self.log.close()
        self._database.close()

    async def _turn_for(self, message: str) -> TurnOutcome:
        await self.extensions.settled(min(PATIENCE_UNATTENDED, self.settings.timeout or PATIENCE_UNATTENDED))
        self.agent.inbox[:] = [message]
        return await self.agent.run_turn()

    def _in_context(self) -> set[int]:
        return {item.position for item in self.context.history.items}

    def _notify(self, notice: Noticed | Progress) -> None:
        if isinstance(notice, Noticed):
            self.log.record(notice)
        else:
            self.log.signal(notice)


def _folders(root: Path, written: Iterable[str], setting: str) -> tuple[Path, ...]:
    folders = tuple((root / os.path.expanduser(folder)).resolve() for folder in written)
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise SetupError(f"The added folder {missing[0]} does not exist. Correct {setting}.")
    return folders


def _keys(settings: Settings) -> list[str]:
    exported = [value for name, value in os.environ.items() if name.endswith("_API_KEY")]
    return [settings.api_key, *saved_keys().values(), *exported]
