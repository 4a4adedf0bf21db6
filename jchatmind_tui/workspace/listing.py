"""Walking the project as git sees it."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from jchatmind_tui.config.own_files import is_in_own_folder, read_bytes
from jchatmind_tui.workspace.boundary import Boundary

CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
# Files that mark a folder of installed or built things.
MARKS_OF_GENERATED = {"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"}
ALWAYS_SKIPPED = {".git", "node_modules", ".venv", *CACHES}
KERNEL_FOLDERS = ("/proc", "/sys", "/dev")
_MAX_RULE_BYTES = 1 << 20

Matcher = Callable[[str], bool | None]
Rules = tuple[tuple[int, Matcher], ...]
"""Each ignore file, with the length of its folder's path. The deepest comes last."""


def walk(
    boundary: Boundary,
    folder: Path,
    *,
    recursive: bool = True,
    on_ignored: Callable[[os.DirEntry[str]], None] = lambda _: None,
) -> Iterator[os.DirEntry[str]]:
    """What is under `folder` and neither ignored nor denied, in name order. Links are listed and never followed."""
    pending = [(str(folder), rules_above(boundary, folder))]
    while pending:
        current, inherited = pending.pop()
        rules = inherited + rules_in(current)
        folders = []
        for entry in sorted(entries_of(current), key=lambda entry: entry.name):
            if boundary.denied.against_reading(entry.path):
                continue
            if is_ignored(entry, rules):
                on_ignored(entry)
                continue
            yield entry
            if recursive and is_folder(entry):
                folders.append((entry.path, rules))
        pending += reversed(folders)


def entries_in(folder: str, rules: Rules) -> list[os.DirEntry[str]]:
    """The entries of a folder that are not ignored, in name order."""
    kept = (entry for entry in entries_of(folder) if not is_ignored(entry, rules))
    return sorted(kept, key=lambda entry: entry.name)


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    """All that is in a folder. The product's own folders and the kernel's look empty, so no walk enters them."""
    if folder in KERNEL_FOLDERS or is_in_own_folder(Path(folder)):
        return []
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


def _parse(path: str) -> Matcher:
    try:
        return _compile_rules(read_bytes(path, _MAX_RULE_BYTES).decode("utf-8-sig", "surrogateescape"))
    except OSError:
        return _compile_rules("")


@lru_cache(1024)
def _compile_rules(text: str) -> Matcher:
    """A matcher for an ignore file. It caches its results, since the project is walked around every command."""
    spec = GitIgnoreSpec.from_lines(filter(_is_pattern, re.split(r"\r\n?|\n", text)))
    return cache(lambda path: spec.check_file(path).include)


def _is_pattern(line: str) -> bool:
    """Whether a line is a valid pattern. Git skips an invalid line; pathspec would refuse the whole file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def is_ignored_path(path: str, rules: Rules, *, is_folder: bool) -> bool:
    """Whether a file or folder at this path would be ignored. It need not exist."""
    return os.path.basename(path) in ALWAYS_SKIPPED or _rules_ignore(f"{path}/" if is_folder else path, rules)


def is_ignored(entry: os.DirEntry[str], rules: Rules) -> bool:
    if entry.name in ALWAYS_SKIPPED:
        return True
    path = f"{entry.path}/" if is_folder(entry) else entry.path
    return _rules_ignore(path, rules)


def _rules_ignore(path: str, rules: Rules) -> bool:
    for skip, matcher in reversed(rules):
        ignored = matcher(path[skip:])
        if ignored is not None:
            return ignored
    return False
