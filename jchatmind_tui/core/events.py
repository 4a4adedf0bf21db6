"""The facts that a conversation is made of, and the passing signals that are shown but not kept.

Events are stored as JSON under the snake-case name of their class. That makes names and fields a
stored format: add fields with defaults, and rename nothing without a migration.
"""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import field

from jchatmind_tui.core.findings import Findings
from jchatmind_tui.core.messages import AssistantMessage, Image, ToolCall, Usage, Value
from jchatmind_tui.core.proposals import CallOutcome, FileView, LineCounts, Mode, PlanItem, Verdict

MAIN_AGENT = "main"
"""The name of the main agent. A subagent is named by the id of the call that started it."""

Purpose = Literal["step", "warm-up", "summary", "sorting"]
Changer = Literal["model", "review", "command", "hook", "undo", "redo"]
ChangeKind = Literal["created", "edited", "deleted", "unknown"]
LossReason = Literal[
    "too_large", "no_room", "ignored", "secret", "git", "unreadable", "moved_in", "unwatched", "permissions", "job"
]
TurnOutcome = Literal[
    "answered",
    "needs_approval",
    "failed",
    "step_limit",
    "loop",
    "cost_limit",
    "time_limit",
    "too_long",
    "interrupted",
    "hook",
]
FailureKind = Literal[
    "auth",
    "quota",
    "rate_limit",
    "server",
    "overflow",
    "not_found",
    "no_tools",
    "bad_request",
    "bad_call",
    "stale_reasoning",
    "bad_schema",
    "connect",
    "certificate",
    "dropped",
    "malformed",
    "too_long",
    "local",
]


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class StoredEvent(Value, frozen=True, tag_field="type", tag=_snake_case):
    """The base of all stored events."""


class TurnStarted(StoredEvent, frozen=True):
    """An agent began a turn in this mode."""

    mode: Mode


class UserSpoke(StoredEvent, frozen=True):
    """The user sent a message."""

    text: str
    mode_note: str = field(default="", name="news")
    """Tells the model that plan mode has been turned on or off. It is here so that the system prompt stays the same."""
    images: tuple[Image, ...] = ()
    """The pictures whose labels are in the text."""


class ModelNudged(StoredEvent, frozen=True):
    """A correction that the harness sends in the user's place."""

    text: str


class Briefed(StoredEvent, frozen=True):
    """A skill that the user called up, or the instructions of a folder that the work has reached."""

    source: str
    text: str


class PlanUpdated(StoredEvent, frozen=True):
    """The model replaced its checklist."""

    steps: tuple[PlanItem, ...]


class PlanAnswered(StoredEvent, frozen=True):
    """The user approved or rejected the plan."""

    mode: Mode
    """The mode in which the work continues: `plan`, if the plan was rejected."""
    reason: str = ""


class EnvironmentDescribed(StoredEvent, frozen=True):
    """What the system prompt says of the machine and the project. It is kept so that the prompt stays the same."""

    folder: str
    text: str


class ReasoningDropped(StoredEvent, frozen=True):
    """The provider refused the reasoning of earlier replies, so none of that is sent back any more."""


class RequestSent(StoredEvent, frozen=True):
    """A request was sent to the model. Its body is stored separately."""

    model: str
    purpose: Purpose = "step"
    url: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    sizes: tuple[int, int, int, int] = (0, 0, 0, 0)
    """The bytes of the system prompt, the tool schemas, the conversation and the tool results."""


class ReplyReceived(StoredEvent, frozen=True):
    """The model's reply arrived, in full or in part."""

    message: AssistantMessage
    state: Literal["finished", "interrupted", "discarded"] = "finished"
    finish_reason: str = ""
    """The provider's own word, except that every output limit is called `length`."""
    usage: Usage | None = None
    seconds: float = 0.0
    first_token_seconds: float = 0.0
    purpose: Purpose = "step"
    written: str = ""
    """The text as the model wrote it, if calls or a thought were parsed out of it."""


class RequestFailed(StoredEvent, frozen=True):
    """A request to the model ended in an error."""

    kind: FailureKind
    message: str
    """The error message, in the server's own words if it gave any."""
    host: str = ""
    status: int | None = None
    retry_after: float | None = None
    should_retry: bool | None = None
    """Whether the server says to retry. None if it did not say."""
    models: tuple[str, ...] = ()
    """The models that the server lists, if it does not have the one that was asked for."""


