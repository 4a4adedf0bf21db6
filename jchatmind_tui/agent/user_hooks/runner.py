"""Running the hooks of one event, recording each run, and recording what they changed for undo."""

import asyncio
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from jchatmind_tui.agent.calls.policy import Policy
from jchatmind_tui.agent.context.history import History
from jchatmind_tui.agent.user_hooks.process import Finished, run_hook
from jchatmind_tui.agent.user_hooks.transcript import transcript_of
from jchatmind_tui.agent.user_hooks.verdict import Verdict, cut, verdict_of
from jchatmind_tui.changes.recorder import ChangeRecorder
from jchatmind_tui.config.hooks import HookEvent, HookSetting
from jchatmind_tui.core.events import FilesChanged, HookRan, Noticed, Progress
from jchatmind_tui.core.messages import Json, new_call_id
from jchatmind_tui.core.text import one_line
from jchatmind_tui.core.threads import deliver_cancellation
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.workspace.shell.launcher import Launcher

USUAL_SECONDS = 600
MAX_FILES_WATCHED_FOR_A_READ = 5000
_SECONDS_BY_EVENT: dict[HookEvent, float] = {"UserPromptSubmit": 30, "SessionEnd": 5}
_THEIR_MODES = {"ask": "default", "preview": "default", "edit": "acceptEdits"}


class Outcome(NamedTuple):
    """What the hooks of one event decided, and what they changed in the project."""

    verdict: Verdict
    changed: FilesChanged | None = None


@dataclass(kw_only=True)
class SharedHooks:
    """The hooks of one conversation, and what all its agents share to run them."""

    settings: Sequence[HookSetting]
    start_source: str = "startup"
    """Why the next `SessionStart` hooks run. Empty once they have."""
    one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held between two snapshots, so that each change is recorded once."""
    watched_files: int = 0
    """The size of the latest snapshot."""
    background: set[asyncio.Task[Verdict]] = field(default_factory=set)


@dataclass(kw_only=True)
class HookRunner:
    """Runs hooks for one agent."""

    shared: SharedHooks
    launcher: Launcher
    recorder: ChangeRecorder
    policy: Policy
    history: History
    log: AgentLog
    stops_turn: bool = False
    """Whether a hook has said that the turn must end."""

    def hooks_for(self, event: HookEvent, is_wanted: Callable[[HookSetting], bool]) -> list[HookSetting]:
        """The hooks of an event that `is_wanted` takes. One that several files name runs once."""
        chosen = (hook for hook in self.shared.settings if hook.event == event and is_wanted(hook))
        return list({(hook.command, hook.project_dir): hook for hook in chosen}.values())

    async def run(self, event: HookEvent, subject: str | None = None, **fields: object) -> Verdict:
        """Run the hooks whose matcher takes `subject`, or all of them for an event that has none."""
        hooks = self.hooks_for(event, lambda hook: subject is None or hook.matches(subject))
        return (await self.run_these(hooks, fields)).verdict

    async def run_these(
        self, hooks: list[HookSetting], fields: Json, call_id: str = "", *, is_of_a_read: bool = False
    ) -> Outcome:
        """Run these hooks at the same time, between two snapshots of the project.

        In a large project the hooks of a read get no snapshots, which would take far longer than the read.
        """
        self.start_in_background([hook for hook in hooks if hook.background], fields)
        awaited = [hook for hook in hooks if not hook.background]
        if not awaited:
            return Outcome(Verdict())
        call_id = call_id or new_call_id()
        async with self.shared.one_at_a_time:
            if is_of_a_read and self.shared.watched_files > MAX_FILES_WATCHED_FOR_A_READ:
                return Outcome(await self._run_together(awaited, fields))
            before = await self.recorder.begin(call_id)
            self.shared.watched_files = len(before.scan.files)
            try:
                await deliver_cancellation()
                verdict = await self._run_together(awaited, fields)
            finally:
                changed = await self.recorder.end(before, call_id, by="hook")
        return Outcome(verdict, changed)

    def start_in_background(self, hooks: list[HookSetting], fields: Json) -> None:
        """Start hooks that decide nothing. What they change cannot be told from other work, and is not recorded."""
        for hook in hooks:
            task = asyncio.create_task(self._run_one(hook, fields))
            self.shared.background.add(task)
            task.add_done_callback(self.shared.background.discard)

    async def _run_together(self, hooks: list[HookSetting], fields: Json) -> Verdict:
        self.log.signal(Progress(f"Running a {hooks[0].event} hook"))
        try:
            async with asyncio.TaskGroup() as group:
                runs = [group.create_task(self._run_one(hook, fields)) for hook in hooks]
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            self.log.signal(Progress(""))
        verdict = Verdict()
        for run in runs:
            verdict += run.result()
        self.stops_turn |= verdict.stops_turn
        return verdict

    async def _run_one(self, hook: HookSetting, fields: Json) -> Verdict:
        began = time.monotonic()
        try:
            finished = await self._execute(hook, fields)
        except OSError as error:
            finished = Finished(127, "", str(error))
        summary = _summary_of(finished)
        has_failed = finished.status not in (0, 2)
        try:
            verdict = verdict_of(hook.event, finished)
        except ValueError:
            verdict, summary, has_failed = Verdict(), "bad JSON", True
        self.log.record(
            HookRan(
                when=hook.event,
                command=hook.command,
                outcome="failed" if has_failed else "denied" if verdict.blocks else "ok",
                summary="blocked" if verdict.blocks else summary,
                output=cut("\n".join(filter(None, (finished.stdout, finished.stderr)))),
                seconds=time.monotonic() - began,
            )
        )
        if has_failed:
            cause = one_line(finished.stderr.rpartition("\n")[2] or hook.command, 160)
            details = {"event": hook.event, "summary": summary, "cause": cause}
            self.log.record(Noticed("hook_failed", dict(details)))
        for text in verdict.messages:
            self.log.record(Noticed("hook_says", {"event": hook.event, "text": text}))
        return verdict

    async def _execute(self, hook: HookSetting, fields: Json) -> Finished:
        folder = self.launcher.root / hook.project_dir
        with (
            tempfile.TemporaryDirectory(prefix="jchatmind-hook-") as scratch,
            self.launcher.invocation(hook.command, None, self.log.redactor) as invocation,
        ):
            transcript = Path(scratch, "transcript.jsonl")
            messages = self.history.messages
            await asyncio.to_thread(lambda: transcript.write_bytes(transcript_of(messages)))
            common = {
                "hook_event_name": hook.event,
                "session_id": self.log.conversation.id,
                "transcript_path": str(transcript),
                "cwd": str(self.launcher.root),
                "permission_mode": _THEIR_MODES.get(self.policy.mode, self.policy.mode),
            }
            given = msgspec.json.encode(self.log.redactor.clean(msgspec.to_builtins(common | fields, enc_hook=str)))
            invocation = invocation._replace(environment={**invocation.environment, "CLAUDE_PROJECT_DIR": str(folder)})
            seconds = hook.timeout or _SECONDS_BY_EVENT.get(hook.event, USUAL_SECONDS)
            return await run_hook(invocation, folder, Path(scratch), given, seconds)


def _summary_of(finished: Finished) -> str:
    if finished.status is None:
        return "too much output" if finished.has_flooded else "timed out"
    return f"exit {finished.status}"
