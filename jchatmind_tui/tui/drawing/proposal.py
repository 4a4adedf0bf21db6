"""A question to the user, as a title and what goes under it."""

from jchatmind_tui.core.proposals import (
    BudgetExtension,
    Command,
    ExternalCall,
    MemoryChange,
    Plan,
    PlanItem,
    Question,
    SecretRead,
)
from jchatmind_tui.core.wording import describe_question
from jchatmind_tui.tui.drawing.asides import warning
from jchatmind_tui.tui.drawing.blocks import Block, Words, plain
from jchatmind_tui.tui.drawing.code import highlighted
from jchatmind_tui.tui.drawing.diff import body, heading, joined
from jchatmind_tui.tui.drawing.lines import Line, Span
from jchatmind_tui.tui.language import tr
from jchatmind_tui.workspace.review import Review

_STEPS = {"pending": ("○", "muted", ""), "in_progress": ("▶", "accent", "bold"), "completed": ("✓", "success", "muted")}


def step_line(step: PlanItem) -> Line:
    """One step of a plan, with a mark for its status."""
    mark, colour, roles = _STEPS[step.status]
    return [Span(f"{mark} ", colour), Span(step.step, roles)]


def warnings(question: Question) -> list[Block]:
    return [block for line in question.warning.splitlines() for block in warning(line)]


def presented(question: Question, review: Review) -> tuple[Line, list[Block]]:
    """The title and the body that show an approval question."""
    match question.proposal, review.files:
        case BudgetExtension(), _:
            return [Span(tr("Budget reached"), "bold")], warning(describe_question(question)[1])
        case SecretRead(name=name), _:
            return [Span(f"{tr('Read')} {name}", "bold")], warnings(question)
        case Command(text=text, unconfined=unconfined), _:
            title = Span(tr("Run unconfined"), "bold error") if unconfined else Span(tr("Run in the sandbox"), "bold")
            return [title], warnings(question) + highlighted(text, "bash")
        case ExternalCall(tool_name=name, arguments=arguments, source=source), _:
            title_line = [Span(f"{tr('Call')} {name}", "bold"), Span(f"  {source}", "muted")]
            return title_line, warnings(question) + highlighted(arguments, "json")
        case MemoryChange() as change, _:
            return _memory_change(change)
        case Plan(steps=steps, mode=mode), _:
            title_line = [Span(tr("Plan"), "bold"), Span(f"  {tr(f'approve to begin, in {mode} mode')}", "muted")]
            return title_line, [Words([text], [mark]) for mark, text in map(step_line, steps)]
        case _, [file]:
            return heading(file), [*warnings(question), *body(file)]
        case _, files:
            return [Span(tr(f"Change {len(files)} files"), "bold")], warnings(question) + joined(files)


def _memory_change(change: MemoryChange) -> tuple[Line, list[Block]]:
    memo = change.memo
    reach = tr("in this project" if memo.scope == "project" else "in all your projects")
    title = [Span(tr("Remember" if memo.value else "Forget"), "bold"), Span(f"  {reach}", "muted")]
    sides = ((change.before, Span("- ", "error")), (memo.value, Span("+ ", "success")))
    return title, [block for text, mark in sides if text for block in plain(f"{memo.key}: {text}", mark=mark)]
