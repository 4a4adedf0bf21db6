"""The main model, and those that the user has named for other jobs."""

import asyncio
from collections.abc import Mapping

from jchatmind_tui.config.endpoint import Endpoint, endpoint_from
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.knowledge.roles import Role
from jchatmind_tui.llm.connect import connect, with_a_model
from jchatmind_tui.llm.local.library import Notify
from jchatmind_tui.llm.retries import RateLimiter

_JOBS = ("summary", "explore", "execute")
_ALIAS = "alias:"


async def settings_by_job(launch: Launch, main: Settings) -> dict[str, Settings]:
    """The settings for each job, such as summary or embedding, that has its own model. Each alias is a job too."""
    choices = {job: getattr(main, f"{job}_model") for job in _JOBS}
    choices |= {_ALIAS + alias: choice for alias, choice in main.model_aliases.items()}
    chosen = {job: await with_a_model(launch.switched(main, choice)) for job, choice in choices.items() if choice}
    if main.embedding_model:
        chosen["embedding"] = launch.switched(main, main.embedding_model)
        if chosen["embedding"].local:
            raise SetupError("embedding_model needs a server. Name its provider or profile too, as in 'ollama MODEL'.")
    return chosen


class Models:
    """The connections to the main model and to the models chosen for other jobs."""

    def __init__(self, main: Settings, others: Mapping[str, Settings], notify: Notify) -> None:
        self._rate_limiter = RateLimiter(main.requests_per_minute)
        self._notify = notify
        self.settings = {"main": main} | {job: others[job] for job in others if job != "embedding"}
        self.connections = {
            job: connect(settings, self._rate_limiter, notify) for job, settings in self.settings.items()
        }
        self.is_effort_chosen = False
        """Whether the user has set the effort during this run. It then stays when the model changes."""
        self.embedding: Endpoint | None = endpoint_from(others["embedding"]) if "embedding" in others else None

    @property
    def keys(self) -> list[str]:
        """The API keys of all the models in use."""
        return [holder.api_key for holder in (*self.connections.values(), self.embedding) if holder]

    def job_for(self, role: Role) -> str:
        """The job whose model serves a role. That is `main`, unless the user has chosen another for it."""
        if role.file:
            return self.job_for_alias(role.model)
        return role.name if role.name in self.settings else "main"

    def job_for_alias(self, alias: str) -> str:
        """The job of a name in `model_aliases`, or `main` for any other name."""
        return _ALIAS + alias if _ALIAS + alias in self.settings else "main"

    async def switch(self, main: Settings) -> None:
        """Connect to a new main model, and close the previous one."""
        previous = self.connections["main"]
        self.connections["main"] = connect(main, self._rate_limiter, self._notify)
        self.settings["main"] = main
        await asyncio.shield(previous.model.aclose())

    async def aclose(self) -> None:
        for connection in self.connections.values():
            await asyncio.shield(connection.model.aclose())
