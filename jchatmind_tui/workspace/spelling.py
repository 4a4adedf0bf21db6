"""The ways in which people and models write a path that is not quite the one on disk."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from jchatmind_tui.workspace.listing import entries_of


def composed(text: str) -> str:
    """Text in Unicode's composed form. macOS writes `é` in names as two code points, and keyboards as one."""
    return unicodedata.normalize("NFC", text)


def spellings(written: str) -> Iterator[str]:
    """A path as it is written, and then without each decoration that it may have."""
    yield written
    bare = written.strip().strip("\"'`")
    if bare.startswith("file://"):
        bare = unquote(bare.removeprefix("file://"))
    yield bare
    yield bare.replace("\\ ", " ")
    yield bare.replace("\\", "/")
    yield bare.removeprefix("@")


def as_on_disk(path: Path) -> Path:
    """A path in which each name that exists in another Unicode form has the form that it has on disk."""
    if str(path).isascii() or os.path.lexists(path) or path.parent == path:
        return path
    folder = as_on_disk(path.parent)
    wanted = composed(path.name)
    names = (entry.name for entry in entries_of(str(folder)) if composed(entry.name) == wanted)
    return folder / next(names, path.name)


def twin_of(path: Path) -> Path | None:
    """An existing file or folder whose name differs from a new one's only in spacing, letter case or width."""
    while not os.path.lexists(path.parent):
        path = path.parent
    wanted = _normalized_name(path.name)
    twins = (entry for entry in entries_of(str(path.parent)) if _normalized_name(entry.name) == wanted)
    return next((Path(entry.path) for entry in twins if entry.name != path.name), None)


def _normalized_name(name: str) -> str:
    """The name with differences of case, Unicode form, spaces, invisible characters and `_` or `-` removed."""
    folded = unicodedata.normalize("NFKC", name).casefold().replace("_", "-")
    return "".join(character for character in folded if unicodedata.category(character) not in ("Zs", "Cf"))
