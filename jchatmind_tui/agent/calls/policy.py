"""The one place that says whether a proposal is allowed, asked about or refused."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from jchatmind_tui.agent.calls.read_only import ReadOnlyCommands
from jchatmind_tui.config.permissions import Permissions
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.plan import PLAN_MODE
from jchatmind_tui.core.proposals import (
    Changes,
    Command,
    Connection,
    ExternalCall,
    FileChange,
    MemoryChange,
    Mode,
    Proposal,
    SecretRead,
)
from jchatmind_tui.core.rules import (
    covers_call,
    covers_command,
    covers_connection,
    covers_part,
    covers_tool,
    covers_write,
    denies_command,
)
from jchatmind_tui.core.shell_syntax import Words, plain_commands, visible_commands
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.denied_paths import allows_writing
from jchatmind_tui.workspace.git import repositories_above
from jchatmind_tui.workspace.git_hooks import hook_paths

DENIED = "The user's deny rule `{}` covers this. Do not try another way to it."
ASKED = "Your rule `{}` asks about this."
_ALL_RULES = ("Bash", "Edit", "WebFetch", "tool:*")
_UNCONFINED = "This runs outside the sandbox, with all your files and the network."
_JOB = "A job writes to the project directly. Its changes are not previewed, and undo does not cover them."
_FEWEST_LINES_TO_MISS = 5
_FEWEST_BYTES_TO_MISS = 1000
_MAX_WARNINGS = 3


class Decision(NamedTuple):
    """What the policy says of a proposal, and why."""

    verdict: Literal["allow", "preview", "ask", "refuse"]
    """With `preview`, a command runs unasked, and its changes are a proposal of their own."""
    reason: str = ""
    is_preview: bool = False
    """Whether a command's changes are a proposal of their own, although the command was asked about first."""

    def asking(self, reason: str) -> "Decision":
        """This decision, with a question first. A refusal stays one."""
        if self.verdict == "refuse":
            return self
        return Decision("ask", f"{reason} {self.reason}".strip(), self.is_preview or self.verdict == "preview")


