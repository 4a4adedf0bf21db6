"""The model that an agent is using, and what is known about it."""

from msgspec.structs import replace

from jchatmind_tui.agent.context.pictures import pictures_of, unseen
from jchatmind_tui.agent.context.window import ContextWindow
from jchatmind_tui.config.model_profile import SMALL_WINDOW, ModelProfile, ModelTraits, profile_for
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.events import Noticed, repair
from jchatmind_tui.core.messages import Prompt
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
        self.refused_tools: set[str] = set()
        """The tools whose definitions the provider has refused."""
        self.refuses_images = False
        """Whether the provider refused a prompt with pictures, and took it without them."""
        self._images_reported = 0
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
            takes_images=facts.takes_images if facts else None,
        )
        return profile_for(traits, self._settings.model_profile)

    @property
    def sees_images(self) -> bool:
        """Whether the model is sent pictures."""
        return self.profile.images and not self.refuses_images

    def adapted(self, prompt: Prompt) -> Prompt:
        """The prompt without what this model cannot take."""
        if self.refused_tools:
            prompt = replace(prompt, tools=tuple(tool for tool in prompt.tools if tool.name not in self.refused_tools))
        return unseen(prompt) if pictures_of(prompt.messages) and not self.sees_images else prompt

    def notice_of_unseen(self, images: int) -> Noticed | None:
        """What to tell the user of a context with this many pictures, if the model cannot see a new one."""
        if images and self.sees_images:
            return None
        has_new = images > self._images_reported
        self._images_reported = images
        return Noticed("cannot_see", {"model": self.connection.name}) if has_new else None

    @property
    def needs_discovery(self) -> bool:
        """Whether asking the server about the model could tell anything new."""
        facts = self.window.facts
        return facts is None or facts.is_server_down or (facts.cuts_long_prompts and facts.window is None)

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
        if is_first and facts.is_retired:
            notices.append(Noticed("model_retired", {"model": self.connection.name}))
        if is_first and self._settings.effort and not self.connection.efforts:
            notices.append(Noticed("no_effort", {"model": self.connection.name}))
        return notices
