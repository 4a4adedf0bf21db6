"""Mending a small model's step: a change to a file that it has not seen becomes a reading, and no call comes twice.

Refusing such a call is not enough: once it stands in the history, the model repeats it.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import aclosing
from pathlib import Path, PurePath

from msgspec.structs import replace

from jchatmind_tui.agent.rewriting import Rewriter
from jchatmind_tui.core.events import ReplyReceived, repair
from jchatmind_tui.core.mentions import named_in_passing
from jchatmind_tui.core.messages import AssistantMessage, Prompt, ToolCall, ToolResult, UserMessage
from jchatmind_tui.core.model import ModelEvent, ModelStream, Stream
from jchatmind_tui.llm.wire import replayed_arguments

_MOST_NAMED = 3


async def mended(stream: Stream, root: Path, rewriter: Rewriter | None, prompt: Prompt) -> ModelStream:
    async with aclosing(stream(prompt)) as events:
        async for event in events:
            for checked in _mended(event, prompt, root, rewriter) if isinstance(event, ReplyReceived) else [event]:
                yield checked


def _mended(reply: ReplyReceived, prompt: Prompt, root: Path, rewriter: Rewriter | None) -> Iterator[ModelEvent]:
    # An edit whose new text holds the old would land twice.
    calls = tuple({(call.name, call.arguments): call for call in reply.message.calls}.values())
    changes = [call for call in calls if _changes_a_file(call, root)]
    if rewriter:
        rewriter.take_on(os.path.relpath(root / _path(call), root) for call in changes)
    if guesses := [call for call in changes if _is_a_guess(call, prompt)]:
        paths = [_path(call) for call in calls if call in guesses or call.name == "read_file"]
        paths += _files_named_in(rewriter.request, root) if rewriter else []
        arguments = (json.dumps({"file_path": path}, ensure_ascii=False) for path in dict.fromkeys(paths))
        readings = tuple(ToolCall("read_file", given) for given in arguments)
        yield replace(reply, message=AssistantMessage(calls=readings, origin=reply.message.origin))
        yield repair("read_first", written="\n".join(f"{guess.name} {guess.arguments}" for guess in guesses))
    elif rewriter and rewriter.has_work:
        yield replace(reply, state="discarded", message=replace(reply.message, calls=()))
    else:
        yield replace(reply, message=replace(reply.message, calls=calls))
        if len(calls) < len(reply.message.calls):
            yield repair("twin_dropped")


def _files_named_in(request: str, root: Path) -> list[str]:
    return named_in_passing(request, lambda name: os.path.isfile(root / name))[:_MOST_NAMED]


def _changes_a_file(call: ToolCall, root: Path) -> bool:
    return call.name == "edit_file" or (call.name == "write_file" and os.path.isfile(root / _path(call)))


def _argument(call: ToolCall, name: str) -> str:
    return str(json.loads(replayed_arguments(call)).get(name, ""))


def _path(call: ToolCall) -> str:
    return _argument(call, "file_path")


def _is_a_guess(change: ToolCall, prompt: Prompt) -> bool:
    """Not if any call or attachment has named the file, even one that failed, or a search has shown the line."""
    name, old = PurePath(_path(change)).name, _argument(change, "old_string").strip()
    for message in prompt.messages:
        match message:
            case ToolResult(call=call) if PurePath(_path(call)).name == name:
                return False
            case ToolResult(text=text) if old and re.search(rf"{re.escape(name)}:\d+: .*{re.escape(old)}", text):
                return False
            case UserMessage(text=text) if text[:1] == "[" and name in text.partition("\n")[0]:
                return False
    return bool(name)
