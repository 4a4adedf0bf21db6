"""Telling caches and bulk output from the user's own files. Nothing that git tracks is either."""

import os
from pathlib import Path

from jchatmind_tui.changes.layers.caches import has_cache_name, is_tagged_cache
from jchatmind_tui.changes.records import BUILD_FOLDERS
from jchatmind_tui.workspace.git import is_tracked
from jchatmind_tui.workspace.shell.layer import Layer

_INSTALLED_FOLDERS = ("node_modules", ".venv")
_MARKS_OF_INSTALLED = ("pyvenv.cfg", "conda-meta")


class FolderKinds:
    """Judges the paths that one command wrote to."""

    def __init__(self, root: Path, layer: Layer) -> None:
        self._root = root
        self._layer = layer

    def is_named_cache(self, path: str) -> bool:
        return has_cache_name(path) and not self._is_tracked(path)

    def is_tagged_cache(self, path: str) -> bool:
        return is_tagged_cache(path, [self._layer.upper, self._layer.caches]) and not self._is_tracked(path)

    def is_bulk_output(self, folder: str, *, is_ignored: bool) -> bool:
        """Whether a folder holds installed or built files."""
        name = os.path.basename(folder)
        is_new = not os.path.lexists(folder)
        marked = f"{self._layer.upper}{folder}" if is_new else folder
        has_mark = any(os.path.exists(f"{marked}/{mark}") for mark in _MARKS_OF_INSTALLED)
        # Any other ignored folder that is there already may hold the user's own files.
        is_output = is_ignored and (is_new or name in BUILD_FOLDERS)
        if name in _INSTALLED_FOLDERS or has_mark or is_output:
            return not self._is_tracked(folder)
        return self.is_tagged_cache(folder)

    def _is_tracked(self, path: str) -> bool:
        return os.path.lexists(path) and is_tracked(Path(path), self._root)
