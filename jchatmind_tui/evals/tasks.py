"""A task: a small project, a request, a reference solution, and how the outcome is judged."""

import shutil
from pathlib import Path, PurePath
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from jchatmind_tui.config.files import read_toml, validated
from jchatmind_tui.core.errors import SetupError


class File(Struct, frozen=True, forbid_unknown_fields=True):
    """The content of a file in a task, or an edit to an existing file."""

    text: str = ""
    old: str = ""
    """If given, `text` replaces only this part of the file that is there."""
    encoding: str = "utf-8"
    newline: Literal["\n", "\r\n", "\r"] = "\n"

    def write(self, path: Path) -> None:
        """Write the text as the whole file or, if `old` is set, in place of its one occurrence there."""
        text = self.text
        if self.old:
            before = path.read_text(self.encoding)
            if before.count(self.old) != 1:
                raise ValueError(f"`old` occurs {before.count(self.old)} times, not once")
            text = before.replace(self.old, text)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, self.encoding, newline=self.newline)


Files = dict[str, str | File | bool]


class Task(Struct, frozen=True, forbid_unknown_fields=True):
    """An evaluation task: a project, a prompt, a reference solution and a check."""

    source: str
    prompt: Annotated[str, Meta(pattern=r"\S")]
    solution: Files
    tags: tuple[str, ...] = ()
    project: str = ""
    files: Files = field(default_factory=dict)
    check: str = ""
    exact: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return PurePath(self.source).stem

    def lay_out(self, folder: Path, *, solved: bool = False) -> None:
        """Write the task's project into an empty folder, with the reference solution applied if `solved`."""
        name = self.project
        try:
            if self.project:
                shutil.copytree(Path(self.source).parent / self.project, folder, symlinks=True, dirs_exist_ok=True)
            for name, content in [*self.files.items(), *(self.solution.items() if solved else ())]:
                if not (folder / name).resolve().is_relative_to(folder):
                    raise ValueError("it is outside the project")
                match content:
                    case False:
                        (folder / name).unlink()
                    case True:
                        raise ValueError("`true` means nothing here; `false` deletes a file")
                    case _:
                        (File(content) if isinstance(content, str) else content).write(folder / name)
        except (OSError, ValueError, LookupError) as error:
            cause = getattr(error, "strerror", None) or error
            raise SetupError(f"{self.source}: cannot make {name}: {cause}. Correct the task.") from error


def tasks_in(folder: Path) -> list[Task]:
    """The tasks that a folder's files describe."""
    paths = sorted(folder.glob("[!.]*.toml"))
    return [validated(read_toml(path) | {"source": str(path)}, Task, path) for path in paths]
