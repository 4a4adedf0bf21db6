"""The user's own tools: the public decorator, and loading the files that use it."""

import contextlib
import inspect
import io
import re
import sys
import traceback
import types
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, overload

from jchatmind_tui.config.own_files import read_bytes
from jchatmind_tui.core.events import Noticed
from jchatmind_tui.core.proposals import digest_of
from jchatmind_tui.core.text import one_line, visible
from jchatmind_tui.tools import definition
from jchatmind_tui.tools.definition import HOW_TO_ANNOTATE, DefinitionError, Function, Tool

_VALID_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


@overload
def tool(function: Function, /) -> Tool: ...
@overload
def tool(*, changes: bool = False) -> Callable[[Function], Tool]: ...
def tool(function: Function | None = None, /, *, changes: bool = False) -> Tool | Callable[[Function], Tool]:
    """Make a tool of a typed function, plain or async. Its docstring tells the model what it is for.

    `@tool` says that it only reads, and it runs unasked. Each call of a `@tool(changes=True)` needs approval.
    """

    def decorate(function: Function) -> Tool:
        _check_signature(function)
        made = definition.tool(effect="act" if changes else "read")(function)
        return replace(made, source=Path(_code_of(function).co_filename).name)

    return decorate if function is None else decorate(function)


def _code_of(function: Function) -> types.CodeType:
    code: types.CodeType = inspect.unwrap(function).__code__
    return code


def _check_signature(function: Function) -> None:
    if not inspect.isroutine(inspect.unwrap(function)):
        raise DefinitionError("Only a function can be a tool. Write @tool or @tool(changes=True) above a def.")
    name = function.__name__
    if not _VALID_NAME.fullmatch(name):
        raise DefinitionError(f"Providers refuse the name {name}. Use at most 64 ASCII letters, digits and _.")
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise DefinitionError(f"`{parameter.name}` of {name} cannot be passed by name. Make it a plain parameter.")
        if parameter.annotation is parameter.empty:
            raise DefinitionError(f"`{parameter.name}` of {name} has no type. {HOW_TO_ANNOTATE}")


def load_tools(files: Iterable[Path], taken: Collection[str]) -> tuple[list[Tool], list[Noticed]]:
    """Load the user's tool files. A file with any problem gives a notice and no tools."""
    tools: list[Tool] = []
    notices: list[Noticed] = []
    for path in files:
        try:
            found = _tools_in(path)
            problem = _problem_with(found, {*taken, *(other.name for other in tools)})
        except (Exception, SystemExit) as error:
            found = []
            problem = _explain(error, path)
        if problem:
            notices.append(Noticed("file_skipped", {"file": visible(str(path)), "reason": visible(problem)}))
        else:
            tools += found
    return tools, notices


def _tools_in(path: Path) -> list[Tool]:
    """Run the Python file as a module and return the custom tools that it holds."""
    module = types.ModuleType(f"jchatmind_tools_{digest_of(bytes(path))[:12]}")
    vars(module).update(__file__=str(path), print=_print_to_files_only)
    # Dataclasses and postponed annotations look their module up by name.
    sys.modules[module.__name__] = module
    with _isolated_import():
        # Not importlib, which would prefer a cached .pyc to the source that the user trusted.
        exec(compile(read_bytes(path), str(path), "exec", dont_inherit=True), vars(module))
    return list(
        {id(value): value for value in vars(module).values() if isinstance(value, Tool) and value.source}.values()
    )


def _print_to_files_only(*values: object, file: Any = None, **options: Any) -> None:
    """A `print` that drops terminal output, since the terminal belongs to the screen or to the JSON output."""
    if file not in (None, sys.stdout, sys.stderr):
        print(*values, file=file, **options)


@contextlib.contextmanager
def _isolated_import() -> Iterator[None]:
    """Hide the standard streams from the code being loaded, and write no .pyc files."""
    before = sys.stdin, sys.stdout, sys.stderr, sys.dont_write_bytecode
    sys.stdin, sys.stdout, sys.stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8") for _ in range(3))
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.stdin, sys.stdout, sys.stderr, sys.dont_write_bytecode = before


def _problem_with(found: list[Tool], taken: set[str]) -> str:
    """Why a file's tools cannot be used, or "" if they can. Adds their names to `taken` as it checks them."""
    for candidate in found:
        if candidate.name in taken:
            line = _code_of(candidate.function).co_firstlineno
            return f"line {line}: There is already a tool {candidate.name}. Rename the function."
        taken.add(candidate.name)
    return "" if found else "It defines no tool. Put @tool above a function, or begin the file's name with _."


def _explain(error: BaseException, path: Path) -> str:
    """A message for an error in loading a tool file, with the line of that file where known."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename == str(path):
        lines = [error.lineno]
        message = error.msg
    if not isinstance(error, DefinitionError):
        cause = ": ".join(filter(None, [type(error).__name__, one_line(message, 300).rstrip(".")]))
        message = f"{cause}. Correct it and start again."
    return f"line {lines[-1]}: {message}" if lines else message
