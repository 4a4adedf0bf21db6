"""The language servers that are known, and where a project has them."""

import os
import shutil
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from jchatmind_tui.config.settings import LanguageServerSetting
from jchatmind_tui.core.messages import Json
from jchatmind_tui.workspace.shell.toolchains import enclosing_repository

_PROGRAM_FOLDERS = (".venv/bin", "venv/bin", "node_modules/.bin")


class ServerSpec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How to run one language server. `servers.toml` explains the fields."""

    job: str
    command: tuple[str, ...]
    languages: dict[str, str]
    """The protocol's name for the language of each file extension."""
    markers: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    options: Json = {}
    reports_status: bool = False
    """Whether it answers with no errors until it says that it has loaded the project."""
    runs_project_code: bool = False


class Installed(NamedTuple):
    """A language server that was found, and the folder that it would serve."""

    name: str
    program: Path
    folder: Path


class Catalogue:
    """The built-in servers with the user's changes. Nothing is ever installed."""

    def __init__(self, root: Path, settings: Mapping[str, LanguageServerSetting]) -> None:
        self._root = root
        self.specs = dict(built_in_servers())
        for name, setting in settings.items():
            known = self.specs.pop(name, ServerSpec(job=name, command=(name,), languages={}))
            if not setting.disabled:
                # The user's choice comes before the others for its job.
                self.specs = {name: _with_setting(known, setting)} | self.specs

    def serves(self, file: Path) -> bool:
        """Whether any known server is for this kind of file, installed or not."""
        return any(file.suffix in spec.languages for spec in self.specs.values())

    def installed_for(self, file: Path) -> list[list[Installed]]:
        """For each job, the installed servers that could check a file, the preferred one first. It reads the disk."""
        by_job: dict[str, list[Installed]] = {}
        for name, spec in self.specs.items():
            if file.suffix in spec.languages and (found := self.find(name, file.parent)):
                by_job.setdefault(spec.job, []).append(found)
        return list(by_job.values())

    def find(self, name: str, folder: Path) -> Installed | None:
        """The server for files in a folder: from the nearest environment of the project, or else from PATH."""
        spec = self.specs[name]
        program = os.path.expanduser(spec.command[0])
        for parent in self._up_from(folder):
            own = os.pathsep.join(str(parent / place) for place in _PROGRAM_FOLDERS)
            if "/" not in program and (found := shutil.which(program, path=own)):
                return Installed(name, Path(found), parent if parent.is_relative_to(self._root) else self._root)
        found = shutil.which(self._root / program if "/" in program else program)
        if not found:
            return None
        inside = (parent for parent in self._up_from(folder) if parent.is_relative_to(self._root))
        marked = [parent for parent in inside if any((parent / marker).exists() for marker in spec.markers)]
        # The outermost, so that the members of a workspace share one server.
        return Installed(name, Path(found).absolute(), marked[-1] if marked else self._root)

    def is_controlled_by_project(self, server: Installed) -> bool:
        """Whether starting a server would run code that the project's files decide."""
        places = (server.program, server.program.resolve())
        return self.specs[server.name].runs_project_code or any(place.is_relative_to(self._top) for place in places)

    @property
    def _top(self) -> Path:
        return enclosing_repository(self._root) or self._root

    def _up_from(self, folder: Path) -> Iterator[Path]:
        """A folder and its parents, as far as the top of the project's repository."""
        top = self._top
        return (parent for parent in (folder, *folder.parents) if parent.is_relative_to(top))


@cache
def built_in_servers() -> dict[str, ServerSpec]:
    """The servers that are looked for with no setting, by name."""
    text = Path(__file__).with_name("servers.toml").read_text("utf-8")
    return msgspec.convert(tomllib.loads(text), dict[str, ServerSpec])


def _with_setting(spec: ServerSpec, setting: LanguageServerSetting) -> ServerSpec:
    names = (extension.lstrip(".") for extension in setting.extensions)
    languages = {f".{name}": setting.language or spec.languages.get(f".{name}", name) for name in names}
    return replace(spec, command=setting.command or spec.command, languages=languages or spec.languages)
