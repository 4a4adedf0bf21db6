"""The log, as the messages that the model is sent."""

from typing import NamedTuple

from msgspec.structs import replace

from jchatmind_tui.agent.context.pictures import pictures_of, with_labelled_pictures, with_pictures, without_pictures
from jchatmind_tui.core.events import (
    ApprovalAnswered,
    Briefed,
    CallAdded,
    CallFinished,
    ContextCompacted,
    ContextEdited,
    Entry,
    EnvironmentDescribed,
    FilesChanged,
    MessagesWithdrawn,
    ModelNudged,
    PlanAnswered,
    PlanUpdated,
    ReasoningDropped,
    ReplyReceived,
    Rewound,
    Signal,
    TurnEnded,
    UserSpoke,
)
from jchatmind_tui.core.images import MAX_IN_CONTEXT
from jchatmind_tui.core.messages import AssistantMessage, Attachment, Image, Message, ToolCall, ToolResult, UserMessage
from jchatmind_tui.core.plan import PLAN_MODE, PLAN_MODE_OFF, PlanState
from jchatmind_tui.core.proposals import FileView, PlanItem
from jchatmind_tui.core.slash_commands import parse_command
from jchatmind_tui.core.text import listed
from jchatmind_tui.llm.tokens import image_tokens
from jchatmind_tui.tools.labels import label_of

MASK = "[Left out to save room. Make the call again if you need this.]"
_CHARACTERS_PER_TOKEN = 4
_WORK_UNDONE = "[That work is no longer done, and any plan for it is withdrawn. Do not redo it unless asked.]"
_PLAN_APPROVED = "[The user approved the plan, and plan mode is off. Carry it out, and keep the checklist current.]"


class Item(NamedTuple):
    """A message in the context, and its place in the log."""

    position: int
    """The id of the entry that it came from. Tool results have the position of the reply that called them."""
    message: Message


class UserInput(NamedTuple):
    """Something that the user typed."""

    position: int
    turn: int
    text: str
    is_message: bool = True
    """Whether the text is a message. If not, it is the reason for a rejection."""


class LoadedSkill(NamedTuple):
    """The instructions of a skill that was used, and their place in the log."""

    position: int
    turn: int
    text: str


def length_of(result: ToolResult) -> int:
    """A result's length in characters. A picture counts as the text that would cost as many tokens."""
    return len(result.text) + _CHARACTERS_PER_TOKEN * sum(map(image_tokens, pictures_of([result])))


def _shortened(item: Item, how: ContextCompacted, skills: set[str]) -> Item:
    """A result as a compaction leaves it. The texts in `skills` are instructions, and are not masked."""
    position, message = item
    if not isinstance(message, ToolResult) or length_of(message) <= 2 * len(MASK):
        return item
    if position < how.mask_before and message.text not in skills:
        return Item(position, replace(message, content=MASK))
    if how.clip is not None and length_of(message) > how.clip:
        text = f"{without_pictures(message).text[: how.clip]}\n[The rest did not fit. Ask for less at once.]"
        return Item(position, replace(message, content=text))
    return item


def _without_origin(item: Item) -> Item:
    """A reply as if an unknown model had written it. No model is sent the reasoning of such a reply."""
    position, message = item
    return Item(position, replace(message, origin="")) if isinstance(message, AssistantMessage) else item


def _message_for(call: ToolCall, result: CallFinished) -> UserMessage:
    """How the model is told of a file that the user attached, or of a command that the user ran."""
    label = label_of(call)
    if label.kind == "read":
        return UserMessage((Attachment(label.file or label.subject, result.output), *result.images))
    return UserMessage(f"[The user ran: {call.text_argument('command')}]\n{result.output}")


