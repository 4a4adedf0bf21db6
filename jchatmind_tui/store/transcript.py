"""A conversation apart from the store, for reading, exporting and replaying. It holds no file's contents."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from jchatmind_tui.core.decoding import decode
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Entry, RequestSent
from jchatmind_tui.core.messages import Json
from jchatmind_tui.store.catalogue import find
from jchatmind_tui.store.contents import Contents
from jchatmind_tui.store.conversation import load_entries
from jchatmind_tui.store.database import Database
from jchatmind_tui.store.requests import Requests, common_prefix

FORMAT = 1
MAX_BYTES = 256 << 20
_ENVELOPE = ("id", "parent_id", "turn", "agent", "time")


@dataclass(frozen=True)
class Transcript:
    """A read-only conversation, loaded from the store or from an exported file."""

    id: str
    title: str
    entries: list[Entry]
    body: Callable[[int], bytes]
    """The request that the entry with this id announced, exactly as it was sent."""
    contents: Contents | None = None


def stored_transcript(database: Database, folder: Path, wanted: str) -> Transcript:
    """Load the conversation with this id or name from the store."""
    listing = find(database, folder, wanted)
    entries = load_entries(database, listing.id)
    return Transcript(
        id=listing.id,
        title=listing.title,
        entries=entries,
        body=Requests(database, None).body,
        contents=Contents(database),
    )


def flattened(entry: Entry) -> Json:
    """An entry as one JSON object, with its event's fields at the top level."""
    fields: Json = msgspec.to_builtins(entry)
    return dict(fields.pop("event") | fields)


def as_jsonl(transcript: Transcript) -> Iterator[str]:
    """A transcript as JSON Lines: a heading, then one event a line. A request holds only the new part of its body."""
    yield json.dumps({"type": "conversation", "format": FORMAT, "id": transcript.id, "title": transcript.title})
    last: dict[str, bytes] = {}
    for entry in transcript.entries:
        line = flattened(entry)
        if isinstance(entry.event, RequestSent):
            body = transcript.body(entry.id)
            shared = len(body[: common_prefix(last.get(entry.agent, b""), body)].decode(errors="ignore").encode())
            line["body"] = {"shared_bytes": shared, "rest": body[shared:].decode()}
            last[entry.agent] = body
        yield json.dumps(line)


class _Heading(msgspec.Struct, tag_field="type", tag="conversation"):
    format: int
    id: str = ""
    title: str = ""


class _Body(msgspec.Struct):
    shared_bytes: int = 0
    rest: str = ""


def from_jsonl(path: Path) -> Transcript:
    """Load an exported transcript, or the output of `-p --output-format stream-json`, which has no request bodies."""
    heading = _Heading(FORMAT, title=path.name)
    entries = []
    bodies = {}
    number = 0
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise SetupError(f"{path} is over {MAX_BYTES >> 20} MB, too large to replay.")
        for number, line in enumerate(decode(path.read_bytes()).text.split("\n"), 1):  # noqa: B007 - the error names it
            fields = msgspec.json.decode(line, type=Json) if line.strip() else {}
            if fields.get("type") == "conversation":
                heading = msgspec.convert(fields, _Heading)
                if heading.format > FORMAT:
                    raise SetupError(f"{path} was written by a newer jchatmind-tui. Upgrade to replay it.")
            elif fields and "session_id" not in fields:
                entries.append(
                    msgspec.convert({name: fields.get(name) for name in _ENVELOPE} | {"event": fields}, Entry)
                )
                if isinstance(entries[-1].event, RequestSent):
                    bodies[entries[-1].id] = entries[-1].agent, msgspec.convert(fields.get("body", {}), _Body)
    except (OSError, UnicodeError, RecursionError, msgspec.MsgspecError) as error:
        raise SetupError(
            f"{path}, line {number}: {error}. Replay takes the output of `export --format jsonl`."
        ) from None

    def body(entry_id: int) -> bytes:
        """A request's body, rebuilt from the stored differences between one agent's requests. Empty if unknown."""
        built: dict[str, bytearray] = {}
        for request_id, (agent, piece) in bodies.items():
            built.setdefault(agent, bytearray())[piece.shared_bytes :] = piece.rest.encode()
            if request_id == entry_id:
                return bytes(built[agent])
        return b""

    return Transcript(heading.id, heading.title, entries, body)
