"""Permission rules: what the user has allowed once and for all.

`pytest *` covers a command in the sandbox, `unconfined:git commit *` one outside it too, and
`write:src/` or `write:*.md` a write, and `tool:github__*` a tool's calls. They are kept as the user would type them.
"""

import re
import shlex
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import PurePosixPath

from jchatmind_tui.core.proposals import Changes, Command, ExternalCall, MemoryChange

WRITE = "write:"
UNCONFINED = "unconfined:"
TOOL = "tool:"
_HARMLESS = re.compile(r"""'[^']*'|"[^"$`\\]*"|(?<= )2>&1(?= |$)""")
_SUBCOMMAND = re.compile(r"-m|[a-z][\w-]*")
_MAX_PREFIX_WORDS = 3
_SHELL_SYNTAX = re.compile(r"""[;&|<>$`(){}\\\n\r#'"]""")


def simple_words(command: str) -> list[str] | None:
    """The words of a command, or None if it has a list, pipe, redirection or substitution."""
    return None if _SHELL_SYNTAX.search(_HARMLESS.sub("_", command)) else shlex.split(command)


def covers_command(rule: str, command: Command) -> bool:
    """Whether a permission rule allows this shell command."""
    if rule.startswith((WRITE, TOOL)) or (command.unconfined and not rule.startswith(UNCONFINED)):
        return False
    pattern = rule.removeprefix(UNCONFINED).strip()
    if pattern == command.text:
        return True
    wanted = simple_words(pattern)
    words = simple_words(command.text)
    if not wanted or words is None:
        return False
    return words[: len(wanted) - 1] == wanted[:-1] if wanted[-1] == "*" else words == wanted


def covers_write(rule: str, name: str) -> bool:
    """Whether a permission rule allows writing this file. A file in an added folder needs an absolute pattern."""
    pattern = rule.removeprefix(WRITE).strip().removeprefix("./")
    if not rule.startswith(WRITE) or name.startswith("/") != pattern.startswith("/"):
        return False
    if pattern.endswith("/"):
        return name.startswith(pattern)
    return name == pattern or ("*" in pattern and fnmatchcase(name, pattern.replace("[", "[[]")))


def covers_tool(rule: str, name: str) -> bool:
    """Whether a permission rule allows calls to this tool."""
    return rule.startswith(TOOL) and fnmatchcase(name, rule.removeprefix(TOOL).strip())


def rules_for(proposal: object) -> list[str]:
    """The rules that would allow all of a proposal from now on, narrowest first."""
    match proposal:
        case Command():
            return rules_for_command(proposal)
        case ExternalCall() | MemoryChange():
            return rules_for_tool(proposal.tool_name)
        case Changes(files=files):
            return [r for r in rules_for_write(files[0].name) if all(covers_write(r, file.name) for file in files)]
    return []


def rules_for_tool(name: str) -> list[str]:
    """The rules that would allow a tool: itself, and then all the tools of its MCP server."""
    server, separator, _ = name.partition("__")
    rules = [TOOL + name]
    if separator:
        rules.append(f"{TOOL}{server}__*")
    return rules


def rules_for_command(command: Command) -> list[str]:
    """The rules that would allow a command, narrowest first."""
    words = simple_words(command.text) or []
    patterns = []
    looks_like_a_rule = command.text.startswith((WRITE, UNCONFINED, TOOL)) or words[-1:] == ["*"]
    if not looks_like_a_rule:
        patterns.append(command.text)
    prefix = words[:1] + list(takewhile(_SUBCOMMAND.fullmatch, words[1:_MAX_PREFIX_WORDS]))
    patterns += [f"{shlex.join(prefix[:count])} *" for count in range(len(prefix), 0, -1) if prefix[count - 1] != "-m"]
    return [UNCONFINED + pattern for pattern in patterns] if command.unconfined else patterns


def rules_for_write(name: str) -> list[str]:
    """The rules that would allow writing a file: the file itself, and then the two nearest folders."""
    folders = [f"{folder}/" for folder in PurePosixPath(name).parents if folder.name][:2]
    patterns = folders if "*" in name else [name, *folders]
    return [WRITE + pattern for pattern in patterns]
