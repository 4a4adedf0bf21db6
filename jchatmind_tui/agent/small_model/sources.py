"""Source files as lines and functions. Functions are found by their indentation, so that any language works."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.workspace.files import Workspace

_MAX_LINE_CHARACTERS = 300
_HEADER = re.compile(
    r"[ \t]*(?:(?:export|default|pub(?:\(\w+\))?|async|static|public|private|protected) +)*"
    r"(?:(?:def|function\*?|fn|func(?: \([^)]*\))?) +(?P<declared>\w+)"
    r"|(?:const|let) +(?P<assigned>\w+) *=.*(?:=>|function)"
    r"|(?!(?:if|for|while|switch|catch)\b)(?P<method>\w+)\(.*\)[^;=)]*\{ *$)"
)
_DOCSTRING = re.compile(r'\s*r?""".*?"""', re.DOTALL)
_IMPORT = re.compile(r"(import |from \S+ import )[^({]*$")


class Function(NamedTuple):
    """A function or a method in a source file."""

    name: str
    lines: range
    """Counted from 0."""


@dataclass(frozen=True)
class Source:
    """One version of a source file."""

    name: str
    text: str

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def functions(self) -> list[Function]:
        """The functions and methods that are not inside another."""
        return list(_functions_in(self.lines))

    def part(self, lines: range) -> str:
        return "\n".join(self.lines[lines.start : lines.stop])

    def docstring_of(self, function: Function) -> range:
        """The lines of a function's docstring. If it has none, the empty range at which its body starts."""
        opens_the_body = (n for n in function.lines if self.lines[n].rstrip().endswith((":", "{")))
        start = next(opens_the_body, function.lines.start) + 1
        docstring = _DOCSTRING.match(self.part(range(start, function.lines.stop)))
        return range(start, start + docstring[0].count("\n") + 1 if docstring else start)

    def replacing(self, lines: range, code: str) -> "Source":
        """A copy with `code` in place of these lines, indented as the first of them is."""
        new = indented(code, like=self.lines[lines.start])
        return Source(self.name, "\n".join([*self.lines[: lines.start], new, *self.lines[lines.stop :]]))

    def merged(self, code: str, shown: range) -> "Source":
        """A copy with the functions of `code` in place of their namesakes in the lines that were `shown`.

        New imports are taken too. The rest is not: a small model adds examples, and leaves out what it did not change.
        """
        reply = Source(self.name, code)
        written = {function.name: function for function in reply.functions}
        merged = self
        for function in reversed(self.functions):
            if function.lines.start in shown and function.name in written:
                new = reply._documented(written.pop(function.name), self.part(self.docstring_of(function)))
                merged = merged.replacing(function.lines, new)
        return merged._importing([line for line in reply.lines if _IMPORT.match(line)]) if merged != self else self

    def _documented(self, function: Function, docstring: str) -> str:
        """The code of a function, with this docstring if it has none."""
        own = self.docstring_of(function)
        if own or not docstring or own.start >= function.lines.stop:
            return self.part(function.lines)
        signature, body = range(function.lines.start, own.start), range(own.start, function.lines.stop)
        return "\n".join([self.part(signature), indented(docstring, like=self.lines[own.start]), self.part(body)])

    def _importing(self, imports: list[str]) -> "Source":
        """A copy that has those of the imports that it lacks and uses."""
        words = set(re.findall(r"\w+", self.text))
        new = [line for line in imports if line not in self.lines and line.split()[-1] in words]
        if not new:
            return self
        ends = [number + 1 for number, line in enumerate(self.lines) if _IMPORT.match(line)]
        at = ends[-1] if ends else self._first_statement()
        return Source(self.name, "\n".join([*self.lines[:at], *new, *([] if ends else [""]), *self.lines[at:]]))

    def _first_statement(self) -> int:
        """The line after the comments and the docstring with which the file opens."""
        opening = re.match(r'(?:(?:#|//).*\n|"""(?s:.*?)"""\n|\n)*', self.text)
        return opening[0].count("\n") if opening else 0


def read_source(workspace: Workspace, written: str, redactor: Redactor) -> Source | None:
    """A file of the project. None if it is missing, out of bounds, not text or too large."""
    try:
        path = workspace.boundary.resolve(written)
        if not path.is_file():
            return None
        file = workspace.text_file(path)
    except (ToolError, OSError):
        return None
    return Source(file.name, redactor.clean(file.text))


def _functions_in(lines: list[str]) -> Iterator[Function]:
    end = 0
    for start, line in enumerate(lines):
        if start >= end and (header := _HEADER.match(line[:_MAX_LINE_CHARACTERS])):
            end = _end_of_block(lines, start)
            yield Function(header["declared"] or header["assigned"] or header["method"], range(start, end))


def _end_of_block(lines: list[str], start: int) -> int:
    """The line after the block that opens at `start`. A closing bracket at its own indentation belongs to it."""
    indent = _indent_of(lines[start])
    end = start + 1
    for number in range(end, len(lines)):
        code = lines[number].strip()
        if not code:
            continue
        depth = _indent_of(lines[number])
        if depth < indent or (depth == indent and code[0] not in ")]}"):
            break
        end = number + 1
    return end


def indented(code: str, like: str) -> str:
    """The code, moved to the indentation with which `like` begins."""
    return textwrap.indent(textwrap.dedent(code), like[: _indent_of(like)])


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())
