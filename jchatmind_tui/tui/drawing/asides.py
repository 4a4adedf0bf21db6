"""What the conversation shows between the model's replies."""

import asyncio
from collections.abc import Callable
from itertools import islice

from jchatmind_tui.core.events import CallFinished, FilesChanged, Loss, RequestFailed, StoredChange
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.wording import (
    CHANGE_TEXTS,
    LOSS_REASONS,
    describe_changes,
    describe_failure,
    most_serious_first,
)
from jchatmind_tui.store.contents import ContentGoneError, Contents
from jchatmind_tui.tools.labels import label_of
from jchatmind_tui.tui.drawing.blocks import Block, Words, plain, rehearse
from jchatmind_tui.tui.drawing.diff import body, tally_line
from jchatmind_tui.tui.drawing.lines import Line, Span, hanging
from jchatmind_tui.workspace.review import Review

_MAX_FILES = 12
_MAX_PREVIEWS = 3
_PREVIEW_LINES = 10


class _DiffPreview(Block):
    """A preview of the first lines of a diff, computed in a thread when it comes into view."""

    def __init__(self, change: StoredChange, contents: Contents, on_ready: Callable[[], None]) -> None:
        self._change = change
        self._contents = contents
        self._on_ready = on_ready
        self._loading: asyncio.Task[list[Block]] | None = None

    def draw(self, width: int) -> list[Line]:
        if self._loading is None:
            self._loading = asyncio.create_task(asyncio.to_thread(self._load))
            self._loading.add_done_callback(self._loaded)
        more: Line = [Span("⋮", "muted")]
        if not self._loading.done() or self._loading.cancelled() or self._loading.exception():
            return hanging([Span("  ")], [more])
        lines = (line for block in self._loading.result() for line in block.draw(width - 2))
        shown = list(islice(lines, _PREVIEW_LINES + 1))
        if len(shown) > _PREVIEW_LINES:
            shown[-1] = more
        return hanging([Span("  ")], shown)

    def _load(self) -> list[Block]:
        try:
            [file] = Review((self._contents.fetch_change(self._change),)).files
        except ContentGoneError as error:
            return plain(tr(str(error)), "muted")
        blocks = list(islice(body(file), _PREVIEW_LINES + 1))
        rehearse(blocks)
        return blocks

    def _loaded(self, _: object) -> None:
        self.forget()
        self._on_ready()


def said(text: str, mark: str = "›") -> list[Block]:
    """Blocks for a message or a command that the user typed."""
    return plain(text, "bold", Span(f"{mark} ", "bold accent"), fill="on surface")


def remark(text: str) -> list[Block]:
    """Blocks for a notice from the app."""
    return plain(tr(text), "muted", Span("● ", "warning"))


def warning(text: str) -> list[Block]:
    return plain(tr(text), "warning", Span("! ", "bold warning"))


def attached(call: ToolCall, result: CallFinished) -> list[Block]:
    """Blocks for a file that the user attached with `@`."""
    colour = "muted" if result.outcome == "ok" else "error"
    return plain(f"{label_of(call).subject}  {tr(result.summary)}", colour, Span("@ ", "accent"))


def printed(output: str) -> list[Block]:
    """Blocks for the output of a command that the user ran."""
    return plain(output, mark=Span("  "))


def interrupted() -> list[Block]:
    return plain(tr("Interrupted"), "muted", Span("■ ", "warning"))


def approved_plan() -> list[Block]:
    return plain(tr("Plan approved"), "muted", Span("✓ ", "success"))


def rejected(reason: str) -> list[Block]:
    return plain(tr("Rejected"), "muted", Span("✗ ", "error")) + ([Block(), *said(reason)] if reason else [])


def failed(failure: RequestFailed, afterword: str = "") -> list[Block]:
    """Blocks for a failed request: the cause, then the advice and `afterword`."""
    cause, _, advice = describe_failure(failure).rpartition("\n")
    return plain(tr(cause), "error", Span("✗ ", "error")) + plain(f"{tr(advice)} {tr(afterword)}", "muted", Span("  "))


def beyond_undo(loss: Loss) -> list[Block]:
    """Blocks that warn of a change that cannot be undone."""
    what = tr(CHANGE_TEXTS[loss.kind].format(loss.name))
    why = tr(f"beyond undo: {tr(LOSS_REASONS[loss.reason])}")
    return [Words([Span(f"{what}  ", "warning"), Span(why, "muted")], [Span("! ", "bold warning")])]


def changed(event: FilesChanged, contents: Contents | None, redraw: Callable[[], None]) -> list[Block]:
    """Blocks that list changed files. A command's changes were never reviewed, so they get diff previews.

    Each preview calls `redraw` when it is ready.
    """
    mark = Span("↶ ", "accent") if event.by in ("undo", "redo") else Span("✓ ", "success")
    blocks: list[Block] = []
    changes = describe_changes(event)
    for index, (text, change) in enumerate(changes[:_MAX_FILES]):
        has_diff = bool(change.added or change.removed)
        line = [Span(f"{tr(text)} ", "muted"), *tally_line(change.added, change.removed)]
        blocks.append(Words(line, [mark]))
        if event.by == "command" and contents and has_diff and index < _MAX_PREVIEWS:
            blocks.append(_DiffPreview(change, contents, redraw))
    notes = []
    if len(changes) > _MAX_FILES:
        notes.append(tr(f"And {len(changes) - _MAX_FILES} more."))
    if event.by == "command" and event.files and event.beyond_undo:
        notes.append(tr("A command did that. /revert takes it back, but not what follows."))
    elif event.by == "command" and event.files:
        notes.append(tr("A command did that. /diff shows it all; /revert takes it back."))
    if notes:
        blocks += _note(" ".join(notes))
    for loss in most_serious_first(event.beyond_undo)[:_MAX_FILES]:
        blocks += beyond_undo(loss)
    rest = len(event.beyond_undo) - _MAX_FILES
    if rest > 0:
        blocks += _note(tr(f"And {rest} more beyond undo. The preview of undo lists them all."))
    return blocks


def _note(text: str) -> list[Block]:
    return plain(text, "muted", Span("  "))
