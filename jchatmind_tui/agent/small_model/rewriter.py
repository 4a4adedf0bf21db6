"""Having a small model change a short file by writing it out again, in a request of its own with no tools.

It is good at that, and bad at quoting code inside a call's JSON. Its call is taken only as the wish to change the file.
"""

from collections.abc import Iterable
from contextlib import aclosing
from functools import partial

from msgspec.structs import replace

from jchatmind_tui.agent.context.request import ask
from jchatmind_tui.agent.small_model.code_blocks import code_in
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

MAX_CHARACTERS = 2000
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
        return any(self._is_due.values()) and any(self._is_due.get(name) for name in self._short_files())

    def add(self, names: Iterable[str]) -> None:
        """Note that the model wants to change these files."""
        self._is_due = dict.fromkeys(names, True) | self._is_due

    async def next_write(self, model: Model) -> ReplyReceived | None:
        """A reply whose one call writes the next file. None if no file is due, or if no rewrite was usable."""
        due = [name for name, is_due in self._is_due.items() if is_due]
        files = self._short_files() if due else {}
        for name in (name for name in due if name in files):
            self._is_due[name] = False
            self._log.record(repair("rewriting", file=name))
            reply = await ask(partial(_as_a_write, model, name, files[name]), self._prompt(name, files), self._log)
            if isinstance(reply, ReplyReceived) and reply.message.calls:
                return reply
        return None

    def _reset_on_new_turn(self, item: Entry | Signal) -> None:
        if isinstance(item, Entry) and isinstance(item.event, TurnStarted):
            self._is_due = {}

    def _short_files(self) -> dict[str, str]:
        """The text of each short file that the model first read in this turn, in full, and that is still the same.

        A request about a file from an earlier turn, such as "Yes", may mean nothing without that turn.
        """
        turn = self._log.entries[-1].turn
        first_read_in: dict[FileView, int] = {}
        for entry in self._log.entries:
            if isinstance(entry.event, CallFinished) and entry.event.viewed:
                first_read_in.setdefault(entry.event.viewed, entry.turn)
        whole = [view for view in first_read_in if view.first == 1 and view.last == view.total]
        texts = [(view.name, self._text_of(view)) for view in whole if first_read_in[view] == turn]
        return {name: text for name, text in texts if text and len(text) <= MAX_CHARACTERS and "```" not in text}

    def _text_of(self, view: FileView) -> str:
        """The text that the model saw, without its last line break. Empty if the file has changed since."""
        try:
            file = as_cells(self._workspace.text_file(self._workspace.locate(view.name)))
        except ToolError:
            return ""
        if digest_of(file.data) != view.digest:
            return ""
        text: str = self._log.redactor.clean(file.text)
        return text.removesuffix("\n")

    def _prompt(self, name: str, files: dict[str, str]) -> Prompt:
        """The prompt that asks for the file `name` rewritten, showing a few of the other files for context."""
        others = [other for other in files if other != name and not self._is_due.get(other)][:_MAX_OTHER_FILES]
        sections = [f"{shown}:\n```\n{files[shown]}\n```" for shown in (*others, name)]
        sections.append(request_in(self._log))
        if others or len(self._is_due) > 1:
            sections.append(f"Reply with {name} only.")
        message = UserMessage("\n\n".join(sections))
        return Prompt(_SYSTEM, (message,), max_tokens=len(files[name]) + _TOKENS_TO_ADD, stop=(_BLOCK_ENDED,))


async def _as_a_write(model: Model, name: str, old: str, prompt: Prompt) -> ModelStream:
    """The model's stream, with the code block in its reply turned into a call that writes the file."""
    async with aclosing(model.stream(prompt)) as events:
        async for event in events:
            if isinstance(event, Delta) and event.channel == "text":
                yield Delta("call", event.text, write_file.name)
            elif isinstance(event, ReplyReceived):
                yield _with_write_call(event, name, old)
            else:
                yield event


def _with_write_call(reply: ReplyReceived, name: str, old: str) -> ReplyReceived:
    """The reply as a write of the file. It is discarded if its code is missing, cut off or unchanged."""
    new = code_in(reply.message.text)
    if reply.finish_reason == LENGTH or new in ("", old.rstrip("\n")):
        return replace(reply, state="discarded")
    message = AssistantMessage(calls=(write_file.make_call(file_path=name, content=new),), origin=reply.message.origin)
    return replace(reply, message=message, written=reply.message.text)
