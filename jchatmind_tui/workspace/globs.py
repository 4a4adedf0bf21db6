"""Selecting files by a glob, written in any of the ways that people and models write one."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.spelling import as_on_disk, composed, spellings

_MAX_CHARACTERS = 2000
_MAX_EXPANSIONS = 2000
_WILDCARD = re.compile(r"[*?\[{(]")
# A comma, bar or space that is not inside brackets.
_LIST_SEPARATOR = re.compile(r"[,|;\s]+(?![^{(\[]*[})\]])")


class Glob:
    """A pattern, or a list of them, for the files below `folder`. One that starts with `!` excludes.

    A file matches if its path does, or that of a folder above it. Paths count from `folder` or from the project's top,
    and a pattern with no slash matches at any depth. Letter case and Unicode form are ignored.
    """

    def __init__(self, written: str, folder: Path, boundary: Boundary) -> None:
        if len(written) > _MAX_CHARACTERS:
            raise ToolError(f"That glob is over {_MAX_CHARACTERS} characters. Use a shorter one.")
        self._folder = folder
        self._boundary = boundary
        parts = [part for part in _LIST_SEPARATOR.split(written.strip()) if part]
        included = [part for part in parts if not part.startswith("!")]
        excluded = [part[1:] for part in parts if part.startswith("!")]
        # A name may hold a space or a comma, and so the whole is a pattern too.
        is_one_name = len(parts) > 1 and not excluded and not all(map(_WILDCARD.search, parts))
        if is_one_name and " " in written and "," not in written and "|" not in written:
            included = [written, *filter(self._exists, included)]
        elif is_one_name:
            included.append(written)
        self._patterns = [pattern for part in included or ["**"] for pattern in self._absolute_patterns(part)]
        self._matches = _compile(self._patterns, [p for part in excluded for p in self._absolute_patterns(part)])

    def matches(self, path: str) -> bool:
        return self._matches(composed(path))

    def named_places(self) -> list[Path]:
        """The paths that the patterns name before their first wildcard, even if they are ignored or are links."""
        places = (as_on_disk(Path(_literal_start(pattern))) for pattern in self._patterns)
        return [place for place in dict.fromkeys(places) if self._folder in place.parents and place.exists()]

    def _exists(self, name: str) -> bool:
        """Whether the name exists in the searched folder or in the project's root."""
        return any(os.path.lexists(base / name) for base in (self._folder, self._boundary.root))

    def _absolute_patterns(self, written: str) -> Iterator[str]:
        """Every absolute pattern that the written glob may mean, each also extended to all that is below it."""
        for spelling in dict.fromkeys(spellings(written)):
            for interpretation in _interpretations(composed(spelling)):
                for pattern in self._anchored(interpretation):
                    yield pattern
                    yield f"{pattern}/**"

    def _anchored(self, pattern: str) -> Iterator[str]:
        """The pattern made absolute against each folder that it may be relative to."""
        root = self._boundary.root
        pattern = os.path.expanduser(pattern).rstrip("/")
        for top in (root, *self._boundary.added):
            if pattern.startswith(f"{top}/"):
                yield _below(top, pattern.removeprefix(f"{top}/"))
        if "/" not in pattern or pattern.startswith("{"):
            yield _below(self._folder, f"**/{pattern}")
        yield _below(self._folder, pattern)
        yield _below(root, pattern)
        yield _below(root, pattern.removeprefix(f"{root.name}/"))


def _interpretations(pattern: str) -> Iterator[str]:
    """A pattern, and what else may be meant by it."""
    yield pattern
    # `src/**.py`
    yield re.sub(r"(?<![^/])\*\*(?=[^/*])", "**/*", pattern)
    # `app/[id]/page.tsx`, in which the brackets are part of a name
    yield pattern.replace("[", "\\[")
    # `*.{js, ts}` and `*.{py}`
    yield re.sub(r"\{([^{},]*)\}", r"\1", re.sub(r", +", ",", pattern))
    # `*.(js|ts)`
    yield re.sub(r"(?<![@*+?!])\((?=[^()]*\|)", "@(", pattern)
    # `.py` and `py`
    if re.fullmatch(r"\.?\w+", pattern):
        yield f"*.{pattern.removeprefix('.')}"


def _below(folder: Path, pattern: str) -> str:
    """The pattern joined to the folder, whose own glob characters are escaped."""
    from wcmatch import glob

    return os.path.normpath(f"{glob.escape(composed(str(folder)))}/{pattern.lstrip('/')}")


def _literal_start(pattern: str) -> str:
    """The path with which a pattern begins, up to the first name that has a wildcard."""
    names = takewhile(lambda name: not _WILDCARD.search(re.sub(r"\\.", "", name)), pattern.split("/"))
    return re.sub(r"\\(.)", r"\1", "/".join(names))


def _compile(included: list[str], excluded: list[str]) -> Callable[[str], bool]:
    """A case-insensitive test of whether a path matches an included pattern and no excluded one."""
    from wcmatch import glob
    from wcmatch._wcparse import PatternLimitException

    flags = glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB | glob.DOTGLOB | glob.IGNORECASE
    try:
        patterns = list(dict.fromkeys(included))
        wanted, unwanted = glob.translate(patterns, flags=flags, limit=_MAX_EXPANSIONS, exclude=excluded or None)
    except PatternLimitException:
        raise ToolError("That glob has too many alternatives. Use a simpler one.") from None
    # One expression is several times faster than wcmatch's own matcher, and a search tries every file.
    exclusions = "".join(f"(?!{expression})" for expression in unwanted)
    expression = re.compile(f"{exclusions}(?:{'|'.join(wanted)})")
    return lambda path: expression.fullmatch(path) is not None
