"""One conversation: an append-only log that is saved and announced as things happen."""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from jchatmind_tui.core.events import (
    MAIN_AGENT,
    CallAdded,
    Delta,
    Entry,
    Event,
    EventWithImages,
    Noticed,
    RequestSent,
    Signal,
    TurnStarted,
    UserSpoke,
    agent_of,
)
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.core.text import one_line
from jchatmind_tui.core.wording import describe_arguments
from jchatmind_tui.store.catalogue import ConversationInfo, move
from jchatmind_tui.store.contents import Contents
from jchatmind_tui.store.database import Database, StoreError
from jchatmind_tui.store.images import Images, keep_for_event
from jchatmind_tui.store.requests import Requests

Listener = Callable[[Entry | Signal], None]
_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


class InUseError(StoreError):
    """Another process has the conversation open."""


class Conversation:
    """An open conversation: its log of events, which it saves and sends to listeners."""

    def __init__(self, database: Database, listing: ConversationInfo, keys: Iterable[str] = ()) -> None:
        """Takes the conversation's lock, which `close` or the end of the process gives back."""
        self.id = listing.id
        self._database = database
        self.folder = Path(listing.folder)
        self.redactor = Redactor(keys)
        self._listeners: list[Listener] = []
        self._agent_logs: dict[str, AgentLog] = {}
        self._held = ExitStack()
        self._lock_path = self._held.enter_context(lock(database, listing.id))
        self.entries = load_entries(database, listing.id)
        self.contents = Contents(database)
        self.images = Images(database)
        self.requests = self.agent_log(MAIN_AGENT).requests

    def agent_log(self, agent: str) -> "AgentLog":
        if agent not in self._agent_logs:
            self._agent_logs[agent] = AgentLog(self, agent, self._database)
        return self._agent_logs[agent]

    def follow(self, listener: Listener, *, from_start: bool = True) -> None:
        """Add a listener. Past and future entries reach it the same way, so it needs no code for resuming."""
        if from_start:
            for entry in self.entries:
                listener(entry)
        self._listeners.append(listener)

    def record(self, event: Event, agent: str = MAIN_AGENT) -> Entry:
        """Commit an event, then announce it. The bytes of its pictures are stored apart from it."""
        images = event.images if isinstance(event, EventWithImages) else ()
        body, event = as_stored(without_image_data(event), self.redactor)
        last = self.entries[-1] if self.entries else None
        parent_id = last.id if last else None
        now = time.time()
        turn = last.turn if last else 0
        if isinstance(event, TurnStarted) and agent == MAIN_AGENT:
            turn += 1
        title = one_line(_title_in(event), 80)
        with self._database.transaction() as sql:
            [(entry_id,)] = sql.execute(
                "INSERT INTO events (parent_id, turn, agent, time, body) VALUES (?, ?, ?, ?, ?) RETURNING id",
                (parent_id, turn, agent, now, body),
            )
            keep_for_event(sql, entry_id, images)
            sql.execute(
                """
                INSERT INTO conversations (id, folder, title, head, updated) VALUES (?, ?, ?, ?, ?)
                ON CONFLICT (id) DO UPDATE SET head = excluded.head, updated = excluded.updated,
                    title = coalesce(nullif(title, ''), excluded.title)
                """,
                (self.id, str(self.folder), title, entry_id, now),
            )
        entry = Entry(id=entry_id, parent_id=parent_id, turn=turn, agent=agent, time=now, event=event)
        self.entries.append(entry)
        self.signal(entry)
        return entry

    def signal(self, item: Entry | Signal) -> None:
        """Send an item to the listeners without storing it."""
        if agent_log := self._agent_logs.get(agent_of(item)):
            agent_log.hear(item)
        for listener in self._listeners:
            listener(item)

    def current_turn(self) -> list[Entry]:
        turn = self.entries[-1].turn if self.entries else 0
        return self.entries[bisect_left(self.entries, turn, key=lambda entry: entry.turn) :] if turn else []

    def move_to(self, folder: Path) -> None:
        """Go on in another folder, since the project has been renamed or moved."""
        old = self.folder
        self.folder = folder
        move(self._database, self.id, old, folder)
        self.record(Noticed("conversation_moved", {"folder": str(old)}))

    def own_file(self, suffix: str) -> Path:
        """The path of a side file that only the holder of the conversation's lock uses."""
        return Path(f"{self._lock_path}{suffix}")

    def close(self) -> None:
        """Release this process's hold on the conversation. The database stays open."""
        self._held.close()