class CallAdded(StoredEvent, frozen=True):
    """A call that the model did not ask for: a check, the user's own command or attachment, or a slash command's."""

    call: ToolCall
    by: Literal["check", "user", "command"]


class CallStarted(StoredEvent, frozen=True):
    """A tool call began to run."""

    call_id: str


class StoredState(Value, frozen=True):
    """One version of a file in the log: the digest of its content, and its mode bits."""

    digest: str
    mode: int


class StoredChange(Value, frozen=True):
    """A file change whose bytes are kept apart from the log, under their digests."""

    name: str
    before: StoredState | None
    after: StoredState | None
    added: int = 0
    removed: int = 0
    encoding: str = ""
    """How to read its bytes as text. Empty to detect that."""
    is_ignored: bool = False
    """Whether git ignores it, as it does a log or a local database."""
    test_edits: tuple[str, ...] = ()
    """The assertions and skip marks that a test file lost or gained, each after its `-` or `+`."""


class Loss(Value, frozen=True):
    """A change that undo does not cover. A name that ends in a slash stands for all below that folder."""

    name: str
    reason: LossReason
    kind: ChangeKind


class ChangesProposed(StoredEvent, frozen=True):
    """Tool calls proposed these file changes. Nothing has been written yet."""

    call_ids: tuple[str, ...]
    files: tuple[StoredChange, ...]


class ApprovalAsked(StoredEvent, frozen=True):
    """Approval was requested for these tool calls."""

    call_ids: tuple[str, ...]


class ApprovalAnswered(StoredEvent, frozen=True):
    """A request for approval was answered."""

    verdict: Verdict
    reason: str = ""
    rule: str = ""


class ProposalChecked(StoredEvent, frozen=True):
    """What the checks had found when proposed changes were written or rejected."""

    findings: Findings
    outcome: Literal["applied", "rejected", "sent_back"]


class FilesChanged(StoredEvent, frozen=True):
    """The one record of change, which undo reads. A tool's is committed just before its files are swapped in."""

    files: tuple[StoredChange, ...]
    by: Changer = "model"
    folders_made: tuple[str, ...] = ()
    folders_removed: tuple[str, ...] = ()
    call_id: str = ""
    """The id of the command call that made the changes."""
    reverts: tuple[int, ...] = ()
    """The entries that an undo or a redo takes back."""
    beyond_undo: tuple[Loss, ...] = ()
    """A command's changes that undo does not cover. An undo repeats those of the entries that it reverts."""
    turns: tuple[int, ...] = ()
    """The turns whose work an undo takes back, or a redo brings back."""
    left: tuple[str, ...] = ()
    """The files that an undo or a redo did not restore."""

    @property
    def is_only_ignored(self) -> bool:
        """Whether it changed only ignored files, as a run of the tests may."""
        return bool(self.files) and all(change.is_ignored for change in self.files)

    @property
    def is_revertible(self) -> bool:
        """Whether the event holds any change that an undo or a redo could revert."""
        return bool(self.files or self.folders_made or self.folders_removed)


class ConnectionTried(StoredEvent, frozen=True):
    """A sandboxed command tried to reach a server outside the sandbox."""

    call_id: str
    host: str
    port: int
    outcome: Literal["connected", "refused", "failed"]
    reason: str = ""


class HookRan(StoredEvent, frozen=True):
    """One of the user's hooks ran."""

    when: str
    """The hook's event, such as `PreToolUse`."""
    command: str
    outcome: Literal["ok", "denied", "failed"]
    summary: str
    output: str = ""
    seconds: float = 0.0


class Rewound(StoredEvent, frozen=True):
    """The conversation goes on from just before the entry with this id."""

    to: int


class CallFinished(StoredEvent, frozen=True):
    """A tool call ended, with this outcome and output."""

    call_id: str
    outcome: CallOutcome
    output: str
    summary: str = ""
    seconds: float = 0.0
    viewed: FileView | None = None
    skill: str = ""
    """The skill whose instructions the output is, if any."""
    is_waiting: bool = False
    """Whether the call waited for other work. Making it again is then no loop."""
    printed: LineCounts | None = None
    """Set if the output begins with what a command printed."""
    images: tuple[Image, ...] = ()
    """The pictures in the output, where a line of text stands for each."""


