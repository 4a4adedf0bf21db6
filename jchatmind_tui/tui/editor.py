"""Handing text to the user's own editor."""

import asyncio
import os
import shlex
import tempfile
from pathlib import Path, PurePath
from typing import Any

from textual.app import App

from jchatmind_tui.core.decoding import decode
from jchatmind_tui.core.errors import SetupError

_EDITORS_WITH_LINE_ARGUMENT = ("vi", "vim", "nvim", "nano", "emacs", "micro", "kak")


async def edit(app: App[Any], text: str, name: str, line: int = 1) -> str:
    """Open `text` in the user's editor and return what was saved. `name` tells the editor the file's language.

    The turn and the jobs go on meanwhile.
    """
    setting = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="jchatmind-") as folder:
        copy = Path(folder, PurePath(name).name)
        copy.write_bytes(text.encode())
        with app.suspend(), app.batch_update():
            problem = await _run(setting, copy, line)
        try:
            if not problem:
                return decode(copy.read_bytes()).text.replace("\r\n", "\n")
        except (OSError, UnicodeError):
            problem = "left no text to read"
    raise SetupError(f"The editor ({setting}) {problem}, so nothing was changed. $EDITOR names another.")


async def _run(setting: str, path: Path, line: int) -> str:
    """Run the editor and return an error message, or "". An exception would leave the app suspended."""
    try:
        words = shlex.split(setting)
        if PurePath(words[0]).name in _EDITORS_WITH_LINE_ARGUMENT:
            words.append(f"+{line}")
        process = await asyncio.create_subprocess_exec(*words, path)
    except (OSError, ValueError, IndexError):
        return "could not be started"
    status = await process.wait()
    return f"ended with status {status}" if status else ""
