"""`-p`: one turn with no screen. The answer goes to stdout and progress to stderr."""

import asyncio
import json
import signal
import sys
from contextlib import aclosing, redirect_stdout
from typing import Literal, NamedTuple, TextIO

import msgspec

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.events import (
    MAIN_AGENT,
    CallAdded,
    CallFinished,
    ConnectionTried,
    ContextCompacted,
    Entry,
    FilesChanged,
    HookRan,
    Noticed,
    PlanUpdated,
    Progress,
    ReplyReceived,
    RequestFailed,
    Signal,
    TurnOutcome,
    agent_of,
)
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.mentions import MixedMessage
from jchatmind_tui.core.messages import Image, Json
from jchatmind_tui.core.proposals import deny_unattended
from jchatmind_tui.core.streams import discard_output
from jchatmind_tui.core.text import one_line, visible
from jchatmind_tui.core.wording import (
    describe_compaction,
    describe_failure,
    describe_losses,
    describe_notice,
    describe_plan,
)
from jchatmind_tui.runtime.result import Result
from jchatmind_tui.runtime.runtime import Runtime
from jchatmind_tui.runtime.session import Session
from jchatmind_tui.store.catalogue import ConversationChoice
from jchatmind_tui.store.transcript import flattened
from jchatmind_tui.tools.labels import describe_call

OutputFormat = Literal["text", "json", "stream-json"]
EXIT_STATUS: dict[TurnOutcome, int] = {
    "answered": 0,
    "failed": 1,
    "too_long": 2,
    "step_limit": 3,
    "loop": 3,
    "cost_limit": 3,
    "time_limit": 3,
    "hook": 3,
    "needs_approval": 4,
    "interrupted": 130,
}


class Request(NamedTuple):
    """What the user gave to `-p`."""

    prompt: str
    piped: str
    images: list[Image]


def run(launch: Launch, choice: ConversationChoice, request: Request, output_format: OutputFormat) -> int:
    """Run one turn, print its result, and return the exit status."""
    if warnings := launch.warnings():
        _print_stderr(tr(warnings))
    out = sys.stdout
    # What a user's tool prints must not get into the answer.
    with redirect_stdout(sys.stderr):
        return asyncio.run(_run(launch, choice, request, output_format=output_format, out=out))


def report_missing_input(output_format: OutputFormat) -> int:
    """End a run whose time limit passed while stdin was still open. No conversation was begun."""
    _print_stderr(
        tr("Stopped at the time limit, while waiting for piped input to end. If there is none, add: < /dev/null")
    )
    if output_format != "text":
        usage = {"input_tokens": 0, "output_tokens": 0, "cached_tokens": 0}
        result = Result("", "time_limit", answer="", steps=0, changed_files=[], cost_usd=None, usage=usage)
        _print_json(sys.stdout, msgspec.to_builtins(result))
    return EXIT_STATUS["time_limit"]


async def _run(
    launch: Launch, choice: ConversationChoice, request: Request, output_format: OutputFormat, out: TextIO
) -> int:
    runtime = await Runtime.open(launch, choice, deny_unattended, attaches_files=True)
    runtime.warm_up_sandbox()
    session = Session(runtime)
    progress = _ProgressPrinter()
    session.subscribe(progress.observe)
    if output_format == "stream-json":
        session.subscribe(lambda item: _print_json(out, flattened(item)) if isinstance(item, Entry) else None)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, session.interrupt)
    async with aclosing(session):
        for image in request.images:
            if image.scaling_warning:
                _print_stderr(f"! {image.name}: {tr(image.scaling_warning)}")
        prompt = runtime.log.images.attach(request.images, request.prompt)
        result = await session.submit(MixedMessage(prompt, request.piped)).result()

    # A turn that was stopped has its notice as the answer.
    is_on_screen = result.answer == progress.last_notice and out.isatty() and sys.stderr.isatty()
    if output_format != "text":
        _print_json(out, msgspec.to_builtins(result))
    elif result.answer and not is_on_screen:
        _write(out, visible(result.answer))
    if result.outcome == "needs_approval":
        _print_stderr(
            tr("An action needed approval and nobody could give it. See --mode edit, --mode auto and --allow.")
        )
    elif result.outcome not in ("answered", "too_long"):
        _print_stderr(tr(f"The conversation is saved. Go on with: jchatmind-tui -r {runtime.log.id}"))
    return EXIT_STATUS[result.outcome]


class _ProgressPrinter:
    """Prints a line of progress on stderr for each event."""

    def __init__(self) -> None:
        self.last_notice = ""
        self._calls: dict[str, str] = {}
        self._progress = ""

    def observe(self, item: Entry | Signal) -> None:
        match item.event if isinstance(item, Entry) else item:
            case ReplyReceived(message=message):
                self._calls |= {call.id: describe_call(call) for call in message.calls}
            case CallAdded(call=call):
                self._calls[call.id] = describe_call(call)
            case CallFinished(call_id=call_id, outcome=outcome, summary=summary):
                indent = "" if agent_of(item) == MAIN_AGENT else "  "
                _print_stderr(f"{indent}{'✓' if outcome == 'ok' else '✗'} {self._calls[call_id]}  {tr(summary)}")
            case FilesChanged(beyond_undo=losses):
                for line in describe_losses(losses):
                    _print_stderr(f"! {tr(line)}")
            case ConnectionTried(outcome="refused" | "failed") as tried:
                _print_stderr(f"✗ {tried.host}:{tried.port}  {tr(tried.reason)}")
            case HookRan(outcome="ok" | "denied") as run:
                mark = "✓" if run.outcome == "ok" else "✗"
                _print_stderr(f"{mark} {run.when} {one_line(run.command, 80)}  {tr(run.summary)}")
            case PlanUpdated(steps=steps):
                _print_stderr(describe_plan(steps))
            case RequestFailed() as failure:
                _print_stderr(tr(describe_failure(failure)))
            case Noticed() as notice:
                self.last_notice = describe_notice(notice)
                _print_stderr(tr(self.last_notice))
            case ContextCompacted() as compaction:
                _print_stderr(tr(describe_compaction(compaction)))
            case Progress(label=label, fraction=float(fraction)):
                line = f"{tr(label)}: {int(fraction * 10) * 10}%"
                if line != self._progress:
                    self._progress = line
                    _print_stderr(line)


def _print_json(out: TextIO, value: Json) -> None:
    # ASCII only, so that a terminal sees no control codes and no reader breaks a line at U+2028.
    _write(out, json.dumps(value))


def _print_stderr(text: str) -> None:
    _write(sys.stderr, visible(text))


def _write(stream: TextIO, line: str) -> None:
    try:
        print(line, file=stream, flush=True)
    except BrokenPipeError:
        # Finish the turn even if the reader, such as `head`, has closed the pipe.
        discard_output(stream)
