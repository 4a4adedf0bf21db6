"""Correcting a small model's step before it enters the history.

Refusing a bad call is not enough: once the call stands in the history, the model repeats it.
"""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import aclosing

from msgspec.structs import replace

from jchatmind_tui.agent.context.manager import ContextManager
from jchatmind_tui.agent.small_model.guesses import (
    StreamedChanges,
    files_changed_by,
    files_named_in,
    guessed_files,
    has_seen,
)
from jchatmind_tui.agent.small_model.invented_paths import FileFinder
from jchatmind_tui.agent.small_model.parts import MAX_CHARACTERS, function_named_in
from jchatmind_tui.agent.small_model.rewriter import Rewriter, request_in
from jchatmind_tui.agent.small_model.sources import Source, read_source
from jchatmind_tui.core.events import Delta, ReplyReceived, RequestFailed, repair
from jchatmind_tui.core.messages import AssistantMessage, Prompt, ToolCall, ToolResult, UserMessage
from jchatmind_tui.core.model import ModelEvent, ModelStream
from jchatmind_tui.knowledge.retrieval import Retriever
from jchatmind_tui.tools.labels import label_of
from jchatmind_tui.tools.read import read_file
from jchatmind_tui.tools.search import search
from jchatmind_tui.workspace.files import Workspace


