"""The log of errors that nobody expected. It holds no key and no variable's value."""

import contextlib
import os
import platform
import re
import traceback
from datetime import datetime

from jchatmind_tui import __version__
from jchatmind_tui.config.folders import cache_folder, save_private
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.secrets import Redactor

_MAX_CHARACTERS = 200_000


def logged(error: BaseException) -> str:
    """What to tell the user."""
    exported = (value for name, value in os.environ.items() if re.search("KEY|TOKEN|SECRET|PASSW", name))
    keys, path, earlier = Redactor([*Redactor.every_key, *exported]), cache_folder() / "errors.log", ""
    heading = f"{datetime.now():%Y-%m-%d %H:%M:%S}, {__version__}, Python {platform.python_version()}"
    account = keys.clean("".join(traceback.format_exception(error)))
    with contextlib.suppress(OSError):
        earlier = path.read_text("utf-8", "replace")
    try:
        save_private(path, f"{earlier}{heading}\n{account}\n"[-_MAX_CHARACTERS:])
    except SetupError:
        return f"An unexpected error, and no log could be written:\n{account}"
    return f"An unexpected error ({type(error).__name__}). The conversation so far is saved. Please report {path}"
