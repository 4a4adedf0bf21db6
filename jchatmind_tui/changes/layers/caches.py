"""The caches of previewed commands. They lie over the project in the sandbox, and never reach the user's disk."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from jchatmind_tui.workspace.listing import CACHES, is_folder
from jchatmind_tui.workspace.shell.folders import remove_tree
from jchatmind_tui.workspace.shell.layer import Layer, copy_folders, is_opaque
from jchatmind_tui.workspace.signatures import signature_of

_NAMES = {*CACHES, ".hypothesis", ".gradle", ".parcel-cache", ".turbo", ".eslintcache", ".nyc_output", ".coverage"}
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
            os.utime(f"{layer.caches}{path}", follow_symlinks=False)


def prune(layer: Layer) -> None:
    """Drop the caches that would hide the truth: their folder is gone from the project, or the user's own is newer."""
    pending = [str(top) for top in layer.tops]
    while pending:
        folder = pending.pop()
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(f"{layer.caches}{folder}")):
                path = f"{folder}/{entry.name}"
                if has_cache_name(path) or is_tagged_cache(path, [layer.caches]):
                    if _latest_change(path) > entry.stat(follow_symlinks=False).st_ctime_ns:
                        remove_tree(entry.path)
                elif entry.is_dir(follow_symlinks=False) and _is_folder(path) and not is_opaque(entry.path):
                    os.chmod(entry.path, os.stat(path).st_mode)
                    pending.append(path)
                else:
                    remove_tree(entry.path)


def _latest_change(path: str, depth: int = 2) -> int:
    """The last time at which a folder, or one near its top, got or lost an entry. 0 if it does not exist."""
    signature = signature_of(path)
    inner = [entry.path for entry in os.scandir(path) if is_folder(entry)] if depth and _is_folder(path) else []
    return max([signature.changed_ns if signature else 0, *(_latest_change(one, depth - 1) for one in inner)])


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