class StepRepairer:
    """Gets each reply for the loop, with the repairs of the model's profile. With none, it passes replies through."""

    def __init__(self, context: ContextManager, workspace: Workspace, retriever: Retriever) -> None:
        self._context = context
        self._model = context.model
        self._log = context.log
        self._workspace = workspace
        self._root = workspace.boundary.root
        self._rewriter = Rewriter(context.log, workspace)
        self._finder = FileFinder(boundary=workspace.boundary, retriever=retriever, read=self._source)

    async def next_reply(self) -> ReplyReceived | RequestFailed:
        """The next step: the rewrite of a file if one is due, and otherwise the model's own reply."""
        while True:
            reply = await self._rewriter.next_write(self._model.client) or await self._context.ask(self._stream)
            is_discarded = isinstance(reply, ReplyReceived) and reply.state == "discarded"
            if not (is_discarded and self._rewriter.has_work):
                return reply

    async def _stream(self, prompt: Prompt) -> ModelStream:
        """Stream the model's events, passing any reply that has tool calls through the repairs."""
        async with aclosing(self._until_a_long_guess(prompt)) as events:
            async for event in events:
                if not (isinstance(event, ReplyReceived) and event.message.calls):
                    yield event
                elif replacement := await self._replacement_for(event.message.calls, prompt):
                    yield _with_only(event, self._narrowed([replacement], prompt))
                    yield repair("search_first", written=_as_text(event.message.calls))
                else:
                    for repaired in self._repair(event, prompt):
                        yield repaired

    async def _replacement_for(self, calls: Sequence[ToolCall], prompt: Prompt) -> ToolCall | None:
        """The read or the search to make, if the model has opened the turn with invented paths."""
        opens_the_turn = isinstance(prompt.messages[-1], UserMessage)
        if not (self._model.profile.repairs.search_first and opens_the_turn):
            return None
        return await self._finder.replacement_for(calls, request_in(self._log))

    async def _until_a_long_guess(self, prompt: Prompt) -> ModelStream:
        """The model's stream. It ends early at a long change to an unseen file, which would be dropped in any case."""
        repairs = self._model.profile.repairs
        changes = StreamedChanges()
        began = time.monotonic()
        async with aclosing(self._model.client.stream(prompt)) as events:
            async for event in events:
                yield event
                if repairs.rewrite and repairs.read_first and isinstance(event, Delta):
                    changes.add(event)
                    if guesses := changes.long_guesses(prompt.messages, self._root):
                        yield ReplyReceived(AssistantMessage(calls=tuple(guesses)), seconds=time.monotonic() - began)
                        return

    def _repair(self, reply: ReplyReceived, prompt: Prompt) -> Iterator[ModelEvent]:
        """The reply as it should enter the history, and a notice if it was changed."""
        repairs = self._model.profile.repairs
        calls = reply.message.calls
        if repairs.duplicate_calls:
            # An edit whose new text holds the old text would land twice.
            calls = tuple({(call.name, call.arguments): call for call in calls}.values())

        changes = [call for call in calls if files_changed_by(call, self._root)]
        if repairs.rewrite:
            paths = (path for call in changes for path in files_changed_by(call, self._root))
            self._rewriter.add(os.path.relpath(self._root / path, self._root) for path in paths)
        guesses = [call for call in changes if repairs.read_first and self._files_to_read(call, prompt)]
        if guesses:
            # A command may count on the guessed change, so it goes too.
            dropped = [call for call in calls if call in guesses or label_of(call).kind == "execute"]
            if repairs.rewrite:
                dropped += [call for call in changes if call not in dropped]
            kept = [call for call in calls if call not in dropped]
            unseen = [path for call in guesses for path in self._files_to_read(call, prompt)]
            reads = self._reads_for(unseen, kept, with_named_files=repairs.rewrite)
            yield _with_only(reply, self._narrowed([*kept, *reads], prompt))
            yield repair("read_first", written=_as_text(dropped))
        elif self._rewriter.has_work:
            yield replace(reply, state="discarded", message=replace(reply.message, calls=()))
        else:
            yield replace(reply, message=replace(reply.message, calls=self._narrowed(calls, prompt)))
            if len(calls) < len(reply.message.calls):
                yield repair("twin_dropped")

    def _files_to_read(self, change: ToolCall, prompt: Prompt) -> list[str]:
        """The files that the model must read before it makes this change.

        A search's lines are enough for an edit that fits one place. Otherwise a short file is read, to be rewritten.
        """
        guessed = guessed_files(change, prompt.messages, self._root)
        last = prompt.messages[-1]
        follows_a_search = isinstance(last, ToolResult) and last.call.name == search.name
        if guessed or not (follows_a_search and self._model.profile.repairs.rewrite):
            return guessed
        unread = (file for file in files_changed_by(change, self._root) if not has_seen(file, prompt.messages))
        texts = {file: source.text for file in unread if (source := self._source(file))}
        old_text = change.text_argument("old_string")
        return [file for file, text in texts.items() if len(text) <= MAX_CHARACTERS and text.count(old_text) != 1]

    def _narrowed(self, calls: Sequence[ToolCall], prompt: Prompt) -> tuple[ToolCall, ...]:
        """The calls, with each first read of a long file limited to the function that the request names."""

        def narrowed(call: ToolCall) -> ToolCall:
            file = label_of(call).file
            reads_all = call.name == read_file.name and list(call.parsed_arguments() or ()) == ["file_path"]
            source = self._source(file) if reads_all and not has_seen(file, prompt.messages) else None
            function = source and function_named_in(request_in(self._log), source)
            if not function:
                return call
            return read_file.make_call(file_path=file, offset=function.lines.start + 1, limit=len(function.lines))

        return tuple(map(narrowed, calls) if self._model.profile.repairs.rewrite else calls)

    def _source(self, file: str) -> Source | None:
        return read_source(self._workspace, file, self._log.redactor)

    def _reads_for(self, guessed: list[str], kept: list[ToolCall], *, with_named_files: bool) -> list[ToolCall]:
        """A read of each guessed file that the kept calls do not read. A rewrite needs the request's files too."""
        paths = list(guessed)
        if with_named_files:
            paths += files_named_in(request_in(self._log), self._root)
        covered = {label.file for label in map(label_of, kept) if label.kind == "read"}
        return [read_file.make_call(file_path=path) for path in dict.fromkeys(paths) if path not in covered]


def _with_only(reply: ReplyReceived, calls: Sequence[ToolCall]) -> ReplyReceived:
    """The reply with these calls, and without its text, which was about others."""
    return replace(reply, message=AssistantMessage(calls=tuple(calls), origin=reply.message.origin))


def _as_text(calls: Sequence[ToolCall]) -> str:
    return "\n".join(f"{call.name} {call.arguments}" for call in calls)
