"""Instruction files, such as AGENTS.md and CLAUDE.md, the rules in `rules/` folders, and all that they import."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.config.folders import CLAUDE_FOLDER, PROJECT_FOLDER, claude_folder, config_folder
from jchatmind_tui.core.setup import SetupItem
from jchatmind_tui.core.text import listed
from jchatmind_tui.knowledge.documents import Document, DocumentReader, Source
from jchatmind_tui.knowledge.imports import imports_in
from jchatmind_tui.workspace.spelling import composed

_OVERRIDE = "AGENTS.override.md"
_SHARED = (_OVERRIDE, "AGENTS.md", "CLAUDE.md", f"{CLAUDE_FOLDER}/CLAUDE.md")
_FALLBACKS = ("QWEN.md", "GEMINI.md")
"""These are read only in a folder that has none of the shared files."""
_PERSONAL = "CLAUDE.local.md"
_ONLY_AN_IMPORT = re.compile(r"^@\S+\.\w+[ \t]*$", re.MULTILINE)
MAX_HOPS = 4
MAX_IMPORTS = 100


class InstructionFile(NamedTuple):
    """An instruction file or a rule, before its imports are read."""

    source: Source
    text: str
    patterns: tuple[str, ...] = ()
    """The globs of the files that it is for. With none, it always applies."""
    base: Path = Path()
    """The folder that the globs count from."""

    def applies_to(self, path: Path) -> bool:
        """Whether a glob matches this path or a folder above it."""
        from wcmatch import glob
        from wcmatch._wcparse import PatternLimitException

        written = [composed(re.sub(r"^(!?)\.?/", r"\1", pattern)).rstrip("/") for pattern in self.patterns]
        patterns = [*written, *(f"{pattern}/**" for pattern in written)]
        flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.NEGATE
        try:
            return glob.globmatch(composed(os.path.relpath(path, self.base)), patterns, flags=flags)
        except PatternLimitException:
            # A rule too many does less harm than one too few.
            return True


class Instructions:
    """The instruction files and the rules of the user and the project."""

    def __init__(self, reader: DocumentReader) -> None:
        self._reader = reader
        self.standing: list[Document] = []
        """The instructions that always apply: the user's, then the project's from the outermost folder inwards."""
        self._conditional: list[InstructionFile] = []

    def reload(self) -> None:
        files = list(self._users_files()) if self._reader.reads_user_files else []
        files += [file for folder in self._reader.folders for file in self._project_files(folder)]
        self._conditional = [file for file in files if file.patterns]
        self.standing = self._documents([file for file in files if not file.patterns], known=[])

    def for_files(self, names: Iterable[str]) -> list[Document]:
        """What applies to these files beside the standing instructions: their subfolders' own, and matching rules."""
        root = self._reader.boundary.root
        paths = [Path(name) for name in names]
        between = dict.fromkeys(up for path in paths if not path.is_absolute() for up in path.parents[::-1] if up.name)
        files = self._conditional + [file for folder in between for file in self._project_files(root / folder)]
        wanted = [file for file in files if not file.patterns or any(file.applies_to(root / path) for path in paths)]
        return self._documents(wanted, known=self.standing)

    def setup_items(self) -> list[SetupItem]:
        """Each file that is in use. This also reads the imports of the conditional rules."""
        items = [SetupItem("instructions", Path(name).name, name) for name, _ in self.standing]
        for rule in self._conditional:
            note = f"For files that match: {listed(rule.patterns)}"
            documents = self._documents([rule], known=self.standing)
            items += [SetupItem("instructions", Path(name).name, name, note=note) for name, _ in documents]
        return items

    def _users_files(self) -> Iterator[InstructionFile]:
        yield from self._read([Source("instructions", claude_folder() / "CLAUDE.md", True)])
        yield from self._read(self._chosen_in(Source("instructions", config_folder(), True)))
        places = self._reader.existing("instructions", [], [claude_folder() / "rules", config_folder() / "rules"])
        yield from self._rules(places, self._reader.boundary.root)

    def _project_files(self, folder: Path) -> Iterator[InstructionFile]:
        place = Source("instructions", folder, False)
        yield from self._read(self._chosen_in(place))
        rule_folders = [folder / top / "rules" for top in (CLAUDE_FOLDER, PROJECT_FOLDER)]
        yield from self._rules(self._reader.existing("instructions", rule_folders, []), folder)
        yield from self._read([place.at(folder / _PERSONAL)])

    def _chosen_in(self, folder: Source) -> list[Source]:
        """The shared instruction files of a folder, without those that another one replaces."""
        present = [name for name in (*_SHARED, *_FALLBACKS) if os.path.lexists(folder.path / name)]
        chosen = []
        for name in present:
            source = folder.at(folder.path / name)
            is_overridden = name == "AGENTS.md" and _OVERRIDE in present
            if is_overridden or (name in _FALLBACKS and present[0] in _SHARED):
                self._reader.ignore(source, f"{self._reader.name(folder.path / present[0])} is used instead.")
            else:
                chosen.append(source)
        return chosen

    def _read(self, sources: list[Source]) -> Iterator[InstructionFile]:
        return (InstructionFile(source, text) for source in sources if (text := self._reader.read(source)))

    def _rules(self, places: list[Source], base: Path) -> Iterator[InstructionFile]:
        sources = (source for place in places for source in self._reader.markdown_files(place))
        return filter(None, (self._read_rule(source, base) for source in sources))

    def _read_rule(self, source: Source, base: Path) -> InstructionFile | None:
        return self._reader.parse(
            source,
            ["paths"],
            lambda header: InstructionFile(
                source, header.body, tuple(header.items("paths", splits_at_spaces=False)), base
            ),
        )

    def _documents(self, files: list[InstructionFile], known: list[Document]) -> list[Document]:
        """The files with their imports, without any that says the same as an earlier or a known one."""
        first = {_essence(document.text): document for document in known}
        for source, text in (found for file in files for found in self._with_imports(file)):
            if not _ONLY_AN_IMPORT.sub("", text).strip():
                continue
            document = Document(self._reader.name(source.path), text)
            original = first.setdefault(_essence(text), document)
            if original.name != document.name:
                self._reader.ignore(source, f"It says the same as {original.name}.")
        return list(first.values())[len(known) :]

    def _with_imports(self, file: InstructionFile) -> Iterator[tuple[Source, str]]:
        """A file's text, and then that of each file which it imports, directly or not."""
        pending = [(file.source, file.text, 0)]
        seen = {file.source.path}
        for source, text, hops in pending:
            yield source, text
            imports = imports_in(text, source.path.parent)
            for name in imports.missing:
                self._reader.ignore(source, "There is no such file to import.", f"@{name}")
            for path in (Path(mention.path) for mention in imports.files):
                if path in seen:
                    continue
                seen.add(path)
                imported = source.at(path)
                if hops == MAX_HOPS:
                    self._reader.skip(imported, f"imports are followed for only {MAX_HOPS} hops.")
                elif len(pending) > MAX_IMPORTS:
                    self._reader.skip(imported, f"one file may bring in at most {MAX_IMPORTS} others.")
                else:
                    pending.append((imported, self._reader.read(imported), hops + 1))


def _essence(text: str) -> str:
    """A text without what copies differ in: their spacing, and whether they name AGENTS.md or CLAUDE.md."""
    return " ".join(text.replace("AGENTS.md", "CLAUDE.md").split())
