"""The facts that a conversation is made of, and the passing signals that are shown but not kept.

Events are stored as JSON under the snake-case name of their class. That makes names and fields a
stored format: add fields with defaults, and rename nothing without a migration.
"""

import re
from typing import Literal

from msgspec import field

from jchatmind_tui.core.messages import AssistantMessage, ToolCall, Usage, Value
from jchatmind_tui.core.proposals import CallOutcome, FileView, Mode, PlanItem, Verdict

MAIN_AGENT = "main"
"""A delegate is named by the id of the call that started it."""

Purpose = Literal["step", "warm-up", "summary"]
Changer = Literal["model", "review", "command", "undo", "redo"]
ChangeKind = Literal["created", "edited", "deleted", "unknown"]
LossReason = Literal["too_large", "no_room", "ignored", "secret", "git", "unreadable", "moved_in", "unwatched"]
TurnOutcome = Literal[
    "answered", "needs_approval", "failed", "step_limit", "loop", "cost_limit", "time_limit", "too_long", "interrupted"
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
    mode: Mode


class UserSpoke(StoredEvent, frozen=True):
    text: str
    mode_note: str = field(default="", name="news")
    """Tells the model that plan mode has been turned on or off. It is here so that the system prompt stays the same."""


class ModelNudged(StoredEvent, frozen=True):
    """A correction that the harness sends in the user's place."""

    text: str


class Briefed(StoredEvent, frozen=True):
    """A skill that the user called up, or the instructions of a folder that the work has reached."""

    source: str
    text: str


class PlanUpdated(StoredEvent, frozen=True):
    steps: tuple[PlanItem, ...]


class PlanAnswered(StoredEvent, frozen=True):
    mode: Mode
    """That in which the work goes on: `plan`, if the plan was rejected."""
    reason: str = ""


class RequestSent(StoredEvent, frozen=True):
    model: str
    purpose: Purpose = "step"
    url: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    sizes: tuple[int, int, int, int] = (0, 0, 0, 0)
    """The bytes of the system prompt, the tool schemas, the conversation and the tool results."""


class ReplyReceived(StoredEvent, frozen=True):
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
    kind: FailureKind
    message: str
    """In the server's own words, where it gave any."""
    host: str = ""
    status: int | None = None
    retry_after: float | None = None
    should_retry: bool | None = None
    """The server's own word on that, if it gave one."""


class CallAdded(StoredEvent, frozen=True):
    """A call that the model did not ask for: a check, the user's own command, or the reading of an attachment."""

    call: ToolCall
    by: Literal["check", "user"]


class CallStarted(StoredEvent, frozen=True):
    call_id: str


class StoredState(Value, frozen=True):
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


class Loss(Value, frozen=True):
    """A change that undo does not cover. A name that ends in a slash stands for all below that folder."""

    name: str
    reason: LossReason
    kind: ChangeKind


class ChangesProposed(StoredEvent, frozen=True):
    call_ids: tuple[str, ...]
    files: tuple[StoredChange, ...]


class ApprovalAsked(StoredEvent, frozen=True):
    call_ids: tuple[str, ...]


class ApprovalAnswered(StoredEvent, frozen=True):
    verdict: Verdict
    reason: str = ""
    rule: str = ""


class FilesChanged(StoredEvent, frozen=True):
    """The one record of change, which undo reads. A tool's is committed just before its files are swapped in."""

    files: tuple[StoredChange, ...]
    by: Changer = "model"
    folders_made: tuple[str, ...] = ()
    folders_removed: tuple[str, ...] = ()
    call_id: str = ""
    """Of the command that did it."""
    reverts: tuple[int, ...] = ()
    """The entries that an undo or a redo takes back."""
    beyond_undo: tuple[Loss, ...] = ()
    """What else a command changed. An undo repeats those of the entries that it takes back."""
    turns: tuple[int, ...] = ()
    """The turns whose work an undo takes back, or a redo brings back."""
    left: tuple[str, ...] = ()
    """The files that an undo or a redo did not restore."""

    @property
    def is_revertible(self) -> bool:
        """Whether it holds anything that an undo or a redo could take back."""
        return bool(self.files or self.folders_made or self.folders_removed)


class Rewound(StoredEvent, frozen=True):
    """The conversation goes on from just before the entry with this id."""

    to: int


class CallFinished(StoredEvent, frozen=True):
    call_id: str
    outcome: CallOutcome
    output: str
    summary: str = ""
    seconds: float = 0.0
    viewed: FileView | None = None
    skill: str = ""
    """The skill whose instructions the output is, if any."""


class Noticed(StoredEvent, frozen=True):
    """Something to tell the user, as a code with arguments so that it can be translated."""

    code: str
    arguments: dict[str, str | int] = {}  # noqa: RUF012 - msgspec copies an empty default
    in_trace_only: bool = False


def repair(code: str, **arguments: str | int) -> Noticed:
    """A notice of something that was put right without the user."""
    return Noticed(code, arguments, in_trace_only=True)


class MessagesWithdrawn(StoredEvent, frozen=True):
    """What the user has said since the model last spoke cannot fit, and has gone back to them."""


class ContextCompacted(StoredEvent, frozen=True):
    """From here on the model is sent less. Positions are the ids of entries."""

    method: Literal["mask", "summary", "window"]
    tokens_before: int
    tokens_after: int
    mask_before: int
    """Tool output before this is left out."""
    keep_from: int = 0
    """Messages before this give way to the preamble."""
    preamble: str = ""
    summary: str = ""
    clip: int | None = None
    """The most characters that each result so far may keep."""
    keeps_last_step: bool = True
    by_hand: bool = False


class ContextEdited(StoredEvent, frozen=True):
    """The user's say over one message, or one step with its results."""

    position: int
    action: Literal["pin", "unpin", "drop"]


class TurnEnded(StoredEvent, frozen=True):
    outcome: TurnOutcome


Event = (
    TurnStarted
    | UserSpoke
    | ModelNudged
    | Briefed
    | PlanUpdated
    | PlanAnswered
    | RequestSent
    | ReplyReceived
    | RequestFailed
    | CallAdded
    | CallStarted
    | Rewound
    | ChangesProposed
    | ApprovalAsked
    | ApprovalAnswered
    | FilesChanged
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
    """How far some slow work has come. An empty label means that it is over."""

    label: str
    fraction: float | None = None


class CommandOutput(Value, frozen=True):
    """All that is kept of a running command's output so far."""

    call_id: str
    text: str


Signal = Delta | Progress | CommandOutput


def agent_of(item: Entry | Signal) -> str:
    return item.agent if isinstance(item, Entry | Delta) else MAIN_AGENT
