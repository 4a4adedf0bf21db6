"""Permission rules, as the user types them, and what each one covers. docs/safety.md lists their forms."""

import ipaddress
import os
import re
import shlex
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import PurePosixPath

from jchatmind_tui.core.claude_names import MCP_PREFIX, ClaudeRule, claude_rule, matches_command, names_tool
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import Changes, Command, Connection, ExternalCall, MemoryChange
from jchatmind_tui.core.shell_syntax import Words, plain_commands, visible_commands

WRITE = "write:"
READ = "read:"
UNCONFINED = "unconfined:"
TOOL = "tool:"
NET = "net:"
PORT = "port:"
_NOT_ABOUT_COMMANDS = (WRITE, READ, TOOL, NET, PORT)
_NAMING_ARGUMENTS = {"Agent": "role", "Task": "role", "Skill": "name"}
_SUBCOMMAND = re.compile(r"-m|[a-z][\w-]*")
_HOST_PATTERN = re.compile(r"\*|(\*\.)?[\w-]+(\.[\w-]+)*\.?")
_MAX_PREFIX_WORDS = 3
_MAX_PORT = 65535


def problem_with(rule: str, *, is_deny: bool) -> str:
    """What is wrong with the way that a rule is written. Empty if nothing is."""
    if theirs := claude_rule(rule):
        return _problem_with_theirs(theirs)
    kind, _, value = rule.partition(":")
    value = value.strip()
    if rule.startswith(PORT) and not (value.isdecimal() and 0 < int(value) <= _MAX_PORT):
        return f"{rule!r} needs a number from 1 to {_MAX_PORT}, as in port:5432"
    if rule.startswith(NET) and not (_HOST_PATTERN.fullmatch(value) or _is_address(value)):
        return f"{rule!r} needs a host with no scheme, port or path, as in net:pypi.org or net:*.example.com"
    if rule.startswith(READ) and not is_deny:
        return f"{rule!r} can only be denied. To let the tools into a folder, use --add-dir"
    if is_deny and rule.startswith((READ, WRITE, TOOL, UNCONFINED)) and not value:
        return f"{rule!r} names nothing. Write a pattern after {kind}:"
    return ""


def _problem_with_theirs(rule: ClaudeRule) -> str:
    if not rule.pattern:
        return ""
    if rule.tool == "WebFetch" and not _HOST_PATTERN.fullmatch(_domain_of(rule)):
        return "It needs a host, as in WebFetch(domain:example.com)"
    if rule.pattern.startswith("!") and rule.tool != "Bash":
        return "A pattern cannot begin with !. Name the paths that the rule covers"
    if rule.tool.startswith(MCP_PREFIX) or rule.tool == "TodoWrite":
        return "A rule for this tool takes no pattern"
    return ""


def _domain_of(rule: ClaudeRule) -> str:
    return rule.pattern.removeprefix("domain:").strip() if rule.pattern.startswith("domain:") else ""


def values_of(rules: Iterable[str], kind: str) -> list[str]:
    """What follows the prefix `kind`, in each rule that has it."""
    return [rule.removeprefix(kind).strip() for rule in rules if rule.startswith(kind)]


def covers_command(rule: str, command: Command) -> bool:
    """Whether a rule covers a whole command: exactly, or by covering each of its parts."""
    pattern = _pattern_for(rule, command)
    if pattern == command.text or (pattern == "*" and claude_rule(rule)):
        return True
    parts = plain_commands(command.text)
    return bool(parts) and all(covers_part(rule, command, words) for words in parts or ())


