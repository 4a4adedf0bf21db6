"""The caches of previewed commands. They lie over the project in the sandbox, and never reach the user's disk."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from jchatmind_tui.workspace.listing import CACHES
from jchatmind_tui.workspace.shell.folders import remove_tree
from jchatmind_tui.workspace.shell.layer import Layer, copy_folders, is_opaque

_NAMES = {*CACHES, ".hypothesis", ".gradle", ".parcel-cache", ".turbo", ".eslintcache"}
_IN_NODE_MODULES = ("/node_modules/.cache", "/node_modules/.vite", "/node_modules/.vite-temp", "/node_modules/.tmp")


def has_cache_name(path: str) -> bool:
    return os.path.basename(path) in _NAMES or path.endswith(_IN_NODE_MODULES)


def is_tagged_cache(path: str, layers: Iterable[str]) -> bool:
    """Whether a folder is marked by `CACHEDIR.TAG`, in the project or, if it is not there, in one of these layers.

    So a command cannot turn a folder of the user's into a cache. A virtual environment may have the tag, and is none.
    """
    places = [path] if os.path.lexists(path) else [f"{layer}{path}" for layer in layers if layer]
    tagged = [place for place in places if os.path.isfile(f"{place}/CACHEDIR.TAG")]
    return bool(tagged) and not any(os.path.exists(f"{place}/pyvenv.cfg") for place in tagged)


def keep(layer: Layer, paths: Iterable[str]) -> None:
    """Move these caches from a command's layer to where later commands see them."""
    for path in map(Path, paths):
        top = next(top for top in layer.tops if top in path.parents)
        with contextlib.suppress(OSError):
            copy_folders(layer.caches, top, [path.parent])
            _merge(f"{layer.upper}{path}", f"{layer.caches}{path}")


def prune(layer: Layer) -> None:
    """Drop the caches whose folder is gone from the project, which would otherwise seem to be still there."""
    pending = [str(top) for top in layer.tops]
    while pending:
        folder = pending.pop()
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(f"{layer.caches}{folder}")):
                path = f"{folder}/{entry.name}"
                if has_cache_name(path) or is_tagged_cache(path, [layer.caches]):
                    continue
                if entry.is_dir(follow_symlinks=False) and _is_folder(path) and not is_opaque(entry.path):
                    os.chmod(entry.path, os.stat(path).st_mode)
                    pending.append(path)
                else:
                    remove_tree(entry.path)


def _merge(new: str, old: str) -> None:
    """Lay one entry of a layer over the same entry of another. Deletions stay in overlayfs's form."""
    if _is_folder(new) and _is_folder(old) and not is_opaque(new):
        for name in os.listdir(new):
            _merge(f"{new}/{name}", f"{old}/{name}")
    else:
        remove_tree(old)
        os.rename(new, old)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