class Noticed(StoredEvent, frozen=True):
    """Something to tell the user, as a code with arguments so that it can be translated."""

    code: str
    arguments: dict[str, str | int] = {}  # noqa: RUF012 - msgspec copies an empty default
    in_trace_only: bool = False


def repair(code: str, **arguments: str | int) -> Noticed:
    """A trace-only notice of a problem that was fixed automatically."""
    return Noticed(code, arguments, in_trace_only=True)


class MessagesWithdrawn(StoredEvent, frozen=True):
    """The user's unanswered messages did not fit in the context, and were returned to the user."""


class ContextCompacted(StoredEvent, frozen=True):
    """The context was made smaller, so the model is sent less. Positions are the ids of entries."""

    method: Literal["mask", "summary", "window"]
    tokens_before: int
    tokens_after: int
    mask_before: int
    """Tool output before this position is masked."""
    keep_from: int = 0
    """Messages before this position are replaced by the preamble."""
    preamble: str = ""
    summary: str = ""
    clip: int | None = None
    """The most characters that each result so far may keep."""
    keeps_last_step: bool = True
    by_hand: bool = False
    sizes: tuple[int, int, int, int] | None = None
    """The parts of the smaller prompt, as in `RequestSent`."""
    images: tuple[Image, ...] = ()
    """The pictures of the user's current request, which follow the preamble."""
    tells_of_plan_mode: bool = False
    """Whether the preamble says that plan mode is on."""


class ContextEdited(StoredEvent, frozen=True):
    """The user pinned, unpinned or dropped one message, or one step with its results."""

    position: int
    action: Literal["pin", "unpin", "drop"]


class TurnEnded(StoredEvent, frozen=True):
    """An agent's turn ended with this outcome."""

    outcome: TurnOutcome


Event = (
    TurnStarted
    | UserSpoke
    | ModelNudged
    | Briefed
    | PlanUpdated
    | PlanAnswered
    | EnvironmentDescribed
    | ReasoningDropped
    | RequestSent
    | ReplyReceived
    | RequestFailed
    | CallAdded
    | CallStarted
    | Rewound
    | ChangesProposed
    | ApprovalAsked
    | ApprovalAnswered
    | ProposalChecked
    | FilesChanged
    | ConnectionTried
    | HookRan
    | CallFinished
    | Noticed
    | MessagesWithdrawn
    | ContextCompacted
    | ContextEdited
    | TurnEnded
)


class Entry(Value, frozen=True):
    """An event, and its place in the log."""

    id: int
    parent_id: int | None
    turn: int
    agent: str
    time: float
    event: Event


class Delta(Value, frozen=True):
    """The next piece of a reply."""

    channel: Literal["text", "reasoning", "call"]
    text: str
    tool: str = ""
    agent: str = MAIN_AGENT


class Progress(Value, frozen=True):
    """The progress of slow work. An empty label means that the work has ended."""

    label: str
    fraction: float | None = None


class CommandOutput(Value, frozen=True):
    """All that is kept of a running command's output so far."""

    call_id: str
    text: str


class RunningJob(Value, frozen=True):
    """A background command, as the screen lists it."""

    number: int
    command: str
    ports: tuple[int, ...] = ()
    """The ports on the user's loopback at which it can be reached."""


class JobsChanged(Value, frozen=True):
    """The jobs that are running now."""

    jobs: tuple[RunningJob, ...]


Signal = Delta | Progress | CommandOutput | JobsChanged


EventWithImages = UserSpoke | CallFinished | ContextCompacted


def agent_of(item: Entry | Signal) -> str:
    """The name of the agent that an entry or a signal belongs to."""
    return item.agent if isinstance(item, Entry | Delta) else MAIN_AGENT


def ends_with_facts(turn: Sequence[Entry]) -> bool:
    """Whether the model is known to have changed files in a turn. A job's start does not show that."""
    changes = [entry.event for entry in turn if isinstance(entry.event, FilesChanged)]
    has_changes = any(event.files or any(loss.reason != "job" for loss in event.beyond_undo) for event in changes)
    return has_changes and any(isinstance(entry.event, RequestSent) for entry in turn)
