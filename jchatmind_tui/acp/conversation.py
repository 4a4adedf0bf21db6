"""One conversation that an editor has open."""

import asyncio
from collections.abc import Callable, Sequence

from acp import RequestError, schema

from jchatmind_tui.acp.commands import Commands
from jchatmind_tui.acp.content import message_from
from jchatmind_tui.acp.display import notice
from jchatmind_tui.acp.editor import Editor
from jchatmind_tui.acp.jobs import JobRows
from jchatmind_tui.acp.questions import Approvals, ask_trust
from jchatmind_tui.acp.updates import UpdateTranslator
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.trust import TrustQuestion
from jchatmind_tui.core.events import Entry, Signal, TurnOutcome, UserSpoke
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.proposals import Mode
from jchatmind_tui.runtime.runtime import Runtime
from jchatmind_tui.runtime.session import Session
from jchatmind_tui.store.catalogue import ConversationChoice

MODES: dict[Mode, str] = {
    "ask": "Writes and commands need approval",
    "preview": "Sandboxed commands run first; their changes need approval",
    "edit": "Commands need approval",
    "auto": "Writes and sandboxed commands pass",
    "plan": "Only reads, until you approve a plan",
}
_STOP_REASONS: dict[TurnOutcome, schema.StopReason] = {
    "interrupted": "cancelled",
    "step_limit": "max_turn_requests",
    "too_long": "max_tokens",
}
_INTERNAL_ERROR = -32603


class EditorConversation:
    """Connects a `Session` to an editor: it turns the editor's prompts into turns, and events into updates."""

    def __init__(self, launch: Launch, untrusted: list[TrustQuestion], runtime: Runtime, editor: Editor) -> None:
        self.id = editor.session_id
        self.launch = launch
        self.untrusted = untrusted
        """The project's settings that were left out when the conversation was opened."""
        self.runtime = runtime
        self.editor = editor
        self.session = Session(runtime, on_error=self._show_error)
        self.commands = Commands(self.session, runtime, editor)
        self._live = UpdateTranslator(launch.root, runtime.log)
        self._warnings = launch.warnings()
        self._is_trust_refused = False
        self._chosen_mode: Mode | None = None
        self.session.set_mode(runtime.settings.mode)
        self.session.subscribe(self._observe)
        self.session.subscribe(JobRows(runtime, editor).observe)

    @classmethod
    async def open(cls, launch: Launch, editor: Editor, others: Sequence["EditorConversation"]) -> "EditorConversation":
        """Open a conversation. It shares the models and the MCP servers of another that has the same settings."""
        untrusted = await asyncio.to_thread(launch.trust_questions)
        siblings = (
            other.runtime
            for other in others
            if other.editor is not editor and other.launch == launch and other.untrusted == untrusted
        )
        approvals = Approvals(editor)
        choice = ConversationChoice(id=editor.session_id)
        runtime = await Runtime.open(launch, choice, approvals.ask, next(siblings, None), attaches_files=True)
        conversation = cls(launch, untrusted, runtime, editor)
        conversation.session.subscribe(approvals.observe)
        return conversation

    @property
    def modes(self) -> schema.SessionModeState:
        modes = [schema.SessionMode(id=mode, name=mode.title(), description=tr(text)) for mode, text in MODES.items()]
        return schema.SessionModeState(current_mode_id=self.runtime.policy.mode, available_modes=modes)

    def choose_mode(self, mode: Mode) -> None:
        self._chosen_mode = mode
        self.session.set_mode(mode)

    async def wins_trust(self) -> bool:
        """Whether settings that were left out can be used now. The user is asked, unless they have refused before."""
        if not self.untrusted or self._is_trust_refused:
            return False
        is_cancelled = self.editor.watch_cancellation()
        questions = await asyncio.to_thread(self.launch.trust_questions)
        if is_cancelled():
            return False
        if not questions or await ask_trust(self.editor, questions):
            return True
        self._is_trust_refused = not is_cancelled()
        return False

    def take_over_from(self, old: "EditorConversation") -> None:
        """Take the place of the same conversation under other settings. A mode that the user chose stays."""
        if old._chosen_mode:
            self.choose_mode(old._chosen_mode)
        self.editor.show(schema.CurrentModeUpdate(current_mode_id=self.runtime.policy.mode))
        self.commands.announce()

    async def replay(self) -> None:
        """Send the editor all the stored events of the conversation, and its commands."""
        translator = UpdateTranslator(self.launch.root, self.runtime.log, is_replay=True)
        for entry in self.runtime.log.entries:
            for update in translator.updates_for(entry):
                self.editor.show(update)
        self.commands.announce()
        await self.editor.caught_up()

    async def prompt(self, blocks: Sequence[object], is_cancelled: Callable[[], bool]) -> schema.PromptResponse:
        """Run a turn or a built-in command, and return once the editor has been sent all of its updates."""
        message = await message_from(blocks, self.launch.root, self.runtime.log.images)
        reason: schema.StopReason = "end_turn"
        try:
            if not is_cancelled() and not await self.commands.run(message):
                reason = await self._run_turn(message)
        finally:
            self.commands.refresh()
            await self.editor.caught_up()
        return schema.PromptResponse(stop_reason="cancelled" if is_cancelled() else reason)

    def cancel(self) -> None:
        """Stop the running work, the open questions, and any prompt whose pictures are still being scaled."""
        self.session.interrupt()
        self.editor.cancel()

    async def aclose(self) -> None:
        """End the conversation and its jobs."""
        self.commands.close()
        await self.session.aclose()

    async def _run_turn(self, message: str) -> schema.StopReason:
        if self._warnings:
            self.editor.show(notice(tr(self._warnings)))
            self._warnings = ""
        turn = self.session.submit(message)
        result = await turn.result()
        if result.outcome == "failed":
            raise RequestError(_INTERNAL_ERROR, turn.report.failure_text)
        was_heard = any(isinstance(entry.event, UserSpoke) for entry in self.runtime.log.current_turn())
        if result.outcome == "hook" and not was_heard:
            # To an editor, a refusal means that the message is no part of the conversation.
            return "refusal"
        return _STOP_REASONS.get(result.outcome, "end_turn")

    def _observe(self, item: Entry | Signal) -> None:
        for update in self._live.updates_for(item):
            self.editor.show(update)

    def _show_error(self, error: Exception) -> None:
        self.editor.show(notice(tr(str(error))))
