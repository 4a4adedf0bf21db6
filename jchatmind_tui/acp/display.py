"""Text, changes and findings, in the forms that an editor draws."""

from collections.abc import Iterable
from pathlib import Path

from acp import schema

from jchatmind_tui.core.findings import Findings
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.proposals import FileChange
from jchatmind_tui.core.text import counted, fenced, visible, well_formed
from jchatmind_tui.workspace.notebooks import is_notebook_name
from jchatmind_tui.workspace.review import FileReview
from jchatmind_tui.workspace.textfile import displayed_sides

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
    | schema.CurrentModeUpdate
    | schema.AvailableCommandsUpdate
)
Shown = (
    schema.ContentToolCallContent
    | schema.FileEditToolCallContent
    | schema.TerminalToolCallContent
    | schema.ToolCallContentSession
)

_MAX_ERRORS = 20
_MAX_OUTPUT_LINES = 40


def text_block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=well_formed(text))


def notice(text: str) -> Update:
    """A notice from the program, as a fenced block in the agent's message."""
    return schema.AgentMessageChunk(content=text_block(f"\n\n{fenced(visible(text))}\n\n"))


def literal(text: str) -> list[Shown]:
    """Tool-call content that shows text unchanged. It is fenced, since editors render text as Markdown."""
    return [schema.ContentToolCallContent(content=text_block(fenced(visible(text))))] if text else []


def last_lines(output: str) -> str:
    """The end of a long output."""
    return "\n".join(output.split("\n")[-_MAX_OUTPUT_LINES:])


def diffs(changes: Iterable[FileChange], root: Path) -> list[Shown]:
    """File changes as tool-call content that an editor shows as diffs."""
    shown: list[Shown] = []
    for change in changes:
        if change.summary:
            continue
        if change.after is None:
            # The protocol's diff cannot tell a deleted file from an emptied one.
            shown += literal(tr(f"Deletes {change.name}"))
        old, new = _sides(change)
        shown.append(schema.FileEditToolCallContent(path=str(root / change.name), old_text=old, new_text=new or ""))
    return shown


def findings_text(findings: Findings) -> str:
    """What the checks of a proposal have found so far. Empty if nothing checks it."""
    lines = [tr(_servers_verdict(findings))] if findings.servers else []
    lines += [f"{one.file}:{one.line}: {one.message} ({one.server})" for one in findings.errors[:_MAX_ERRORS]]
    if findings.files_left_out:
        lines.append(tr(f"{counted(findings.files_left_out, 'file')} not checked"))
    run = findings.current_run
    if run and run.has_passed:
        lines.append(f"{tr('Check passed')}  $ {findings.command}")
    elif run:
        lines += [f"{tr('Check failed')}  $ {findings.command}", last_lines(run.output)]
    elif findings.command:
        lines.append(f"{tr('Check running')}  $ {findings.command}")
    return "\n".join(lines).strip()


def _servers_verdict(findings: Findings) -> str:
    if findings.errors:
        return counted(len(findings.errors), "new error")
    if findings.servers_that("waiting"):
        return "Looking for errors"
    return "No new errors" if findings.servers_that("answered") else "No language server answered"


def _sides(change: FileChange) -> tuple[str | None, str | None]:
    """The text before and after a change. For a notebook, that is the text of its cells, as in the app."""
    if is_notebook_name(change.name):
        review = FileReview(change)
        if review.is_text:
            return "".join(review.old) if change.before else None, review.text
    return displayed_sides(change)
