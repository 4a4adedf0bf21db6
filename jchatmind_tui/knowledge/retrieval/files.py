"""The files that may be indexed: those in the allowed folders that are neither ignored nor secret."""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.knowledge.retrieval.index import Versions
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.files import read_state
from jchatmind_tui.workspace.listing import Rules, entries_in, is_folder, rules_above, rules_in
from jchatmind_tui.workspace.signatures import Signature, has_settled, signature_of
from jchatmind_tui.workspace.textfile import TextFile

MAX_FILE_BYTES = 1 << 20
MAX_FILES = 50_000


class _Folder(NamedTuple):
    signature: Signature | None
    """None if the folder changed too recently for its signature to be trusted."""
    inherited: Rules
    rules: Rules
    may_have_rules: bool
    """Ignore rules can change while the folder's signature stays the same."""
    files: list[str]
    folders: list[str]


class Files:
    """The files to index, keyed by full path. Each query checks for changes, so folder listings are cached."""

    def __init__(self, boundary: Boundary, document_dirs: tuple[Path, ...], encoding: str) -> None:
        self._encoding = encoding
        # Part of each file's version, so that all are read again when the setting changes.
        self._encoding_number = zlib.crc32(encoding.encode())
        self._boundary = boundary
        self._document_dirs = document_dirs
        self._folders: dict[str, _Folder] = {}
        self._dotenv = ""
        self.notes: list[str] = []
        """Notes on what the last scan had to leave out."""

    def versions(self, check_open: Callable[[], None]) -> Versions:
        """Scan the folders, and return the version of each file that may be indexed."""
        notes = [f"The document folder {path} does not exist." for path in self._document_dirs if not path.is_dir()]
        versions: Versions = {}
        for folder in self._walk():
            check_open()
            for path in folder.files:
                signature = signature_of(path)
                if signature and signature.size <= MAX_FILE_BYTES:
                    versions[path] = hash((signature, self._encoding_number)) if has_settled(signature) else None
            if len(versions) > MAX_FILES:
                versions = dict(islice(versions.items(), MAX_FILES))
                notes.append(f"Only the first {MAX_FILES:,} files are indexed. Use search for the rest.")
                break
        self.notes = notes
        return versions

    def read(self, key: str) -> tuple[str, str]:
        """A file's display name and its text. The text is empty if the file is binary or unreadable."""
        name = self._boundary.name(Path(key))
        with suppress(ToolError):
            state = read_state(Path(key), name)
            if state and not _is_plainly_binary(state.data):
                return name, TextFile(name, state.data, self._encoding).text
        return name, ""

    def _walk(self) -> Iterator[_Folder]:
        # Whatever `.env` links to is secret too, so the cached listings may be wrong.
        dotenv = os.path.realpath(self._boundary.root / ".env")
        known = self._folders if dotenv == self._dotenv else {}
        self._folders = {}
        self._dotenv = dotenv
        tops = map(os.path.realpath, (self._boundary.root, *self._boundary.added, *self._document_dirs))
        pending = [(top, rules_above(self._boundary, Path(top))) for top in tops][::-1]
        while pending:
            path, inherited = pending.pop()
            if path not in self._folders:
                folder = self._listed(path, inherited, known.get(path))
                self._folders[path] = folder
                pending += [(inner, folder.rules) for inner in reversed(folder.folders)]
                yield folder

    def _listed(self, path: str, inherited: Rules, known: _Folder | None) -> _Folder:
        signature = signature_of(path)
        is_same = known and (known.signature, known.inherited) == (signature, inherited)
        if known and is_same and (not known.may_have_rules or known.rules == inherited + rules_in(path)):
            return known
        trusted = signature if has_settled(signature) else None
        rules = inherited + rules_in(path)
        denied = self._boundary.denied
        entries = [entry for entry in entries_in(path, rules) if not denied.against_reading(entry.path)]
        return _Folder(
            trusted,
            inherited,
            rules,
            may_have_rules=any(os.path.lexists(f"{path}/{name}") for name in (".gitignore", ".git")),
            files=[entry.path for entry in entries if self._is_allowed(entry)],
            folders=[entry.path for entry in entries if is_folder(entry)],
        )

    def _is_allowed(self, entry: os.DirEntry[str]) -> bool:
        # SQLite cannot hold a name that is not UTF-8.
        is_text = entry.path.encode(errors="replace").decode() == entry.path
        return is_text and entry.is_file(follow_symlinks=False) and not self._boundary.is_secret(Path(entry.path))


def _is_plainly_binary(data: bytes) -> bool:
    """A quick test that avoids guessing an encoding. UTF-16 text has zero bytes too, but not three in a row."""
    return b"\0\0\0" in data[:4096]
