"""`export`: prints a conversation with its trace."""

import html
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import click

from jchatmind_tui.core.events import (
    MAIN_AGENT,
    ApprovalAnswered,
    Briefed,
    CallAdded,
    CallFinished,
    ContextCompacted,
    Event,
    FilesChanged,
    ModelNudged,
    Noticed,
    PlanAnswered,
    ReplyReceived,
    RequestFailed,
    RequestSent,
    Rewound,
    UserSpoke,
)
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.text import dollars, fenced, visible
from jchatmind_tui.core.wording import (
    describe_changes,
    describe_compaction,
    describe_failure,
    describe_loss,
    describe_notice,
)
from jchatmind_tui.store.catalogue import open_database
from jchatmind_tui.store.transcript import Transcript, as_jsonl, stored_transcript


def run(root: Path, wanted: str, form: str) -> None:
    """Print the conversation with this id or name, as JSON Lines or as Markdown."""
    with closing(open_database()) as database:
        transcript = stored_transcript(database, root, wanted)
        for part in as_jsonl(transcript) if form == "jsonl" else as_markdown(transcript):
            click.echo(visible(part))


def as_markdown(transcript: Transcript) -> Iterator[str]:
    """A transcript as Markdown. Messages and tool output are in code fences, so they cannot become markup."""
    yield f"# {_inline(transcript.title)}\n"
    by_agent: dict[str, list[Event]] = {}
    for entry in transcript.entries:
        by_agent.setdefault(entry.agent, []).append(entry.event)
    yield from (f"{part}\n" for part in _work_of(MAIN_AGENT, by_agent))


def _work_of(agent: str, by_agent: dict[str, list[Event]]) -> Iterator[str]:
    """One agent's events as Markdown. A subagent's work is quoted before the result of the call that started it."""
    calls: dict[str, ToolCall] = {}
    for event in by_agent.pop(agent, []):
        match event:
            case ReplyReceived(message=message):
                calls |= {call.id: call for call in message.calls}
            case CallAdded(call=call):
                calls[call.id] = call
            case CallFinished(call_id=call_id) if call_id in by_agent:
                work = "\n\n".join(_work_of(call_id, by_agent)).replace("## User", "## Delegated task", 1)
                yield re.sub(r"(?m)^", "> ", work)
        yield from _parts(event, calls)


def _parts(event: Event, calls: dict[str, ToolCall]) -> Iterator[str]:
    match event:
        case UserSpoke(text=text):
            yield from ("## User", fenced(text, "text"))
        case RequestSent(model=model, purpose=purpose):
            suffix = "" if purpose == "step" else f" ({purpose})"
            yield f"### Request to {_inline(model)}{suffix}"
        case ReplyReceived(message=message, usage=usage):
            counts = (
                f", {usage.input_tokens:,} → {usage.output_tokens:,} tokens, cost {dollars(usage.cost_usd)}"
                if usage
                else ""
            )
            yield f"*{event.state}, {event.seconds:.1f} s{counts}*"
            if message.reasoning.text:
                yield "Thought:"
                yield fenced(message.reasoning.text, "text")
            if message.text:
                yield fenced(message.text, "markdown")
        case CallFinished(call_id=call_id, outcome=outcome, output=output):
            yield from (
                f"**{_inline(calls[call_id].name)}**: {outcome}",
                fenced(calls[call_id].arguments, "json"),
                fenced(output, "text"),
            )
        case FilesChanged(beyond_undo=losses):
            lines = [f"- {_inline(text)} (+{file.added} −{file.removed})" for text, file in describe_changes(event)]
            yield "\n".join(lines + [f"- {_inline(describe_loss(loss))}" for loss in losses])
        case _:
            if remark := _remark(event):
                yield f"> {_inline(remark)}"


def _remark(event: Event) -> str:
    match event:
        case RequestFailed():
            return describe_failure(event)
        case Noticed():
            return describe_notice(event)
        case ContextCompacted():
            return f"{describe_compaction(event)} {event.summary}"
        case ModelNudged(text=text):
            return f"To the model: {text}"
        case ApprovalAnswered(verdict=verdict, reason=reason):
            return f"Approval: {verdict}. {reason}"
        case Briefed(source=source):
            return f"To the model: the instructions from {source}"
        case PlanAnswered(mode=mode, reason=reason):
            return f"Plan: {'rejected' if mode == 'plan' else 'approved'}. {reason}"
        case Rewound():
            return "The conversation was rewound."
    return ""


def _inline(text: str) -> str:
    return re.sub(r"[\\`*\[\]]|(?<![^\W_])_", r"\\\g<0>", html.escape(" ".join(text.split()), quote=False))
