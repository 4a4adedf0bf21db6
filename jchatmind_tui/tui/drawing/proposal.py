"""A question to the user, as a title and what goes under it."""

from jchatmind_tui.core.language import tr
from jchatmind_tui.core.proposals import (
    BudgetExtension,
    Changes,
    Command,
    Connection,
    ExternalCall,
    MemoryChange,
    Plan,
    PlanItem,
    Question,
    SecretRead,
)
from jchatmind_tui.core.rules import obvious_rules
from jchatmind_tui.core.text import one_line
from jchatmind_tui.core.wording import command_title, describe_question
from jchatmind_tui.tui.drawing.asides import warning
from jchatmind_tui.tui.drawing.blocks import Block, Clipped, Words, plain
from jchatmind_tui.tui.drawing.code import highlighted
from jchatmind_tui.tui.drawing.diff import CONTEXT, Notes, body, heading, joined, tally_line
from jchatmind_tui.tui.drawing.lines import Line, Span
from jchatmind_tui.workspace.comments import PlanStep
from jchatmind_tui.workspace.review import FileReview, Review

_OUTPUT_LINES = 3
_OUTPUT_LINES_IN_FULL = 40
_MAX_DIFFS = 50
_STEPS = {"pending": ("○", "muted", ""), "in_progress": ("▶", "accent", "bold"), "completed": ("✓", "success", "muted")}


class StepBlock(Words):
    """A step of a plan that waits for approval. It can be commented on."""

    def __init__(self, number: int, step: PlanItem) -> None:
        mark, text = step_line(step)
        super().__init__([text], [mark])
        self.target = PlanStep(number, step.step)


def step_line(step: PlanItem) -> Line:
    """One step of a plan, with a mark for its status."""
    mark, colour, roles = _STEPS[step.status]
    return [Span(f"{mark} ", colour), Span(step.step, roles)]


def warnings(question: Question) -> list[Block]:
    return [block for line in question.warning.splitlines() for block in warning(line)]


def preamble(question: Question, output_lines: int = _OUTPUT_LINES_IN_FULL) -> list[Block]:
    """What stands above a diff: the command that made it and the end of its output, if any, and the warnings."""
    blocks: list[Block] = []
    if isinstance(question.proposal, Changes) and question.proposal.command:
        lines = [line for line in question.proposal.output.splitlines() if line.strip()]
        blocks += [_command_line(question.proposal.command)]
        blocks += plain("\n".join(lines[-output_lines:]), "muted", Span("  "))
    return blocks + warnings(question) + _always_note(question)


def presented(question: Question, review: Review, notes: Notes, context: int = CONTEXT) -> tuple[Line, list[Block]]:
    """The title and the body that show an approval question. `context` is in lines around a hunk."""
    match question.proposal, review.files:
        case BudgetExtension(), _:
            return [Span(tr("Budget reached"), "bold")], warning(describe_question(question)[1])
        case SecretRead(name=name), _:
            return [Span(f"{tr('Read')} {name}", "bold")], warnings(question)
        case Command() as command, _:
            title = Span(tr(command_title(command)), "bold error" if command.unconfined else "bold")
            typed = plain(command.input, mark=Span("› ", "accent")) if command.input else []
            return [title], warnings(question) + highlighted(command.text, "bash") + typed
        case Connection(host=host, port=port, command=text, is_fetch=is_fetch), _:
            title_line = [Span(f"{tr('Connect to')} ", "bold"), Span(f"{host or 'localhost'}:{port}", "bold accent")]
            if is_fetch:
                subject = plain(text)
                reach = "Approving lets this one call reach the host."
            else:
                subject = [_command_line(text)]
                reach = "The command waits. Approving lets it reach this host until it ends."
            return title_line, [*subject, *plain(tr(reach), "muted", Span("  ")), *_always_note(question)]
        case Changes(command=text), files if text:
            title_line = [Span(tr("Apply what the command changed"), "bold"), *_total_tally(files)]
            return title_line, [
                *preamble(question, _OUTPUT_LINES),
                Block(),
                *_overview_and_diffs(files, notes, context),
            ]
        case ExternalCall(tool_name=name, arguments=arguments, source=source), _:
            title_line = [Span(f"{tr('Call')} {name}", "bold"), Span(f"  {source}", "muted")]
            return title_line, warnings(question) + highlighted(arguments, "json")
        case MemoryChange() as change, _:
            return _memory_change(change)
        case Plan(steps=steps, mode=mode), _:
            title_line = [Span(tr("Plan"), "bold"), Span(f"  {tr(f'approve to begin, in {mode} mode')}", "muted")]
            rows = [StepBlock(number, step) for number, step in enumerate(steps, 1)]
            return title_line, [block for row in rows for block in (row, *notes.get(row.target, ()))]
        case _, [file]:
            return heading(file), [*warnings(question), *body(file, notes=notes, context=context)]
        case _, files:
            return [Span(tr(f"Change {len(files)} files"), "bold")], warnings(question) + joined(files, notes, context)


def _command_line(text: str) -> Block:
    return Clipped([Span("$ ", "bold accent"), Span(one_line(text, 400))])


def _always_note(question: Question) -> list[Block]:
    rules = obvious_rules(question.proposal)
    return plain(tr(f"“Always” also saves the rule {', '.join(rules)}"), "muted", Span("  ")) if rules else []


def _total_tally(files: list[FileReview]) -> Line:
    """How many changes there are, if several, and the counts of their accepted lines."""
    applied = [hunk for file in files for hunk in file.hunks if hunk.accepted]
    counts = tally_line(sum(len(hunk.lines) for hunk in applied), sum(hunk.end - hunk.start for hunk in applied))
    size = f"  {tr(f'{len(files):,} changes')}" if len(files) > 1 else ""
    return [Span(f"{size} " if counts else size, "muted"), *counts]


def _overview_and_diffs(files: list[FileReview], notes: Notes, context: int) -> list[Block]:
    """A line for each change, if there are several, and then the diffs of the first. Folders come first."""
    with_diffs = [file for file in files if not file.change.summary]
    listed = [file for file in files if file.change.summary]
    if len(with_diffs) > 1:
        listed += with_diffs
    blocks: list[Block] = [Words(heading(file)) for file in listed]
    if blocks and with_diffs:
        blocks.append(Block())
    blocks += joined(with_diffs[:_MAX_DIFFS], notes, context)
    if len(with_diffs) > _MAX_DIFFS:
        blocks += plain(tr(f"The full review shows the other {len(with_diffs) - _MAX_DIFFS} diffs."), "muted")
    return blocks


def _memory_change(change: MemoryChange) -> tuple[Line, list[Block]]:
    memo = change.memo
    reach = tr("in this project" if memo.scope == "project" else "in all your projects")
    title = [Span(tr("Remember" if memo.value else "Forget"), "bold"), Span(f"  {reach}", "muted")]
    sides = ((change.before, Span("- ", "error")), (memo.value, Span("+ ", "success")))
    return title, [block for text, mark in sides if text for block in plain(f"{memo.key}: {text}", mark=mark)]
