"""The live app: draws first, loads the rest while the user types, and hands messages to the session."""

import asyncio
import contextlib
import signal
import time
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar

from msgspec.structs import replace
from textual import events
from textual.binding import Binding, BindingType

from jchatmind_tui.config.crashes import log_crash
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.mentions import image_labels
from jchatmind_tui.core.messages import Image
from jchatmind_tui.core.proposals import Answer
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.core.slash_commands import parse_command, parse_shell_command
from jchatmind_tui.core.text import visible
from jchatmind_tui.runtime.session import Session
from jchatmind_tui.store.catalogue import ConversationChoice, open_database
from jchatmind_tui.store.drafts import Drafts
from jchatmind_tui.store.images import Images
from jchatmind_tui.tui import aliases
from jchatmind_tui.tui.actions import ACTIONS, BY_NAME, gives_way
from jchatmind_tui.tui.base import BaseApp
from jchatmind_tui.tui.drawing.markdown import load_ahead
from jchatmind_tui.tui.panes.composer import Composer
from jchatmind_tui.tui.screen import FLASH_SECONDS

if TYPE_CHECKING:
    from jchatmind_tui.runtime.runtime import Runtime
    from jchatmind_tui.store.transcript import Transcript

_SECONDS_TO_SETTLE = 0.5
"""Work that can wait begins this late, to stay out of the way of a first request."""
_NOT_READY = "The model is still being set up. Try again in a moment."
QUIET_SECONDS = 0.7
"""Longer than the pause before a held key starts to repeat."""


