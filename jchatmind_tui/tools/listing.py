"""list_dir, and the choice of files that it shares with search."""

import os
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.core.text import counted, listed
from jchatmind_tui.tools.definition import tool
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.workspace.files import Workspace
from jchatmind_tui.workspace.globs import Glob
from jchatmind_tui.workspace.listing import CACHES, Listing, entries_of, is_folder, walk, walk_folders

MAX_ENTRIES = 500
_MAX_SKIPPED_NAMED = 5
_SECONDS_FOR_IGNORED = 2


@tool(kind="search", aliases="ls list dir list_files list_directory glob find_files")
def list_dir(
    workspace: Workspace,
    limits: ToolLimits,
    /,
    path: str = ".",
    pattern: str = "",
) -> ToolOutput:
    """List a folder, or all files below it that match a pattern like *.py."""
    selection = Selection(workspace, path, pattern)
    if not selection.place.is_dir():
        raise ToolError(f"{path} is a file, not a folder. read_file shows it.")
    entries = selection.entries() if selection.glob else selection.children()
    shown, has_more = first_that_fit(map(selection.name_of, entries), MAX_ENTRIES, limits.characters)
    lines = list(shown)
    if has_more:
        lines.append("[There are more. Narrow the path or the pattern.]")
    if not shown:
        lines.append(f"Nothing matches {selection.pattern}." if selection.glob else "The folder has nothing to list.")
        lines += [f"[{note}]" for note in selection.notes_on_skipped()]
    return ToolOutput("\n".join(lines), counted(len(shown), "entry", "entries"))


class Selection:
    """The files that a call's `path` and glob choose, and a record of what was skipped."""

    def __init__(self, workspace: Workspace, path: str, pattern: str) -> None:
        self._workspace = workspace
        self._boundary = workspace.boundary
        self.place = workspace.locate(path)
        self.pattern = pattern.strip()
        if not self.place.exists() and not self.pattern and any(wildcard in path for wildcard in "*?{"):
            self.place = self._boundary.root
            self.pattern = path
        if not self.place.exists():
            raise workspace.missing(self.place)
        if not os.access(self.place, os.R_OK):
            raise ToolError(f"{path} cannot be read: permission denied.")
        self.glob = Glob(self.pattern, self.place, self._boundary) if self.pattern else None
        self._ignored: list[os.DirEntry[str]] = []
        self._not_entered: list[os.DirEntry[str]] = []

    def children(self) -> Iterator[os.DirEntry[str]]:
        """The direct entries of the folder, without the ignored ones."""
        return walk(self._boundary, self.place, recursive=False, on_ignored=self._ignored.append)

    def entries(self) -> Iterator[os.DirEntry[str]]:
        """Each file, folder and link that is chosen. What the glob names is included even if it is ignored."""
        seen: set[str] = set()
        for listing in chain(self.walked(), self.named()):
            yield from (entry for entry in listing.entries if entry.path not in seen)
            seen.update(entry.path for entry in listing.entries)

    def walked(self) -> Iterator[Listing]:
        """The chosen entries that are neither ignored nor behind a link, a folder at a time."""
        return map(self._matching, self._walk(self.place))

    def named(self) -> Iterator[Listing]:
        """The chosen entries in places that `walked` has skipped, but that the glob names outright."""
        return map(self._matching, self._in_named_places())

    def name_of(self, entry: os.DirEntry[str]) -> str:
        """An entry's display name, with a trailing slash for a folder."""
        return self._boundary.name(Path(entry.path)) + ("/" if is_folder(entry) else "")

    def notes_on_skipped(self) -> list[str]:
        """Notes on the skipped paths that might have matched, for a result that would otherwise be empty."""
        deadline = time.monotonic() + _SECONDS_FOR_IGNORED
        candidates = (entry for entry in self._ignored if entry.name not in (".git", *CACHES))
        ignored = [self.name_of(entry) for entry in candidates if self._may_hold_a_match(entry, deadline)]
        not_entered = [self.name_of(entry) for entry in self._not_entered]
        notes = []
        if ignored:
            notes.append(
                f"Left out as ignored: {listed(ignored, _MAX_SKIPPED_NAMED)}. Give one as `path` to look there."
            )
        if not_entered:
            notes.append(f"Links and unreadable folders were not entered: {listed(not_entered, _MAX_SKIPPED_NAMED)}.")
        return notes

    def _matches(self, path: str) -> bool:
        return self.glob is None or self.glob.matches(path)

    def _matching(self, listing: Listing) -> Listing:
        if self.glob is None:
            return listing
        return listing.without([entry for entry in listing.entries if not self.glob.matches(entry.path)])

    def _walk(self, folder: Path) -> Iterator[Listing]:
        """Walk the folder, and note the ignored entries and the linked or unreadable folders that are not entered."""
        for listing in walk_folders(self._boundary, folder, on_ignored=self._ignored.append):
            others = [entry for entry in listing.entries if not entry.is_file(follow_symlinks=False)]
            self._not_entered += filter(_cannot_be_entered, others)
            yield listing

    def _in_named_places(self) -> Iterator[Listing]:
        """The entries in places that the walk skipped but the glob names outright, if they are inside the boundary."""
        skipped_paths = [Path(entry.path) for entry in self._ignored + self._not_entered]
        for place in self.glob.named_places() if self.glob else ():
            is_new = any(place.is_relative_to(path) for path in skipped_paths)
            real = Path(os.path.realpath(place))
            is_denied = any(map(self._boundary.denied.against_reading, (place, real)))
            if not is_new or is_denied or not self._boundary.contains(real):
                continue
            if place.is_dir():
                self._ignored = [entry for entry in self._ignored if not place.is_relative_to(entry.path)]
                yield from self._walk(place)
            else:
                entries = [entry for entry in entries_of(str(place.parent)) if entry.name == place.name]
                yield Listing(str(place.parent), entries, has_every_file=False)

    def _may_hold_a_match(self, entry: os.DirEntry[str], deadline: float) -> bool:
        """Whether the entry or anything below it matches. True also if time runs out before that is known."""
        pending = [entry]
        while pending:
            entry = pending.pop()
            if self._matches(entry.path) or (is_folder(entry) and time.monotonic() > deadline):
                return True
            if is_folder(entry):
                pending += entries_of(entry.path)
        return False


def _cannot_be_entered(entry: os.DirEntry[str]) -> bool:
    """Whether the entry is a link to a folder, or a folder that may not be read."""
    if entry.is_symlink():
        return os.path.isdir(entry)
    return is_folder(entry) and not os.access(entry, os.R_OK)


def first_that_fit(lines: Iterable[str], max_lines: int, max_characters: int) -> tuple[list[str], bool]:
    """The first lines that fit both limits, and whether there were more."""
    shown: list[str] = []
    for line in lines:
        max_characters -= len(line) + 1
        if len(shown) == max_lines or (shown and max_characters < 0):
            return shown, True
        shown.append(line)
    return shown, False
