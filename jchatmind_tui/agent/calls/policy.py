"""The one place that says whether a proposal is allowed, asked about or refused."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from jchatmind_tui.config.permissions import Permissions
from jchatmind_tui.core.proposals import (
    Changes,
    Command,
    ExternalCall,
    FileChange,
    MemoryChange,
    Mode,
    Proposal,
    SecretRead,
)
from jchatmind_tui.core.rules import covers_command, covers_tool, covers_write
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.git_hooks import hook_paths, repositories_above

PLAN_MODE = (
    "Plan mode is on: files cannot be changed and commands cannot run. "
    "Read what you need, then give your plan with update_plan, and stop."
)
_UNCONFINED = "This runs outside the sandbox, with all your files and the network."
_FEWEST_LINES_TO_MISS = 5
_FEWEST_BYTES_TO_MISS = 1000


class Decision(NamedTuple):
    """What the policy says of a proposal, and why."""

    verdict: Literal["allow", "ask", "refuse"]
    reason: str = ""


@dataclass
class Policy:
    """Decides on proposals, by the mode and the user's permission rules."""

    boundary: Boundary
    permissions: Permissions
    mode: Mode = "ask"

    def __post_init__(self) -> None:
        # Not the mode before plan mode: Shift+Tab passes through auto on its way there.
        self.mode_after_planning: Mode = "ask" if self.mode == "plan" else self.mode

    def decide(self, proposal: Proposal) -> Decision:
        """Whether to allow a proposal, refuse it or ask the user. This may read the disk."""
        if isinstance(proposal, SecretRead):
            return Decision("ask", f"{proposal.name} may hold secrets. If you approve, the model reads it.")
        if self.mode == "plan":
            return Decision("refuse", PLAN_MODE)
        rules = [*self.permissions.given, *self.permissions.saved]
        match proposal:
            case Command():
                return self._on_command(proposal, rules)
            case Changes():
                return self._on_changes(proposal, rules)
            case _ if any(covers_tool(rule, proposal.tool_name) for rule in rules):
                return Decision("allow")
            case ExternalCall():
                return Decision("ask", _UNCONFINED)
            case MemoryChange():
                return Decision("ask" if self.mode == "ask" else "allow")

    def _on_command(self, command: Command, rules: list[str]) -> Decision:
        if any(covers_command(rule, command) for rule in rules):
            return Decision("allow")
        if command.unconfined:
            return Decision("ask", _UNCONFINED)
        return Decision("allow" if self.mode == "auto" else "ask")

    def _on_changes(self, changes: Changes, rules: list[str]) -> Decision:
        repositories = {top for change in changes.files for top in repositories_above(change.path.parent)}
        hooks = hook_paths(self.boundary.root, repositories)
        warnings = [self._warning(change, hooks) or _loss_warning(change, changes) for change in changes.files]
        warnings.append(changes.warning)
        if any(warnings):
            return Decision("ask", " ".join(filter(None, warnings)))
        covered = all(any(covers_write(rule, change.name) for rule in rules) for change in changes.files)
        return Decision("allow" if covered or self.mode != "ask" else "ask")

    def _warning(self, change: FileChange, hooks: list[Path]) -> str:
        """Why any change to this file is asked about, in every mode and under every rule. Empty if it is not."""
        if self.boundary.holds_secret(change.path, change.before.data if change.before else b""):
            return f"{change.name} may hold secrets."
        if self.boundary.is_settings(change.path):
            return f"{change.name} holds this assistant's own settings."
        if any(f"{change.path}/".casefold().startswith(f"{hook}/".casefold()) for hook in hooks):
            return f"{change.name} is one of git's hooks or settings. Git runs those outside the sandbox."
        return ""


def _loss_warning(change: FileChange, step: Changes) -> str:
    """A warning if a change deletes a file that is not tiny, or drops most of it. A move is judged where it ends."""
    if change.before is None:
        return ""
    outcome = change if change.after else next((other for other in step.files if other.source == change.path), change)
    old, new = change.before.data, outcome.after.data if outcome.after else b""
    is_tiny = len(old) < _FEWEST_BYTES_TO_MISS and len(old.splitlines()) < _FEWEST_LINES_TO_MISS
    if is_tiny or len(new) * 2 >= len(old):
        return ""
    return f"This drops most of {change.name}." if outcome.after else f"This deletes all of {change.name}."
