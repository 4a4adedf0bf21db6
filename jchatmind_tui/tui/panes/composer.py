"""Where the user types."""

import asyncio
import contextlib
import re
from typing import TYPE_CHECKING

from textual import events, work
from textual.message import Message
from textual.widgets import TextArea
from textual.widgets.text_area import Edit, EditResult

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.mentions import image_labels
from jchatmind_tui.core.messages import Image
from jchatmind_tui.core.slash_commands import parse_shell_command
from jchatmind_tui.core.text import visible
from jchatmind_tui.store.images import Images
from jchatmind_tui.tui.attachments import may_name_pictures, pictures_named_by
from jchatmind_tui.tui.panes.completion import FileCompleter, Suggestion, commands_for, is_mentioning
from jchatmind_tui.tui.panes.tray import Tray
from jchatmind_tui.tui.textual_patches import paint_now

if TYPE_CHECKING:
    from jchatmind_tui.runtime.runtime import Runtime

NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")
_LARGE_LINES = 12
_LARGE_CHARACTERS = 1500


class Composer(TextArea):
    """The message input, with history, completion, folded pastes and pictures."""

    class Submitted(Message):
        """Posted when the user sends the text."""

        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    class Refused(Message):
        """Posted when a picture cannot be attached."""

        def __init__(self, reason: str) -> None:
            super().__init__()
            self.reason = reason

    def __init__(self, tray: Tray) -> None:
        super().__init__(
            compact=True, highlight_cursor_line=False, placeholder=tr("Ask for a change; @ for files, / for commands")
        )
        self.cursor_blink = self.match_cursor_bracket = False
        self.completer = FileCompleter()
        self._tray = tray
        self.runtime: Runtime | None = None
        self.images: Images | None = None
        self.is_question_pending = False
        self.sent: list[str] = []
        """The messages sent earlier, latest first."""
        self._recalled = -1
        self._recalled_text = ""
        self._set_aside = ""
        self._pastes: dict[str, str] = {}
        self._settled_text = ""

    @property
    def whole_text(self) -> str:
        """The composer's text, with large pastes unfolded."""
        labels = "|".join(map(re.escape, self._pastes))
        return re.sub(labels, lambda label: self._pastes[label[0]], self.text) if labels else self.text

    def set_text(self, text: str) -> None:
        """Replace the text and put the cursor at its end, without offering suggestions for it."""
        self.text = self._settled_text = visible(text)
        self.move_cursor(self.document.end)

    def put_back(self, texts: list[str]) -> None:
        """Return text that was not delivered, ahead of whatever has been typed since."""
        if texts:
            self.set_text("\n".join(filter(None, [*map(self._folded, texts), self.text])))

    def on_key(self, event: events.Key) -> None:
        # Not bindings: those run later, after keys that were typed later.
        key = event.key
        suggestion = self._tray.chosen
        if suggestion and key in ("up", "down"):
            self._tray.move(-1 if key == "up" else 1)
        elif suggestion and key in ("tab", "enter") and self._complete(suggestion):
            pass
        elif key == "enter":
            self._submit()
        elif key in NEW_LINE_KEYS:
            self.type_over("\n")
        elif key == "ctrl+u":
            self.action_delete_to_start_of_line()
        elif key == "ctrl+underscore":
            self.undo()
        elif key == "backspace":
            self._delete_left()
        elif key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(1)
        elif key == "down" and self.navigator.is_last_wrapped_line(self.cursor_location):
            self._recall(-1)
        else:
            # The suggestions were made for the text before this key.
            self._tray.is_current = False
            return
        event.prevent_default().stop()

    def edit(self, edit: Edit) -> EditResult:
        """Make an edit, and show it before the next frame of a stream. In a rush of keys, only the last does."""
        result = super().edit(edit)
        if self.has_focus and not self.app.message_queue_size:
            paint_now(self)
        return result

    async def on_paste(self, event: events.Paste) -> None:
        event.stop()
        # Later keys wait for this handler, so Enter cannot overtake a picture.
        event.text = await self.as_inserted(event.text)

    async def as_inserted(self, pasted: str) -> str:
        """What a paste puts in the box: labels for the paths of pictures, a label for a long text, or the text."""
        text = pasted.replace("\r\n", "\n").replace("\r", "\n")
        wants_a_path = parse_shell_command(f"{self.text}x") or self.text.startswith("/image ")
        if may_name_pictures(text) and not wants_a_path and not is_mentioning(self._before_cursor):
            try:
                if pictures := await asyncio.to_thread(pictures_named_by, text):
                    return await self._labels_for(pictures)
            except SetupError as error:
                self.post_message(self.Refused(str(error)))
        return self._folded(visible(text))

    async def attach(self, pictures: list[Image]) -> None:
        """Store pictures, and put their labels at the cursor."""
        self.type_over(await self._labels_for(pictures))

    def type_over(self, text: str) -> None:
        """Put text in the place of the selection, or at the cursor."""
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def on_text_area_changed(self) -> None:
        if not self.images:
            return
        # If the store is failing, the turn will say so.
        with contextlib.suppress(SetupError):
            self._tray.show_pictures(list(self.images.labelled_in(self.whole_text).values()))

    def on_text_area_selection_changed(self) -> None:
        line = self._before_cursor
        if self.text == self._settled_text:
            self._tray.offer([])
        elif is_mentioning(line):
            self._suggest_files(line)
        else:
            self._tray.offer(commands_for(self.text, self.runtime, is_question_pending=self.is_question_pending))

    @property
    def _before_cursor(self) -> str:
        row, column = self.cursor_location
        return self.document[row][:column]

    @work(group="completion", exclusive=True)
    async def _suggest_files(self, line: str) -> None:
        """Offer file completions, unless the text before the cursor has changed while they were being found."""
        found = await asyncio.to_thread(self.completer.suggestions, line)
        if line == self._before_cursor:
            self._tray.offer(found)

    def _complete(self, suggestion: Suggestion) -> bool:
        """Insert a suggestion. Returns False if it is stale or already typed, so that Enter sends the text."""
        row, column = self.cursor_location
        is_current = self._tray.is_current
        self._tray.offer([])
        # Without the first character, since the slash or the @ may be full-width.
        is_typed = self._before_cursor[column - suggestion.replaces + 1 :] == suggestion.text.rstrip()[1:]
        if not is_current or is_typed:
            return False
        self.replace(
            suggestion.text, (row, column - suggestion.replaces), (row, column), maintain_selection_offset=False
        )
        self._settled_text = self.text
        return True

    def _submit(self) -> None:
        """Send the text, with pastes expanded, and clear the box. Does nothing if the text is blank."""
        if text := self.whole_text.strip():
            self.clear()
            self._recalled = -1
            self.post_message(self.Submitted(text))

    def _delete_left(self) -> None:
        """Delete one character, or the whole label of a folded paste or a picture."""
        row, column = self.cursor_location
        pictures = [label + gap for label in image_labels(self._before_cursor) for gap in ("", " ")]
        label = next(filter(self._before_cursor.endswith, [*self._pastes, *pictures]), "")
        if self.selection.is_empty and label:
            self.delete((row, column - len(label)), (row, column))
        else:
            self.action_delete_left()

    def _recall(self, step: int) -> None:
        """Show an older (1) or newer (-1) sent message. The draft is set aside and comes back after the newest."""
        if self.text != self._recalled_text:
            # A recalled message that the user has changed is the draft now.
            self._recalled = -1
        index = self._recalled + step
        if -1 <= index < len(self.sent):
            if self._recalled < 0:
                self._set_aside = self.text
            self._recalled = index
            self.set_text(self._folded(self.sent[index]) if index >= 0 else self._set_aside)
            self._recalled_text = self.text

    async def _labels_for(self, pictures: list[Image]) -> str:
        assert self.images
        gap = " " if self._before_cursor[-1:].strip() else ""
        labels = await asyncio.to_thread(self.images.attach, pictures)
        return f"{gap}{labels} "

    def _folded(self, text: str) -> str:
        """The text itself if it is short. Otherwise store it as a paste and return the label that stands for it."""
        if text.count("\n") < _LARGE_LINES and len(text) < _LARGE_CHARACTERS:
            return text
        label = tr(f"[Paste {len(self._pastes) + 1}: {len(text):,} characters]")
        self._pastes[label] = text
        return label
