"""What a tool returns: its output, or a proposal that the policy must first decide on."""

import hashlib
import stat
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, Protocol

from jchatmind_tui.core.findings import Findings
from jchatmind_tui.core.messages import Content, Value, text_of

Mode = Literal["ask", "preview", "edit", "auto", "plan"]
Scope = Literal["project", "user"]
CallOutcome = Literal["ok", "failed", "denied", "cancelled", "unknown"]
Verdict = Literal["approved", "rejected", "unattended"]


def digest_of(data: bytes) -> str:
    """The SHA-256 hash of the data, in hexadecimal."""
    return hashlib.sha256(data).hexdigest()


class FileState(Value, frozen=True):
    """One version of a file or of a link."""

    data: bytes
    """The content, or a link's target."""
    mode: int
    """Type and permission bits, as in `st_mode`."""

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


class FileChange(Value, frozen=True):
    """One file before and after a change. None means that the file does not exist."""

    path: Path
    """The absolute path, with the links that lead to it resolved."""
    name: str
    """The path as it is shown."""
    before: FileState | None
    after: FileState | None
    source: Path | None = None
    """Where this step moves the file from."""
    encoding: str = ""
    """How to read its bytes as text. Empty to detect that."""
    summary: str = ""
    """Says what changes, in place of `before` and `after`, for a folder or for a file that is not held in memory."""
    is_bulk_output: bool = False
    """Whether it is a folder of installed or built files."""


class FileView(Value, frozen=True):
    """The lines of one version of a file that the model was shown."""

    name: str
    digest: str
    first: int
    last: int
    total: int


class LineCounts(Value, frozen=True):
    """How much a command printed."""

    kept: int
    """The first lines of its result. The rest of those are notes for the model."""
    total: int


class ToolOutput(Value, frozen=True):
    """The result of a call: content for the model, and facts about it for the screen and the loop."""

    content: Content
    summary: str = ""
    """A few words for the trace."""
    viewed: FileView | None = None
    """The lines of a file that the content shows, if any."""
    skill: str = ""
    """The skill whose instructions the content is, if any. Compaction keeps those."""
    outcome: CallOutcome = "ok"
    is_waiting: bool = False
    """Whether the call waited for other work. Making it again is then no loop."""
    printed: LineCounts | None = None
    """Set if the content begins with what a command printed."""

    @property
    def text(self) -> str:
        return text_of(self.content)


class Changes(Value, frozen=True):
    """A proposal to change files."""

    files: tuple[FileChange, ...]
    result: str = ""
    """What to tell the model once the files are written."""
    summary: str = ""
    """A few words for the trace. By default it shows the counts of lines."""
    warning: str = ""
    """A reason to ask the user in every mode, if there is one."""
    command: str = ""
    """The command that made these changes on a layer, if one did."""
    output: str = ""
    """What that command printed, and how it ended."""


class SecretRead(Value, frozen=True):
    """A proposal to show the model a file that may hold secrets. The output is withheld until the user agrees."""

    name: str
    output: ToolOutput


class Command(Value, frozen=True):
    """A proposal to run a shell command."""

    text: str
    timeout: float
    unconfined: bool = False
    background: bool = False
    input: str = ""
    """If given, the command is running as a job already, and this text is to be typed into it."""
    isolation: Literal["layer", "sandbox", "none"] = "sandbox"
    """The best that this machine offers. The runner fills it in."""

    @property
    def runs_on_layer(self) -> bool:
        """A job never does, since a live layer would miss the user's later edits."""
        return self.isolation == "layer" and not (self.unconfined or self.background)


class Connection(Value, frozen=True):
    """A proposal to let a running command, or a call to `fetch_url`, connect to a server."""

    host: str
    """Empty for the user's own machine."""
    port: int
    command: str = ""
    """What wants to connect: the text of the command, or else the whole URL."""
    is_fetch: bool = False


class Memo(Value, frozen=True):
    """One remembered fact."""

    scope: Scope
    key: str
    value: str
    """The text of the fact. Empty to forget the fact."""


class MemoryChange(Value, frozen=True):
    """A proposal to remember or forget a fact."""

    memo: Memo
    before: str
    """The fact's value until now. Empty if it is new."""
    tool_name: str
    """The name by which a permission rule allows the change."""
    output: ToolOutput
    """What to tell the model once the change is made."""


class ExternalCall(Value, frozen=True):
    """A proposal to call a user's or an MCP server's tool, whose effects cannot be shown beforehand."""

    tool_name: str
    arguments: str
    source: str
    """The tool's file or server. Empty for a built-in tool that a rule or a hook asks about."""


Proposal = Changes | SecretRead | Command | Connection | MemoryChange | ExternalCall


class BudgetExtension(Value, frozen=True):
    """A proposal to go on past the run's budget."""

    spent: str
    limit: str


class PlanItem(Value, frozen=True):
    """One line of the model's checklist."""

    step: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


class Plan(Value, frozen=True):
    """A proposal to leave plan mode, and carry out these steps in `mode`."""

    steps: tuple[PlanItem, ...]
    mode: Mode


class Checks(Protocol):
    """The checks of proposed changes. They go on while the user reads, and no answer waits for them."""

    findings: Findings

    def watched(self, on_change: Callable[[], None]) -> AbstractContextManager[None]:
        """While the block runs, so does the check command, and `on_change` is called when `findings` change."""

    async def wait(self, seconds: float) -> None:
        """Wait until the checks that are running have ended, for at most `seconds`."""

    def choose(self, files: tuple[FileChange, ...]) -> None:
        """Check these changes from now on, since the user has accepted or rejected a hunk."""

    def settle(self, answer: "Answer") -> None:
        """Take the user's answer. If nothing is to be written, what was found so far is recorded."""


class Question(Value, frozen=True):
    """A proposal that the user is asked to approve."""

    proposal: Proposal | BudgetExtension | Plan
    warning: str = ""
    checks: Checks | None = None


class Answer(Value, frozen=True):
    """The user's decision on a question."""

    verdict: Verdict
    reason: str = ""
    rule: str = ""
    """A permission rule to save for this project."""
    always: bool = False
    """Whether to save the proposal's `obvious_rules` too."""
    files: tuple[FileChange, ...] | None = None
    """What to write, if the user changed the proposal."""
    account: str = ""
    """For the model: how those files differ from what it proposed."""
    comments: str = ""
    """The user's comments on lines, as one message for the model."""
    is_sent_back: bool = False
    """Whether the model is to be given the problems that the checks found, as the reason for a rejection."""


Approver = Callable[[Question], Awaitable[Answer]]


async def deny_unattended(_: Question) -> Answer:
    """The approver of a run that has no user."""
    return Answer("unattended")
