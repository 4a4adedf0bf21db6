"""Changed files as the conversation shows them. A change that the user was not asked about shows its diff."""

import asyncio
from collections.abc import Callable
from itertools import islice

from jchatmind_tui.core.events import FilesChanged, Loss, StoredChange
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.wording import CHANGE_TEXTS, LOSS_REASONS, describe_changes, most_serious_first
from jchatmind_tui.store.contents import ContentGoneError, Contents
from jchatmind_tui.tui.drawing.blocks import Block, Openable, Words, plain, rehearse
from jchatmind_tui.tui.drawing.diff import body, stored_diff, tally_line
from jchatmind_tui.tui.drawing.lines import Line, Span, hanging
from jchatmind_tui.workspace.review import Review

_MAX_FILES = 12
_MAX_DIFFS_OF_A_COMMAND = 3
_PREVIEW_LINES = 12


class ChangeBlock(Openable):
    """One changed file. With `shows_diff`, the start of its diff is loaded when it comes into view."""

    def __init__(
        self, heading: Words, change: StoredChange, contents: Contents, redraw: Callable[[], None], *, shows_diff: bool
    ) -> None:
        self._heading = heading
        self._change = change
        self._contents = contents
        self._redraw = redraw
        self._shows_diff = shows_diff
        self._loading: asyncio.Task[list[Block]] | None = None

    @property
    def title(self) -> str:
        return self._change.name

    def draw(self, width: int) -> list[Line]:
        diff = self._preview(width - 2) if self._shows_diff else []
        return self._heading.draw(width) + hanging([Span("  ")], diff)

    def in_full(self) -> list[Block]:
        return stored_diff([self._change], self._contents)

    def _preview(self, width: int) -> list[Line]:
        if self._loading is None:
            self._loading = asyncio.create_task(asyncio.to_thread(self._load))
            self._loading.add_done_callback(self._loaded)
        more: Line = [Span("⋮", "muted")]
        if not self._loading.done() or self._loading.cancelled() or self._loading.exception():
            return [more]
        lines = (line for block in self._loading.result() for line in block.draw(width))
        shown = list(islice(lines, _PREVIEW_LINES + 1))
        return [*shown[:_PREVIEW_LINES], more] if len(shown) > _PREVIEW_LINES else shown

    def _load(self) -> list[Block]:
        try:
            [file] = Review((self._contents.fetch_change(self._change),)).files
        except ContentGoneError as error:
            return plain(tr(str(error)), "muted")
        blocks = list(islice(body(file, context=1), _PREVIEW_LINES + 1))
        rehearse(blocks)
        return blocks

    def _loaded(self, _: object) -> None:
        self.forget()
        self._redraw()


def beyond_undo(loss: Loss) -> list[Block]:
    """Blocks that warn of a change that cannot be undone."""
    if loss.reason == "job":
        return plain(tr("A job writes to the project directly, beyond undo."), "muted", Span("! ", "bold warning"))
    what = tr(CHANGE_TEXTS[loss.kind].format(loss.name))
    why = tr(f"beyond undo: {tr(LOSS_REASONS[loss.reason])}")
    return [Words([Span(f"{what}  ", "warning"), Span(why, "muted")], [Span("! ", "bold warning")])]


def changed(
    event: FilesChanged, contents: Contents | None, redraw: Callable[[], None], *, shows_diffs: bool
) -> list[Block]:
    """Blocks that list changed files. They call `redraw` when a diff is ready."""
    mark = Span("↶ ", "accent") if event.by in ("undo", "redo") else Span("✓ ", "success")
    doer = [Span(f"  {tr('by a hook')}", "muted")] if event.by == "hook" else []
    blocks: list[Block] = []
    changes = describe_changes(event)
    for index, (text, change) in enumerate(changes[:_MAX_FILES]):
        heading = Words([Span(f"{tr(text)} "), *tally_line(change.added, change.removed), *doer], [mark])
        if contents and (change.added or change.removed):
            is_one_of_many = event.by in ("command", "hook") and (index >= _MAX_DIFFS_OF_A_COMMAND or change.is_ignored)
            blocks.append(ChangeBlock(heading, change, contents, redraw, shows_diff=shows_diffs and not is_one_of_many))
        else:
            blocks.append(heading)
    notes = []
    if len(changes) > _MAX_FILES:
        notes.append(tr(f"And {len(changes) - _MAX_FILES} more."))
    if event.by == "command" and event.files and event.beyond_undo:
        notes.append(tr("A command did that. /revert takes it back, but not what follows."))
    elif event.by == "command" and event.files and shows_diffs:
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
