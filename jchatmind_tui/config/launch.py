"""What one start of the program was given, and the settings that follow from it."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from jchatmind_tui.config.claude import claude_settings
from jchatmind_tui.config.folders import PROJECT_FOLDER, config_folder
from jchatmind_tui.config.layers import ABOUT_ONE_MODEL, Layer, claude_layers, gather, merge
from jchatmind_tui.config.mcp import MCP_FILE
from jchatmind_tui.config.presets import presets
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.config.trust import TrustQuestion, question_about, question_about_claude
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

    def claude_question(self) -> TrustQuestion | None:
        """The question to ask before the project's Claude Code settings allow or run anything. None if not needed.

        It is apart from `trust_question`, so that a teammate's new hook does not cost the project its other settings.
        """
        question = None if self.trust else question_about_claude(self.root, claude_settings(self.root))
        return None if question is None or question.was_granted() else question

    def trust_questions(self) -> list[TrustQuestion]:
        """All that the user has not yet trusted in this project."""
        return [question for question in (self.trust_question(), self.claude_question()) if question]

    def folder_warning(self) -> str:
        """A warning if the project folder is the home folder or holds it. Otherwise empty."""
        is_broad = Path.home().resolve().is_relative_to(self.root)
        return describe_notice(Noticed("broad_folder", {"folder": str(self.root)})) if is_broad else ""

    def warnings(self) -> str:
        """The startup warnings, one on each line, for a front end that cannot ask for trust."""
        return "\n".join(filter(None, [self.folder_warning(), self.trust_warning(), *self.rule_warnings()]))

    def trust_warning(self) -> str:
        """A warning if some of the project's settings are not used, for lack of trust. Otherwise empty."""
        files = [file for question in self.trust_questions() for file in question.files]
        return describe_notice(Noticed("untrusted", {"files": ", ".join(files)})) if files else ""

    def rule_warnings(self) -> list[str]:
        """A warning for each thing in Claude Code's settings that should forbid something, and cannot be used."""
        items = (item for file in claude_settings(self.root) for item in file.warnings)
        notices = (Noticed("not_used", {"name": one.name, "file": one.file, "reason": one.problem}) for one in items)
        return [describe_notice(notice) for notice in notices]

    def tool_files(self) -> list[Path]:
        """The user's custom tool files, followed by the project's if the project is trusted."""
        own = _tool_files_in(self.root / PROJECT_FOLDER)
        return _tool_files_in(config_folder()) + (own if own and self.trust_question() is None else [])

    def settings(self) -> Settings:
        """The merged settings. The project's own settings are included only if it is trusted."""
        return self._merged(self.layers())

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
        others = [layer if "provider" in layer.values else layer.without(*ABOUT_ONE_MODEL) for layer in self.layers()]
        return self._merged([Layer("the choice of model", values), *others])

    def layers(self) -> list[Layer]:
        """Each source of settings that is in use, the strongest first."""
        layers = gather(self.root, self.flags, self.environment, with_project=self.trust_question() is None)
        layers += claude_layers(claude_settings(self.root), with_project=self.claude_question() is None)
        return [*layers, Layer("the defaults", self.defaults)]

    def _merged(self, layers: list[Layer]) -> Settings:
        settings = merge(layers)
        turned_off = {name for file in claude_settings(self.root) for name in file.disabled_servers}
        from_mcp_file = {name for one in layers if one.source == MCP_FILE for name in one.values.get("mcp_servers", ())}
        servers = {name: settings.mcp_servers[name] | {"disabled": True} for name in turned_off & from_mcp_file}
        return replace(settings, mcp_servers=settings.mcp_servers | servers)


def _tool_files_in(folder: Path) -> list[Path]:
    found = (folder / "tools").glob("[!._]*.py") if os.path.isdir(folder / "tools") else ()
    return sorted(filter(os.path.isfile, found))
