"""The files that a search covers."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.config.own_files import is_in_own_folder
from jchatmind_tui.tools.listing import Selection
from jchatmind_tui.workspace.boundary import Boundary, SecretFinder
from jchatmind_tui.workspace.listing import Listing


class FileGroup(NamedTuple):
    """Regular files that follow one another in a search, by their real paths."""

    paths: list[str]
    secrets: set[str]
    """The paths among them that are secret by their names."""
    whole_folder: str = ""
    """A folder that holds these files, and no other file that must not be read. Empty if there is none."""


class SearchedFiles:
    """The files to search. A link is followed only if a glob chose it; its target is searched under its own name."""

    def __init__(self, selection: Selection, boundary: Boundary) -> None:
        self._selection = selection
        self._boundary = boundary
        self._secret_finder = SecretFinder(boundary)
        self.chosen_by_glob: set[str] = set()

    def groups(self) -> Iterator[FileGroup]:
        """Each file once, in the order of the walk."""
        for listing in self._selection.walked():
            if self._selection.glob and any(entry.is_symlink() for entry in listing.entries):
                yield self._targets_in(listing)
            else:
                yield self._files_in(listing)
        yield from map(self._targets_in, self._selection.named())

    def _files_in(self, listing: Listing) -> FileGroup:
        """The regular files among the entries of a folder that is not behind a link."""
        files = [entry for entry in listing.entries if entry.is_file(follow_symlinks=False)]
        secrets = self._secret_finder.secrets_among(listing.folder, files)
        is_whole = listing.has_every_file and not secrets
        return FileGroup(self._unseen([entry.path for entry in files]), secrets, listing.folder if is_whole else "")

    def _targets_in(self, listing: Listing) -> FileGroup:
        """The regular files that the entries lead to, as far as tools may read them."""
        targets = dict.fromkeys(Path(os.path.realpath(entry.path)) for entry in listing.entries)
        files = [target for target in targets if self._is_allowed(target) and os.path.isfile(target)]
        secrets = {str(file) for file in files if self._boundary.is_secret(file)}
        return FileGroup(self._unseen([str(file) for file in files]), secrets)

    def _is_allowed(self, path: Path) -> bool:
        is_denied = self._boundary.denied.against_reading(path)
        return self._boundary.contains(path) and not is_denied and not is_in_own_folder(path)

    def _unseen(self, paths: list[str]) -> list[str]:
        """The paths that have not been given yet. Only a glob, through links, can lead to a file twice."""
        if not self._selection.glob:
            return paths
        unseen = [path for path in paths if path not in self.chosen_by_glob]
        self.chosen_by_glob.update(unseen)
        return unseen
