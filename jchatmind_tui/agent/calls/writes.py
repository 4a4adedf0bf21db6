"""From a step's proposed changes to files on disk, and to what each call is told of that."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from jchatmind_tui.agent.calls.approval import ApprovalGate
from jchatmind_tui.agent.calls.checks import ProposalChecker
from jchatmind_tui.changes.records import store_contents, summarize_change
from jchatmind_tui.core.events import Changer, ChangesProposed, FilesChanged, Noticed, StoredChange
from jchatmind_tui.core.findings import describe_errors
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import Changes, FileChange, ToolOutput
from jchatmind_tui.core.threads import run_in_thread
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.workspace.files import Workspace
from jchatmind_tui.workspace.syntax import syntax_error
from jchatmind_tui.workspace.writing import apply, hard_link_warning


class _InspectedChange(NamedTuple):
    change: FileChange
    stored: StoredChange
    syntax_error: str
    link_warning: str


class WriteBatch:
    """The writes of one step. Each call sees those before it in `draft`, and the disk changes only in `apply`."""

    def __init__(self, workspace: Workspace, gate: ApprovalGate, checker: ProposalChecker, log: AgentLog) -> None:
        self.draft = workspace.draft()
        self.calls: list[ToolCall] = []
        self._proposals: list[Changes] = []
        self._boundary = workspace.boundary
        self._gate = gate
        self._checker = checker
        self._log = log

    def add(self, call: ToolCall, proposal: Changes) -> None:
        self.calls.append(call)
        self._proposals.append(proposal)
        for change in proposal.files:
            self.draft.stack(change)

    async def apply(self) -> list[ToolOutput]:
        """Get the changes approved, write them, and return each call's output. Raises `DeniedError` or `ToolError`."""
        files = tuple(change for change in self.draft.proposed.values() if change.before != change.after)
        if not files:
            return [_output_for(proposal, []) for proposal in self._proposals]
        inspected = await self._propose(files)
        warning = " ".join(proposal.warning for proposal in self._proposals if proposal.warning)
        remarks = [one.syntax_error for one in inspected] + [one.link_warning for one in inspected]
        with self._checker.checking(files) as checks:
            answer = await self._gate.admit(Changes(files, warning=warning), self.calls, remarks, checks)
            if answer.files is not None:
                inspected = await asyncio.to_thread(_inspect, answer.files)
            await self._write(inspected, by="review" if answer.account else "model")
            errors = await checks.record_applied()

        outputs = []
        for index, proposal in enumerate(self._proposals):
            names = {change.name for change in proposal.files}
            written = [one for one in inspected if one.change.name in names]
            if answer.account:
                outputs.append(_reviewed_output(written, "See the first write's result." if index else answer.account))
            else:
                outputs.append(_output_for(proposal, written))
        if errors:
            outputs[-1] = replace(outputs[-1], content=f"{outputs[-1].text}\n{describe_errors(errors)}")
        return outputs

    async def _propose(self, files: Sequence[FileChange]) -> list[_InspectedChange]:
        """Inspect the changes, and record that they are proposed."""
        inspected = await asyncio.to_thread(_inspect, files)
        # A step that touches a secret is stored only once it is approved. A move would give the secret another name.
        if not any(self._boundary.holds_secret(file.path, file.before.data) for file in files if file.before):
            await asyncio.to_thread(store_contents, files, self._log.contents)
        call_ids = tuple(call.id for call in self.calls)
        self._log.record(ChangesProposed(call_ids, tuple(one.stored for one in inspected)))
        return inspected

    async def _write(self, inspected: Sequence[_InspectedChange], by: Changer) -> None:
        log = self._log
        files = tuple(one.change for one in inspected)
        await asyncio.to_thread(store_contents, files, log.contents)
        folders = {folder for file in files if file.after for folder in file.path.parents}
        new_folders = sorted(self._boundary.name(folder) for folder in folders if not folder.exists())
        event = FilesChanged(tuple(one.stored for one in inspected), by, tuple(new_folders))
        # Not in a thread: Esc must find the write either not begun, or done and recorded.
        apply(self._boundary, files, on_commit=lambda: log.record(event))
        for one in inspected:
            if one.link_warning:
                log.record(Noticed("hard_link", {"file": one.change.name}))
        await run_in_thread(lambda _: log.contents.trim(), "Making room for undo", log.signal)


def _inspect(files: Sequence[FileChange]) -> list[_InspectedChange]:
    return [
        _InspectedChange(file, summarize_change(file), syntax_error(file), hard_link_warning(file)) for file in files
    ]


def _output_for(proposal: Changes, written: list[_InspectedChange]) -> ToolOutput:
    """The output of a call whose changes were approved as it proposed them."""
    if not written:
        return ToolOutput("Done. That leaves the files as they already were.", "no change")
    if proposal.summary:
        return ToolOutput(proposal.result, proposal.summary)
    summary = _line_counts(written)
    if any(one.syntax_error for one in written):
        summary += ", bad syntax"
    return ToolOutput("\n".join([proposal.result, *_warnings(written)]), summary)


def _reviewed_output(written: list[_InspectedChange], account: str) -> ToolOutput:
    """The output of a call in a step that the user changed in the review. `account` says how they changed it."""
    text = "\n".join(["The user reviewed this step, and only part landed as proposed.", account, *_warnings(written)])
    if not written:
        return ToolOutput(text, "rejected", outcome="denied")
    return ToolOutput(text, f"{_line_counts(written)}, reviewed")


def _warnings(written: list[_InspectedChange]) -> list[str]:
    errors = [f"Warning: {one.syntax_error} Fix that next." for one in written if one.syntax_error]
    return errors + [f"Warning: {one.link_warning}" for one in written if one.link_warning]


def _line_counts(written: list[_InspectedChange]) -> str:
    return f"+{sum(one.stored.added for one in written)} −{sum(one.stored.removed for one in written)}"
