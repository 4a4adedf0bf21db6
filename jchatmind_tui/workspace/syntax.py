"""Noticing an edit that breaks a file which parsed before."""

import json
import subprocess
import sys
import tomllib
from collections.abc import Callable

from jchatmind_tui.core.decoding import decode
from jchatmind_tui.core.proposals import FileChange

_MAX_BYTES = 2 << 20
_PYTHON_CHECK = """
import json, symtable, sys
try:
    symtable.symtable(sys.stdin.buffer.read().decode(), "", "exec")
except SyntaxError as error:
    print(json.dumps([error.msg, error.lineno]))
"""


def _parse_python(source: str) -> None:
    """Raise `SyntaxError` for bad Python. The parser would hold up every thread, so it runs in another process."""
    process = subprocess.run([sys.executable, "-ISc", _PYTHON_CHECK], input=source.encode(), capture_output=True)
    if process.stdout:
        message, line = json.loads(process.stdout)
        raise SyntaxError(message, ("", line, 0, ""))


_PARSERS: dict[str, Callable[[str], object]] = {
    ".py": _parse_python,
    ".pyi": _parse_python,
    ".pyw": _parse_python,
    **dict.fromkeys((".json", ".ipynb", ".geojson", ".webmanifest", ".arb"), json.loads),
    ".toml": tomllib.loads,
}


def syntax_error(change: FileChange) -> str:
    """A sentence on what the change breaks, or nothing."""
    parse = _PARSERS.get(change.path.suffix.lower())
    before = change.before
    after = change.after
    if not (parse and before and after) or max(len(before.data), len(after.data)) > _MAX_BYTES:
        return ""
    problem = _parse_error(parse, after.data, change.encoding)
    if not problem or _parse_error(parse, before.data, change.encoding):
        return ""
    return f"This breaks the syntax of {change.name}: {problem}."


def _parse_error(parse: Callable[[str], object], data: bytes, encoding: str) -> str:
    """Why the data cannot be decoded or parsed, or "" if it can."""
    try:
        parse(decode(data, encoding).text)
    except SyntaxError as error:
        return f"{error.msg} (line {error.lineno})"
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error)
    return ""
