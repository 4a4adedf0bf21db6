"""Many conversations at once, each with one turn at a time, and the questions that wait for an answer."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from functools import partial
from typing import NamedTuple

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.events import Entry, Signal
from jchatmind_tui.core.proposals import Answer, Question, deny_unattended
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.core.threads import deliver_cancellation, run_in_thread
from jchatmind_tui.llm.local.library import Notify
from jchatmind_tui.runtime.runtime import Runtime
from jchatmind_tui.runtime.services import Services
from jchatmind_tui.runtime.session import Session
from jchatmind_tui.runtime.turn import Turn
from jchatmind_tui.store.catalogue import ConversationChoice, ConversationInfo, listings, open_database, reserve


class PendingApproval(NamedTuple):
    """A question that waits for a client's answer."""

    id: str
    session_id: str
    question: Question
    answer: asyncio.Future[Answer]


Watcher = Callable[[Entry | Signal | PendingApproval], None]


def session_id_of(listing: ConversationInfo) -> str:
    """The id that clients use for a conversation. A client that chose a name gets that name back."""
    return listing.name or listing.id


class TurnManager:
    """Holds a `Session` for each conversation that has work, and the approvals that those wait for."""

    def __init__(self, services: Services, token: str, notify: Notify) -> None:
        self.redactor = Redactor([token, *services.models.keys, *services.extensions.secrets])
        self.pending: dict[str, PendingApproval] = {}
        self._services = services
        self._token = token
        self._notify = notify
        self._database = open_database()
        self._is_closing = False
        self._turns: dict[Turn, tuple[ConversationInfo, Session]] = {}

    @classmethod
    async def open(cls, launch: Launch, services: Services, token: str, notify: Notify) -> "TurnManager":
        """Create a manager, check the settings, and start the extensions."""
        manager = cls(services, token, notify)
        services.join(notify)
        # Settings that no conversation could work with are refused now, not at each request.
        runtime = await asyncio.to_thread(Runtime, services, ConversationChoice(), deny_unattended)
        await runtime.aclose()
        await services.extend(launch)
        return manager

    async def conversations(self) -> list[ConversationInfo]:
        return await asyncio.to_thread(listings, self._database, self._services.root)

    def session_of(self, session_id: str) -> Session | None:
        """The session of a conversation that has a turn running or waiting."""
        sessions = (session for listing, session in self._turns.values() if session_id in (listing.id, listing.name))
        return next(sessions, None)

    def begin(self, message: str, session_id: str | None, watch: Watcher | None = None) -> tuple[str, Turn]:
        """Queue a message. Returns the conversation's id and the turn. Without a watcher, nothing can be approved."""
        listing = reserve(self._database, self._services.root, session_id)
        session = self.session_of(listing.id) or Session()
        turn = session.submit(message, lease=partial(self._open, listing, watch))
        self._turns[turn] = listing, session
        turn.when_over(partial(self._turns.pop, turn))
        if self._is_closing:
            turn.interrupt()
        return session_id_of(listing), turn

    async def aclose(self) -> None:
        self._is_closing = True
        await asyncio.gather(*(session.aclose() for _, session in self._turns.values()))
        await self._services.leave(self._notify)

    @asynccontextmanager
    async def _open(self, listing: ConversationInfo, watch: Watcher | None) -> AsyncIterator[Runtime]:
        """Open a conversation for one turn only, so that between turns the app can open it."""
        approve = partial(self._ask, session_id=session_id_of(listing), watch=watch) if watch else deny_unattended
        runtime = await run_in_thread(
            lambda _: Runtime(self._services, ConversationChoice(id=listing.id), approve), "Opening", self._notify
        )
        async with aclosing(runtime):
            await deliver_cancellation()
            runtime.log.redactor.add([self._token])
            if watch:
                runtime.log.follow(watch, from_start=False)
            yield runtime

    async def _ask(self, question: Question, session_id: str, watch: Watcher) -> Answer:
        """List the question as a pending approval, show it to the watcher, and wait for a client's answer."""
        pending = PendingApproval(
            secrets.token_hex(8), session_id, question, asyncio.get_running_loop().create_future()
        )
        self.pending[pending.id] = pending
        try:
            watch(pending)
            return await pending.answer
        finally:
            del self.pending[pending.id]
