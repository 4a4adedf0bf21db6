"""Reading and writing the files that hold settings."""

import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from jchatmind_tui.config.folders import save_private
from jchatmind_tui.config.own_files import read_bytes
from jchatmind_tui.core.decoding import decode
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.messages import Json

T = TypeVar("T")
MAX_BYTES = 1 << 20


def read_text(path: Path) -> str:
    """The text of a settings file, or an empty string if there is no such file."""
    try:
        if not path.is_file():
            return ""
        if path.stat().st_size > MAX_BYTES:
            raise SetupError(f"{path} is over 1 MB, too large for a settings file. Shorten or move it.")
        return decode(read_bytes(path)).text
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error
    except UnicodeError as error:
        raise SetupError(f"{path} is not a text file. Save it as UTF-8.") from error


def read_toml(path: Path) -> Json:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}. Correct it and start again.") from error


def validated(values: Any, shape: type[T], source: str | Path) -> T:
    """Convert values to `shape`, or raise `SetupError`. If `source` is a file, the error names the line."""
    try:
        return msgspec.convert(values, shape, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("$.", "")
        if isinstance(source, Path):
            keys = re.findall(r"[\w-]+", problem.partition(" - at ")[2]) + re.findall("unknown field `(.*?)`", problem)
            source = f"{source}, line {line_of(read_text(source), *keys)}"
        raise SetupError(f"{source}: {problem}. Correct it and start again.") from error


def line_of(text: str, *keys: str) -> int:
    """The line number of a nested key in TOML or JSON text. `keys` is the path to it, outermost first."""
    position = 0
    for key in keys:
        pattern = re.compile(rf"""^[^#\n]*?(?<![\w-]){re.escape(key)}["']?\s*[=:.\]]""", re.MULTILINE)
        if found := pattern.search(text, position):
            position = found.start()
    return text.count("\n", 0, position) + 1


def update_toml(path: Path, values: Json) -> None:
    """Set top-level keys, or remove those set to None. Comments and other keys stay."""
    import tomlkit

    document = tomlkit.parse(read_text(path))
    for key, value in values.items():
        if value is None:
            document.pop(key, None)
        else:
            document[key] = value
    save_private(path, document.as_string())
