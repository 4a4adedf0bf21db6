"""Trying a model for real, one thing at a time, with the fix for whatever fails."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Literal, NamedTuple

from msgspec.structs import asdict, replace

from jchatmind_tui.agent.context.active_model import ActiveModel
from jchatmind_tui.agent.context.window import ContextWindow
from jchatmind_tui.config.model_profile import SMALL_WINDOW, ModelProfile
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.events import Delta, Noticed, ReplyReceived, RequestFailed
from jchatmind_tui.core.messages import AssistantMessage, Prompt, ToolResult, UserMessage
from jchatmind_tui.core.model import Model, ModelEvent
from jchatmind_tui.core.wording import describe_failure, describe_notice
from jchatmind_tui.llm.connect import Connection, connect, with_a_model
from jchatmind_tui.llm.local.library import Notify
from jchatmind_tui.llm.retries import RateLimiter
from jchatmind_tui.tools.builtin import offered_tools
from jchatmind_tui.tools.read import read_file

_ROOM_TO_THINK = 4096
_SYSTEM = "You are a coding assistant."
_TEXT_PROMPT = Prompt(_SYSTEM, (UserMessage("Count from one to five, in words."),), max_tokens=_ROOM_TO_THINK)
_TOOL_REQUEST = UserMessage("Read the file README.md, and tell me the project's code name.")
_TOOL_PROMPT = Prompt(_SYSTEM, (_TOOL_REQUEST,), (read_file.spec,), max_tokens=_ROOM_TO_THINK)
_CODE_NAME = "marmalade"
_MADE_UP_FILE = f"1|# The project\n2|Its code name is {_CODE_NAME}."


class Finding(NamedTuple):
    """The result of one check, with a fix if it did not pass."""

    subject: str
    state: Literal["ok", "warning", "failed"]
    detail: str
    failure: RequestFailed | None = None
    """The request that failed, if the connection did."""


async def check(settings: Settings, notify: Notify = lambda _: None) -> AsyncGenerator[Finding]:
    """Test the model, and stop if the connection fails. No tool is run. Raises `SetupError` for bad settings."""
    settings = await with_a_model(replace(settings, max_retries=0))
    connection = connect(settings, RateLimiter(settings.requests_per_minute), notify)
    async with aclosing(connection.model) as model:
        await model.discover()
        events, ending = await _exchange(model, _TEXT_PROMPT)
        if isinstance(ending, RequestFailed):
            yield Finding("connection", "failed", describe_failure(ending), ending)
            return
        yield Finding("connection", "ok", f"{connection.name} answered in {ending.seconds:.1f} s{_repairs(events)}")
        yield _streaming(settings, events)
        events, ending = await _exchange(model, _TOOL_PROMPT)
        calling = _tool_calls(settings, events, ending)
        yield calling
        if calling.state == "ok" and isinstance(ending, ReplyReceived):
            yield _tool_results(*await _exchange(model, _with_results(ending.message)))
            yield _thinking(settings, connection, events)
        # Asked again, since Ollama knows its window only once it has loaded the model.
        active = ActiveModel(connection, settings)
        await active.discover()
        if active.window.facts and active.window.facts.is_retired:
            yield Finding("model", "warning", describe_notice(Noticed("model_retired", {"model": connection.name})))
        yield _window(active.window)
        yield _profile(active.profile)


async def _exchange(model: Model, prompt: Prompt) -> tuple[list[ModelEvent], ReplyReceived | RequestFailed]:
    events = [event async for event in model.stream(prompt)]
    return events, [event for event in events if isinstance(event, ReplyReceived | RequestFailed)][-1]


def _repairs(events: list[ModelEvent]) -> str:
    return "".join(f"\n{describe_notice(event)}" for event in events if isinstance(event, Noticed))


def _streaming(settings: Settings, events: list[ModelEvent]) -> Finding:
    pieces = sum(isinstance(event, Delta) for event in events)
    if not settings.stream:
        return Finding("streaming", "warning", "It is turned off. Leave out --no-stream to see replies as they come.")
    if pieces < 2:
        return Finding("streaming", "warning", "The reply came in one piece. Turn off buffering in any proxy between.")
    return Finding("streaming", "ok", f"The reply came in {pieces} pieces")


def _tool_calls(settings: Settings, events: list[ModelEvent], ending: ReplyReceived | RequestFailed) -> Finding:
    if isinstance(ending, RequestFailed):
        return Finding("tool calls", "failed", describe_failure(ending))
    if not any(call.name == read_file.name for call in ending.message.calls):
        other = "json" if settings.tool_protocol == "react" else "react"
        return Finding(
            "tool calls", "failed", f"The model made no call. Try --tool-protocol {other}, or another model."
        )
    return Finding("tool calls", "ok", ("Made as text" if ending.written else "Made natively") + _repairs(events))


def _with_results(reply: AssistantMessage) -> Prompt:
    """The second step of the round trip: the model's own reply, with its reasoning, and a result for each call."""
    results = (ToolResult(call, _MADE_UP_FILE) for call in reply.calls)
    return replace(_TOOL_PROMPT, messages=(_TOOL_REQUEST, reply, *results))


def _tool_results(events: list[ModelEvent], ending: ReplyReceived | RequestFailed) -> Finding:
    if isinstance(ending, RequestFailed):
        return Finding("tool results", "failed", describe_failure(ending))
    if _CODE_NAME not in ending.message.text.lower():
        detail = "The server took the result, but the model did not answer from it. Try another model."
        return Finding("tool results", "warning", detail + _repairs(events))
    return Finding("tool results", "ok", "The model answered from the result of its call" + _repairs(events))


def _thinking(settings: Settings, connection: Connection, events: list[ModelEvent]) -> Finding:
    has_thoughts = any(isinstance(event, ReplyReceived) and event.message.reasoning.text for event in events)
    lines = ["Its thoughts arrive, and the trace shows them" if has_thoughts else "It sent no thoughts this time"]
    if effort := connection.efforts.get(settings.effort):
        lines.append(f"Effort: {effort}")
    return Finding("thinking", "ok", "\n".join(lines))


def _window(window: ContextWindow) -> Finding:
    if window.size is None:
        return Finding("context window", "warning", "The server does not tell it. Set --context-window.")
    if window.size < SMALL_WINDOW:
        is_ollama = window.facts and window.facts.cuts_long_prompts
        fix = "Start Ollama with OLLAMA_CONTEXT_LENGTH=64000." if is_ollama else "Give the server a larger one."
        return Finding("context window", "warning", f"Only {window.size:,} tokens. {fix}")
    return Finding("context window", "ok", f"{window.size:,} tokens")


def _profile(profile: ModelProfile) -> Finding:
    tools = ", ".join(tool.name for tool in offered_tools(profile))
    repairs = ", ".join(name for name, is_on in asdict(profile.repairs).items() if is_on)
    lines = [
        f"A {profile.size} model, which edits with {profile.edit_tool}",
        f"Tools: {'all' if profile.tools is None else tools}",
        f"Repairs: {repairs or 'none'}",
        "It is sent images" if profile.images else "It cannot see images",
    ]
    return Finding("profile", "ok", "\n".join(lines))