def covers_part(rule: str, command: Command, words: Words) -> bool:
    """Whether a rule covers one simple command, which is a part of `command`."""
    pattern = _pattern_for(rule, command)
    if claude_rule(rule):
        return bool(pattern) and any(matches_command(pattern, text) for text in _spellings(words))
    match plain_commands(pattern):
        case [(*start, "*")]:
            return list(words[: len(start)]) == start
        # Not after a slash: `rm build/*` is a command with a glob, and must not cover other arguments.
        case [(*start, last)] if last.endswith("*") and "/" not in last and len(words) > len(start):
            return list(words[: len(start)]) == start and words[len(start)].startswith(last[:-1])
        case [wanted]:
            return words == wanted
    return False


def denies_command(rule: str, command: Command) -> bool:
    """Whether a deny rule matches a command, or any command that can be seen inside it.

    It is wider than an allow rule: other words may stand between the rule's, as in `git -C . push`.
    """
    if theirs := claude_rule(rule):
        return theirs.tool == "Bash" and _sees_command(theirs.pattern or "*", command)
    if rule.startswith(_NOT_ABOUT_COMMANDS) or (rule.startswith(UNCONFINED) and not command.unconfined):
        return False
    pattern = rule.removeprefix(UNCONFINED).strip()
    if pattern in ("*", command.text):
        return True
    match plain_commands(pattern):
        case [(program, *wanted)]:
            return any(
                fnmatchcase(words[0], os.path.basename(program)) and _has_in_order(words[1:], wanted)
                for words in visible_commands(command.text)
            )
    return pattern in command.text


def _sees_command(pattern: str, command: Command) -> bool:
    """Whether the pattern of a `Bash` rule matches a command, or any command that can be seen inside it."""
    program, space, rest = pattern.partition(" ")
    name = os.path.basename(program)
    # A visible command has its program's bare name. But that of `scripts/*` would match every command.
    patterns = [pattern] if name[:1] in ("", "*") else [pattern, f"{name}{space}{rest}"]
    parts = [*visible_commands(command.text), *(plain_commands(command.text) or ())]
    texts = {command.text, *(text for words in parts for text in _spellings(words))}
    # `./scripts/a` and `scripts/a` are one program.
    texts |= {text[2:] if text.startswith("./") else f"./{text}" for text in texts if re.match(r"[^\s/]+/", text)}
    if any(matches_command(one, text) for one in patterns for text in texts):
        return True
    prefix = re.fullmatch(r"([\w -]+)[ :]\*", pattern)
    return bool(prefix and denies_command(f"{prefix[1]} *", command))


def _spellings(words: Words) -> tuple[str, ...]:
    """A simple command as a pattern may have it: bare, or with either kind of quotes where a word needs them."""
    quoted = shlex.join(words)
    return " ".join(words), quoted, quoted.replace("'", '"')


def covers_write(rule: str, name: str) -> bool:
    """Whether a rule covers writing a file. It reaches a file in an added folder only by its absolute path."""
    pattern = rule.removeprefix(WRITE).strip().removeprefix("./")
    if not rule.startswith(WRITE) or name.startswith("/") != pattern.startswith("/"):
        return False
    if pattern.endswith("/"):
        return name.startswith(pattern)
    return name == pattern or ("*" in pattern and fnmatchcase(name, pattern.replace("[", "[[]")))


def covers_call(rule: str, call: ToolCall) -> bool:
    """Whether a rule covers a call by its tool alone, or by the agent or the skill that it names."""
    theirs = claude_rule(rule)
    if theirs and theirs.pattern and (argument := _NAMING_ARGUMENTS.get(theirs.tool)):
        named = call.text_argument(argument) or "explore"
        return names_tool(theirs.tool, call.name) and matches_command(theirs.pattern.lower(), named.lower())
    return covers_tool(rule, call.name)


def covers_tool(rule: str, name: str) -> bool:
    if theirs := claude_rule(rule):
        return not theirs.pattern and names_tool(theirs.tool, name)
    return rule.startswith(TOOL) and fnmatchcase(name, rule.removeprefix(TOOL).strip())


