"""Key hints that can be clicked. A click does what the key does."""

import re
from typing import Any

from textual import events
from textual.app import App
from textual.content import Content
from textual.screen import Screen
from textual.style import Style

_KEYS = {"Enter": "enter", "Esc": "escape", "Tab": "tab", "Space": "space", "End": "end", "^J": "ctrl+j"}
_KEYS |= {"PgUp": "pageup", "PgDn": "pagedown", "↑": "up", "↓": "down", "←": "left", "→": "right"}
_SEPARATOR = " · "
_LEFT_BUTTON = 1


def key_named(label: str) -> str:
    """The key that a hint writes in this way. Empty if it is no key."""
    is_letter = len(label) == 1 and label.isascii() and label.isalpha()
    return label if is_letter else _KEYS.get(label, "")


def clickable(content: Content, *, key: str = "", action: str = "") -> Content:
    """Content that presses a key, or runs a named action, when it is clicked."""
    return content.stylize(Style.from_meta({"key": key, "action": action}))


def follow_click(screen: Screen[Any], event: events.Click) -> None:
    """Do what the `clickable` content under a click stands for, if there is any."""
    meta = screen.get_style_at(event.screen_x, event.screen_y).meta
    activate(screen.app, event, key=meta.get("key", ""), action=meta.get("action", ""))


def activate(app: App[Any], event: events.Click, *, key: str, action: str) -> None:
    """Run an action or press a key. The second click of a double click does nothing, so it answers no next question."""
    if event.chain > 1 or event.button != _LEFT_BUTTON:
        return
    if action:
        app.call_later(app.run_action, f"run({action!r})")
    elif key:
        # From the app, since a key that a screen sends never bubbles past that screen to its bindings.
        app.call_later(app.simulate_key, key)


def hints_content(text: str) -> Content:
    """Hints such as "y/n hunk · ←→ view · Esc close". A hint with one key can be clicked anywhere."""
    hints = []
    for hint in text.split(_SEPARATOR):
        pieces = [piece for piece in re.split(r"([ /↑↓←→])", hint) if piece]
        # After the first word, a single letter is a word, and not a key.
        first_word = [*pieces, " "].index(" ")
        keys = [key_named(piece) if index < first_word else _KEYS.get(piece, "") for index, piece in enumerate(pieces)]
        if len(list(filter(None, keys))) == 1:
            keys = [max(keys)] * len(pieces)
        parts = (clickable(Content(piece), key=key) for piece, key in zip(pieces, keys, strict=True))
        hints.append(Content("").join(parts))
    return Content(_SEPARATOR).join(hints)
