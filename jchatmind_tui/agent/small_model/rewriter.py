"""Having the embedded model change a short file by writing it out again, in a request of its own with no tools.

It is good at that, and bad at quoting code inside a call's JSON. Its call is taken only as the wish to change the file.
"""

import json
import re
from collections.abc import Iterable
from contextlib import aclosing
from functools import partial

from msgspec.structs import replace

from jchatmind_tui.agent.context.history import SHOWN_ABOVE
from jchatmind_tui.agent.context.request import ask
from jchatmind_tui.core.events import CallFinished, Delta, FilesChanged, ReplyReceived, UserSpoke, repair
from jchatmind_tui.core.messages import AssistantMessage, Prompt, ToolCall, UserMessage
from jchatmind_tui.core.model import Model, ModelStream
from jchatmind_tui.core.proposals import FileView
from jchatmind_tui.llm.reply import LENGTH
from jchatmind_tui.store.conversation import AgentLog

MAX_CHARACTERS = 2000
_MAX_OTHER_FILES = 2
_TOKENS_TO_ADD = 600
_SYSTEM = (
    "You edit files. Reply with the whole edited file in one code block. "
    "Keep every line that need not change exactly as it is."
)
# With the blank line, since an opening fence may be bare too.
_BLOCK_ENDED = "\n```\n\n"
_BLOCK = re.compile(r"^```.*\n((?s:.*?))(?:^```|\Z)", re.MULTILINE)


class Rewriter:
    def __init__(self, log: AgentLog) -> None:
        self._log = log
        self._turn = 0
        self._wishes: dict[str, bool] = {}
        """The files that the model has set out to change in this turn, and whether each is still to be rewritten."""

    @property
    def request(self) -> str:
        return "\n".join(e.event.text for e in self._log.current_turn() if isinstance(e.event, UserSpoke))

    @property
    def has_work(self) -> bool:
        return any(map(self._current_wishes().get, self._short_files()))

    def take_on(self, names: Iterable[str]) -> None:
        """Each file gets one try in a turn."""
        self._wishes = dict.fromkeys(names, True) | self._current_wishes()

    async def next_write(self, model: Model) -> ReplyReceived | None:
        wishes = self._current_wishes()
        files = self._short_files() if wishes else {}
        for name in [name for name in wishes if wishes[name] and name in files]:
            wishes[name] = False
            self._log.record(repair("rewriting", file=name))
            reply = await ask(partial(_as_a_write, model, name, files[name]), self._prompt(name, files), self._log)
            if isinstance(reply, ReplyReceived) and reply.message.calls:
                return reply
        return None

    def _current_wishes(self) -> dict[str, bool]:
        if self._turn != (turn := self._log.entries[-1].turn):
            self._turn, self._wishes = turn, {}
        return self._wishes

    def _short_files(self) -> dict[str, str]:
        """Those read whole in this turn, and not changed since. The request may mean nothing without earlier turns."""
        files: dict[str, str] = {}
        for entry in self._log.current_turn():
            match entry.event:
                case CallFinished(viewed=FileView(first=1) as view, output=text) if view.last == view.total:
                    if entry.event.summary != SHOWN_ABOVE and len(text) <= MAX_CHARACTERS and "```" not in text:
                        files[view.name] = "\n".join(text.split("\n")[: view.total])
                case FilesChanged(files=changes):
                    for change in changes:
                        files.pop(change.name, None)
        return files

    def _prompt(self, name: str, files: dict[str, str]) -> Prompt:
        others = [other for other in files if other != name and not self._wishes.get(other)][:_MAX_OTHER_FILES]
        shown = [f"{one}:\n```\n{files[one]}\n```" for one in (*others, name)]
        which = [f"Reply with {name} only."] * bool(others or len(self._wishes) > 1)
        message = UserMessage("\n\n".join([*shown, self.request, *which]))
        return Prompt(_SYSTEM, (message,), max_tokens=len(files[name]) + _TOKENS_TO_ADD, stop=(_BLOCK_ENDED,))


async def _as_a_write(model: Model, name: str, old: str, prompt: Prompt) -> ModelStream:
    async with aclosing(model.stream(prompt)) as events:
        async for event in events:
            if isinstance(event, Delta) and event.channel == "text":
                yield Delta("call", event.text, "write_file")
            elif not isinstance(event, ReplyReceived):
                yield event
            elif event.finish_reason == LENGTH or (new := _code_in(event.message.text)) in ("", old.rstrip("\n")):
                yield replace(event, state="discarded")
            else:
                call = ToolCall("write_file", json.dumps({"file_path": name, "content": new}, ensure_ascii=False))
                message = AssistantMessage(calls=(call,), origin=event.message.origin)
                yield replace(event, message=message, written=event.message.text)


def _code_in(text: str) -> str:
    return block[1].rstrip("\n") if (block := _BLOCK.search(text)) else ""