@dataclass
class Policy:
    """Decides on proposals, by the mode and the user's permission rules."""

    boundary: Boundary
    permissions: Permissions
    mode: Mode = "ask"

    def __post_init__(self) -> None:
        # Not the mode before plan mode: Shift+Tab passes through auto on its way there.
        self.mode_after_planning: Mode = "ask" if self.mode == "plan" else self.mode
        self._read_only = ReadOnlyCommands(self.boundary)

    def decide(self, proposal: Proposal, *, is_vouched_for: bool = False) -> Decision:
        """Whether to allow a proposal, refuse it or ask the user. This may read the disk.

        One that a hook has vouched for is judged as if an allow rule covered it.
        """
        if rule := self.rule_against(proposal):
            return Decision("refuse", DENIED.format(rule))
        decision = self._by_mode(proposal, [*self.permissions.allowed, *(_ALL_RULES if is_vouched_for else ())])
        rule = self.rule_that_asks(proposal)
        return decision.asking(ASKED.format(rule)) if rule else decision

    def _by_mode(self, proposal: Proposal, rules: list[str]) -> Decision:
        """What the mode and these allow rules say of a proposal."""
        match proposal:
            case SecretRead() if self.rule_that_asks(proposal):
                return Decision("ask")
            case SecretRead():
                return Decision("ask", f"{proposal.name} may hold secrets. If you approve, the model reads it.")
            case Connection() if any(covers_connection(rule, proposal) for rule in rules):
                return Decision("allow")
            case Connection(is_fetch=True):
                return Decision("ask")
            case Command() if self.mode == "plan" and proposal.runs_on_layer:
                return Decision("preview")
            case ExternalCall(source=""):
                return Decision("ask")
            case _ if self.mode == "plan":
                return Decision("refuse", PLAN_MODE)
            case Connection():
                return Decision("ask")
            case Command():
                return self._on_command(proposal, rules)
            case Changes():
                return self._on_changes(proposal, rules)
            case _ if any(covers_tool(rule, proposal.tool_name) for rule in rules):
                return Decision("allow")
            case ExternalCall():
                return Decision("ask", _UNCONFINED)
            case MemoryChange():
                return Decision("ask" if self._asks_about_writes else "allow")

    def rule_against(self, subject: Proposal | ToolCall) -> str:
        """The deny rule that covers a proposal or a call, or an empty string. The boundary enforces those on paths."""
        if rule := _first_to_cover(self.permissions.denied, subject):
            return rule
        return self._denied_path_in(subject) if isinstance(subject, Command) and self.boundary.denied else ""

    def rule_that_asks(self, subject: Proposal | ToolCall) -> str:
        """The `ask` rule that covers a proposal or a call, or an empty string. Those on writes are warnings."""
        if isinstance(subject, SecretRead):
            return self.boundary.asked.against_reading(self.boundary.root / subject.name)
        return _first_to_cover(self.permissions.asked, subject)

    @property
    def _asks_about_writes(self) -> bool:
        return self.mode in ("ask", "preview")

    def _denied_path_in(self, command: Command) -> str:
        """The rule against a path that a command names. Outside the sandbox, its words are all that can be judged."""
        denied = self.boundary.denied
        rule_for = denied.against_writing if command.unconfined else denied.against_reading
        # In the sandbox such a file looks empty, but git could still show it from the history.
        for program, *arguments in visible_commands(command.text):
            if command.unconfined or program == "git":
                names = {name for word in arguments for name in (word, re.split("[:=]", word)[-1])}
                paths = [os.path.realpath(self.boundary.root / os.path.expanduser(name)) for name in names]
                for match in [*paths, *(match for path in paths for match in glob.glob(path))]:
                    if rule := rule_for(match):
                        return rule
        return ""

    def _on_command(self, command: Command, rules: list[str]) -> Decision:
        if self._is_covered(command, rules):
            return Decision("allow")
        if self.mode == "preview" and command.runs_on_layer:
            return Decision("preview")
        if command.unconfined:
            return Decision("ask", _UNCONFINED)
        if self.mode == "auto":
            return Decision("allow")
        return Decision("ask", _JOB if command.background else "")

    def _is_covered(self, command: Command, rules: list[str]) -> bool:
        """Whether rules cover a command. Beside a covered part, others may be `cd` or only read.

        In `preview` mode with no layer, a command whose parts all only read needs no rule.
        """
        if any(covers_command(rule, command) for rule in rules):
            return True
        has_usual_sandbox = command.unconfined == (command.isolation == "none")
        passes_reads = self.mode == "preview" and command.isolation != "layer" and has_usual_sandbox
        if not (rules or passes_reads):
            return False
        parts = plain_commands(command.text) or []

        def is_covered(words: Words) -> bool:
            return any(covers_part(rule, command, words) for rule in rules)

        if not any(map(is_covered, parts)) and not (parts and passes_reads and not command.background):
            return False
        return self._read_only.accepts(parts, is_covered, is_sandboxed=not command.unconfined)

    def _on_changes(self, changes: Changes, rules: list[str]) -> Decision:
        folders = {change.path.parent for change in changes.files}
        repositories = {top for folder in folders for top in repositories_above(folder)}
        hooks = hook_paths(self.boundary.root, repositories)
        found = (self._warning(change, hooks) for change in changes.files)
        warnings = list(dict.fromkeys(filter(None, found)))
        by_pattern = allows_writing(self.boundary.root, rules)
        covered = all(
            by_pattern.against_writing(change.path) or any(covers_write(rule, change.name) for rule in rules)
            for change in changes.files
        )
        passes = covered or not self._asks_about_writes
        # A command's deletions are shown anyway, so they need a warning only as the reason for asking.
        if passes or not changes.command:
            moved = {change.source: change for change in changes.files if change.source}
            warnings += filter(None, (_loss_warning(change, moved) for change in changes.files))
        if len(warnings) > _MAX_WARNINGS:
            warnings[_MAX_WARNINGS:] = [f"There are {len(warnings) - _MAX_WARNINGS} more such files."]
        if changes.warning:
            warnings.append(changes.warning)
        return Decision("allow") if passes and not warnings else Decision("ask", " ".join(warnings))

    def _warning(self, change: FileChange, hooks: list[Path]) -> str:
        """Why any change to this file is asked about, in every mode and under every rule. Empty if it is not."""
        if rule := self.boundary.asked.against_writing(change.path):
            return ASKED.format(rule)
        if self.boundary.holds_secret(change.path, change.before.data if change.before else b""):
            return f"{change.name} may hold secrets."
        if self.boundary.is_settings(change.path):
            return f"{change.name} holds this assistant's own settings."
        if any(f"{change.path}/".casefold().startswith(f"{hook}/".casefold()) for hook in hooks):
            return f"{change.name} is one of git's hooks or settings. Git runs those outside the sandbox."
        return ""


def _first_to_cover(rules: list[str], subject: Proposal | ToolCall) -> str:
    """The first of these `deny` or `ask` rules that covers a call, a command or a connection, or an empty string."""
    for rule in rules:
        match subject:
            case ToolCall() if covers_call(rule, subject):
                return rule
            case Command() if denies_command(rule, subject):
                return rule
            case Command(input=typed) if typed and denies_command(rule, replace(subject, text=typed)):
                return rule
            case Connection() if covers_connection(rule, subject):
                return rule
    return ""


def _loss_warning(change: FileChange, moved: dict[Path, FileChange]) -> str:
    """A warning if a change deletes a file that is not tiny, or drops most of it. A move is judged where it ends."""
    if change.before is None:
        return ""
    outcome = change if change.after else moved.get(change.path, change)
    old, new = change.before.data, outcome.after.data if outcome.after else b""
    is_tiny = len(old) < _FEWEST_BYTES_TO_MISS and len(old.splitlines()) < _FEWEST_LINES_TO_MISS
    if is_tiny or len(new) * 2 >= len(old):
        return ""
    return f"This drops most of {change.name}." if outcome.after else f"This deletes all of {change.name}."
