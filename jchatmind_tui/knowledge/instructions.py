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
    def __init__(self, reader: DocumentReader) -> None:
        self._reader = reader
        self.standing: list[Document] = []
        """The user's, then the project's from the outside in."""

    def reload(self) -> None:
        found = [*self._in(config_folder(), is_users=True)]
        found += [document for folder in self._reader.folders for document in self._in(folder, is_users=False)]
        self.standing = _distinct(found)

    def below(self, name: str) -> list[Document]:
        """Those of the subfolders that lead to this file, unless they repeat the standing ones."""
        root = self._reader.folders[-1]
        between = [root / folder for folder in Path(name).parents[::-1] if folder.name and not folder.is_absolute()]
        found = [document for folder in between for document in self._in(folder, is_users=False)]
        return _distinct(self.standing + found)[len(self.standing) :]

    def _in(self, folder: Path, *, is_users: bool) -> Iterator[Document]:
        """A line that is only `@path` brings in that file too."""
        paths = [folder / name for name in NAMES]
        for path in paths:
            text = self._reader.read(path, is_users=is_users)
            named = (Path(os.path.normpath(path.parent / os.path.expanduser(n))) for n in _IMPORT.findall(text))
            paths += [other for other in named if other not in paths][: _MAX_FILES - len(paths)]
            if _IMPORT.sub("", text).strip():
                yield Document(self._reader.name(path), text)


def _distinct(documents: list[Document]) -> list[Document]:
    """Two files that differ only in their spacing, or in naming themselves in a title, say the same."""
    first: dict[str, Document] = {}
    for document in documents:
        first.setdefault(" ".join(document.text.replace(*NAMES).split()), document)
    return [*first.values()]
