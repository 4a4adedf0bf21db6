"""One conversation that an editor has open."""

import asyncio

from acp import Client, RequestError, schema

from jchatmind_tui.acp.editor import Editor
from jchatmind_tui.acp.updates import UpdateTranslator, notice
from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.events import Entry, Signal, TurnOutcome
from jchatmind_tui.core.proposals import Mode
from jchatmind_tui.runtime.runtime import Runtime
from jchatmind_tui.store.catalogue import ConversationChoice

MODES: dict[Mode, str] = {
    "ask": "Writes and commands need approval",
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


class EditorSession:
    def __init__(self, launch: Launch, runtime: Runtime, editor: Editor) -> None:
        self.id, self.launch, self.runtime, self._editor = runtime.log.id, launch, runtime, editor
        self._live = UpdateTranslator(launch.root, runtime.log.contents)
        self._one_at_a_time, self._stop = asyncio.Lock(), asyncio.Event()
        self._warnings = launch.warnings()
        runtime.policy.mode, runtime.agent.attaches_files = runtime.settings.mode, True
        runtime.log.follow(self._observe, from_start=False)

    @classmethod
    async def open(
        cls, session_id: str, launch: Launch, client: Client, sibling: "EditorSession | None"
    ) -> "EditorSession":
        editor, after = Editor(client, session_id, launch.root), sibling.runtime if sibling else None
        return cls(launch, await Runtime.open(launch, ConversationChoice(id=session_id), editor.ask, after), editor)

    @property
    def modes(self) -> schema.SessionModeState:
        modes = [schema.SessionMode(id=mode, name=mode.title(), description=text) for mode, text in MODES.items()]
        return schema.SessionModeState(current_mode_id=self.runtime.policy.mode, available_modes=modes)

    async def replay(self) -> None:
        translator = UpdateTranslator(self.launch.root, self.runtime.log.contents)
        for entry in self.runtime.log.entries:
            for update in translator.updates_for(entry):
                self._editor.show(update)
        await self._editor.caught_up()

    async def prompt(self, message: str) -> schema.PromptResponse:
        stop = self._stop
        async with self._one_at_a_time:
            if self._warnings:
                self._editor.show(notice(self._warnings))
                self._warnings = ""
            result = await self.runtime.answer(message, stop)
            await self._editor.caught_up()
            if result.outcome == "failed":
                raise RequestError(_INTERNAL_ERROR, TurnReport(self.runtime.log.current_turn()).trouble)
        return schema.PromptResponse(stop_reason=_STOP_REASONS.get(result.outcome, "end_turn"))

    def cancel(self) -> None:
        """Every prompt so far, and no later one."""
        self._stop.set()
        self._stop = asyncio.Event()

    async def aclose(self) -> None:
        self._stop.set()
        async with self._one_at_a_time:
            await self.runtime.aclose()

    def _observe(self, item: Entry | Signal) -> None:
        self._editor.observe(item)
        for update in self._live.updates_for(item):
            # The editor has already shown what its user typed.
            if not isinstance(update, schema.UserMessageChunk):
                self._editor.show(update)
