"""Reading the files that people write for an assistant. Nobody approves these reads, so they are confined."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from jchatmind_tui.config.files import read_text
from jchatmind_tui.config.folders import (
    CLAUDE_FOLDER,
    PROJECT_FOLDER,
    claude_folder,
    config_folder,
    down_from_git_root,
    shown_path,
)
from jchatmind_tui.config.own_files import own_folder_test
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Noticed
from jchatmind_tui.core.setup import SetupItem, SetupKind
from jchatmind_tui.core.text import listed
from jchatmind_tui.knowledge.header import Header, HeaderError
from jchatmind_tui.workspace.boundary import Boundary, holds_private_key, is_inside

T = TypeVar("T")
SKILL_FILE = "SKILL.md"
_MAX_FOLDERS = 1000


class Document(NamedTuple):
    """The display name and the text of an instruction file or a skill."""

    name: str
    text: str


class Source(NamedTuple):
    """A file or a folder of the set-up."""

    kind: SetupKind
    path: Path
    is_users: bool
    """Whether it is the user's own, and not the project's. Only then may it lead out of the project."""

    def at(self, path: Path) -> "Source":
        """Another file, with the same kind and owner."""
        return Source(self.kind, path, self.is_users)


class DocumentReader:
    """Finds and reads instructions, skills, commands and agents, and records all that it leaves out."""

    def __init__(self, boundary: Boundary, reads_user_files: bool) -> None:
        self.boundary = boundary
        self.reads_user_files = reads_user_files
        self.folders = down_from_git_root(boundary.root)
        self.problems: list[Noticed] = []
        """The failures, which the user is told of at once."""
        self.ignored: dict[SetupItem, None] = {}
        """All that is not used, the failures included."""
        self._is_in_own_folder = own_folder_test()

    def places(self, kind: SetupKind, name: str) -> list[Source]:
        """The folders called `name` among our settings and Claude Code's: the nearest first, and the user's last."""
        in_project = [folder / top / name for folder in self.folders[::-1] for top in (PROJECT_FOLDER, CLAUDE_FOLDER)]
        return self.existing(kind, in_project, [config_folder() / name, claude_folder() / name])

    def existing(self, kind: SetupKind, in_project: list[Path], in_home: list[Path]) -> list[Source]:
        """Those of the folders that exist, each once. One that is both the project's and the user's is the user's."""
        users = {os.path.realpath(path) for path in in_home if os.path.isdir(path)}
        sources = [Source(kind, path, False) for path in in_project if os.path.isdir(path)]
        sources = [source for source in sources if os.path.realpath(source.path) not in users]
        if self.reads_user_files:
            sources += [Source(kind, path, True) for path in in_home if os.path.isdir(path)]
        first: dict[str, Source] = {}
        for source in sources:
            first.setdefault(os.path.realpath(source.path), source)
        return list(first.values())

    def markdown_files(self, place: Source) -> Iterator[Source]:
        """The Markdown files in a folder and below it. Of a skill's folder, that is only its SKILL.md."""
        pending = [place.path]
        seen: set[str] = set()
        while pending:
            folder = pending.pop(0)
            real = os.path.realpath(folder)
            if len(seen) == _MAX_FOLDERS:
                self.skip(place, f"only the first {_MAX_FOLDERS} of its folders are read.")
                return
            if real in seen:
                continue
            seen.add(real)
            entries = self._entries(place.at(folder), Path(real))
            if place.kind == "skills":
                entries = [entry for entry in entries if entry.name.lower() == SKILL_FILE.lower()] or entries
            for entry in entries:
                if os.path.isdir(entry):
                    pending.append(entry)
                elif entry.suffix.lower() == ".md" or not os.path.exists(entry):
                    yield place.at(entry)
                else:
                    self.ignore(place.at(entry), "Its name does not end in .md.")

    def read(self, source: Source) -> str:
        """A file's text, or "" if it is missing or skipped. A project's file may not link out of its repository."""
        return self._read_whole(source).strip()

    def parse(self, source: Source, keys: Collection[str], build: Callable[[Header], T]) -> T | None:
        """What `build` makes of a file with a header that may have these keys. None if the file cannot be used."""
        text = self._read_whole(source)
        if not text.strip():
            return None
        try:
            header = Header(text, keys)
            result = build(header)
        except HeaderError as error:
            self.skip(source, str(error))
            return None
        if header.unknown_keys:
            self.ignore(source, "These header keys are not supported.", listed(header.unknown_keys))
        return result

    def skip(self, source: Source, reason: str) -> None:
        """Record that a file could not be used, and why. The user is told."""
        self.problems.append(Noticed("file_skipped", {"file": self.name(source.path), "reason": reason}))
        self.ignore(source, f"Skipped: {reason}")

    def ignore(self, source: Source, reason: str, part: str = "") -> None:
        """Record that a file, or the named part of it, is not used. That is only listed."""
        self.ignored[SetupItem(source.kind, part or source.path.name, self.name(source.path), reason)] = None

    def name(self, path: Path) -> str:
        """A path as it is shown to the user and the model."""
        root = self.boundary.root
        return self.boundary.name(path) if is_inside(path, [root]) else shown_path(path, root)

    def _entries(self, folder: Source, real: Path) -> list[Path]:
        try:
            self._check_place(folder, real)
            names = sorted(os.listdir(real))
        except SetupError as error:
            self.skip(folder, str(error))
            return []
        except OSError as error:
            self.skip(folder, f"Cannot read {folder.path}: {error.strerror}. Check its permissions.")
            return []
        return [folder.path / name for name in names if not name.startswith(".") and name != "node_modules"]

    def _read_whole(self, source: Source) -> str:
        if not os.path.isfile(source.path):
            if os.path.islink(source.path):
                self.skip(source, "it is a link that leads to no file.")
            return ""
        real = Path(os.path.realpath(source.path))
        try:
            self._check_place(source, real)
            if self._is_in_own_folder(str(real)) and real.suffix.lower() != ".md":
                raise SetupError("it leads to this assistant's own files.")
            is_secret = self.boundary.is_secret(real)
            text = "" if is_secret else read_text(real)
            if is_secret or holds_private_key(text):
                raise SetupError("it may hold secrets.")
        except SetupError as error:
            self.skip(source, str(error))
            return ""
        if not text.strip():
            self.ignore(source, "It is empty.")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def _check_place(self, source: Source, real: Path) -> None:
        """Raise `SetupError` if a file or a folder, which is really at `real`, is out of bounds."""
        if not (source.is_users or is_inside(real, self.folders[:1]) or self.boundary.contains(real)):
            raise SetupError("it leads outside the project.")
        if not source.is_users and self._is_in_own_folder(str(real)):
            raise SetupError("it leads to this assistant's own files.")
        denied = self.boundary.denied
        if rule := denied.against_reading(real) or denied.against_reading(source.path):
            raise SetupError(f"the deny rule {rule} covers it.")
