"""What the live app and the replay share: the screen, the theme, and the way from a key to an action."""

import asyncio
import contextlib
import gc
import inspect
import sys
from collections.abc import Awaitable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, TypeVar

from textual.app import App

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import speak, tr
from jchatmind_tui.tui.actions import ANSWERS, BY_NAME, Action, Keymap
from jchatmind_tui.tui.clipboard import copy_to_clipboard
from jchatmind_tui.tui.lineview import LineView
from jchatmind_tui.tui.panes.trace import TracePane
from jchatmind_tui.tui.screen import MainScreen
from jchatmind_tui.tui.textual_patches import TolerantDriver
from jchatmind_tui.tui.theme import load_palette

if TYPE_CHECKING:
    from jchatmind_tui.store.transcript import Transcript
    from jchatmind_tui.tui.dialogs import Dialog

T = TypeVar("T")
_WORK_IN_DIALOGS = (*ANSWERS, "stop", "up", "down", "quit")


class BaseApp(App[Exception]):
    """The base of the live app and the replay: settings, keymap, theme and main screen."""

    CSS_PATH = "app.tcss"
    TITLE = "jchatmind"
    ENABLE_COMMAND_PALETTE = False
    ACTIONS: ClassVar[tuple[Action, ...]]
    IS_LIVE: ClassVar[bool]

    def __init__(self, launch: Launch) -> None:
        # Textual takes NO_COLOR out of the environment, and would answer it with shades of grey.
        self._is_colourless = bool(launch.environment.get("NO_COLOR"))
        super().__init__(TolerantDriver, ansi_color=self._is_colourless or None)
        self.launch = launch
        self.settings = launch.settings()
        speak(self.settings.language, launch.environment)
        self.keymap = Keymap(self.settings.keys)
        for action in self.ACTIONS:
            if key := self.keymap.keys[action.name]:
                self._bindings.bind(key, f"run({action.name!r})", priority=True)
        if "ctrl+z" not in self.keymap.keys.values():
            self._bindings.bind("ctrl+z", "suspend_process", priority=True)
        self.use_theme(self.settings.theme)
        self.main = MainScreen(launch.root, self.keymap, is_live=self.IS_LIVE)

    @property
    def transcript(self) -> "Transcript":
        raise NotImplementedError

    def run_to_the_end(self) -> None:
        """Run the app. If an error ended it, raise that error after the terminal is restored."""
        tune_the_interpreter()
        if error := self.run():
            raise error

    def get_default_screen(self) -> MainScreen:
        return self.main

    def use_theme(self, name: str) -> None:
        self.palette = load_palette("terminal" if self._is_colourless else name)
        self.register_theme(self.palette.for_textual())
        self.theme = self.palette.name
        for screen in self.screen_stack:
            for view in screen.query(LineView):
                view.draw_frame()

    async def ask(self, dialog: "Dialog[T]") -> T | None:
        """Show a dialog and wait for its result. None if the user closes it."""
        answered: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        self.push_screen(dialog, lambda result: None if answered.done() else answered.set_result(result))
        return await answered

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """In a dialog, Ctrl+V pastes into a text field, and Shift+Tab goes to the one before."""
        return self.screen is self.main or action != "run" or parameters not in (("image",), ("mode",))

    def action_run(self, name: str, argument: str = "") -> None:
        """Run the named command. An async command continues in the background."""
        if self.screen is not self.main and name not in _WORK_IN_DIALOGS:
            return
        command = getattr(import_module(f"jchatmind_tui.tui.commands.{BY_NAME[name].group}"), name)
        with self.showing_errors():
            result = command(self, argument)
            if inspect.isawaitable(result):
                self.run_worker(self._finish(result))

    async def copy(self, text: str) -> None:
        """Put text on the clipboard, and say whether that is known to have worked."""
        if await copy_to_clipboard(self, text):
            self.main.flash(tr("Copied."))
        else:
            self.main.flash(tr("No clipboard found. Sent to the terminal, which may ignore it."))

    @contextlib.contextmanager
    def showing_errors(self) -> Iterator[None]:
        """Catch a `SetupError` and show its message in the conversation."""
        try:
            yield
        except SetupError as error:
            self.main.conversation.remark(str(error))

    def on_trace_pane_chosen(self, event: TracePane.Chosen) -> None:
        from jchatmind_tui.tui.inspector import inspector

        async def show() -> None:
            dialog = await inspector(event.row, self.transcript)
            if self.screen is self.main:
                self.push_screen(dialog)

        self.run_worker(self._finish(show()))

    def _handle_exception(self, error: Exception) -> None:
        """Skip Textual's crash report, which prints local variables and so could show API keys."""
        if self.is_headless:
            super()._handle_exception(error)
        else:
            self._return_value = self._return_value or getattr(error, "error", error)  # Workers wrap errors.
            self._close_messages_no_wait()

    async def _finish(self, waiting: Awaitable[object]) -> None:
        with self.showing_errors():
            await waiting


def tune_the_interpreter() -> None:
    """Set garbage collection and thread switching to keep the screen responsive."""
    # Objects loaded so far are never freed. Skipping them, and collecting less often, halves the collector's pauses.
    gc.freeze()
    gc.set_threshold(20_000, 5, 400)
    gc.enable()
    # After each system call the screen waits this long for a busy thread.
    sys.setswitchinterval(0.001)