class ChatApp(BaseApp):
    """The full-screen assistant."""

    ACTIONS = ACTIONS
    IS_LIVE = True
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "copy_or_leave", priority=True)]

    def __init__(
        self, launch: Launch, choice: ConversationChoice, prompt: str = "", images: Sequence[Image] = ()
    ) -> None:
        super().__init__(replace(launch, defaults={"mode": "preview"}))
        self._choice = choice
        self._first_prompt = prompt
        self._first_images = images
        self._warnings: list[str] = []
        self.database = open_database(self._warnings.append)
        self._redactor = Redactor([self.settings.api_key])
        self.unsaved_draft = ""
        self._drafts = Drafts(self.database, launch.root)
        self._images = self.main.composer.images = Images(self.database)
        self.main.conversation.image_data = self._images.data
        self.session = Session(on_change=self._show_activity, on_error=self._show_error)
        self._last_answer_key = self._last_ctrl_c = float("-inf")

    @property
    def runtime(self) -> "Runtime":
        """The open conversation. Raises `SetupError` while it is still being opened."""
        if not self.session.runtime:
            raise SetupError(tr(_NOT_READY))
        return self.session.runtime

    @property
    def idle_runtime(self) -> "Runtime":
        """The open conversation. Raises `SetupError` if a turn is running."""
        self.require_idle()
        return self.runtime

    @property
    def idle_session(self) -> Session:
        """The session. Raises `SetupError` if a turn is running."""
        self.require_idle()
        return self.session

    def require_idle(self) -> None:
        """Raise `SetupError` unless the conversation is open and no turn is running."""
        if self.session.is_busy:
            raise SetupError(tr("That must wait for the turn to end. Esc stops it."))
        if not self.session.runtime:
            raise SetupError(tr(_NOT_READY))

    @property
    def transcript(self) -> "Transcript":
        from jchatmind_tui.store.transcript import Transcript

        log = self.runtime.log
        return Transcript(log.id, "", log.entries, log.requests.body, log.images.data, log.contents)

    def on_ready(self) -> None:
        self.main.show_mode(self.settings.mode)
        self.run_worker(self._start())
        if not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self.exit)

    async def on_unmount(self) -> None:
        draft = "\n".join([*self.session.take_undelivered(), self.main.composer.whole_text]).strip()
        if draft and not self._remember(draft, sent=False):
            self.unsaved_draft = draft
        await self.session.aclose()
        self.database.close()

    async def open_conversation(self, choice: ConversationChoice) -> None:
        """Switch to the chosen conversation. If it cannot be opened, the current one stays open."""
        runtimes = await asyncio.to_thread(import_module, "jchatmind_tui.runtime.runtime")
        runtime = await runtimes.Runtime.open(
            self.launch, choice, self.main.approval.ask, self.session.runtime, attaches_files=True, is_replacement=True
        )
        if self.session.runtime:
            previous = self.session
            self.session = Session(on_change=self._show_activity, on_error=self._show_error)
            await previous.aclose()
            self.main.clear()
        self.main.conversation.contents = runtime.log.contents
        composer = self.main.composer
        composer.completer.boundary = runtime.boundary
        composer.completer.servers = runtime.extensions.servers
        composer.runtime = runtime
        self.main.show_loaded(runtime.loaded)
        if runtime.log.entries:
            await asyncio.to_thread(load_ahead)
        else:
            self.set_timer(_SECONDS_TO_SETTLE, lambda: self.run_worker(load_ahead, thread=True))
        await self.main.catch_up(runtime.log.entries)
        self.session.attach(runtime)
        self.session.subscribe(self.main.observe)
        self.session.prepare()
        self._show_activity()
        self.set_timer(_SECONDS_TO_SETTLE, lambda: self.run_worker(self._show_ignored()))

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            is_ctrl_c = isinstance(event, events.Key) and event.key == "ctrl+c"
            if not is_ctrl_c:
                self._cancel_quit()
        answers = [self.keymap.keys[name] for name in ("approve", "always", "fix", "reject")]
        if isinstance(event, events.Key) and event.key in answers and not event.is_forwarded:
            # A held key answers once: each repeat restarts the wait.
            previous = self._last_answer_key
            self._last_answer_key = event.time
            if event.time - previous < QUIET_SECONDS:
                self.main.flash(tr("Too quick after the last answer. Let go, then press again."))
                return
        await super().on_event(event)

    def action_copy_or_leave(self) -> None:
        """Handle Ctrl+C: copy the selection, or else clear and interrupt. Two presses in a row quit."""
        if selected := self.screen.get_selected_text() or self.main.composer.selected_text:
            self.screen.clear_selection()
            self.run_worker(self.copy(selected))
        elif time.monotonic() - self._last_ctrl_c < FLASH_SECONDS:
            self.exit()
        else:
            self._last_ctrl_c = time.monotonic()
            if draft := self.main.composer.whole_text.strip():
                self._remember(draft)
            self.main.composer.clear()
            self.session.interrupt()
            self.main.flash(tr("Press Ctrl+C again to quit."))

    def on_composer_submitted(self, event: Composer.Submitted) -> None:
        self.main.conversation.action_jump(to_end=True)
        command = parse_command(event.text)
        is_users = bool(command and self.session.runtime and self.runtime.has_slash_command(command[0]))
        is_pending = self.main.approval.is_pending
        if command and command[0] in BY_NAME and not (is_users and gives_way(command[0], is_pending)):
            if command[1]:
                # The command may refuse, and the words after it must not be lost.
                self._remember(event.text)
            self.action_run(*command)
            return
        # An unknown name with a dot in it is a file's, as in "/notes.txt is missing".
        if command and not is_users and not (self.session.runtime and "." in command[0]):
            self._run_alias(*command, typed=event.text)
            return
        self._remember(event.text)
        labels = self._attached_labels(event.text)
        if shell_command := parse_shell_command(event.text):
            self._run_for_user(shell_command, typed=event.text)
        elif is_pending:
            self.main.approval.answer(Answer("rejected", event.text))
            # A job may ask while no turn is running. Then no result would carry the reason to the model.
            if not self.session.is_busy:
                self.session.send(event.text)
            elif labels:
                # A reason is only text, so its pictures follow as a message.
                self.session.send(" ".join(labels))
        else:
            self.session.send(event.text)

    def on_composer_refused(self, event: Composer.Refused) -> None:
        self.main.conversation.remark(event.reason)

    def on_approval_pane_opened(self) -> None:
        self.main.composer.is_question_pending = self.main.approval.is_pending
        if self.settings.notify and not self.app_focus and self._driver:
            # OSC 9 raises a desktop notification in the terminals that know it; the bell is for the rest.
            self._driver.write(f"\x1b]9;{tr('jchatmind needs your approval')}\x07")
            self.bell()

    def on_approval_pane_closed(self) -> None:
        """A review ends with its question, however that was answered. An approved plan ends plan mode."""
        self.main.composer.is_question_pending = self.main.approval.is_pending
        self._show_activity()
        while any(screen.has_class("-reviewing") for screen in self.screen_stack):
            self.pop_screen()

    async def _start(self) -> None:
        launch = self.launch
        try:
            self.main.composer.sent = self._drafts.sent()
            self.main.composer.put_back(self._drafts.take_drafts())
            message = self._images.attach(self._first_images, self._first_prompt)
            if self._first_prompt:
                self.session.send(message)
            elif message:
                self.main.composer.put_back([f"{message} "])
            if questions := launch.trust_questions():
                from jchatmind_tui.tui.startup import ask_trust

                await ask_trust(self, questions)
                self.use_theme(launch.settings().theme)
            if not launch.settings().names_a_model:
                choosing = await asyncio.to_thread(import_module, "jchatmind_tui.tui.model_picker")
                if not await choosing.first_run(self, launch):
                    self.exit()
                    return
            if self._choice.id == "":
                from jchatmind_tui.tui.startup import pick_conversation

                picked = await pick_conversation(self, self.database, "Resume")
                self._choice = ConversationChoice(id=picked.id) if picked else self._choice
            await self.open_conversation(self._choice)
            for warning in filter(None, [launch.folder_warning(), *launch.rule_warnings(), *self._warnings]):
                self.main.conversation.warn(warning)
        except SetupError as error:
            self.exit(error, return_code=2)

    async def _show_ignored(self) -> None:
        from jchatmind_tui.runtime.setup import setup_of

        with self.showing_errors():
            items = await asyncio.to_thread(setup_of, self.launch)
            self.main.show_ignored(sum(bool(item.problem) for item in items))

    def _attached_labels(self, text: str) -> list[str]:
        """The labels in a message that attach a picture. The user is told of any that does not."""
        with self.showing_errors():
            attached = self._images.labelled_in(text)
            for label in image_labels(text):
                if label not in attached:
                    self.main.conversation.remark(f"The picture {label} is not stored any more. Attach it again.")
            return list(attached)
        return []

    def _cancel_quit(self) -> None:
        """Make the next Ctrl+C a first press again, and take away the hint that it would quit."""
        if time.monotonic() - self._last_ctrl_c < FLASH_SECONDS:
            self._last_ctrl_c = float("-inf")
            self.main.flash("")

    def _run_alias(self, name: str, argument: str, typed: str) -> None:
        """Run a slash command that is neither an action nor a skill. An unknown one goes back to the composer."""
        if not self.session.runtime:
            self.main.composer.put_back([typed])
            self.main.flash(tr(_NOT_READY))
        elif name in aliases.SYNONYMS:
            action, fixed_argument = aliases.SYNONYMS[name]
            self.action_run(action, fixed_argument or argument)
            # As in "/plan add a cache", where the rest is a message.
            if fixed_argument and argument:
                self.post_message(Composer.Submitted(argument))
        elif name in aliases.ADVICE:
            self.main.conversation.remark(aliases.advice(name))
        else:
            self.main.composer.put_back([typed])
            self.main.flash(tr(f"There is no command /{name}. Type / to list them."))

    def _run_for_user(self, command: str, typed: str) -> None:
        if self.session.is_busy or not self.session.runtime:
            self.main.composer.put_back([typed])
        with self.showing_errors():
            self.idle_session.run_command(command)

    def _remember(self, text: str, *, sent: bool = True) -> bool:
        runtime = self.session.runtime
        redactor = runtime.log.redactor if runtime else self._redactor
        # If the store is failing, the turn will say so.
        with contextlib.suppress(SetupError):
            self._drafts.remember(redactor.clean(text), sent=sent)
            self.main.composer.sent = self._drafts.sent()
            return True
        return False

    def _show_activity(self) -> None:
        if runtime := self.session.runtime:
            self.main.model_name = runtime.model_label
            self.main.show_mode(runtime.policy.mode)
            window = runtime.context.window
            self.main.tokens.set_window(window.size)
        if not self.session.is_busy:
            self.main.composer.put_back(self.session.take_undelivered())
        self.main.show_activity(busy=self.session.is_busy, queue=self.session.inbox)

    def _show_error(self, error: Exception) -> None:
        self.main.conversation.remark(str(error) if isinstance(error, SetupError) else log_crash(error))


def run_app(launch: Launch, choice: ConversationChoice, prompt: str, images: Sequence[Image]) -> int:
    """Run the live app and return its exit code. A draft that could not be saved is printed."""
    app = ChatApp(launch, choice, prompt, images)
    try:
        app.run_to_the_end()
    finally:
        if app.unsaved_draft:
            with contextlib.suppress(OSError):
                print(tr("Your draft could not be saved:"), visible(app.unsaved_draft), sep="\n")
    return app.return_code or 0
