"""The three kinds of dialog: something to read, something to choose, something to fill in."""

from collections.abc import Awaitable, Callable, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

from rich.cells import cell_len
from textual import events, on, work
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Offset
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Label, OptionList
from textual.widgets.option_list import Option as ListOption

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.text import one_line
from jchatmind_tui.tui.drawing.blocks import Block, as_content
from jchatmind_tui.tui.key_hints import follow_click, hints_content
from jchatmind_tui.tui.lineview import LineView

T = TypeVar("T")
_LONG_LIST = 6
_ROW_WIDTH = 67
_MIN_LABEL_WIDTH = 22
_MAX_ROWS = 500
_TITLE_INDENT = 3


class Dialog(ModalScreen[T | None]):
    """The base of all dialogs. Esc closes a dialog with the result None."""

    def __init__(self, title: str, keys: str) -> None:
        super().__init__()
        self._title = title
        self._keys = keys
        self._cursor_before = self.app.cursor_position

    @on(events.Mount)
    def _keep_cursor_placed(self) -> None:
        self.screen_layout_refresh_signal.subscribe(self, lambda _: self.place_cursor())

    def on_click(self, event: events.Click) -> None:
        follow_click(self, event)

    def dismiss(self, result: T | None = None) -> AwaitComplete:
        """Close this dialog only if it is on top, so that a late key cannot close the screen under it."""
        if self.app.screen is not self:
            return AwaitComplete()
        self.app.cursor_position = self._cursor_before
        return super().dismiss(result)

    def typing_position(self) -> Offset | None:
        """Where on the screen typed text appears. None if the dialog takes no text."""
        return self.focused.cursor_screen_offset if isinstance(self.focused, Input) else None

    def place_cursor(self) -> None:
        """Put the terminal's cursor at the typed text, since an input method shows its candidates there."""
        position = self.typing_position()
        if self.app.screen is self and position is not None and position != self.app.cursor_position:
            self.app.cursor_position = position
            # The cursor moves only when something is drawn.
            self.refresh()

    def framed(self, widget: Widget) -> Widget:
        """Give `widget` the dialog's border, title and key hints."""
        widget.add_class("dialog")
        widget.border_title = as_content(self._title)
        widget.border_subtitle = hints_content(self._keys)
        return widget

    def retitle(self, title: str) -> None:
        self.query_one(".dialog").border_title = as_content(title)


class Page(LineView, can_focus=True):
    """A scrolling view of blocks that can take the focus."""


class TextViewer(Dialog[bool]):
    """A dialog that shows text to read."""

    DEFAULT_CLASSES = "-reader"
    KEYS = "↑↓ PgUp PgDn scroll · Esc close"

    def __init__(self, title: str, blocks: list[Block]) -> None:
        super().__init__(title, tr(self.KEYS))
        self._blocks = blocks

    def compose(self) -> ComposeResult:
        yield self.framed(Page(self._blocks))


class Confirmation(TextViewer):
    """A dialog that shows a preview. Its result is True if the user presses Enter."""

    KEYS = "Enter do it · ↑↓ scroll · Esc cancel"

    def key_enter(self) -> None:
        self.dismiss(True)


class Option(NamedTuple):
    """One row of a `Chooser`."""

    label: str
    detail: str = ""
    haystack: str = ""
    """Extra text that is searched but not shown."""


