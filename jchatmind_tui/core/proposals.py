"""What a tool hands back: a plain report, or a proposal that the policy must first decide on."""

import hashlib
import stat
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal

from jchatmind_tui.core.messages import Value

Mode = Literal["ask", "edit", "auto", "plan"]
Scope = Literal["project", "user"]
Verdict = Literal["approved", "rejected", "unattended"]


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class FileState(Value, frozen=True):
    data: bytes
    """The content, or a link's target."""
    mode: int
    """Type and permission bits, as in `st_mode`."""

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


class FileChange(Value, frozen=True):
    path: Path
    """Absolute, with the links that lead to it resolved."""
    name: str
    """The path as it is shown."""
    before: FileState | None
    after: FileState | None
    source: Path | None = None
    """Where this step moves the file from."""
    encoding: str = ""
    """How to read its bytes as text. Empty to detect that."""


class FileView(Value, frozen=True):
    """The lines of one version of a file that the model was shown."""

    name: str
    digest: str
    first: int
    last: int
    total: int


class ToolOutput(Value, frozen=True):
    output: str
    """For the model."""
    summary: str = ""
    """For the trace."""
    viewed: FileView | None = None
    skill: str = ""
    """The skill whose instructions the output is, if any. Compaction keeps those."""


class Changes(Value, frozen=True):
    files: tuple[FileChange, ...]
    note: str = ""
    """What the model should know beyond success, such as a match that was not exact."""


class SecretRead(Value, frozen=True):
    """A report on a secret file, withheld from the model until the user agrees."""

    name: str
    report: ToolOutput


class Command(Value, frozen=True):
    text: str
    timeout: float
    unconfined: bool = False


class Memo(Value, frozen=True):
    """A change to what is remembered. An empty value forgets."""

    scope: Scope
    key: str
    value: str
    before: str = ""


class ExternalCall(Value, frozen=True):
    """A call to code that is not ours, whose effects cannot be shown beforehand."""

    name: str
    arguments: str
    source: str


Proposal = Changes | SecretRead | Command | Memo | ExternalCall


class BudgetExtension(Value, frozen=True):
    """To go on past the run's budget."""

    spent: str
    limit: str


class PlanItem(Value, frozen=True):
    step: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


class Plan(Value, frozen=True):
    """To leave plan mode, and begin."""

    steps: tuple[PlanItem, ...]
    mode: Mode


class Question(Value, frozen=True):
    proposal: Proposal | BudgetExtension | Plan
    warning: str = ""


class Answer(Value, frozen=True):
    verdict: Verdict
    reason: str = ""
    rule: str = ""
    """To allow in this project from now on."""
    files: tuple[FileChange, ...] | None = None
    """What to write, if the user changed the proposal."""
    account: str = ""
    """For the model: how those files differ from what it proposed."""


Approver = Callable[[Question], Awaitable[Answer]]


async def deny_unattended(_: Question) -> Answer:
    """The approver of a run that has no user."""
    return Answer("unattended")