class History:
    """A view of one agent's log: the messages now in its context, and what compaction must remember."""

    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._entries: list[Entry] = []
        self._added_call: CallAdded | None = None
        self.items: list[Item] = []
        self.said: list[UserInput] = []
        """All that the user ever said here, whether or not it is still in the context."""
        self.summary = ""
        self.environment: EnvironmentDescribed | None = None
        self.answered_turn = 0
        """The latest turn that ended in an answer. What the user has said since is all one request."""
        self.pinned: set[int] = set()
        self.undone_files: set[str] = set()
        """The files whose changes the user has undone, and that have not been changed again."""
        self.skills: dict[str, LoadedSkill] = {}
        """The skills that were loaded, by name, the latest last."""
        self._plan = PlanState()
        self.plan_awaits_approval = False
        self._mode_notes: dict[int, bool] = {}
        """Where the model was told of plan mode, and whether it was told that the mode is on."""

        self._attached_in_turn: dict[str, int] = {}
        """The latest turn in which the user attached each picture, by its digest."""
        self._briefings: dict[int, str] = {}
        self._views: dict[str, FileView | None] = {}
        self._reply_position = 0
        self._calls: tuple[ToolCall, ...] = ()
        self._results: dict[str, CallFinished] = {}

    @property
    def plan(self) -> tuple[PlanItem, ...]:
        return self._plan.steps

    @property
    def undone_turns(self) -> set[int]:
        return self._plan.undone_turns

    @property
    def messages(self) -> tuple[Message, ...]:
        return tuple(item.message for item in self.items)

    @property
    def unanswered(self) -> list[ToolCall]:
        """The tool calls that have no result yet."""
        added = [self._added_call.call] if self._added_call else []
        return [call for call in self._calls if call.id not in self._results] + added

    @property
    def last_results(self) -> list[tuple[ToolCall, CallFinished]]:
        """Each call of the latest reply, with its result."""
        return [(call, self._results[call.id]) for call in self._calls]

    @property
    def unheard(self) -> list[UserInput]:
        """The user's messages to which the model has not yet replied."""
        positions = {item.position for item in self.items if item.position > self._reply_position}
        return [said for said in self.said if said.position in positions]

    @property
    def unheard_items(self) -> list[Item]:
        """The user's messages that have no reply yet, with the files attached to them."""
        first = next((said.position for said in self.unheard), None)
        return [item for item in self.items if first and item.position >= first]

    @property
    def told_of_plan_mode(self) -> bool:
        """Whether the latest note on plan mode that is still in the context says that the mode is on."""
        in_context = {item.position for item in self.items}
        notes = [is_on for position, is_on in self._mode_notes.items() if position in in_context]
        return notes[-1] if notes else False

    @property
    def briefed_on(self) -> set[str]:
        """The sources whose instructions are still in the context."""
        return {self._briefings[item.position] for item in self.items if item.position in self._briefings}

    def compacted(self, how: ContextCompacted) -> list[Item]:
        """The items as they would be after the compaction `how`. The history is not changed."""
        preamble = [Item(0, UserMessage(with_pictures(how.preamble, how.images)))] if how.preamble else []
        kept = (item for item in self.items if item.position >= how.keep_from or item.position in self.pinned)
        skills = {skill.text for skill in self.skills.values()}
        return preamble + [item if item.position in self.pinned else _shortened(item, how, skills) for item in kept]

    def pictures_of_request(self, before: int) -> list[Image]:
        """The pictures of the user's current request that a summary up to the position `before` would remove."""
        leaving = (item.message for item in self.items if item.position < before and item.position not in self.pinned)
        pictures = pictures_of(message for message in leaving if isinstance(message, UserMessage))
        return [image for image in pictures if self._attached_in_turn.get(image.digest, 0) > self.answered_turn]

    def still_shows(self, view: FileView, text: str) -> bool:
        """Whether a tool result in the context still shows these lines of a file with this text."""
        results = (item.message for item in self.items if isinstance(item.message, ToolResult))
        return any(self._views.get(result.call.id) == view and result.text == text for result in results)

    def observe(self, entry: Entry | Signal) -> None:
        """Update the history with the next entry of the log. Signals are ignored."""
        if not isinstance(entry, Entry):
            return
        self._entries.append(entry)
        self._plan.observe(entry)
        match entry.event:
            case UserSpoke() as message:
                self._observe_message(entry, message)
            case ApprovalAnswered(reason=reason) if reason:
                self.said.append(UserInput(self._reply_position, entry.turn, reason, is_message=False))
            case ModelNudged(text=text):
                self.items.append(Item(entry.id, UserMessage(text)))
            case ReplyReceived(message=message, purpose="step", state="finished" | "interrupted"):
                self.items.append(Item(entry.id, message))
                self._reply_position = entry.id
                self._calls = message.calls
                self._results = {}
            case CallFinished() as result if not self._added_call:
                self._answer(result)
                if result.skill:
                    self._note_skill_loaded(result.skill, LoadedSkill(self._reply_position, entry.turn, result.output))
            case MessagesWithdrawn():
                gone = {item.position for item in self.unheard_items}
                self.items = [item for item in self.items if item.position not in gone]
                self.said = [said for said in self.said if said.position not in gone]
            case ContextCompacted() as how:
                self._observe_compaction(how)
            case ReasoningDropped():
                self.items = [_without_origin(item) for item in self.items]
            case Briefed() | EnvironmentDescribed() | PlanUpdated() | PlanAnswered():
                self._observe_guidance(entry)
            case _:
                self._observe_other(entry)

    def _observe_compaction(self, how: ContextCompacted) -> None:
        self.items = self.compacted(how)
        self.summary = how.summary or self.summary
        if how.preamble:
            # The preamble comes first, at position 0.
            kept = {position: is_on for position, is_on in self._mode_notes.items() if position}
            self._mode_notes = {0: how.tells_of_plan_mode} | kept

    def _observe_message(self, entry: Entry, message: UserSpoke) -> None:
        text = message.text
        if message.mode_note:
            self._mode_notes[entry.id] = message.mode_note != PLAN_MODE_OFF
            self.plan_awaits_approval = False
            text += f"\n\n[{message.mode_note}]"
        self.items.append(Item(entry.id, UserMessage(with_labelled_pictures(text, message.images))))
        self.said.append(UserInput(entry.id, entry.turn, message.text))
        self._note_attached(entry, message.images)

    def _note_attached(self, entry: Entry, images: tuple[Image, ...]) -> None:
        self._attached_in_turn |= {image.digest: entry.turn for image in images}
        if images:
            self._limit_pictures()

    def _limit_pictures(self) -> None:
        """Past the limit, leave out the oldest pictures that the model has seen, the tools' before the user's.

        Half of them go at once, since each change to old messages costs the provider's cache.
        """
        count = len(pictures_of(self.messages))
        if count <= MAX_IN_CONTEXT:
            return
        for kind in (ToolResult, UserMessage):
            for index, (position, message) in enumerate(self.items):
                may_go = isinstance(message, kind) and position < self._reply_position and position not in self.pinned
                if may_go and count > MAX_IN_CONTEXT // 2:
                    count -= len(pictures_of([message]))
                    self.items[index] = Item(position, without_pictures(message))

    def _observe_guidance(self, entry: Entry) -> None:
        """Apply an entry that gives instructions or facts, updates the plan or answers it."""
        match entry.event:
            case EnvironmentDescribed() as environment:
                self.environment = environment
            case Briefed(source=source, text=text):
                self.items.append(Item(entry.id, UserMessage(f"[Instructions from {source}]\n{text}")))
                self._briefings[entry.id] = source
                if parse_command(source):
                    self._note_skill_loaded(source.removeprefix("/"), LoadedSkill(entry.id, entry.turn, text))
            case PlanUpdated(steps=steps):
                self.plan_awaits_approval = bool(steps) and self.told_of_plan_mode
            case PlanAnswered(mode="plan", reason=reason):
                self.items.append(Item(entry.id, UserMessage(f"[The user rejected the plan.] {reason}".strip())))
                if reason:
                    self.said.append(UserInput(self._reply_position, entry.turn, reason, is_message=False))
                self.plan_awaits_approval = False
            case PlanAnswered():
                self.items.append(Item(entry.id, UserMessage(_PLAN_APPROVED)))
                self.plan_awaits_approval = False
                self._mode_notes.clear()

    def _observe_other(self, entry: Entry) -> None:
        """Apply a call that the model did not make, a change to files or to the context, or the end of a turn."""
        match entry.event:
            case TurnEnded(outcome="answered") if self._reply_position > (self.said[-1].position if self.said else 0):
                self.answered_turn = entry.turn
            case CallAdded() as added:
                self._added_call = added
            case CallFinished() as result if self._added_call:
                call, by = self._added_call.call, self._added_call.by
                # What a slash command's own shell command printed is a part of that command's text.
                if by == "user" or (by == "command" and label_of(call).file):
                    self.items.append(Item(entry.id, _message_for(call, result)))
                    self._note_attached(entry, result.images)
                self._added_call = None
            case FilesChanged(by="undo" | "redo") as reversal if reversal.files:
                self._observe_reversal(entry.id, reversal)
            case FilesChanged(files=files):
                self.undone_files -= {change.name for change in files}
            case ContextEdited(position=position, action=action):
                self.pinned = self.pinned | {position} if action == "pin" else self.pinned - {position}
                if action == "drop":
                    self._drop(position)
            case Rewound(to=position):
                self._rewind(position)

    def _observe_reversal(self, position: int, reversal: FilesChanged) -> None:
        """Track which files are undone, and add a message that tells the model of the undo or redo."""
        names = [change.name for change in reversal.files]
        self.undone_files = self.undone_files.union(names) if reversal.by == "undo" else self.undone_files - {*names}
        lines = [f"[The user {'undid' if reversal.by == 'undo' else 'redid'} the changes to: {listed(names, 20)}]"]
        if reversal.by == "undo":
            lines.append(_WORK_UNDONE)
        if unchanged := [*reversal.left, *(loss.name for loss in reversal.beyond_undo)]:
            lines.append(f"[These could not be restored, and stay as they were: {listed(unchanged)}]")
        self.items.append(Item(position, UserMessage("\n".join(lines))))

    def _rewind(self, position: int) -> None:
        """Forget the entries from `position` on, except later undos and redos of earlier work."""
        kept = [entry for entry in self._entries if entry.id < position]
        reversals: set[int] = set()
        for entry in self._entries[len(kept) :]:
            reverts = entry.event.reverts if isinstance(entry.event, FilesChanged) else ()
            if any(target < position or target in reversals for target in reverts):
                reversals.add(entry.id)
                kept.append(entry)
        self._reset()
        for entry in kept:
            self.observe(entry)

    def _note_skill_loaded(self, name: str, skill: LoadedSkill) -> None:
        self.skills.pop(name, None)
        self.skills[name] = skill

    def _drop(self, position: int) -> None:
        """Remove all that came from this position (0 is the summary), keeping a user message first in the history."""
        self.items = [item for item in self.items if item.position != position]
        self.said = [said for said in self.said if said.position != position]
        self.skills = {name: skill for name, skill in self.skills.items() if skill.position != position}
        self.summary = self.summary if position else ""
        if self.items and not isinstance(self.items[0].message, UserMessage):
            self.items.insert(0, Item(0, UserMessage("[The user removed what was said here.]")))

    def _answer(self, result: CallFinished) -> None:
        """Results join the messages together and in the order of their calls, however they finished."""
        self._results[result.call_id] = result
        self._views[result.call_id] = result.viewed
        if result.outcome == "denied" and PLAN_MODE in result.output:
            # If the mode began in the middle of a turn, a refusal is the first that the model hears of it.
            self._mode_notes[self._reply_position] = True
        if not self.unanswered:
            for call, end in self.last_results:
                message = ToolResult(call, with_pictures(end.output, end.images), end.outcome != "ok")
                self.items.append(Item(self._reply_position, message))
            if any(end.images for end in self._results.values()):
                self._limit_pictures()
