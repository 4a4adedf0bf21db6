"""Noticing an edit that breaks a file which parsed before."""

import json
import symtable
import tomllib
import warnings
from collections.abc import Callable

from jchatmind_tui.core.decoding import decode
from jchatmind_tui.core.proposals import FileChange

_PARSERS: dict[str, Callable[[str], object]] = {
    # Not ast.parse, which holds up every thread three times as long, to build a tree that is not wanted.
    **dict.fromkeys((".py", ".pyi"), lambda source: symtable.symtable(source, "", "exec")),
    ".json": json.loads,
    ".toml": tomllib.loads,
}
_MOST_BYTES = 2 << 20


def breakage(change: FileChange) -> str:
    """A sentence on what the change breaks, or nothing."""
    parse, before, after = _PARSERS.get(change.path.suffix.lower()), change.before, change.after
    if not (parse and before and after) or max(len(before.data), len(after.data)) > _MOST_BYTES:
        return ""
    problem = _problem(parse, after.data)
    return (
        f"This breaks the syntax of {change.name}: {problem}." if problem and not _problem(parse, before.data) else ""
    )


def _problem(parse: Callable[[str], object], data: bytes) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            parse(decode(data).text)
    except SyntaxError as error:
        return f"{error.msg} (line {error.lineno})"
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error)
    return ""
