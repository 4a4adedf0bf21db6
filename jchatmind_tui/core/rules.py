"""Standing rules: what the user has allowed once and for all.

`pytest *` covers a command in the sandbox, `unconfined:git commit *` one outside it too, and
`write:src/` or `write:*.md` a write, and `tool:github__*` a tool's calls. They are kept as the user would type them.
"""

import re
import shlex
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from jchatmind_tui.core.proposals import Changes, Command, ExternalCall, Memo

WRITE, UNCONFINED, TOOL = "write:", "unconfined:", "tool:"
_HARMLESS = re.compile(r"""'[^']*'|"[^"$`\\]*"|(?<= )2>&1(?= |$)""")
_SHELL_SYNTAX = re.compile(r"""[;&|<>$`(){}\\\n\r#'"]""")


def simple_words(command: str) -> list[str] | None:
    """Its words, if it is one program with literal arguments: no list, pipe, redirection or substitution."""
    return None if _SHELL_SYNTAX.search(_HARMLESS.sub("_", command)) else shlex.split(command)


def covers_command(rule: str, command: Command) -> bool:
    if rule.startswith((WRITE, TOOL)) or (command.unconfined and not rule.startswith(UNCONFINED)):
        return False
    pattern = rule.removeprefix(UNCONFINED).strip()
    if pattern == command.text:
        return True
    wanted, words = simple_words(pattern), simple_words(command.text)
    if not wanted or words is None:
        return False
    return words[: len(wanted) - 1] == wanted[:-1] if wanted[-1] == "*" else words == wanted


def covers_write(rule: str, name: str) -> bool:
    """A rule reaches a file in an added folder only by naming its absolute path."""
    pattern = rule.removeprefix(WRITE).strip().removeprefix("./")
    if not rule.startswith(WRITE) or name.startswith("/") != pattern.startswith("/"):
        return False
    if pattern.endswith("/"):
        return name.startswith(pattern)
    return name == pattern or ("*" in pattern and fnmatchcase(name, pattern.replace("[", "[[]")))


def covers_tool(rule: str, call: ExternalCall | Memo) -> bool:
    return rule.startswith(TOOL) and fnmatchcase(_tool_of(call), rule.removeprefix(TOOL).strip())


def rules_for(proposal: object) -> list[str]:
    """What would allow all of a proposal from now on, narrowest first."""
    match proposal:
        case Command():
            return rules_for_command(proposal)
        case ExternalCall() | Memo():
            return rules_for_tool(proposal)
        case Changes(files=files):
            return [r for r in rules_for_write(files[0].name) if all(covers_write(r, file.name) for file in files)]
    return []


def rules_for_tool(call: ExternalCall | Memo) -> list[str]:
    server, is_served, _ = (name := _tool_of(call)).partition("__")
    return [TOOL + name] + [f"{TOOL}{server}__*"] * bool(is_served)


def _tool_of(call: ExternalCall | Memo) -> str:
    return call.name if isinstance(call, ExternalCall) else "remember"


def rules_for_command(command: Command) -> list[str]:
    """What could be allowed from now on, narrowest first."""
    words = simple_words(command.text) or []
    leading = next((i for i, word in enumerate(words) if i and not re.fullmatch(r"-m|[a-z][\w-]*", word)), len(words))
    prefixes = [f"{shlex.join(words[:count])} *" for count in range(min(leading, 3), 0, -1) if words[count - 1] != "-m"]
    is_mistakable = command.text.startswith((WRITE, UNCONFINED, TOOL)) or words[-1:] == ["*"]
    return [UNCONFINED * command.unconfined + rule for rule in [command.text] * (not is_mistakable) + prefixes]


def rules_for_write(name: str) -> list[str]:
    folders = [f"{folder}/" for folder in PurePosixPath(name).parents if folder.name][:2]
    return [WRITE + pattern for pattern in [name] * ("*" not in name) + folders]
