"""What the conversation shows between the model's replies."""

from jchatmind_tui.core.events import CallFinished, RequestFailed
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.wording import (
    describe_failure,
)
from jchatmind_tui.tools.labels import label_of
from jchatmind_tui.tui.drawing.blocks import Block, Words, plain
from jchatmind_tui.tui.drawing.lines import Span


def said(text: str) -> list[Block]:
    """Blocks for a message that the user typed."""
    return plain(text, "bold", Span("› ", "bold accent"), fill="on surface")


def remark(text: str) -> list[Block]:
    """Blocks for a notice from the app."""
    return plain(tr(text), "muted", Span("● ", "warning"))


def warning(text: str) -> list[Block]:
    return plain(tr(text), "warning", Span("! ", "bold warning"))


def attached(call: ToolCall, result: CallFinished) -> list[Block]:
    """Blocks for a file that the user attached with `@`."""
    colour = "muted" if result.outcome == "ok" else "error"
    return plain(f"{label_of(call).subject}  {tr(result.summary)}", colour, Span("@ ", "accent"))


def interrupted() -> list[Block]:
    return plain(tr("Interrupted"), "muted", Span("■ ", "warning"))


def approved_plan() -> list[Block]:
    return plain(tr("Plan approved"), "muted", Span("✓ ", "success"))


def rejected(reason: str, subject: str = "") -> list[Block]:
    """Blocks for a rejection of `subject`, such as the names of some files."""
    line = [Span(f"{tr('Rejected')} ", "muted"), Span(subject)]
    return [Words(line, [Span("✗ ", "error")])] + ([Block(), *said(reason)] if reason else [])


def failed(failure: RequestFailed, afterword: str = "") -> list[Block]:
    """Blocks for a failed request: the cause, then the advice and `afterword`."""
    cause, _, advice = describe_failure(failure).rpartition("\n")
    return plain(tr(cause), "error", Span("✗ ", "error")) + plain(
        tr(f"{advice} {afterword}".strip()), "muted", Span("  ")
    )
