"""From a step's proposed changes to files on disk, and to what each call is told of it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from jchatmind_tui.agent.calls.approval import ApprovalGate
from jchatmind_tui.changes.records import store_contents, summarize_change
from jchatmind_tui.core.events import ChangesProposed, FilesChanged, Noticed, StoredChange
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import Changes, FileChange, ToolOutput
from jchatmind_tui.core.threads import run_in_thread
from jchatmind_tui.core.wording import describe_change
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.syntax import syntax_error
from jchatmind_tui.workspace.writing import apply, hard_link_warning


@dataclass(frozen=True)
class Landed:
    files: dict[str, StoredChange]
    syntax_errors: dict[str, str]
    parted_links: dict[str, str]
    account: str = ""
    """Set if the user changed the proposal."""

    def report(self, proposal: Changes, *, with_account: bool) -> ToolOutput:
        landed = [self.files[change.name] for change in proposal.files if change.name in self.files]
        broken = "".join(f"\nWarning: {text} Mend that next." for c in landed if (text := self.syntax_errors[c.name]))
        warning = broken + "".join(f"\nWarning: {text}" for c in landed if (text := self.parted_links.get(c.name, "")))
        counts = f"+{sum(change.added for change in landed)} −{sum(change.removed for change in landed)}"
        if self.account:
            account = self.account if with_account else "See the first write's result."
            summary = f"{counts}, reviewed" if landed else "rejected"
            return ToolOutput(
                f"The user reviewed this step, and only part landed as proposed.\n{account}{warning}", summary
            )
        if not landed:
            return ToolOutput("Done. That leaves the files as they already were.", "no change")
        if len(landed) == 2:
            return ToolOutput(f"Moved {landed[0].name} to {landed[1].name}. {proposal.note}".strip(), "moved")
        output = f"{describe_change(landed[0])}. {proposal.note}".strip()
        return ToolOutput(output + warning, counts + ", bad syntax" * bool(broken))


async def land(
    files: tuple[FileChange, ...], calls: Sequence[ToolCall], boundary: Boundary, gate: ApprovalGate, log: AgentLog
) -> Landed:
    """Raises `DeniedError`, or `ToolError` if the files could not be written."""

    def examined(changes: tuple[FileChange, ...]) -> tuple[dict[str, StoredChange], dict[str, str]]:
        return {c.name: summarize_change(c) for c in changes}, {c.name: syntax_error(c) for c in changes}

    if not files:
        return Landed({}, {}, {})
    stored, syntax_errors = await asyncio.to_thread(examined, files)
    # A step that touches a secret is stored only once it is approved. A move would carry the secret to another name.
    if not any(boundary.holds_secret(c.path, c.before.data) for c in files if c.before):
        await asyncio.to_thread(store_contents, files, log.contents)
    log.record(ChangesProposed(tuple(call.id for call in calls), tuple(stored.values())))
    parted_links = {change.name: warning for change in files if (warning := hard_link_warning(change))}
    answer = await gate.admit(Changes(files), calls, [*syntax_errors.values(), *parted_links.values()])
    if answer.files is not None:
        files = answer.files
        stored, syntax_errors = await asyncio.to_thread(examined, files)
    await asyncio.to_thread(store_contents, files, log.contents)
    made = {boundary.name(folder) for c in files if c.after for folder in c.path.parents if not folder.exists()}
    event = FilesChanged(tuple(stored.values()), "review" if answer.account else "model", tuple(sorted(made)))
    # Not in a thread: Esc must find the write either not begun or done and recorded.
    apply(boundary, files, on_commit=lambda: log.record(event))
    for name in parted_links.keys() & stored.keys():
        log.record(Noticed("hard_link", {"file": name}))
    await run_in_thread(lambda _: log.contents.trim(), "Making room for undo", log.signal)
    return Landed(stored, syntax_errors, parted_links, answer.account)
