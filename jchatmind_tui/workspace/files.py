"""The project's files as the tools see them, with a step's proposed changes laid on top."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from msgspec import structs
from rapidfuzz import fuzz, process

from jchatmind_tui.config.own_files import is_own_hard_link, open_file
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.proposals import FileChange, FileState
from jchatmind_tui.workspace.boundary import MAX_PATH_CHARACTERS, Boundary, OutsideError, OwnFileError
from jchatmind_tui.workspace.listing import files_under, walk
from jchatmind_tui.workspace.notebooks import is_notebook_name
from jchatmind_tui.workspace.seen import ReadTracker
from jchatmind_tui.workspace.spelling import as_on_disk, spellings
from jchatmind_tui.workspace.textfile import TextFile

MAX_FILE_BYTES = 16 << 20
_MAX_FILES_NAMED = 12
FILES_SEARCHED_FOR_A_NAME = 20_000
_UMASK = os.umask(0o022)
os.umask(_UMASK)
NEW_FILE_MODE = stat.S_IFREG | 0o666 & ~_UMASK


class TooLargeError(ToolError):
    """The file is past the size that is held in memory."""


def read_state(path: Path, name: str) -> FileState | None:
    """What is on disk at `path`, not following a final link."""
    try:
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            return FileState(os.readlink(bytes(path)), stat.S_IFLNK)
        if stat.S_ISDIR(status.st_mode):
            raise ToolError(f"{name} is a folder, not a file. list_dir shows what is in it.")
        if not stat.S_ISREG(status.st_mode):
            raise ToolError(f"{name} is a pipe, socket or device. Only regular files can be used.")
        if is_own_hard_link(status):
            raise OwnFileError(name)
        if status.st_size > MAX_FILE_BYTES:
            raise TooLargeError(
                f"{name} is {status.st_size >> 20} MB, and files over {MAX_FILE_BYTES >> 20} MB cannot be "
                "changed by these tools. Ask the user to do it."
            )
        with open_file(path, follow_link=False) as file:
            return FileState(file.read(), status.st_mode)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ToolError(f"Cannot open {name}: {error.strerror}.") from error


@dataclass(frozen=True)
class Workspace:
    """The project's files, read as if this step's proposed changes were already written."""

    boundary: Boundary
    encoding: str = ""
    """The encoding of the text files that have no byte-order mark. Empty to detect each one's."""
    seen: ReadTracker = field(default_factory=ReadTracker)
    proposed: dict[Path, FileChange] = field(default_factory=dict)
    temporary_file: Callable[[str], Path | None] = lambda _: None
    """Says where a file that sandboxed commands see in /tmp really is, if they have such a file."""

    def draft(self) -> "Workspace":
        """A view in which more proposals can be stacked without touching this one."""
        return replace(self, proposed=dict(self.proposed))

    def stack(self, change: FileChange) -> None:
        """Add a proposed change. Two changes to one file are merged into one."""
        earlier = self.proposed.get(change.path, change)
        source = (change.source or earlier.source) if change.after else None
        self.proposed[change.path] = structs.replace(change, before=earlier.before, source=source)

    def locate(self, written: str, *, follow: bool = True) -> Path:
        """The real path for a path that the model wrote. Unless `follow`, a final link is not followed."""
        meant = self._respelled(written)
        try:
            return self.boundary.resolve(meant) if follow else self.boundary.resolve_entry(meant)
        except OutsideError as error:
            hint = self._suggestion(written) or "Use a path relative to the project folder."
            raise OutsideError(f"{error} {hint}") from None

    def state(self, path: Path) -> FileState | None:
        """A file's content and mode with the proposed changes applied, or None if it does not exist."""
        if path in self.proposed:
            return self.proposed[path].after
        return read_state(path, self.boundary.name(path))

    def origin(self, path: Path) -> tuple[Path, FileState | None]:
        """The file on disk that `path` comes from, before this step's moves and edits."""
        change = self.proposed.get(path)
        if not change:
            return path, self.state(path)
        source = self.proposed.get(change.source or path, change)
        return source.path, source.before

    def existing(self, path: Path) -> FileState:
        """Like `state`, but raises `ToolError` if the file does not exist."""
        if state := self.state(path):
            return state
        raise self.missing(path)

    def text_file(self, path: Path) -> TextFile:
        return TextFile(self.boundary.name(path), self.existing(path).data, self.encoding_for(path))

    def encoding_for(self, path: Path) -> str:
        """The encoding setting for one file. Jupyter writes UTF-8, whatever the project's other files use."""
        return "" if is_notebook_name(path.name) else self.encoding

    def missing(self, path: Path) -> ToolError:
        """The error for a file that does not exist, with a hint about the files that do."""
        name = self.boundary.name(path)
        return ToolError(f"{name} does not exist. {self._suggestion(name) or self._overview()}")

    def change(
        self,
        path: Path,
        before: FileState | None,
        after: FileState | None,
        source: Path | None = None,
        encoding: str = "",
    ) -> FileChange:
        """A change that may be proposed. Raises `ToolError` if the file cannot be written."""
        name = self.boundary.name(path)
        self.boundary.check_writable(path)
        if before and after and not before.mode & stat.S_IWUSR:
            raise ToolError(f"{name} is read-only. Nothing was changed. Ask the user to make it writable.")
        pending = (other for other, change in self.proposed.items() if change.after)
        if any(other in path.parents or path in other.parents for other in pending):
            raise ToolError(f"{name} clashes with another write of this step: one is the other's folder.")
        return FileChange(path, name, before, after, source=source, encoding=encoding or self.encoding_for(path))

    def _respelled(self, written: str) -> str:
        """The first spelling of a path that exists. For a new file, its folders are spelled as they are on disk."""
        if "\0" in written or written.startswith("~") or len(written) > MAX_PATH_CHARACTERS:
            return written
        root = self.boundary.root
        paths = [as_on_disk(root / spelling) for spelling in spellings(written) if "\0" not in spelling]
        existing = (path for path in paths if path in self.proposed or os.path.lexists(path))
        in_a_known_folder = (path for path in paths if path.parent != root and os.path.isdir(path.parent))
        meant = next(existing, None) or next(in_a_known_folder, paths[0])
        return written if meant == root / written else str(meant)

    def _overview(self) -> str:
        """A hint that names real files. Without it, a model that invented one path will invent the next."""
        files = islice(files_under(self.boundary, self.boundary.root), _MAX_FILES_NAMED + 1)
        names = [self.boundary.name(path) for path in files]
        if 0 < len(names) <= _MAX_FILES_NAMED:
            return f"The project's files are: {', '.join(names)}. search finds text in them."
        return "search finds text in the project's files, and list_dir lists them."

    def _suggestion(self, written: str) -> str:
        entries = islice(walk(self.boundary, self.boundary.root), FILES_SEARCHED_FOR_A_NAME)
        paths = [Path(entry.path) for entry in entries if not entry.is_symlink()]
        wanted = written.replace("\\", "/").rstrip("/").rpartition("/")[2].casefold()
        names = [path.name.casefold() for path in paths]
        close = process.extract(wanted, names, scorer=fuzz.ratio, score_cutoff=75, limit=50)
        best = [self.boundary.name(paths[index]) for _, score, index in close if score == close[0][1]]
        best.sort(key=lambda name: -fuzz.ratio(name, written))
        return f"Did you mean {' or '.join(best[:3])}?" if best else ""
