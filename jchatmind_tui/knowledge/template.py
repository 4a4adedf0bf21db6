"""The body of a skill or a command file: text with placeholders, `` !`commands` `` and `@files` in it."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from jchatmind_tui.core.shell_arguments import Argument, command_with
from jchatmind_tui.knowledge.imports import CODE_SPAN

_BLOCK = r"^[ \t]*```![ \t]*\n(?P<block>(?:(?![ \t]*```).*\n)*+)[ \t]*```[ \t]*$"
# A code span is matched so that it is passed over: the `!` in "`stop!` and `go`" begins no command.
_COMMAND = re.compile(rf"{_BLOCK}|(?<!\w)!`(?P<inline>[^`]+)`|{CODE_SPAN}", re.MULTILINE)
_MENTION = re.compile(r"@\S+")
_ALL = "ARGUMENTS"
_NOT_RUN = "[The commands marked with ! were not run. Run those whose output you need.]"


class Piece(NamedTuple):
    """A part of a body: text, or a shell command whose output takes its place."""

    text: str
    is_command: bool = False


class Template:
    """Fills in a body. It is split first, so that no argument can add a command or a placeholder to it."""

    def __init__(self, text: str, variables: Mapping[str, str], argument_names: Sequence[str]) -> None:
        self._text = text
        self._variables = variables
        self._argument_names = argument_names
        names = "|".join(map(re.escape, sorted([_ALL, *variables, *argument_names], key=len, reverse=True)))
        self._placeholder = re.compile(
            rf"(?<![\\$])\$(?:{_ALL}\[(?P<index>[0-9]{{1,3}})\]|(?P<short>[0-9]{{1,2}})(?![0-9A-Za-z_]|[.,][0-9])"
            rf"|(?P<name>{names})(?![0-9A-Za-z_])|\{{(?P<braced>{names})\}})"
        )

    def pieces(self, arguments: str) -> list[Piece]:
        """The body with the arguments in it. Raises `ToolError` if a command cannot be given one safely."""
        return [
            Piece(self._command(text, arguments), is_command=True) if is_command else Piece(self._fill(text, arguments))
            for text, is_command in self._split()
        ]

    def with_file_names(self, arguments: str) -> str:
        """The body with only its `@` mentions filled in, such as `@$0`. An `@` inside an argument attaches nothing."""
        first_line = arguments.partition("\n")[0].replace("@", "")

        def filled(mention: re.Match[str]) -> str:
            name = self._fill(mention[0][1:], first_line)
            return f'@"{name}"' if " " in name and '"' not in name else f"@{name}"

        return _MENTION.sub(filled, self._text)

    def for_the_model(self) -> str:
        """The body as the model loads it: with no arguments, and with no command run."""
        text = self._placeholder.sub(lambda m: self._variables.get(m["name"] or m["braced"], m[0]), self._text)
        return f"{text}\n\n{_NOT_RUN}" if any(piece.is_command for piece in self._split()) else text

    def _split(self) -> Iterator[Piece]:
        position = 0
        for match in _COMMAND.finditer(self._text):
            if command := (match["block"] or match["inline"] or "").strip():
                yield Piece(self._text[position : match.start()])
                yield Piece(command, is_command=True)
                position = match.end()
        yield Piece(self._text[position:])

    def _fill(self, text: str, arguments: str) -> str:
        def value(match: re.Match[str]) -> str:
            argument = self._argument(match, arguments)
            return argument.unset or argument.text

        return self._placeholder.sub(value, text)

    def _command(self, text: str, arguments: str) -> str:
        parts: list[str | Argument] = []
        position = 0
        for match in self._placeholder.finditer(text):
            parts += [text[position : match.start()], self._argument(match, arguments)]
            position = match.end()
        return command_with([*parts, text[position:]])

    def _argument(self, placeholder: re.Match[str], arguments: str) -> Argument:
        name = placeholder["name"] or placeholder["braced"]
        if name in self._variables:
            return Argument(self._variables[name], (self._variables[name],))
        words = _words(arguments)
        if name == _ALL:
            return Argument(arguments, words)
        index = self._argument_names.index(name) if name else int(placeholder["index"] or placeholder["short"])
        if index < len(words):
            return Argument(words[index], (words[index],))
        # With no argument for it, `$5` is more likely a price, or a field in awk.
        return Argument("", (), unset=placeholder[0] if placeholder["short"] else "")


def _words(arguments: str) -> tuple[str, ...]:
    """The arguments, split as a shell would. If their quotes do not pair up, they are split at spaces."""
    with suppress(ValueError):
        return tuple(shlex.split(arguments))
    return tuple(arguments.split())
