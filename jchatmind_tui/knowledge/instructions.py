"""AGENTS.md and CLAUDE.md."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from jchatmind_tui.config.folders import config_folder
from jchatmind_tui.knowledge.documents import Document, DocumentReader

NAMES = ("AGENTS.md", "CLAUDE.md")
_IMPORT = re.compile(r"^@(\S+\.\w+)[ \t]*$", re.MULTILINE)
_MAX_FILES = 20


class Instructions:
    """The AGENTS.md and CLAUDE.md files of the user and the project."""

    def __init__(self, reader: DocumentReader) -> None:
        self._reader = reader
        self.standing: list[Document] = []
        """The instructions that always apply: the user's, then the project's from the outermost folder inwards."""

    def reload(self) -> None:
        found = [*self._read_folder(config_folder(), is_users=True)]
        found += [document for folder in self._reader.folders for document in self._read_folder(folder, is_users=False)]
        self.standing = _distinct(found)

    def below(self, name: str) -> list[Document]:
        """The instructions in the subfolders that lead to a file, except any that repeat the standing ones."""
        root = self._reader.folders[-1]
        between = [root / folder for folder in Path(name).parents[::-1] if folder.name and not folder.is_absolute()]
        found = [document for folder in between for document in self._read_folder(folder, is_users=False)]
        return _distinct(self.standing + found)[len(self.standing) :]

    def _read_folder(self, folder: Path, *, is_users: bool) -> Iterator[Document]:
        """The instruction files in a folder. A line that is only `@path` imports that file too."""
        paths = [folder / name for name in NAMES]
        for path in paths:
            text = self._reader.read(path, is_users=is_users)
            named = (Path(os.path.normpath(path.parent / os.path.expanduser(n))) for n in _IMPORT.findall(text))
            paths += [other for other in named if other not in paths][: _MAX_FILES - len(paths)]
            if _IMPORT.sub("", text).strip():
                yield Document(self._reader.name(path), text)


def _distinct(documents: list[Document]) -> list[Document]:
    """The documents without duplicates. Spacing, and naming AGENTS.md or CLAUDE.md, do not count as differences."""
    first: dict[str, Document] = {}
    for document in documents:
        first.setdefault(" ".join(document.text.replace(*NAMES).split()), document)
    return [*first.values()]
