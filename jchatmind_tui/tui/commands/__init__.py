"""What each action of the table does. A command takes the app, and the text typed after its slash."""

from collections.abc import Sequence
from typing import TypeVar

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import tr

T = TypeVar("T", bound=str)


def typed_or_next(options: Sequence[T], current: T, typed: str) -> T:
    """The option that was typed or, if none was, the one after the current."""
    if not typed:
        return options[(options.index(current) + 1) % len(options)]
    if option := next((option for option in options if option == typed), None):
        return option
    raise SetupError(tr(f"{typed!r} is not one of: {', '.join(options)}."))
