"""The command line in the user's language: choosing the language, and translating click's help and errors."""

import contextlib
import io
import os
from collections.abc import Iterable, Sequence

import click

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import speak, tr
from jchatmind_tui.core.text import visible


def choose_language(args: Sequence[str]) -> None:
    """Set the language before the arguments are parsed: by `--language`, the user's settings, or the locale."""
    speak(_language_flag(args) or _language_setting(), os.environ)


def _language_flag(args: Sequence[str]) -> str:
    for word, following in zip(args, [*args[1:], ""], strict=False):
        if word == "--language":
            return following
        if word.startswith("--language="):
            return word.removeprefix("--language=")
    return ""


def _language_setting() -> str:
    """The language in the user's settings. It is read by itself, so that errors in other settings are in it too."""
    from jchatmind_tui.config.files import read_toml
    from jchatmind_tui.config.settings import user_config

    with contextlib.suppress(SetupError):
        return str(read_toml(user_config()).get("language", "auto"))
    return "auto"


def print_error(text: str) -> None:
    """Print the app's own message on stderr, translated."""
    click.echo(visible(tr(text)), err=True)


def print_click_error(error: click.ClickException) -> None:
    """Print one of click's errors, with its usage lines, translated."""
    english = io.StringIO()
    error.show(english)
    for line in english.getvalue().splitlines():
        print_error(line)


class _TranslatedHelp(click.HelpFormatter):
    def write_usage(self, prog: str, args: str = "", prefix: str | None = None) -> None:
        super().write_usage(prog, args, prefix or f"{tr('Usage:')} ")

    def write_heading(self, heading: str) -> None:
        super().write_heading(tr(heading))

    def write_text(self, text: str) -> None:
        super().write_text(tr(text))

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2) -> None:
        super().write_dl([(name, tr(text)) for name, text in rows], col_max, col_spacing)


class _Context(click.Context):
    formatter_class = _TranslatedHelp


class TranslatedCommand(click.Command):
    """A command whose help is in the user's language."""

    context_class = _Context
