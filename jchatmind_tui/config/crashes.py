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


def log_crash(error: BaseException) -> str:
    """Write the traceback to the error log, and return the message for the user."""
    exported = (value for name, value in os.environ.items() if re.search("KEY|TOKEN|SECRET|PASSW", name))
    redactor = Redactor([*Redactor.every_key, *exported])
    path = cache_folder() / "errors.log"
    earlier = ""
    heading = f"{datetime.now():%Y-%m-%d %H:%M:%S}, {__version__}, Python {platform.python_version()}"
    trace = redactor.clean("".join(traceback.format_exception(error)))
    with contextlib.suppress(OSError):
        earlier = path.read_text("utf-8", "replace")
    try:
        save_private(path, f"{earlier}{heading}\n{trace}\n"[-_MAX_CHARACTERS:])
    except SetupError:
        return f"An unexpected error, and no log could be written:\n{trace}"
    return f"An unexpected error ({type(error).__name__}). The conversation so far is saved. Please report {path}"
