"""Claude Code's names for tools, and its way to write a permission rule: `Tool` or `Tool(pattern)`."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

MCP_PREFIX = "mcp__"
_EDITS = ("edit_file", "apply_patch", "write_file", "move_file", "delete_file")
OUR_TOOLS: dict[str, tuple[str, ...]] = {
    "Bash": ("execute_command", "job"),
    "Read": ("read_file",),
    "Write": ("write_file", "apply_patch"),
    "Edit": _EDITS,
    "MultiEdit": _EDITS,
    "Grep": ("search", "retrieve"),
    "Glob": ("list_dir",),
    "LS": ("list_dir",),
    "WebFetch": ("fetch_url",),
    "Agent": ("delegate",),
    "Task": ("delegate",),
    "Skill": ("load_skill",),
    "TodoWrite": ("update_plan",),
}
"""Our tools that do the work of each of theirs."""

READING_TOOLS = ("Read", "Grep", "Glob", "LS")
WRITING_TOOLS = ("Edit", "Write", "MultiEdit")
_RULE = re.compile(r"(?P<tool>[A-Z]\w*|mcp__[^\s()]+)(?:\((?P<pattern>.*)\))?", re.DOTALL)


class ClaudeRule(NamedTuple):
    """A rule in Claude Code's form. With an empty pattern, it covers every use of its tool."""

    tool: str
    pattern: str


@lru_cache(4096)
def claude_rule(rule: str) -> ClaudeRule | None:
    """The parts of a rule that is in Claude Code's form and names a tool that we have. None for any other."""
    match = _RULE.fullmatch(rule.strip())
    if not match or not (match["tool"] in OUR_TOOLS or match["tool"].startswith(MCP_PREFIX)):
        return None
    pattern = (match["pattern"] or "").strip()
    is_everything = pattern == "*" and match["tool"] not in (*READING_TOOLS, *WRITING_TOOLS)
    return ClaudeRule(match["tool"], "" if is_everything else pattern)


def names_tool(theirs: str, ours: str) -> bool:
    """Whether one of their names, such as `Edit` or `mcp__github`, stands for one of our tools."""
    if not theirs.startswith(MCP_PREFIX):
        return ours in OUR_TOOLS.get(theirs, ())
    server, _, tool = theirs.removeprefix(MCP_PREFIX).partition("__")
    prefix = re.sub(r"[^A-Za-z0-9*-]+", "_", server).strip("_")
    # A prefix of ours begins with a letter.
    return fnmatchcase(ours, f"{'mcp_' if prefix[:1].isdigit() else ''}{prefix}__{tool or '*'}")


def matches_command(pattern: str, text: str) -> bool:
    """Whether the pattern of a `Bash` rule matches a command's text. `ls *` and `ls:*` match `ls`, but not `lsof`."""
    spaced = re.sub(r":\*\Z", " *", pattern)
    # As written too, so that `npm run test:*` matches `npm run test:unit`.
    choices = [pattern, spaced, spaced.removesuffix(" *")]
    return any(fnmatchcase(text, re.sub(r"([?\[])", r"[\1]", choice)) for choice in choices)
