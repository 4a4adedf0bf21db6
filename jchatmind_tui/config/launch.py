"""What one start of the program was given, and the settings that follow from it."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from jchatmind_tui.config.folders import PROJECT_FOLDER, config_folder
from jchatmind_tui.config.layers import ABOUT_ONE_MODEL, Layer, gather, merge
from jchatmind_tui.config.presets import presets
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.config.trust import TrustQuestion, question_about
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Noticed
from jchatmind_tui.core.messages import Json
from jchatmind_tui.core.wording import NO_MODEL, describe_notice


class Launch(Struct, frozen=True):
    """The inputs of one start of the program: project folder, flags and environment."""

    root: Path
    flags: Json
    environment: Mapping[str, str]
    trust: bool = False
    defaults: Json = {}
    """The front end's own defaults, which any other setting overrides."""

    def trust_question(self) -> TrustQuestion | None:
        """The question to ask before the project's settings and tools are used. None if there is no need."""
        layers = gather(self.root, self.flags, self.environment, with_project=True)
        own = [layer for layer in layers if layer.in_project]
        tool_files = _tool_files_in(self.root / PROJECT_FOLDER)
        if self.trust or not (own or tool_files):
            return None
        question = question_about(self.root, own, tool_files)
        return None if question.was_granted() else question

    def folder_warning(self) -> str:
        """A warning if the project folder is the home folder or holds it. Otherwise empty."""
        is_broad = Path.home().resolve().is_relative_to(self.root)
        return describe_notice(Noticed("broad_folder", {"folder": str(self.root)})) if is_broad else ""

    def warnings(self) -> str:
        """The startup warnings, one on each line, for a front end that cannot ask for trust."""
        question = self.trust_question()
        ignored = describe_notice(Noticed("untrusted", {"files": ", ".join(question.files)})) if question else ""
        return "\n".join(filter(None, [self.folder_warning(), ignored]))

    def tool_files(self) -> list[Path]:
        """The user's custom tool files, followed by the project's if the project is trusted."""
        own = _tool_files_in(self.root / PROJECT_FOLDER)
        return _tool_files_in(config_folder()) + (own if own and self.trust_question() is None else [])

    def settings(self) -> Settings:
        """The merged settings. The project's own settings are included only if it is trusted."""
        return merge(self._layers())

    def settings_with_a_model(self) -> Settings:
        """The merged settings, for a front end that cannot ask for a model. Raises if none is named."""
        settings = self.settings()
        if not settings.names_a_model:
            raise SetupError(NO_MODEL)
        return settings

    def switched(self, current: Settings, choice: str) -> Settings:
        """The settings for `MODEL` on the current server, or for `PROVIDER` or `PROVIDER MODEL`."""
        first, _, model = choice.strip().partition(" ")
        if first != "local" and first not in current.profiles and first not in presets():
            return replace(current, model=choice.strip())
        values: Json = {"local": True} if first == "local" else {"provider": first}
        values |= {"model": model.strip()} if model else {}
        # In a layer with no provider, the model settings are for the previous model, so they are dropped.
        others = [layer if "provider" in layer.values else layer.without(*ABOUT_ONE_MODEL) for layer in self._layers()]
        return merge([Layer("the choice of model", values), *others])

    def _layers(self) -> list[Layer]:
        layers = gather(self.root, self.flags, self.environment, with_project=self.trust_question() is None)
        return [*layers, Layer("the defaults", self.defaults)]


def _tool_files_in(folder: Path) -> list[Path]:
    found = (folder / "tools").glob("[!._]*.py") if os.path.isdir(folder / "tools") else ()
    return sorted(filter(os.path.isfile, found))
