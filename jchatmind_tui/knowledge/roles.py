"""The roles that an agent can have: the built-in ones, and those of the user's and the project's agent files."""

from functools import partial
from typing import NamedTuple

from jchatmind_tui.core.claude_names import MCP_PREFIX, OUR_TOOLS, claude_rule, names_tool
from jchatmind_tui.core.setup import SetupItem
from jchatmind_tui.core.slash_commands import as_name
from jchatmind_tui.core.text import listed, one_line
from jchatmind_tui.knowledge.documents import DocumentReader, Source
from jchatmind_tui.knowledge.header import Header
from jchatmind_tui.knowledge.skills import MAX_DESCRIPTION_CHARACTERS, MODEL_NOTE, model_in

_KEYS = ("name", "description", "tools", "disallowedTools", "model", "maxTurns")
_THEIR_NAMES = {name.lower(): name for name in OUR_TOOLS}
_ONLY_FOR_THE_MAIN_AGENT = ("Agent", "Task", "TodoWrite")
_PATTERN_PROBLEM = "Only Bash takes a pattern here, so the agent does not get this tool at all."
_REPORT = "Nobody can answer questions. Your last message is your report, and all that is passed on"


class Role(NamedTuple):
    """What an agent is told that it is, and what it may use."""

    name: str
    prompt: str
    description: str = ""
    tools: tuple[str, ...] | None = None
    """Tools by our names or Claude Code's, and `Bash(…)` rules. None stands for all."""
    disallowed: tuple[str, ...] = ()
    model: str = ""
    """An alias from the `model_aliases` setting."""
    max_steps: int | None = None
    file: str = ""
    """Where it is defined, as that is shown. Empty for a built-in role."""

    def allows(self, tool: str) -> bool:
        """Whether the role may call the tool, at least with some arguments."""
        if any(covers(name, tool) for name in self.disallowed if not _is_command_rule(name)):
            return False
        return self.tools is None or any(covers(name, tool) for name in self.tools)

    @property
    def allowed_commands(self) -> list[str]:
        """The rules for the only commands that it may run. Empty if they are not limited in this way."""
        names = [name for name in self.tools or () if covers(name, "execute_command")]
        return names if all(map(_is_command_rule, names)) else []

    @property
    def disallowed_commands(self) -> list[str]:
        return list(filter(_is_command_rule, self.disallowed))


MAIN = Role("main", "You are jchatmind, a coding assistant. You work on the user's project by calling tools.")
EXPLORE = Role(
    "explore", f"You explore a project for a coding assistant, and can only read. {_REPORT}: give files and lines."
)
EXECUTE = Role(
    "execute", f"You carry out one task for a coding assistant. {_REPORT}: say what you changed, and what is left."
)


def covers(name: str, tool: str) -> bool:
    """Whether an entry in a role's list of tools stands for one of our tools."""
    if _is_command_rule(name):
        return tool == "execute_command"
    # As a permission rule, `Edit` covers every write. In a list of tools, `Write` is named apart.
    return name == tool or (names_tool(name, tool) and (tool != "write_file" or name == "Write"))


class Roles:
    """The roles that a task can be delegated to."""

    def __init__(self, reader: DocumentReader) -> None:
        self._reader = reader
        self.by_name: dict[str, Role] = {}

    @property
    def from_files(self) -> list[Role]:
        return [role for role in self.by_name.values() if role.file]

    def reload(self) -> None:
        """Read the agent files again. Of two with the same name, the nearer one is used."""
        found = {role.name: role for role in (EXPLORE, EXECUTE)}
        for place in self._reader.places("agents", "agents"):
            for source in self._reader.markdown_files(place):
                role = self._reader.parse(source, _KEYS, partial(self._build, source))
                if role and (winner := found.setdefault(role.name, role)) is not role:
                    reason = f"{winner.file} is used instead." if winner.file else "A built-in role has this name."
                    self._reader.ignore(source, reason, role.name)
        self.by_name = found

    def setup_items(self) -> list[SetupItem]:
        return [
            SetupItem("agents", role.name, role.file, note=MODEL_NOTE.format(role.model) if role.model else "")
            for role in self.from_files
        ]

    def _build(self, source: Source, header: Header) -> Role | None:
        description = one_line(header.text("description").replace("\\n", " "), MAX_DESCRIPTION_CHARACTERS)
        if not description:
            self._reader.ignore(source, "An agent needs a header with a `description`.")
            return None
        tools = _tool_names(header, "tools")
        has_all = not header.has("tools") or "*" in tools or header.word("tools").lower() in ("all", "all tools")
        return Role(
            name=as_name(header.word("name") or source.path.stem),
            prompt=f"{header.body or description}\n\n{_REPORT}.",
            description=description,
            tools=None if has_all else self._usable(source, tools),
            disallowed=self._disallowed(source, _tool_names(header, "disallowedTools")),
            model=model_in(header),
            max_steps=header.count("maxTurns"),
            file=self._reader.name(source.path),
        )

    def _usable(self, source: Source, names: list[str]) -> tuple[str, ...]:
        """The entries of `tools` that can be given to an agent. The others are listed as ignored."""
        by_problem: dict[str, list[str]] = {}
        for name in names:
            by_problem.setdefault(_problem_with(name), []).append(name)
        for problem, some in by_problem.items():
            if problem:
                self._reader.ignore(source, problem, listed(some))
        return tuple(by_problem.get("", ()))

    def _disallowed(self, source: Source, names: list[str]) -> tuple[str, ...]:
        """The entries of `disallowedTools`. One with a pattern that cannot be enforced takes its whole tool away."""
        too_fine = [name for name in names if "(" in name and not _is_command_rule(name)]
        if too_fine:
            self._reader.ignore(source, _PATTERN_PROBLEM, listed(too_fine))
        return tuple(name.partition("(")[0] if name in too_fine else name for name in names)


def _tool_names(header: Header, key: str) -> list[str]:
    parts = (name.partition("(") for name in header.items(key))
    names = (_THEIR_NAMES.get(tool.lower(), tool) + bracket + pattern for tool, bracket, pattern in parts)
    return [name.removesuffix("(*)") for name in names]


def _problem_with(name: str) -> str:
    """Why an entry of `tools` gives an agent nothing. Names in lower case may be the user's own tools."""
    tool = name.partition("(")[0]
    if tool in _ONLY_FOR_THE_MAIN_AGENT:
        return "Only the main agent has such a tool."
    if tool[:1].isupper() and tool not in OUR_TOOLS and not tool.startswith(MCP_PREFIX):
        return "There is no such tool here."
    return _PATTERN_PROBLEM if tool != name and not _is_command_rule(name) else ""


def _is_command_rule(name: str) -> bool:
    rule = claude_rule(name)
    return bool(rule and rule.tool == "Bash" and rule.pattern)