class AgentLog:
    """One agent's part of a conversation. To that agent, it is the whole log."""

    def __init__(self, conversation: Conversation, agent: str, database: Database) -> None:
        self.conversation = conversation
        self.agent = agent
        self.is_subagent = agent != MAIN_AGENT
        self.redactor = conversation.redactor
        self.contents = conversation.contents
        self.images = conversation.images
        self.entries = [entry for entry in conversation.entries if entry.agent == agent]
        sent = (entry.id for entry in reversed(self.entries) if isinstance(entry.event, RequestSent))
        self.requests = Requests(database, next(sent, None))
        self._listeners: list[Listener] = []

    def follow(self, listener: Listener, *, from_start: bool = True) -> None:
        """Add a listener for this agent's entries and signals."""
        if from_start:
            for entry in self.entries:
                listener(entry)
        self._listeners.append(listener)

    def record(self, event: Event) -> Entry:
        return self.conversation.record(event, self.agent)

    def signal(self, item: Signal) -> None:
        """Send a signal to the listeners without storing it. A subagent's deltas get its name."""
        is_unnamed = self.is_subagent and isinstance(item, Delta)
        self.conversation.signal(msgspec.structs.replace(item, agent=self.agent) if is_unnamed else item)

    def hear(self, item: Entry | Signal) -> None:
        """Take one of this agent's items from the conversation, and pass it to the listeners."""
        if isinstance(item, Entry):
            self.entries.append(item)
        for listener in self._listeners:
            listener(item)

    def current_turn(self) -> list[Entry]:
        """The entries of the current turn. For the main agent, they include the entries of its subagents."""
        return self.entries if self.is_subagent else self.conversation.current_turn()


def as_stored(event: Event, redactor: Redactor) -> tuple[str, Event]:
    """An event's redacted JSON, and the event as it will be read back."""
    body = msgspec.json.encode(redactor.clean(msgspec.to_builtins(event))).decode()
    return body, _DECODER.decode(body)


def without_image_data(event: Event) -> Event:
    """The event with pictures that have only a digest in the place of their bytes."""
    if not isinstance(event, EventWithImages):
        return event
    images = tuple(msgspec.structs.replace(image, data=b"") for image in event.images)
    return msgspec.structs.replace(event, images=images)


def _title_in(event: Event) -> str:
    """The text that this event offers as the conversation's title, or "" if it offers none."""
    if isinstance(event, CallAdded):
        return f"!{describe_arguments(event.call)}"
    return event.text if isinstance(event, UserSpoke) else ""


@contextmanager
def lock(database: Database, conversation_id: str) -> Iterator[Path]:
    """Keep other processes out of a conversation. Yields the lock's path, or raises `InUseError`."""
    path = database.path.with_name("locks") / conversation_id
    # The lock is taken in a worker thread, and released in the main one.
    file_lock = FileLock(path, blocking=False, thread_local=False)
    with database.explaining_errors():
        try:
            file_lock.acquire()
        except Timeout:
            raise InUseError(
                f"Conversation {conversation_id} is open in another jchatmind-tui. "
                "Close that or let it finish, or start a new one."
            ) from None
    try:
        yield path
    finally:
        file_lock.release()


def load_entries(database: Database, conversation_id: str) -> list[Entry]:
    """A conversation's entries, oldest first. Raises `StoreError` if they cannot be decoded."""
    rows = database.query(
        """
        WITH RECURSIVE line AS (
            SELECT events.* FROM events JOIN conversations ON events.id = head WHERE conversations.id = ?
            UNION ALL
            SELECT events.* FROM events JOIN line ON events.id = line.parent_id
        )
        SELECT id, parent_id, turn, agent, time, body FROM line ORDER BY id
        """,
        conversation_id,
    )
    try:
        return [
            Entry(id=id_, parent_id=parent, turn=turn, agent=agent, time=at, event=_DECODER.decode(body))
            for id_, parent, turn, agent, at, body in rows
        ]
    except msgspec.ValidationError as error:
        raise StoreError(f"Conversation {conversation_id} needs a newer jchatmind-tui ({error}).") from error
    except msgspec.DecodeError as error:
        raise StoreError(f"Conversation {conversation_id} is damaged ({error}). Start a new one.") from error
