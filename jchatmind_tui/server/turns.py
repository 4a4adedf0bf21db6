"""Many conversations at once, each with one turn at a time, and the questions that wait for an answer."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import NamedTuple

from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.events import Entry, Signal
from jchatmind_tui.core.proposals import Answer, Question, deny_unattended
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.llm.local.library import Notify
from jchatmind_tui.runtime.result import Result
from jchatmind_tui.runtime.runtime import Runtime
from jchatmind_tui.runtime.services import Services
from jchatmind_tui.store.catalogue import ConversationChoice, ConversationInfo, listings, open_database, reserve


class PendingApproval(NamedTuple):
    id: str
    session_id: str
    question: Question
    answer: asyncio.Future[Answer]


class TurnResult(NamedTuple):
    result: Result
    trouble: str


Watcher = Callable[[Entry | Signal | PendingApproval], None]


@dataclass(eq=False)
class Turn:
    listing: ConversationInfo
    stop: asyncio.Event
    task: asyncio.Task[TurnResult] = field(init=False)

    @property
    def session_id(self) -> str:
        return session_id_of(self.listing)

    async def ending(self) -> TurnResult:
        """The turn outlives a caller who is cancelled."""
        return await asyncio.shield(self.task)


def session_id_of(listing: ConversationInfo) -> str:
    """A client that chose a name gets that name back."""
    return listing.name or listing.id


class TurnManager:
    def __init__(self, services: Services, token: str, notify: Notify) -> None:
        self._services, self._token, self._notify = services, token, notify
        self._database = open_database()
        self._is_closing = False
        self.redactor = Redactor([token, *services.models.keys, *services.extensions.servers.secrets])
        self.turns: list[Turn] = []
        """Running and waiting, oldest first."""
        self.pending: dict[str, PendingApproval] = {}

    @classmethod
    async def open(cls, launch: Launch, services: Services, token: str, notify: Notify) -> "TurnManager":
        manager = cls(services, token, notify)
        services.join(notify)
        # Settings that no conversation could work with are refused now, not at each request.
        await (await asyncio.to_thread(Runtime, services, ConversationChoice(), deny_unattended)).aclose()
        await services.extend(launch)
        return manager

    async def conversations(self) -> list[ConversationInfo]:
        return await asyncio.to_thread(listings, self._database, self._services.root)

    def turns_of(self, session_id: str) -> list[Turn]:
        return [turn for turn in self.turns if session_id in (turn.listing.id, turn.listing.name)]

    def begin(self, message: str, session_id: str | None, watch: Watcher | None = None) -> Turn:
        """Queue a message. Without a watcher there is nobody to approve anything."""
        turn = Turn(reserve(self._database, self._services.root, session_id), asyncio.Event())
        if self._is_closing:
            turn.stop.set()
        turn.task = asyncio.create_task(self._take(turn, self.turns_of(turn.listing.id), message, watch))
        self.turns.append(turn)
        turn.task.add_done_callback(lambda _: self.turns.remove(turn))
        return turn

    async def aclose(self) -> None:
        self._is_closing = True
        for turn in self.turns:
            turn.stop.set()
        await asyncio.gather(*(turn.task for turn in self.turns), return_exceptions=True)
        await self._services.leave(self._notify)

    async def _take(self, turn: Turn, earlier: list[Turn], message: str, watch: Watcher | None) -> TurnResult:
        """The conversation is open only for its turn, so that between turns the app can have it."""

        async def approve(question: Question) -> Answer:
            return await (self._ask(question, turn.session_id, watch) if watch else deny_unattended(question))

        if earlier:
            await asyncio.wait([earlier[-1].task])
        runtime = await asyncio.to_thread(Runtime, self._services, ConversationChoice(id=turn.listing.id), approve)
        async with aclosing(runtime):
            runtime.log.redactor.add([self._token])
            if watch:
                runtime.log.follow(watch, from_start=False)
            result = await runtime.answer(message, turn.stop)
        return TurnResult(result, TurnReport(runtime.log.current_turn()).trouble)

    async def _ask(self, question: Question, session_id: str, watch: Watcher) -> Answer:
        pending = PendingApproval(
            secrets.token_hex(8), session_id, question, asyncio.get_running_loop().create_future()
        )
        self.pending[pending.id] = pending
        try:
            watch(pending)
            return await pending.answer
        finally:
            del self.pending[pending.id]
