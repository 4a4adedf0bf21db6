"""Trying a model for real, one thing at a time, with the fix for whatever fails."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Literal, NamedTuple

from msgspec.structs import asdict, replace

from jchatmind_tui.agent.context.active_model import ActiveModel
from jchatmind_tui.agent.context.window import ContextWindow
from jchatmind_tui.config.model_profile import SMALL_WINDOW, ModelProfile
from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Delta, Noticed, ReplyReceived, RequestFailed
from jchatmind_tui.core.messages import Prompt, UserMessage
from jchatmind_tui.core.model import Model, ModelEvent
from jchatmind_tui.core.wording import describe_failure, describe_notice
from jchatmind_tui.llm.connect import connect, listed_models, with_a_model
from jchatmind_tui.llm.local.library import Notify
from jchatmind_tui.llm.retries import RateLimiter
from jchatmind_tui.tools.builtin import offered_tools
from jchatmind_tui.tools.read import read_file

_SYSTEM = "You are a coding assistant."
_TEXT_PROMPT = Prompt(_SYSTEM, (UserMessage("Count from one to five, in words."),), max_tokens=32)
_TOOL_PROMPT = Prompt(_SYSTEM, (UserMessage("Read the file README.md."),), (read_file.spec,), max_tokens=1024)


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
            detail = describe_failure(ending) + await _alternatives(settings, ending)
            yield Finding("connection", "failed", detail, ending)
            return
        yield Finding("connection", "ok", f"{connection.name} answered in {ending.seconds:.1f} s{_repairs(events)}")
        yield _streaming(settings, events)
        yield _tool_calls(settings, *await _exchange(model, _TOOL_PROMPT))
        # Asked again, since Ollama knows its window only once it has loaded the model.
        active = ActiveModel(connection, settings)
        await active.discover()
        yield _window(active.window)
        yield _profile(active.profile)


async def _exchange(model: Model, prompt: Prompt) -> tuple[list[ModelEvent], ReplyReceived | RequestFailed]:
    events = [event async for event in model.stream(prompt)]
    return events, [event for event in events if isinstance(event, ReplyReceived | RequestFailed)][-1]


def _repairs(events: list[ModelEvent]) -> str:
    return "".join(f"\n{describe_notice(event)}" for event in events if isinstance(event, Noticed))


async def _alternatives(settings: Settings, failure: RequestFailed) -> str:
    try:
        names = await listed_models(settings) if failure.kind == "not_found" else []
    except SetupError:
        names = []
    return f"\nThe server has: {', '.join(names[:20])}" if names else ""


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
    ]
    return Finding("profile", "ok", "\n".join(lines))
