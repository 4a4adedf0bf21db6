"""One conversation that an editor has open."""

from collections.abc import Sequence

from acp import Client, RequestError, schema

from jchatmind_tui.acp.content import message_from
from jchatmind_tui.acp.editor import Editor
from jchatmind_tui.acp.updates import UpdateTranslator, notice
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.events import Entry, Signal, TurnOutcome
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

    def __init__(self, launch: Launch, runtime: Runtime, editor: Editor) -> None:
        self.id = runtime.log.id
        self.launch = launch
        self.runtime = runtime
        self.root = runtime.boundary.root
        self.session = Session(runtime)
        self._editor = editor
        self._live = UpdateTranslator(launch.root, runtime.log.contents)
        self._warnings = launch.warnings()
        self._cancellations = 0
        self.session.set_mode(runtime.settings.mode)
        self.session.subscribe(self._observe)

    @classmethod
    async def open(
        cls, session_id: str, launch: Launch, client: Client, sibling: "EditorConversation | None"
    ) -> "EditorConversation":
        """Open a conversation. It shares the models and the MCP servers of its `sibling`."""
        editor = Editor(client, session_id, launch.root)
        after = sibling.runtime if sibling else None
        runtime = await Runtime.open(launch, ConversationChoice(id=session_id), editor.ask, after, attaches_files=True)
        return cls(launch, runtime, editor)

    @property
    def modes(self) -> schema.SessionModeState:
        modes = [schema.SessionMode(id=mode, name=mode.title(), description=text) for mode, text in MODES.items()]
        return schema.SessionModeState(current_mode_id=self.runtime.policy.mode, available_modes=modes)

    async def replay(self) -> None:
        """Send the editor all the stored events of the conversation."""
        translator = UpdateTranslator(self.launch.root, self.runtime.log.contents)
        for entry in self.runtime.log.entries:
            for update in translator.updates_for(entry):
                self._editor.show(update)
        await self._editor.caught_up()

    async def prompt(self, blocks: Sequence[object]) -> schema.PromptResponse:
        """Run a turn, and return once the editor has been sent all of its updates."""
        cancellations = self._cancellations
        message = await message_from(blocks, self.root, self.runtime.log.images)
        if self._cancellations != cancellations:
            return schema.PromptResponse(stop_reason="cancelled")
        if self._warnings:
            self._editor.show(notice(self._warnings))
            self._warnings = ""
        turn = self.session.submit(message)
        result = await turn.result()
        await self._editor.caught_up()
        if result.outcome == "failed":
            raise RequestError(_INTERNAL_ERROR, turn.report.failure_text)
        return schema.PromptResponse(stop_reason=_STOP_REASONS.get(result.outcome, "end_turn"))

    def cancel(self) -> None:
        """Stop the running turn, and any prompt whose pictures are still being scaled."""
        self._cancellations += 1
        self.session.interrupt()

    def _observe(self, item: Entry | Signal) -> None:
        self._editor.observe(item)
        for update in self._live.updates_for(item):
            # The editor has already shown what its user typed.
            if not isinstance(update, schema.UserMessageChunk):
                self._editor.show(update)
