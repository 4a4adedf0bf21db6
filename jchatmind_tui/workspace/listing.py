"""Walking the project, without what its ignore files name."""

import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.config.own_files import is_in_own_folder, own_folder_test, read_bytes
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.ignore_file import IgnoreFile

CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
# Files that mark a folder of installed or built things.
MARKS_OF_GENERATED = {"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"}
ALWAYS_SKIPPED = {".git", "node_modules", ".venv", *CACHES}
_SKIPPED_NAMES = {*ALWAYS_SKIPPED, "venv"}
KERNEL_FOLDERS = ("/proc", "/sys", "/dev")
_MAX_RULE_BYTES = 1 << 20

Rules = tuple[tuple[int, IgnoreFile], ...]
"""Each ignore file, with the length of its folder's path. The deepest comes last."""


class Listing(NamedTuple):
    """The entries that were chosen from one folder, in name order."""

    folder: str
    entries: list[os.DirEntry[str]]
    has_every_file: bool
    """Whether nothing but folders was left out."""

    def without(self, left_out: list[os.DirEntry[str]]) -> "Listing":
        if not left_out:
            return self
        names = {entry.name for entry in left_out}
        kept = [entry for entry in self.entries if entry.name not in names]
        return Listing(self.folder, kept, self.has_every_file and all(map(is_folder, left_out)))


def walk(
    boundary: Boundary,
    folder: Path,
    *,
    recursive: bool = True,
    on_ignored: Callable[[os.DirEntry[str]], None] = lambda _: None,
) -> Iterator[os.DirEntry[str]]:
    """What is under `folder` and neither ignored nor denied, in name order. Links are listed and never followed."""
    for listing in walk_folders(boundary, folder, on_ignored=on_ignored):
        yield from listing.entries
        if not recursive:
            return


def walk_folders(
    boundary: Boundary, folder: Path, *, on_ignored: Callable[[os.DirEntry[str]], None]
) -> Iterator[Listing]:
    """What `walk` gives, a folder at a time."""
    is_own = own_folder_test()
    pending = [(str(folder), rules_above(boundary, folder))]
    while pending:
        current, rules = pending.pop()
        if current in KERNEL_FOLDERS or is_own(current):
            continue
        listing = Listing(current, sorted(_scan(current), key=attrgetter("name")), has_every_file=True)
        names = [entry.name for entry in listing.entries]
        if ".gitignore" in names or ".git" in names:
            rules += rules_in(current)
        if boundary.denied:
            listing = listing.without([each for each in listing.entries if boundary.denied.against_reading(each.path)])
        if _may_ignore_any(current, names, rules):
            ignored = [entry for entry in listing.entries if is_ignored(entry, rules)]
            for entry in ignored:
                on_ignored(entry)
            listing = listing.without(ignored)
        yield listing
        pending += [(entry.path, rules) for entry in reversed(listing.entries) if entry.is_dir(follow_symlinks=False)]


def _may_ignore_any(folder: str, names: list[str], rules: Rules) -> bool:
    """False if none of these names in the folder is ignored. It is much faster than `is_ignored` for each."""
    joined = "/".join([folder, *names])
    return not _SKIPPED_NAMES.isdisjoint(names) or any(file.may_apply_to(joined[skip:]) for skip, file in rules)


def entries_in(folder: str, rules: Rules) -> list[os.DirEntry[str]]:
    """The entries of a folder that are not ignored, in name order."""
    kept = (entry for entry in entries_of(folder) if not is_ignored(entry, rules))
    return sorted(kept, key=lambda entry: entry.name)


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    """All that is in a folder. The product's own folders and the kernel's look empty, so no walk enters them."""
    if folder in KERNEL_FOLDERS or is_in_own_folder(Path(folder)):
        return []
    return _scan(folder)


def _scan(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def files_under(boundary: Boundary, folder: Path) -> Iterator[Path]:
    """The regular files below a folder that are not ignored."""
    return (Path(entry.path) for entry in walk(boundary, folder) if entry.is_file(follow_symlinks=False))


def is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False)


def rules_above(boundary: Boundary, folder: Path) -> Rules:
    """The rules of the folders above, up to the top of the repository or else of the project."""
    lineage = [folder, *folder.parents]
    top = next((path for path in lineage if (path / ".git").exists()), None)
    above = [p for p in folder.parents if (p.is_relative_to(top) if top else boundary.contains(p))]
    rules = tuple(rule for path in reversed(above) for rule in rules_in(str(path)))
    # Whoever names an ignored folder wants to see into it.
    return () if _rules_ignore(f"{folder}/", rules) else rules


def rules_in(folder: str) -> Rules:
    """The rules from a folder's own ignore files."""
    paths = (f"{folder}/.git/info/exclude", f"{folder}/.gitignore")
    return tuple((len(folder.rstrip("/")) + 1, _parse(path)) for path in paths if os.path.isfile(path))


def _parse(path: str) -> IgnoreFile:
    try:
        return _compile_rules(read_bytes(path, _MAX_RULE_BYTES).decode("utf-8-sig", "surrogateescape"))
    except OSError:
        return _compile_rules("")


@lru_cache(1024)
def _compile_rules(text: str) -> IgnoreFile:
    return IgnoreFile(text)


def is_ignored_path(path: str, rules: Rules, *, is_folder: bool) -> bool:
    """Whether a file or folder at this path would be ignored. It need not exist."""
    return _is_skipped(os.path.basename(path), path) or _rules_ignore(f"{path}/" if is_folder else path, rules)


def is_ignored(entry: os.DirEntry[str], rules: Rules) -> bool:
    if _is_skipped(entry.name, entry.path):
        return True
    path = f"{entry.path}/" if is_folder(entry) else entry.path
    return _rules_ignore(path, rules)


def _is_skipped(name: str, path: str) -> bool:
    """Whether an entry is left out whatever the rules say. A `venv` may also be a package of the user's."""
    return name in ALWAYS_SKIPPED or (name == "venv" and os.path.exists(f"{path}/pyvenv.cfg"))


def _rules_ignore(path: str, rules: Rules) -> bool:
    for skip, file in reversed(rules):
        ignored = file.ignores(path[skip:])
        if ignored is not None:
            return ignored
    return False
