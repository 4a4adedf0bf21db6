"""Putting values into a shell command as data, whatever quotes stand around their places."""

import re
import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.shell_syntax import Words, node_at, plain_commands, visible_commands
from jchatmind_tui.core.text import one_line

_PLAIN_WORD = re.compile(r"[\w./:@%+-]*")
_STAND_IN = "value"
_QUOTES = {"word": "", "string_content": '"', "raw_string": "'"}
"""The places that can take any value, by their type in the grammar, each with the quote that is open there."""

# These read a value a second time, as code. In arithmetic, `a[$(…)]` runs a command.
_EVALUATES = re.compile(r"\(\(|\$\[|\]=|\[\[.*\s-(?:eq|ne|[lg][te])\s|(?:\[|test|printf)\s+-v\s|\$\{\w*(?:\[|:[^-=+?])")
_EVALUATORS = {"eval", "let", "declare", "typeset", "trap", "ssh", "su", "watch", "parallel"}
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "fish", "source", "."}


class Argument(NamedTuple):
    """A value for one place in a command."""

    text: str
    words: Words
    """The value as separate arguments, for a place among a program's arguments that is not in quotes."""
    unset: str = ""
    """If there is no value, what stays in its place inside single quotes."""


def command_with(parts: Sequence[str | Argument]) -> str:
    """Join a command's text and its values. Raises `ToolError` if the shell could take a value for syntax.

    A command of only literal words gets its values in quotes, so that permission rules can still read it. Any other
    gets them through variables, which stay data even where bash and our grammar disagree.
    """
    outline = _outline(parts)
    is_literal = plain_commands(outline) is not None
    assignments: list[str] = []

    def as_word(value: str) -> str:
        if is_literal or _PLAIN_WORD.fullmatch(value):
            return shlex.quote(value)
        assignments.append(f"argument_{len(assignments)}={shlex.quote(value)}\n")
        return f'"$argument_{len(assignments) - 1}"'

    command = ""
    for index, part in enumerate(parts):
        offset = len(_outline(parts[:index]).encode(errors="replace"))
        command += part if isinstance(part, str) else _written(part, outline, offset, as_word)
    are_plain = all(_PLAIN_WORD.fullmatch(part.text) for part in parts if isinstance(part, Argument))
    if not are_plain and (_EVALUATES.search(outline) or any(map(_runs_text, visible_commands(command)))):
        raise _unsafe(outline)
    return "".join([*assignments, command])


def _outline(parts: Sequence[str | Argument]) -> str:
    """The command with a harmless word in place of each value."""
    return "".join(part if isinstance(part, str) else _STAND_IN for part in parts)


def _written(argument: Argument, outline: str, offset: int, as_word: Callable[[str], str]) -> str:
    """A value as it must be written at this byte of the outline."""
    node = node_at(outline, offset)
    place = node.type if node else ""
    if argument.unset and place == "raw_string":
        return argument.unset
    # Even a plain word could be the one that ends a here-document.
    ends_document = "<<" in outline and argument.text in re.findall(r"<<-?\s*\W?(\w+)", outline)
    if _PLAIN_WORD.fullmatch(argument.text) and not ends_document:
        return argument.text
    if place == "comment":
        return ""
    if not node or place not in _QUOTES:
        raise _unsafe(outline)
    if place == "word" and node.parent and node.parent.type in ("command", "command_name", "for_statement"):
        return " ".join(map(as_word, argument.words))
    return f"{_QUOTES[place]}{as_word(argument.text)}{_QUOTES[place]}"


def _runs_text(words: Words) -> bool:
    """Whether a program runs its arguments or its input as shell code. A shell that runs a script's file does not."""
    program, *arguments = words
    runs_a_file = bool(arguments) and not arguments[0].startswith(("-", "/dev/", "<"))
    return program in _EVALUATORS or (program in _SHELLS and not runs_a_file)


def _unsafe(outline: str) -> ToolError:
    return ToolError(
        f"The shell could take an argument for code in `{one_line(outline, 80)}`, so nothing was run. "
        "Give one plain word, or change the file to pass the value straight to a program."
    )
