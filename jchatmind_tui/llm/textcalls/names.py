"""From what a model called a tool and its arguments, to what they are called here."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from jchatmind_tui.core.messages import Json, ToolSpec
from jchatmind_tui.llm.textcalls.argument_types import typed
from jchatmind_tui.llm.textcalls.lenient_json import Bare, UnreadableError, parse

# Other names that models give to an argument, of whichever tool.
_ARGUMENTS = {
    "file_path": "path file filename name target_file absolute_path source src old_path from",
    "path": "dir directory folder dir_path directory_path file_path file",
    "new_path": "destination dest dst to target new_name new_file_path",
    "content": "contents text data body code file_text file_content new_content",
    "old_string": "old old_str old_text old_content old_code search find original",
    "new_string": "new new_str new_text new_content new_code replace replacement",
    "replace_all": "all",
    "pattern": "query regex text keyword search term glob",
    "glob": "include file_pattern",
    "ignore_case": "-i case_insensitive",
    "context": "-C context_lines",
    "output": "output_mode",
    "offset": "start start_line line",
    "limit": "lines max_lines count",
    "command": "cmd script",
    "expression": "expr formula query",
}
_WRAPPERS = ("args", "arguments", "parameters", "params", "input")
_FILE_TEXT = ("content", "old_string", "new_string")
_MAX_ARGUMENTS = 200


def _folded(name: str) -> str:
    """The name in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]", "", name).casefold()


def _match(written: str, names: Iterable[str], aliases: dict[str, str]) -> str | None:
    """The name that `written` means, directly or by an alias, ignoring case and punctuation."""
    wanted = _folded(written)
    names = list(names)
    exact = (name for name in names if _folded(name) == wanted)
    known = (name for name in names if wanted in map(_folded, aliases.get(name, "").split()))
    return next(exact, None) or next(known, None)


def find_tool(written: str, specs: Sequence[ToolSpec]) -> ToolSpec | None:
    """The tool that a name refers to. Prefixes such as `functions.` and suffixes such as `:0` are ignored."""
    by_name = {spec.name: spec for spec in specs}
    bare = re.sub(r"^(?:\w+[./:])+(?=[^\W\d])|:\d+$|<\|.*|[ _]?(?:tool|工具)$", "", written.strip(), flags=re.I)
    aliases = {spec.name: " ".join(spec.aliases) for spec in specs}
    name = written if written in by_name else _match(written, by_name, {}) or _match(bare, by_name, aliases)
    return by_name.get(name or "")


def fit_arguments(given: Any, spec: ToolSpec | None) -> Json:
    """Match arguments to a tool's parameters. Unknown ones are kept, so that the tool can report them."""
    properties: Json = spec.parameters.get("properties", {}) if spec else {}
    given = _by_name(given, properties)
    if len(given) > _MAX_ARGUMENTS:
        raise UnreadableError("It has too many arguments")
    fitted = {name: value for name, value in given.items() if name in properties}
    for written, value in given.items():
        if written not in properties:
            free = [name for name in properties if name not in fitted]
            name = next(iter(free), None) if written.isdigit() else _match(written, free, _ARGUMENTS)
            fitted[name or written] = value
    if spec and any(map(str.isdigit, given)) and not _is_complete(fitted, spec):
        raise UnreadableError(f"{spec.name} needs its arguments by name: {', '.join(properties)}")
    # Nothing shows where text without quotes begins and ends.
    for argument in _FILE_TEXT:
        if isinstance(fitted.get(argument), Bare):
            raise UnreadableError(f"{argument} must be a JSON string, in quotes")
    return {name: typed(value, properties.get(name, {})) for name, value in fitted.items()}


def fits(given: Any, spec: ToolSpec) -> bool:
    """Whether the arguments match the tool's parameters, with none missing or unknown."""
    try:
        return _is_complete(fit_arguments(given, spec), spec)
    except UnreadableError:
        return False


def _is_complete(arguments: Json, spec: ToolSpec) -> bool:
    """Whether the arguments include every required one and no unknown one."""
    return set(spec.parameters.get("required", ())) <= set(arguments) <= set(spec.parameters.get("properties", ()))


def _by_name(given: Any, properties: Json) -> Json:
    """The arguments as a dict, with any wrapper removed. Values without a name are numbered."""
    if isinstance(given, str) and re.match(r"""\s*+\{\s*+(?:["'}]|\w++\s*+:)""", given):
        given = parse(given).value
    if not isinstance(given, dict):
        values = given if isinstance(given, list) else [] if given in (None, "") else [given]
        given = {str(position): value for position, value in enumerate(values)} if properties else {}
    # `read_file(file_path, "a.py")` repeats the signature, and gives one value.
    named = {k: v for k, v in given.items() if not (k.isdigit() and isinstance(v, Bare) and v in properties)}
    if len(named) == 1:
        [(only, value)] = named.items()
        if only not in properties and (only in _WRAPPERS or (only == "0" and isinstance(value, dict))):
            return _by_name(value, properties)
    return named
