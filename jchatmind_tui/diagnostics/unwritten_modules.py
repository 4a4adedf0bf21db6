"""Dropping the errors that Python's servers report only because a module is not on the disk yet."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from jchatmind_tui.core.findings import Diagnostic
from jchatmind_tui.workspace.review import FileReview
from jchatmind_tui.workspace.textfile import lines_of

_IMPORT = re.compile(r"\s*(from|import)\s")
_RELATIVE_IMPORT = re.compile(r"\bfrom\s*(\.+)\s*(?!import\b)([\w.]*)")
_IMPORT_OF_ALL = re.compile(r"\bimport\s*\*")
# ty has had two names for this error.
_MISSING_MODULE_CODES = ("import-not-found", "unresolved-import")
_UNDEFINED_NAME_CODES = ("unresolved-reference", "reportUndefinedVariable")
_SUFFIXES = (".py", ".pyi")


def without_false_errors(
    errors: Sequence[Diagnostic], file: FileReview, written: Sequence[FileReview]
) -> list[Diagnostic]:
    """Those of a file's errors that would remain once all the `written` files are on the disk. It reads the disk."""
    created = _module_names(written)
    lines = lines_of(file.text)
    kept = []
    misses_names = False
    for error in errors:
        line = "".join(lines[error.line - 1 : error.line])
        if _misses_new_module(error, line, created) or _misses_own_package(error, line, file):
            misses_names |= bool(_IMPORT_OF_ALL.search(line))
        else:
            kept.append(error)
    return [error for error in kept if not (misses_names and error.code in _UNDEFINED_NAME_CODES)]


def _module_names(files: Sequence[FileReview]) -> set[str]:
    """The names by which Python imports the modules and the packages that these changes create."""
    created = [file.change.path for file in files if not file.change.before and file.change.path.suffix in _SUFFIXES]
    return {path.parent.name if path.stem == "__init__" else path.stem for path in created}


def _misses_new_module(error: Diagnostic, line: str, names: set[str]) -> bool:
    """Whether an error is a failed import of one of these modules."""
    is_import = "import" in error.code.lower() or _IMPORT.match(line)
    return bool(is_import) and not names.isdisjoint(re.findall(r"\w+", error.message))


def _misses_own_package(error: Diagnostic, line: str, file: FileReview) -> bool:
    """Whether an error is a new file's relative import of a module that exists. ty knows no package for such a file."""
    relative = _RELATIVE_IMPORT.search(line)
    if file.change.before or error.code not in _MISSING_MODULE_CODES or not relative:
        return False
    dots, name = relative.groups()
    folders = file.change.path.parents
    return len(dots) <= len(folders) and (not name or _is_module(folders[len(dots) - 1].joinpath(*name.split("."))))


def _is_module(path: Path) -> bool:
    """Whether a path with no suffix names a package or a module on the disk."""
    return os.path.isdir(path) or any(os.path.isfile(f"{path}{suffix}") for suffix in _SUFFIXES)