class Chooser(Dialog[int]):
    """A list dialog whose result is the chosen index. Typing filters it if it is long or `searches` is set."""

    def __init__(
        self,
        title: str,
        text: str,
        options: Sequence[Option],
        *,
        searches: bool = False,
        first: int = 0,
        preview: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._searches = searches or len(options) > _LONG_LIST
        super().__init__(
            title, tr("type to search · Enter choose · Esc" if self._searches else "↑↓ move · Enter choose · Esc")
        )
        self._options = options
        self._first = first
        self._preview = preview
        self._typed = ""
        self._haystacks = [" ".join(option).casefold() for option in options]
        self._list = OptionList(compact=True)
        self._frame = self.framed(Vertical(*([Label(as_content(text))] if text else []), self._list))

    def compose(self) -> ComposeResult:
        yield self._frame

    def on_mount(self) -> None:
        self._search("")
        self._list.highlighted = self._first

    def on_key(self, event: events.Key) -> None:
        if self._searches and (event.is_printable or event.key == "backspace"):
            self._search(self._typed + (event.character or "") if event.is_printable else self._typed[:-1])

    def on_paste(self, event: events.Paste) -> None:
        # Some input methods deliver their text as a paste.
        if self._searches:
            self._search(self._typed + one_line(event.text, 100))

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        self._preview(int(event.option_id or 0))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(int(event.option_id or 0))

    def _search(self, typed: str) -> None:
        """Show the options that contain every typed word, those with the whole text in their label first."""
        self._typed = typed
        words = typed.casefold().split()
        self.retitle(f"{self._title}  {typed}".strip())
        found = [index for index, haystack in enumerate(self._haystacks) if all(word in haystack for word in words)]
        found.sort(key=lambda index: typed.casefold() not in self._options[index].label.casefold())
        detail = max((cell_len(option.detail) for option in self._options), default=0)
        column = min(
            max(_ROW_WIDTH - detail, _MIN_LABEL_WIDTH),
            max((cell_len(option.label) for option in self._options), default=0),
        )
        self._list.set_options(
            ListOption(option_row(self._options[index], column), id=str(index)) for index in found[:_MAX_ROWS]
        )
        self._list.action_first()
        self.place_cursor()

    def typing_position(self) -> Offset | None:
        if not self._searches:
            return None
        frame = self._frame.region
        column = _TITLE_INDENT + cell_len(f"{self._title}  {self._typed}")
        return Offset(min(frame.x + column, frame.right - 1), frame.y)


def option_row(option: Option, column: int) -> Content:
    """An option as a list shows it, with `column` cells for its label."""
    label = (
        as_content(option.label).truncate(column, ellipsis=True, pad=True)
        if option.detail
        else as_content(option.label)
    )
    return label + as_content(f"  {option.detail}", "$text-muted")


class Field(NamedTuple):
    """One text input of a `Form`."""

    label: str
    value: str = ""
    example: str = ""
    secret: bool = False


class FieldError(SetupError):
    """An error that the user corrects in one field of a `Form`."""

    def __init__(self, message: str, field: Field) -> None:
        super().__init__(message)
        self.field = field


class Form(Dialog[T]):
    """A dialog of text inputs whose result comes from `accept`. A `SetupError` is shown and the form stays open."""

    def __init__(self, title: str, fields: Sequence[Field], accept: Callable[[list[str]], Awaitable[T]]) -> None:
        super().__init__(title, tr("Enter next · Esc back" if len(fields) > 1 else "Enter done · Esc back"))
        self._fields = fields
        self._accept = accept
        self._inputs = [Input(f.value, f.example, password=f.secret, compact=True) for f in fields]
        self._remark = Label(classes="field")

    def compose(self) -> ComposeResult:
        labels = (Label(as_content(field.label), classes="field") for field in self._fields)
        yield self.framed(Vertical(*chain.from_iterable(zip(labels, self._inputs, strict=True)), self._remark))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self._inputs[-1]:
            self._submit()
        else:
            self.focus_next()

    @work(exclusive=True)
    async def _submit(self) -> None:
        """Close the form with the accepted values, or keep it open and show why they were refused."""
        self._remark.update(as_content(tr("Checking…"), "$accent"))
        try:
            self.dismiss(await self._accept([field.value.strip() for field in self._inputs]))
        except SetupError as error:
            self._remark.update(as_content(tr(str(error)), "$error"))
            at_fault = self._fields.index(error.field) if isinstance(error, FieldError) else -1
            self._inputs[at_fault].focus()
            self._inputs[at_fault].select_all()


def ask_for_text(title: str, label: str, value: str = "") -> Form[str]:
    """A form with one field, whose result is the entered text."""

    async def take(entered: list[str]) -> str:
        return entered[0]

    return Form(title, [Field(label, value)], take)
