"""The model that an agent is using, and what is known about it."""

from jchatmind_tui.agent.context.window import ContextWindow
from jchatmind_tui.config.model_profile import SMALL_WINDOW, ModelProfile, ModelTraits, profile_for
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.events import Noticed, repair
from jchatmind_tui.llm.connect import Connection


class ActiveModel:
    """A model with its context window and its profile. An agent's parts share one, so `switch` reaches them all."""

    def __init__(self, connection: Connection, settings: Settings) -> None:
        self.switch(connection, settings)

    def switch(self, connection: Connection, settings: Settings) -> None:
        """Use another model from now on. What was learned about the previous one is forgotten."""
        self.connection = connection
        self.client = connection.model
        self.window = ContextWindow(settings.context_window, settings.max_tokens)
        self._settings = settings

    @property
    def profile(self) -> ModelProfile:
        """The tools, prompt and repairs for this model, by all that is known of it so far."""
        facts = self.window.facts
        traits = ModelTraits(
            name=self.connection.name,
            parameter_count=facts.parameter_count if facts else None,
            context_window=self.window.size,
            is_embedded=self._settings.local,
            calls_as_text=self._settings.tool_protocol not in ("auto", "native"),
        )
        return profile_for(traits, self._settings.model_profile)

    @property
    def needs_discovery(self) -> bool:
        """Whether asking the server about the model could tell anything new."""
        facts = self.window.facts
        return facts is None or (facts.cuts_long_prompts and facts.window is None)

    async def discover(self) -> list[Noticed]:
        """Ask the server about the model. Returns what the user should know about the answer."""
        is_first = self.window.facts is None
        facts = await self.client.discover()
        self.window.facts = facts
        notices = []
        if facts.cuts_long_prompts and facts.window and facts.window < SMALL_WINDOW:
            notices.append(Noticed("ollama_small", {"window": facts.window}))
        if is_first and not facts.takes_tools:
            notices.append(repair("tools_not_listed"))
        return notices
