"""Having a small model change a short file or a function by writing it out again, in a request with no tools.

It is good at that, and bad at quoting code inside a call's JSON. Its call is taken only as the wish to change the file.
"""

from collections.abc import Iterable
from contextlib import aclosing
from functools import partial

from msgspec.structs import replace

from jchatmind_tui.agent.context.request import ask
from jchatmind_tui.agent.small_model.code_blocks import code_in
from jchatmind_tui.agent.small_model.parts import Part, part_shown
from jchatmind_tui.agent.small_model.sources import Source
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import (
    CallFinished,
    Delta,
    Entry,
    ReplyReceived,
    Signal,
    TurnStarted,
    UserSpoke,
    repair,
)
from jchatmind_tui.core.messages import AssistantMessage, Prompt, UserMessage
from jchatmind_tui.core.model import Model, ModelStream
from jchatmind_tui.core.proposals import FileView, digest_of
from jchatmind_tui.llm.reply import LENGTH
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.edit import write_file
from jchatmind_tui.workspace.files import Workspace
from jchatmind_tui.workspace.notebooks.notebook import as_cells

_MAX_OTHER_FILES = 2
_TOKENS_TO_ADD = 600
_SYSTEM = (
    "You edit files. Reply with the whole edited file in one code block. "
    "Keep every line that need not change exactly as it is."
)
# With the blank line, since an opening fence may be bare too.
_BLOCK_ENDED = "\n```\n\n"


def request_in(log: AgentLog) -> str:
    """All that the user has said in the current turn."""
    return "\n".join(entry.event.text for entry in log.current_turn() if isinstance(entry.event, UserSpoke))


class Rewriter:
    """Keeps the files that the model has set out to change, and asks for each one's new text, once in a turn."""

    def __init__(self, log: AgentLog, workspace: Workspace) -> None:
        self._log = log
        self._workspace = workspace
        self._is_due: dict[str, bool] = {}
        """For each of those files, whether it is still to be rewritten."""

        log.follow(self._reset_on_new_turn, from_start=False)

    @property
    def has_work(self) -> bool:
        """Whether a file can be rewritten now."""
        return any(self._is_due.values()) and any(self._is_due.get(name) for name in self._parts())

    def add(self, names: Iterable[str]) -> None:
        """Note that the model wants to change these files."""
        self._is_due = dict.fromkeys(names, True) | self._is_due

    async def next_write(self, model: Model) -> ReplyReceived | None:
        """A reply whose one call writes the next file. None if no file is due, or if no rewrite was usable."""
        due = [name for name, is_due in self._is_due.items() if is_due]
        parts = self._parts() if due else {}
        for name in (name for name in due if name in parts):
            self._is_due[name] = False
            part = parts[name]
            self._log.record(repair("rewriting", file=part.function.name if part.function else name))
            reply = await ask(partial(_as_a_write, model, part), self._prompt(name, parts), self._log)
            if isinstance(reply, ReplyReceived) and reply.message.calls:
                return reply
        return None

    def _reset_on_new_turn(self, item: Entry | Signal) -> None:
        if isinstance(item, Entry) and isinstance(item.event, TurnStarted):
            self._is_due = {}

    def _parts(self) -> dict[str, Part]:
        """For each file, the short part that the model first read in this turn, and that is still the same.

        A request about a file from an earlier turn, such as "Yes", may mean nothing without that turn.
        """
        turn = self._log.entries[-1].turn
        first_read_in: dict[FileView, int] = {}
        for entry in self._log.entries:
            if isinstance(entry.event, CallFinished) and entry.event.viewed:
                first_read_in.setdefault(entry.event.viewed, entry.turn)
        views = (view for view in first_read_in if first_read_in[view] == turn)
        return {part.source.name: part for part in map(self._part_in, views) if part}

    def _part_in(self, view: FileView) -> Part | None:
        """The short part that the model saw. None if the file has changed since."""
        try:
            file = as_cells(self._workspace.text_file(self._workspace.locate(view.name)))
        except ToolError:
            return None
        if digest_of(file.data) != view.digest:
            return None
        return part_shown(view, Source(view.name, self._log.redactor.clean(file.text)))

    def _prompt(self, name: str, parts: dict[str, Part]) -> Prompt:
        """The prompt that asks for the file `name` rewritten, showing a few of the other files for context."""
        others = [other for other in parts if other != name and not self._is_due.get(other)][:_MAX_OTHER_FILES]
        sections = [f"{shown}:\n```\n{parts[shown].text}\n```" for shown in (*others, name)]
        sections.append(request_in(self._log))
        if others or len(self._is_due) > 1:
            sections.append(f"Reply with {name} only.")
        message = UserMessage("\n\n".join(sections))
        return Prompt(_SYSTEM, (message,), max_tokens=len(parts[name].text) + _TOKENS_TO_ADD, stop=(_BLOCK_ENDED,))


async def _as_a_write(model: Model, part: Part, prompt: Prompt) -> ModelStream:
    """The model's stream, with the code block in its reply turned into a call that writes the file."""
    async with aclosing(model.stream(prompt)) as events:
        async for event in events:
            if isinstance(event, Delta) and event.channel == "text":
                yield Delta("call", event.text, write_file.name)
            elif isinstance(event, ReplyReceived):
                yield _with_write_call(event, part)
            else:
                yield event


def _with_write_call(reply: ReplyReceived, part: Part) -> ReplyReceived:
    """The reply as a change to the file. It is discarded if its code is missing, cut off or unchanged."""
    call = part.call_that_writes(code_in(reply.message.text))
    if reply.finish_reason == LENGTH or not call:
        return replace(reply, state="discarded")
    message = AssistantMessage(calls=(call,), origin=reply.message.origin)
    return replace(reply, message=message, written=reply.message.text)
