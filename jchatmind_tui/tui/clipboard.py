"""Copying text to the user's clipboard."""

import asyncio
import contextlib
from typing import Any

from textual.app import App


async def copy_to_clipboard(app: App[Any], text: str) -> None:
    """Copy by OSC 52, which works over SSH, and also by the system's own means, for terminals that ignore that."""
    import pyperclip

    app.copy_to_clipboard(text)
    with contextlib.suppress(pyperclip.PyperclipException, OSError):
        await asyncio.to_thread(pyperclip.copy, text)