def covers_connection(rule: str, connection: Connection) -> bool:
    """Whether a rule covers a connection. Only a `port:` rule covers one to the user's own machine."""
    if theirs := claude_rule(rule):
        is_fetch = theirs.tool == "WebFetch" and connection.is_fetch and bool(connection.host)
        return is_fetch and fnmatchcase(connection.host, normal_host(_domain_of(theirs) or "*"))
    if not connection.host:
        return any(port.isdecimal() and int(port) == connection.port for port in values_of([rule], PORT))
    return any(fnmatchcase(connection.host, normal_host(pattern)) for pattern in values_of([rule], NET))


def normal_host(host: str) -> str:
    """A host's name or address, in the one spelling that rules are compared in."""
    return host.strip("[]").rstrip(".").lower()


def rules_for(proposal: object) -> list[str]:
    """The rules that would each allow all of a proposal from now on, narrowest first."""
    match proposal:
        case Command():
            return rules_for_command(proposal)
        case ExternalCall() | MemoryChange():
            return rules_for_tool(proposal.tool_name)
        case Connection(host=host, port=port):
            return [NET + host if host else f"{PORT}{port}"]
        case Changes(files=files):
            candidates = rules_for_write(files[0].name)
            return [rule for rule in candidates if all(covers_write(rule, file.name) for file in files)]
    return []


def obvious_rules(proposal: object) -> list[str]:
    """The rules that one key saves with an approval: for a connection's host, or for the folders of bulk output."""
    if isinstance(proposal, Changes):
        return [WRITE + file.name for file in proposal.files if file.is_bulk_output and "*" not in file.name]
    return rules_for(proposal) if isinstance(proposal, Connection) else []


def rules_for_tool(name: str) -> list[str]:
    """The rules that would allow a tool: itself, and then all the tools of its MCP server."""
    server, separator, _ = name.partition("__")
    rules = [TOOL + name]
    if separator:
        rules.append(f"{TOOL}{server}__*")
    return rules


def rules_for_command(command: Command) -> list[str]:
    """The rules that would allow a command, narrowest first. In a compound command, they name its main program."""
    patterns = []
    if not command.text.startswith((UNCONFINED, *_NOT_ABOUT_COMMANDS)) and not command.text.endswith("*"):
        patterns.append(command.text)
    words = next((words for words in plain_commands(command.text) or () if words[0] != "cd"), ())
    prefix = [*words[:1], *takewhile(_SUBCOMMAND.fullmatch, words[1:_MAX_PREFIX_WORDS])]
    patterns += [f"{shlex.join(prefix[:count])} *" for count in range(len(prefix), 0, -1) if prefix[count - 1] != "-m"]
    return [UNCONFINED + pattern for pattern in patterns] if command.unconfined else patterns


def rules_for_write(name: str) -> list[str]:
    """The rules that would allow writing a file: the file itself, and then the two nearest folders."""
    folders = [f"{folder}/" for folder in PurePosixPath(name).parents if folder.name][:2]
    patterns = folders if "*" in name else [name, *folders]
    return [WRITE + pattern for pattern in patterns]


def _pattern_for(rule: str, command: Command) -> str:
    """The pattern of an allow rule, or an empty one if the rule cannot cover this kind of command."""
    if theirs := claude_rule(rule):
        # Their rules know no sandbox. So they hold where there is none, and never let a command out of one.
        leaves_sandbox = command.unconfined and command.isolation != "none"
        return (theirs.pattern or "*") if theirs.tool == "Bash" and not leaves_sandbox else ""
    if rule.startswith(_NOT_ABOUT_COMMANDS) or (command.unconfined and not rule.startswith(UNCONFINED)):
        return ""
    return rule.removeprefix(UNCONFINED).strip()


def _has_in_order(words: Words, patterns: list[str]) -> bool:
    rest = iter(words)
    return all(any(fnmatchcase(word, pattern) for word in rest) for pattern in patterns if pattern != "*")


def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text.strip("[]"))
    except ValueError:
        return False
    return True
