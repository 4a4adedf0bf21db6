"""The flags that are settings, which several commands take."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click import Choice, option

from jchatmind_tui.core.errors import SetupError


class _Folder(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return super().convert(value, param, ctx)
        except FileNotFoundError:
            raise SetupError("The current folder has been deleted. Change to another, and start again.") from None


FOLDER = _Folder(exists=True, file_okay=False, resolve_path=True, path_type=Path)
_POSITIVE = click.IntRange(min=1)
_PROTOCOLS = ["auto", "native", "react", "json", "tagged"]

folder_option = option("-C", "root", type=FOLDER, default=".", metavar="DIR", help="Work in DIR, not here.")
dry_run_option = option("--dry-run", is_flag=True, help="Only show what it would do.")
_SETTINGS = (
    folder_option,
    option(
        "--mode", type=Choice(["ask", "preview", "edit", "auto", "plan"]), help="What passes unasked; plan only reads."
    ),
    option("--provider", metavar="NAME", help="A preset, such as deepseek or ollama, or a profile of yours."),
    option("-m", "--model", metavar="MODEL", help="The model; with --local, a GGUF file or OWNER/REPO."),
    option("--base-url", metavar="URL", help="Where its API is."),
    option("--api", type=Choice(["chat", "responses", "anthropic"]), help="Its wire format."),
    option("--local", is_flag=True, default=None, help="Run a small model on this machine, with no key."),
    option("--tool-protocol", type=Choice(_PROTOCOLS), help="How tool calls travel."),
    option("--max-steps", type=_POSITIVE, metavar="N", help="Steps in one turn (default 50)."),
    option("--timeout", type=float, metavar="S", help="Seconds for one turn."),
    option("--max-cost", type=float, metavar="USD", help="What this run may cost."),
    option("--token-budget", type=_POSITIVE, metavar="N", help="The tokens that this run may use."),
    option("--context-window", type=_POSITIVE, metavar="N", help="The model's window, in tokens."),
    option("--max-tokens", type=_POSITIVE, metavar="N", help="The longest reply, in tokens."),
    option("--effort", type=Choice(["off", "low", "medium", "high", "max"]), help="How hard the model thinks."),
    option("--temperature", type=float, metavar="T", help="From 0 to 2."),
    option("--tool-choice", type=Choice(["auto", "none", "required"]), help="Forbid calls, or require one first."),
    option("--no-stream", "stream", flag_value=False, default=None, help="Ask for whole replies."),
    option("--language", type=Choice(["en", "zh"]), help="Of the app; by default, the locale's."),
    option("--no-kitty-keyboard", "kitty_keyboard", flag_value=False, default=None, help="If your input method fails."),
    option("--allow", multiple=True, metavar="RULE", help="A permission rule for this run, such as 'pytest *'."),
    option("--deny", multiple=True, metavar="RULE", help="Refuse this in every mode, such as 'read:data/'."),
    option("--trust", is_flag=True, help="Use this folder's own settings without asking."),
    option("--add-dir", "add_dirs", type=FOLDER, multiple=True, metavar="DIR", help="Let the tools into DIR too."),
)


def with_launch(command: Callable[..., None]) -> Callable[..., None]:
    """Add the settings flags to a command, and pass their values as a `Launch` in its first argument."""

    @functools.wraps(command)
    def wrapper(root: Path, trust: bool, **given: Any) -> None:
        from jchatmind_tui.config.launch import Launch
        from jchatmind_tui.config.settings import Settings

        values = {name: given.pop(name) for name in Settings.__struct_fields__ if name in given}
        flags = {name: [*map(str, value)] if isinstance(value, tuple) else value for name, value in values.items()}
        command(
            Launch(root, {name: value for name, value in flags.items() if value is not None}, os.environ, trust),
            **given,
        )

    decorated: Callable[..., None] = wrapper
    for add_option in reversed(_SETTINGS):
        decorated = add_option(decorated)
    return decorated
