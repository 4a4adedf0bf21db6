"""Copying text to and from the user's clipboard."""

import asyncio
from typing import Any

from textual.app import App


async def copy_to_clipboard(app: App[Any], text: str) -> bool:
    """Copy by OSC 52, which works over SSH, and also by the system's own means, for terminals that ignore that.

    Returns whether the system's clipboard took the text. A terminal does not say whether it did.
    """
    import pyperclip

    app.copy_to_clipboard(text)
    try:
        await asyncio.to_thread(pyperclip.copy, text)
    except (pyperclip.PyperclipException, OSError):
        return False
    return True


def text_on_clipboard() -> str:
    """The text on the system's clipboard. Empty if there is none, or no clipboard. Call it in a thread."""
    import pyperclip

    try:
        return str(pyperclip.paste())
    except (pyperclip.PyperclipException, OSError, UnicodeError):
        return ""
