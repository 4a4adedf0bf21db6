"""Finding what a confined command must not see or write inside the folders that it otherwise may."""

import os
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.workspace.boundary import Boundary, has_secret_name
from jchatmind_tui.workspace.listing import ALWAYS_SKIPPED, entries_of, is_folder
from jchatmind_tui.workspace.signatures import until_it_changes

# Folders of installed or built things: large, and full of harmless .pem files that programs need.
MARKS_OF_GENERATED = {"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"}


class ProtectedPaths(NamedTuple):
    """The secrets and the git repositories in a project."""

    secrets: list[Path]
    """Secret files, and sockets, through which a command could reach out."""
    repositories: list[Path]


class _Folder(NamedTuple):
    secrets: list[str]
    repositories: list[str]
    folders: list[str]
    is_generated: bool


def protected_paths(boundary: Boundary) -> ProtectedPaths:
    """Ignored files are looked at too, since that is where secrets usually are."""
    found = ProtectedPaths([], [])
    pending = [str(folder) for folder in (boundary.root, *boundary.added)]
    tops = set(pending)
    while pending:
        folder = _look_into(path := pending.pop())
        if path in tops or not folder.is_generated:
            targets = (Path(os.path.realpath(secret)) for secret in folder.secrets)
            found.secrets.extend(filter(boundary.contains, targets))
            found.repositories.extend(map(Path, folder.repositories))
            pending += folder.folders
    return found


@until_it_changes
def _look_into(path: str) -> _Folder:
    entries = entries_of(path)
    folder = _Folder([], [], [], any(entry.name in MARKS_OF_GENERATED for entry in entries))
    for entry in entries:
        if entry.name == ".git" and not entry.is_symlink():
            folder.repositories.append(entry.path)
        elif is_folder(entry):
            if entry.name not in ALWAYS_SKIPPED:
                folder.folders.append(entry.path)
        elif has_secret_name(entry.path) or not (entry.is_symlink() or entry.is_file()):
            folder.secrets.append(entry.path)
    return folder
