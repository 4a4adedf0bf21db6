"""From what a command wrote on its layer to files on disk, and to what the model is told of that."""

import asyncio
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from jchatmind_tui.agent.calls.approval import ApprovalGate, DeniedError
from jchatmind_tui.agent.calls.checks import ProposalChecker
from jchatmind_tui.changes.layers import caches
from jchatmind_tui.changes.layers.change_set import ChangeSet, LandingPlan
from jchatmind_tui.changes.layers.landing import land
from jchatmind_tui.changes.layers.scan import scan_layer
from jchatmind_tui.changes.records import store_contents, summarize_many
from jchatmind_tui.core.events import ChangesProposed, FilesChanged, Noticed
from jchatmind_tui.core.findings import describe_errors
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import Answer, Changes, Checks
from jchatmind_tui.core.threads import deliver_cancellation, run_to_the_end
from jchatmind_tui.core.wording import describe_for_model, describe_losses, describe_notice, some_of
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.shell.layer import Layer
from jchatmind_tui.workspace.shell.sandbox import Access
from jchatmind_tui.workspace.writing import hard_link_warning

_MAX_FILES_IN_THE_TRACE = 50
_MAX_HARD_LINKS_NAMED = 3


class Landed(NamedTuple):
    """What came of a command's changes."""

    lines: list[str]
    """For the model."""
    summary: str = ""
    """A few words for the trace, unless all of them landed."""
    outcome: Literal["ok", "failed", "denied"] = "ok"


@dataclass(kw_only=True)
class LayerLander:
    """Lands the changes of one agent's commands."""

    boundary: Boundary
    gate: ApprovalGate
    checker: ProposalChecker
    encoding: str
    log: AgentLog

    async def land(self, layer: Layer, access: Access, call: ToolCall, preview: Changes | None) -> Landed:
        """Land a layer. With `preview`, which describes the command, its changes need approval first."""
        room = self.log.contents.capacity // 2

        def read() -> ChangeSet:
            scan = scan_layer(self.boundary, layer, access)
            return ChangeSet(self.boundary, layer, scan, encoding=self.encoding, room=room)

        changes = await run_to_the_end(read, "Looking for changes", self.log.signal)
        if preview and not changes.proposed:
            # A cache that was built from other sources than the disk's would later pass for fresh.
            is_fresh = not (changes.scan.items or changes.scan.withheld)
            lines = await self._keep_caches(layer, changes) if is_fresh else []
            return self._with_withheld(Landed(lines), changes.scan.withheld)
        if not changes.scan.items:
            return self._with_withheld(Landed([]), changes.scan.withheld)
        with self.checker.checking(tuple(one.change for one in changes.proposed)) as checks:
            try:
                answer = await self._ask(changes, call, preview, checks) if preview else Answer("approved")
            except DeniedError as error:
                names = some_of([one.change.name for one in changes.proposed])
                line = f"[It ran, but none of its changes were applied: {names}. {error.output.text}]"
                return Landed([line], error.output.summary, "denied")
            landed = await self._apply(layer, changes, call, answer)
            errors = await checks.record_applied()
        return landed._replace(lines=[*landed.lines, describe_errors(errors)]) if errors else landed

    async def _ask(self, changes: ChangeSet, call: ToolCall, preview: Changes, checks: Checks) -> Answer:
        await deliver_cancellation()
        shown = [one.change for one in changes.proposed if one.is_stored][:_MAX_FILES_IN_THE_TRACE]
        await asyncio.to_thread(store_contents, shown, self.log.contents)
        self.log.record(ChangesProposed((call.id,), tuple(await asyncio.to_thread(summarize_many, shown))))
        losses = [one.loss for one in changes.proposed if one.loss and one.loss.kind != "created"]
        remarks = [*describe_losses(losses, limit=3), *map(describe_notice, self._notices(changes.scan.withheld))]
        existing = (one.item.path for one in changes.proposed if one.item.steps[0].old)
        if ignored := [self._name(path) for path in existing if path in changes.scan.ignored_files]:
            remarks.insert(0, f"It changes or removes files that git ignores: {some_of(ignored)}")
        proposal = replace(preview, files=tuple(one.change for one in changes.proposed))
        return await self.gate.admit(proposal, [call], remarks, checks)

    async def _apply(self, layer: Layer, changes: ChangeSet, call: ToolCall, answer: Answer) -> Landed:
        """Record and land what was approved. Esc waits for this, so that the log and the disk agree."""
        log = self.log

        def prepare() -> tuple[LandingPlan, FilesChanged]:
            plan = changes.plan(answer.files)
            files = [one.change for one in plan.proposed if one.is_stored]
            store_contents(files, log.contents)
            ignored = set(map(self._name, changes.scan.ignored_files))
            return plan, FilesChanged(
                files=tuple(replace(one, is_ignored=one.name in ignored) for one in summarize_many(files)),
                by="command",
                folders_made=tuple(plan.folders_made),
                folders_removed=tuple(plan.folders_removed),
                call_id=call.id,
                beyond_undo=tuple(one.loss for one in plan.proposed if one.loss),
            )

        def write() -> dict[str, str]:
            failures = land(layer, plan.steps)
            log.contents.trim()
            return failures

        plan, event = await run_to_the_end(prepare, "Saving the files for undo", log.signal)
        linked = [one.change for one in plan.proposed if hard_link_warning(one.change)][:_MAX_HARD_LINKS_NAMED]
        if plan.proposed:
            log.record(event)
        withheld = changes.scan.withheld | await run_to_the_end(write, "Applying the changes", log.signal)

        failed = set(map(self._name, withheld))
        lines = describe_for_model(replace(event, files=tuple(one for one in event.files if one.name not in failed)))
        for change in linked:
            notice = Noticed("hard_link", {"file": change.name})
            log.record(notice)
            lines.append(f"[{describe_notice(notice)}]")
        if answer.account:
            lines += ["[The user reviewed its changes, and only part landed as the command made them.]", answer.account]
        elif not withheld:
            lines += await self._keep_caches(layer, changes)
        return self._with_withheld(Landed(lines, "reviewed" if answer.account else ""), withheld)

    async def _keep_caches(self, layer: Layer, changes: ChangeSet) -> list[str]:
        """Keep a command's caches for the next. Returns a line on those that the model may think are on the disk."""
        paths = changes.scan.caches
        if not paths:
            return []
        removed = [path for path in paths if os.path.lexists(path) and Path(f"{layer.upper}{path}").is_char_device()]
        notable = [self._name(path) for path in paths if path in removed or not caches.has_cache_name(path)]
        await run_to_the_end(lambda: caches.keep(layer, paths), "Applying the changes", self.log.signal)
        if not notable:
            return []
        notice = Noticed("private_cache", {"folders": some_of(notable)}, in_trace_only=True)
        self.log.record(notice)
        return [f"[{describe_notice(notice)}]"]

    def _with_withheld(self, landed: Landed, withheld: dict[str, str]) -> Landed:
        """Tell both the user and the model of the changes that could not land."""
        notices = self._notices(withheld)
        if not notices:
            return landed
        for notice in notices:
            self.log.record(notice)
        return Landed([*landed.lines, *(f"[{describe_notice(one)}]" for one in notices)], "not all applied", "failed")

    def _notices(self, withheld: dict[str, str]) -> list[Noticed]:
        by_reason = defaultdict(list)
        for path, reason in withheld.items():
            by_reason[reason].append(self._name(path))
        return [Noticed("not_landed", {"files": some_of(names), "reason": why}) for why, names in by_reason.items()]

    def _name(self, path: str) -> str:
        return self.boundary.name(Path(path))
