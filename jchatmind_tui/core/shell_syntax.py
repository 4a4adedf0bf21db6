"""Splitting a shell command into the simple commands that it runs. Each is a tuple of words, without their quotes."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

Words = tuple[str, ...]

_JOINERS = {"&&", "||", ";", "|", "|&", "comment"}
_LISTS = {"program", "list", "pipeline", "redirected_statement"}
_LITERAL = re.compile(r"""(?:[^\s\\'"$`;&|<>(){}]|\\[^\n]|'[^']*'|"(?:[^"$`\\]|\\[^\n$`])*")+""")
# How models pass a message of several lines. The quoted delimiter makes the text literal.
_QUOTED_HERE_DOCUMENT = re.compile(r"""\"\$\(cat <<'EOF'\n((?:(?!EOF)[^\n]*\n)*)EOF\n[ \t]*\)\"""")
_HARMLESS_REDIRECTION = re.compile(r"(?:[12&]?>>?|<) ?/dev/null|[12]?>&[12]")
# The grammar takes some things for a space that bash does not, such as a carriage return.
_SPACE = re.compile(r"[ \t]+(?:\\\n[ \t]*)*")
_SPACE_OR_LINE_BREAKS = re.compile(r"(?:[ \t]\\\n|[ \t\n])*")
_WRAPPERS = {"env", "sudo", "command", "exec", "nohup", "time", "timeout", "nice", "xargs", "setsid", "stdbuf"}
_FIND_ACTIONS = ("-exec", "-execdir")
_SHELLS = {"sh", "bash", "dash", "zsh", "eval"}
_MAX_WRAPPED_WORDS = 20


class _NotPlainError(Exception):
    """A command uses syntax whose effect cannot be read from its words."""


def plain_commands(text: str) -> list[Words] | None:
    """The parts of a command that is only literal words, joined by `&&`, `||`, `;` and `|`. None for any other.

    A glob counts as a literal word. Redirections to `/dev/null` and between the outputs are left out.
    """
    root = _parse(text)
    if root.has_error or _text(root).strip(" \t\n") != text.strip(" \t\n"):
        return None
    try:
        return list(_plain_parts(root))
    except (_NotPlainError, RecursionError):
        return None


def visible_commands(text: str) -> Iterator[Words]:
    """Every command that can be seen in a text, however it is nested, also behind `env`, `sudo` or `sh -c`.

    A program is given by its bare name. What a script or a variable holds cannot be seen.
    """
    pending = [_parse(text)]
    while pending:
        node = pending.pop()
        pending += node.children
        if node.type == "command":
            named = [node.child_by_field_name("name"), *node.children_by_field_name("argument"), *_stray_words(node)]
            yield from _unwrapped(tuple(_unquoted(_text(word)) for word in named if word))


def deciding_commands(text: str) -> Iterator[Words]:
    """The commands whose failure would be the failure of the whole text. In `a | b; c && d`, those are `c` and `d`."""
    settings = [words[1:] for words in visible_commands(text) if words[0] == "set"]
    has_pipefail = any("pipefail" in options for options in settings)
    stops_at_errors = any(re.fullmatch(r"-\w*e\w*", word) for options in settings for word in options)
    pending = [_parse(text)]
    while pending:
        node = pending.pop()
        parts = [child for child in node.named_children if child.type != "comment"]
        operators = {child.type for child in node.children}
        match node.type:
            case "command":
                yield from visible_commands(_text(node))
            case "redirected_statement":
                pending += parts[:1]
            case "list":
                pending += parts if "&&" in operators else parts[-1:]
            case "pipeline":
                pending += parts if has_pipefail else parts[-1:]
            case "program" | "subshell" | "compound_statement":
                last = parts if stops_at_errors else parts[-1:]
                pending += [part for part in last if not (part.next_sibling and part.next_sibling.type == "&")]


def node_at(text: str, offset: int) -> "Node | None":
    """The smallest piece of syntax that holds this byte of a command."""
    return _parse(text).descendant_for_byte_range(offset, offset + 1)


def _stray_words(command: "Node") -> list["Node"]:
    """The arguments that follow a redirection, which the grammar takes for more of its targets."""
    statement = command.parent
    while statement and statement.type in ("list", "pipeline") and statement.end_byte == command.end_byte:
        statement = statement.parent
    redirections = statement.children_by_field_name("redirect") if statement else []
    return [word for redirection in redirections for word in redirection.children_by_field_name("destination")[1:]]


def _unwrapped(words: Words) -> Iterator[Words]:
    """A command, and each command that it may run through its arguments."""
    starts = [0] if words else []
    if words and os.path.basename(words[0]) in _WRAPPERS:
        starts = list(range(min(len(words), _MAX_WRAPPED_WORDS)))
    starts += [index + 1 for index, word in enumerate(words[:-1]) if word in _FIND_ACTIONS]
    for start in starts:
        program = os.path.basename(words[start])
        arguments = words[start + 1 :]
        yield (program, *arguments)
        if program in _SHELLS:
            for script in [" ".join(arguments)] if program == "eval" else arguments:
                yield from visible_commands(script)


def _plain_parts(node: "Node") -> Iterator[Words]:
    if node.type == "command":
        _check_gaps(node, _SPACE)
        yield tuple(_literal(_text(child)) for child in node.children if not _is_harmless_redirection(child))
    elif node.type in _LISTS:
        _check_gaps(node, _SPACE_OR_LINE_BREAKS)
        for child in node.children:
            yield from _plain_parts(child)
    elif node.type not in _JOINERS and not _is_harmless_redirection(node):
        raise _NotPlainError


def _check_gaps(node: "Node", allowed: re.Pattern[str]) -> None:
    data = node.text or b""
    for left, right in pairwise(node.children):
        gap = os.fsdecode(data[left.end_byte - node.start_byte : right.start_byte - node.start_byte])
        # A `#` begins a comment only at the start of a word.
        if not allowed.fullmatch(gap) or (right.type == "comment" and not gap):
            raise _NotPlainError


def _is_harmless_redirection(node: "Node") -> bool:
    return node.type == "file_redirect" and bool(_HARMLESS_REDIRECTION.fullmatch(_text(node)))


def _literal(word: str) -> str:
    if document := _QUOTED_HERE_DOCUMENT.fullmatch(word):
        return document[1].rstrip("\n")
    if not _LITERAL.fullmatch(word):
        raise _NotPlainError
    return _unquoted(word)


def _unquoted(word: str) -> str:
    with contextlib.suppress(ValueError):
        return " ".join(shlex.split(word))
    return word


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _parse(text: str) -> "Node":
    from tree_sitter import Parser

    return Parser(_bash()).parse(text.encode(errors="replace")).root_node


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())
