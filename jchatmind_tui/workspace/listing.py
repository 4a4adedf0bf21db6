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
ALWAYS_SKIPPED = {".git", "node_modules", ".venv", *CACHES}
_KERNEL_FOLDERS = ("/proc", "/sys", "/dev")
_MAX_RULE_BYTES = 1 << 20

Judge = Callable[[str], bool | None]
Rules = tuple[tuple[int, Judge], ...]
"""Each ignore file, with the length of its folder's path. The deepest comes last."""


def walk(
    boundary: Boundary,
    folder: Path,
    *,
    recursive: bool = True,
    on_ignored: Callable[[os.DirEntry[str]], None] = lambda _: None,
) -> Iterator[os.DirEntry[str]]:
    """What is under `folder` and not ignored, in name order. Links are listed and never followed."""
    pending = [(str(folder), rules_above(boundary, folder))]
    while pending:
        current, inherited = pending.pop()
        rules = inherited + rules_in(current)
        folders = []
        for entry in sorted(entries_of(current), key=lambda entry: entry.name):
            if is_ignored(entry, rules):
                on_ignored(entry)
                continue
            yield entry
            if recursive and is_folder(entry):
                folders.append((entry.path, rules))
        pending += reversed(folders)


def entries_in(folder: str, rules: Rules) -> list[os.DirEntry[str]]:
    kept = (entry for entry in entries_of(folder) if not is_ignored(entry, rules))
    return sorted(kept, key=lambda entry: entry.name)


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    """All that is in a folder. The product's own folders and the kernel's look empty, so no walk enters them."""
    if folder in _KERNEL_FOLDERS or is_in_own_folder(Path(folder)):
        return []
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def files_under(boundary: Boundary, folder: Path) -> Iterator[Path]:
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
    return () if _verdict(f"{folder}/", rules) else rules


def rules_in(folder: str) -> Rules:
    paths = (f"{folder}/.git/info/exclude", f"{folder}/.gitignore")
    return tuple((len(folder.rstrip("/")) + 1, _parse(path)) for path in paths if os.path.isfile(path))


def _parse(path: str) -> Judge:
    try:
        return _judge(read_bytes(path, _MAX_RULE_BYTES).decode("utf-8-sig", "surrogateescape"))
    except OSError:
        return _judge("")


@lru_cache(1024)
def _judge(text: str) -> Judge:
    """It remembers its verdicts, since the project is walked before and after every command."""
    spec = GitIgnoreSpec.from_lines(filter(_is_pattern, re.split(r"\r\n?|\n", text)))
    return cache(lambda path: spec.check_file(path).include)


def _is_pattern(line: str) -> bool:
    """Git passes over a line that it cannot read; pathspec would refuse the whole file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def is_ignored(entry: os.DirEntry[str], rules: Rules) -> bool:
    return entry.name in ALWAYS_SKIPPED or _verdict(entry.path + "/" * is_folder(entry), rules)


def _verdict(path: str, rules: Rules) -> bool:
    for skip, judge in reversed(rules):
        if (verdict := judge(path[skip:])) is not None:
            return verdict
    return False
