"""Reading the files that people write for an assistant. Nobody approves these reads, so they are confined."""

import os
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.config.files import read_text
from jchatmind_tui.config.folders import down_from_git_root, shown_path
from jchatmind_tui.config.own_files import is_in_own_folder
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Noticed
from jchatmind_tui.workspace.boundary import Boundary, has_secret_name, holds_private_key


class Document(NamedTuple):
    """The display name and the text of an instruction file or a skill."""

    name: str
    text: str


class DocumentReader:
    """Reads instruction and skill files, and skips the ones that are secret or out of bounds."""

    def __init__(self, boundary: Boundary, reads_user_files: bool) -> None:
        self._boundary = boundary
        self._reads_user_files = reads_user_files
        self.folders = down_from_git_root(boundary.root)
        self.problems: list[Noticed] = []

    def read(self, path: Path, *, is_users: bool) -> str:
        """A file's text, or "" if it is missing or skipped. A project's file may not link out of its repository."""
        real = Path(os.path.realpath(path))
        try:
            if not os.path.isfile(real) or (is_users and not self._reads_user_files):
                return ""
            if not (is_users or real.is_relative_to(self.folders[0]) or self._boundary.contains(real)):
                raise SetupError("it leads outside the project.")
            if not is_users and is_in_own_folder(real):
                raise SetupError("it leads to this assistant's own files.")
            if rule := self._boundary.denied.against_reading(real):
                raise SetupError(f"the deny rule {rule} covers it.")
            is_secret = has_secret_name(str(real)) if is_users else self._boundary.is_secret(real)
            text = "" if is_secret else read_text(real)
            if is_secret or holds_private_key(text):
                raise SetupError("it may hold secrets.")
        except SetupError as error:
            self.skip(path, str(error))
            return ""
        return text.replace("\r\n", "\n").replace("\r", "\n").strip()

    def skip(self, path: Path, reason: str) -> None:
        """Record that a file was not used, and why."""
        self.problems.append(Noticed("file_skipped", {"file": self.name(path), "reason": reason}))

    def name(self, path: Path) -> str:
        """A path as it is shown to the user and the model."""
        return shown_path(path, self._boundary.root)
