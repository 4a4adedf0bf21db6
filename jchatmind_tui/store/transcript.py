"""A conversation apart from the store, for reading, exporting and replaying. It holds no copy of a changed file."""

import json
import os
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from jchatmind_tui.core.decoding import decode
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Entry, EventWithImages, RequestSent
from jchatmind_tui.core.messages import Json
from jchatmind_tui.store.catalogue import find
from jchatmind_tui.store.contents import Contents
from jchatmind_tui.store.conversation import load_entries, without_image_data
from jchatmind_tui.store.database import Database
from jchatmind_tui.store.images import Images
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
    image_data: Callable[[str], bytes]
    """The bytes of the picture with this digest. Empty if they are not known."""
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
        image_data=Images(database).data,
        contents=Contents(database),
    )


def flattened(entry: Entry) -> Json:
    """An entry as one JSON object, with its event's fields at the top level."""
    fields: Json = msgspec.to_builtins(entry)
    return dict(fields.pop("event") | fields)


def as_jsonl(transcript: Transcript) -> Iterator[str]:
    """A transcript as JSON Lines: a heading, then one event a line.

    A request holds only the new part of its body, and only the first event that has a picture holds its bytes.
    """
    yield json.dumps({"type": "conversation", "format": FORMAT, "id": transcript.id, "title": transcript.title})
    last: dict[str, bytes] = {}
    written_images: set[str] = set()
    for entry in transcript.entries:
        line = flattened(entry)
        for image in line.get("images", ()):
            if image["digest"] not in written_images:
                written_images.add(image["digest"])
                image["data"] = b64encode(transcript.image_data(image["digest"])).decode()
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
    images: dict[str, bytes] = {}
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
                entry = msgspec.convert({name: fields.get(name) for name in _ENVELOPE} | {"event": fields}, Entry)
                entries.append(msgspec.structs.replace(entry, event=without_image_data(entry.event)))
                if isinstance(entry.event, EventWithImages):
                    images |= {image.digest: image.data for image in entry.event.images if image.data}
                if isinstance(entry.event, RequestSent):
                    bodies[entry.id] = entry.agent, msgspec.convert(fields.get("body", {}), _Body)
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

    return Transcript(heading.id, heading.title, entries, body, lambda digest: images.get(digest, b""))
