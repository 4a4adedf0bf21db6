"""Mending a small model's step: a guess at a file becomes a reading or a search, and no call comes twice.

Refusing such a call is not enough: once it stands in the history, the model repeats it.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import aclosing
from itertools import islice
from pathlib import Path, PurePath

from msgspec.structs import replace

from jchatmind_tui.agent.small_model.rewriter import Rewriter
from jchatmind_tui.core.events import ReplyReceived, repair
from jchatmind_tui.core.mentions import named_in_passing
from jchatmind_tui.core.messages import AssistantMessage, Prompt, ToolCall, ToolResult, UserMessage
from jchatmind_tui.core.model import ModelEvent, ModelStream, Stream
from jchatmind_tui.llm.wire import replayed_arguments

_MAX_NAMED = 3
# Words in quotes, or a name that only code would have.
_TERM = re.compile(r"""["“`「](?P<quoted>[^"”`」\n]{3,80})["”`」]|\b(\w+_\w+|[a-z]+[A-Z]\w+)""", re.ASCII)


async def mended(stream: Stream, root: Path, rewriter: Rewriter | None, prompt: Prompt) -> ModelStream:
    async with aclosing(stream(prompt)) as events:
        async for event in events:
            for checked in _mended(event, prompt, root, rewriter) if isinstance(event, ReplyReceived) else [event]:
                yield checked


def _mended(reply: ReplyReceived, prompt: Prompt, root: Path, rewriter: Rewriter | None) -> Iterator[ModelEvent]:
    # An edit whose new text holds the old would land twice.
    calls = tuple({(call.name, call.arguments): call for call in reply.message.calls}.values())
    changes = [call for call in calls if _changes_a_file(call, root)]
    if rewriter and (search := _search_instead(calls, prompt, root, rewriter.request)):
        yield replace(reply, message=AssistantMessage(calls=(search,), origin=reply.message.origin))
        yield repair("search_first", written=_written(calls))
        return
    if rewriter:
        rewriter.take_on(os.path.relpath(root / _path(call), root) for call in changes)
    if guesses := [call for call in changes if _is_a_guess(call, prompt)]:
        paths = [_path(call) for call in calls if call in guesses or call.name == "read_file"]
        paths += _files_named_in(rewriter.request, root) if rewriter else []
        arguments = (json.dumps({"file_path": path}, ensure_ascii=False) for path in dict.fromkeys(paths))
        readings = tuple(ToolCall("read_file", given) for given in arguments)
        yield replace(reply, message=AssistantMessage(calls=readings, origin=reply.message.origin))
        yield repair("read_first", written=_written(guesses))
    elif rewriter and rewriter.has_work:
        yield replace(reply, state="discarded", message=replace(reply.message, calls=()))
    else:
        yield replace(reply, message=replace(reply.message, calls=calls))
        if len(calls) < len(reply.message.calls):
            yield repair("twin_dropped")


def _written(calls: Sequence[ToolCall]) -> str:
    return "\n".join(f"{call.name} {call.arguments}" for call in calls)


def _search_instead(calls: Sequence[ToolCall], prompt: Prompt, root: Path, request: str) -> ToolCall | None:
    """For what the request quotes or names, if the turn opens with nothing but invented paths."""
    paths = [_path(call) or _argument(call, "path") for call in calls if call.name != "write_file"]
    is_lost = paths and len(paths) == len(calls) and not any(p in request or os.path.exists(root / p) for p in paths)
    if not is_lost or not isinstance(prompt.messages[-1], UserMessage) or _files_named_in(request, root):
        return None
    terms = [match["quoted"] or match[0] for match in islice(_TERM.finditer(request[:2000]), _MAX_NAMED)]
    pattern = "|".join(re.escape(term).replace("\\ ", " ") for term in terms)
    return ToolCall("search", json.dumps({"pattern": pattern}, ensure_ascii=False)) if terms else None


def _files_named_in(request: str, root: Path) -> list[str]:
    return named_in_passing(request, lambda name: os.path.isfile(root / name))[:_MAX_NAMED]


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
