"""Wraps a model so that the loop always gets proper calls, whether they came natively or as text."""

import asyncio
import json
import time
from collections.abc import Iterator
from contextlib import aclosing

from msgspec.structs import replace

from jchatmind_tui.config.settings import ToolProtocol
from jchatmind_tui.core.events import Delta, ReplyReceived, RequestFailed, repair
from jchatmind_tui.core.messages import AssistantMessage, Prompt, Reasoning, ToolCall, ToolSpec
from jchatmind_tui.core.model import Model, ModelEvent, ModelFacts, ModelStream, Sending
from jchatmind_tui.core.text import one_line, well_formed
from jchatmind_tui.llm.reply import LENGTH
from jchatmind_tui.llm.textcalls.lenient_json import UnreadableError, parse
from jchatmind_tui.llm.textcalls.names import find_tool, fit_arguments
from jchatmind_tui.llm.textcalls.parser import parse_protocol_reply, recover_calls
from jchatmind_tui.llm.textcalls.protocols import PROTOCOLS, TextProtocol
from jchatmind_tui.llm.textcalls.router import StreamRouter
from jchatmind_tui.llm.tokens import left_out_tools

FALLBACK: ToolProtocol = "react"
_FACTS_KEEP_SECONDS = 60


class ToolCallAdapter:
    """A model that always gives proper tool calls, whether the inner one makes them natively or writes them as text."""

    def __init__(self, inner: Model, protocol: ToolProtocol, *, bare_json_calls: bool) -> None:
        self._inner = inner
        self._protocol = protocol
        self._bare_json_calls = bare_json_calls
        self._has_called = False
        self._facts: ModelFacts | None = None
        self._facts_expire = 0.0
        self._discovering = asyncio.Lock()

    async def discover(self) -> ModelFacts:
        """The model's facts, cached briefly. Ollama's are not cached: they change when it loads the model."""
        async with self._discovering:
            facts = self._facts
            if not facts or facts.is_server_down or facts.cuts_long_prompts or time.monotonic() > self._facts_expire:
                facts = self._facts = await self._inner.discover()
                self._facts_expire = time.monotonic() + _FACTS_KEEP_SECONDS
        if self._protocol == "auto" and not facts.takes_tools:
            self._protocol = FALLBACK
        return facts

    async def stream(self, prompt: Prompt) -> ModelStream:
        if not prompt.tools or self._protocol not in PROTOCOLS:
            async with aclosing(self._native(prompt)) as events:
                async for event in events:
                    yield event
        # Not an `else`: the native attempt may have switched to a text protocol.
        protocol = PROTOCOLS.get(self._protocol)
        if prompt.tools and protocol:
            router = StreamRouter()
            async with aclosing(self._inner.stream(protocol.rewrite(prompt))) as events:
                async for event in events:
                    for rewritten in _from_text(event, prompt, protocol, router):
                        yield rewritten

    async def aclose(self) -> None:
        await self._inner.aclose()

    async def _native(self, prompt: Prompt) -> ModelStream:
        """Stream with native tool calls. Under `auto`, switch to a text protocol if the server takes no tools."""
        may_adapt = self._protocol == "auto" and bool(prompt.tools)
        async with aclosing(self._inner.stream(prompt)) as events:
            async for event in events:
                if isinstance(event, ReplyReceived) and event.message.calls:
                    self._has_called = True
                    for repaired in _with_repaired_calls(event, prompt.tools):
                        yield repaired
                elif isinstance(event, ReplyReceived) and may_adapt and event.state == "finished":
                    parsed = recover_calls(event.message.text, prompt, bare_json=self._bare_json_calls)
                    if parsed.calls and event.finish_reason != LENGTH:
                        message = replace(event.message, text=parsed.answer, calls=parsed.calls)
                        yield replace(event, message=message, written=event.message.text)
                        yield repair("call_recovered")
                    elif not self._has_called and await asyncio.to_thread(left_out_tools, prompt, event):
                        self._protocol = FALLBACK
                        yield replace(event, state="discarded")
                        yield repair("tools_dropped", protocol=FALLBACK)
                    else:
                        yield event
                else:
                    yield event
                    if isinstance(event, RequestFailed) and event.kind == "no_tools" and may_adapt:
                        self._protocol = FALLBACK
                        yield repair("tools_refused", protocol=FALLBACK)


def _from_text(event: ModelEvent, prompt: Prompt, protocol: TextProtocol, router: StreamRouter) -> Iterator[ModelEvent]:
    """Turn an event of a text-protocol reply into the events that native tool calling would have given."""
    if isinstance(event, Delta) and event.channel == "text":
        yield from router.feed(event.text)
    elif not isinstance(event, ReplyReceived):
        if isinstance(event, Sending):
            router.reset()
        yield event
    elif event.message.calls:
        # Some servers parse a model's own markup even when they were given no tools.
        yield from _with_repaired_calls(event, prompt.tools)
    else:
        yield from _read(event, prompt, protocol)


def _read(reply: ReplyReceived, prompt: Prompt, protocol: TextProtocol) -> Iterator[ModelEvent]:
    """Yield the reply with the calls parsed from its text, or discard it and yield a failure if it is unreadable."""
    written = reply.message.text
    try:
        parsed = parse_protocol_reply(written, prompt)
        if parsed.calls and reply.finish_reason == LENGTH and not parsed.discarded and parsed.repaired:
            raise UnreadableError
    except UnreadableError as error:
        problem = "It was cut off by the output limit; send less at once" if reply.finish_reason == LENGTH else error
        yield replace(reply, state="discarded")
        instructions = protocol.instructions(prompt.tools)
        yield RequestFailed("bad_call", f"{problem}. You wrote: {one_line(written, 300)}\n\n{instructions}\n")
        return
    reasoning = reply.message.reasoning
    thought = "\n\n".join(filter(None, (reasoning.text, parsed.thought)))
    message = AssistantMessage(parsed.answer, Reasoning(thought), parsed.calls, reply.message.origin)
    yield replace(reply, message=message, written=written)
    if parsed.repaired:
        yield repair("call_mended", written=written)
    if parsed.discarded:
        yield repair("rest_discarded", written=parsed.discarded)


def _with_repaired_calls(reply: ReplyReceived, specs: tuple[ToolSpec, ...]) -> Iterator[ModelEvent]:
    """Yield the reply with its calls repaired, then a notice for each call that changed."""
    calls = tuple(_repaired(call, specs) for call in reply.message.calls)
    yield replace(reply, message=replace(reply.message, calls=calls))
    for call, original in zip(calls, reply.message.calls, strict=True):
        if call is not original:
            yield repair("call_mended", written=f"{original.name} {original.arguments}")


def _repaired(call: ToolCall, specs: tuple[ToolSpec, ...]) -> ToolCall:
    """The call with its name and arguments fixed. The same object if it is correct or cannot be fixed."""
    text = call.arguments.strip() or "{}"
    if call.cut_off:
        return call
    spec = find_tool(call.name, specs)
    if not spec:
        return call
    try:
        value, end, exact = parse(text)
        encoded_twice = isinstance(value, str) and value.startswith("{")
        arguments = fit_arguments(parse(value).value if encoded_twice else value, spec)
    except UnreadableError:
        return call
    is_right = exact and end == len(text) and (spec.name, arguments) == (call.name, value)
    if is_right or text[end:].strip("} \n") or not (exact or isinstance(value, dict)):
        return call
    return replace(call, name=spec.name, arguments=well_formed(json.dumps(arguments, ensure_ascii=False)))
