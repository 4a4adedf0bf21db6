"""A request's body, in any of the wire formats, for a person to read."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jchatmind_tui.core.events import RequestSent
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.proposals import FileChange, FileState
from jchatmind_tui.store.requests import ENCODED_IMAGE
from jchatmind_tui.tui.drawing.blocks import Block, Words, plain, section
from jchatmind_tui.tui.drawing.code import highlighted
from jchatmind_tui.tui.drawing.diff import body as diff_body
from jchatmind_tui.tui.drawing.lines import Span
from jchatmind_tui.workspace.review import FileReview

_TEXT_FIELDS = (
    "text",
    "thinking",
    "content",
    "output",
    "summary",
    "reasoning_content",
    "reasoning",
    "tool_calls",
    "function",
)


def readable(body: bytes) -> str:
    """A request's body as text, with a short note in the place of each picture's base64."""

    def note(match: re.Match[bytes]) -> bytes:
        return tr(f"[a picture, {len(match[0]):,} characters of base64]").encode()

    return re.sub(ENCODED_IMAGE, note, body).decode(errors="replace")


def indented(text: str) -> str:
    """JSON text with indentation. Text that is not JSON is returned unchanged."""
    try:
        return json.dumps(json.loads(text), indent=2, ensure_ascii=False).encode(errors="replace").decode()
    except (ValueError, RecursionError):
        return text


def as_json(text: str) -> list[Block]:
    return highlighted(indented(text), "json")


def as_messages(body: str) -> list[Block]:
    """Blocks that show a request body as its settings, tool names and messages."""
    try:
        fields = dict(json.loads(body))
        system = fields.pop("system", None) or fields.pop("instructions", None)
        messages = [{"role": "system", "content": system}] if system else []
        messages = messages + fields.pop("messages", fields.pop("input", []))
        tools = [(tool.get("function") or tool)["name"] for tool in fields.pop("tools", [])]
        blocks = plain(
            "  ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in fields.items()), "muted"
        )
        blocks += section("tools", plain(", ".join(tools)) if tools else [])
        for message in messages:
            blocks += section(str(message.get("role") or message["type"]), plain("\n".join(_words(message))))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return plain(body or tr("The body was not kept."))
    return blocks


def since(previous: str, body: str, shared: int, size: int) -> list[Block]:
    """Blocks that show how a request body of `size` bytes differs from the previous one, after `shared` bytes."""
    if previous == body and shared == size:
        return plain(tr("It is the same, byte for byte."), "muted")
    old, new = (FileState(f"{indented(text)}\n".encode(), 0) for text in (previous, body))
    note = Words([Span(tr(f"The first {shared:,} of {size:,} bytes are unchanged."), "muted")])
    return [note, Block(), *diff_body(FileReview(FileChange(Path(), "request.json", old, new)))]


def as_curl(request: RequestSent, body: bytes) -> str:
    """The request as a curl command. Everything is shell-quoted except the API key's variable."""

    def header(name: str, value: str) -> str:
        """A quoted `-H` option, in which a `$VARIABLE` at the end is left for the shell to expand."""
        literal, *variable = re.split(r"(\$[A-Za-z_]\w*)\Z", value)
        return f"-H {shlex.quote(f'{name}: {literal}')}" + (f'"{variable[0]}"' if variable else "")

    headers = [header(*pair) for pair in (("Content-Type", "application/json"), *request.headers)]
    # Through stdin, since a long body is more than one argument may be.
    command = " \\\n  ".join([f"curl -N --url {shlex.quote(request.url)}", *headers, "--data-binary @-"])
    return f"printf %s {shlex.quote(body.decode(errors='replace'))} |\n{command}\n"


def _words(part: Any) -> Iterator[str]:
    """The readable texts in part of a request's JSON, with each tool call as one piece."""
    if isinstance(part, str):
        yield from filter(None, [part])
    elif isinstance(part, list):
        yield from (word for inner in part for word in _words(inner))
    elif isinstance(part, dict) and part.get("type") in ("image", "image_url", "input_image"):
        yield f"[{tr('Image')}]"
    elif isinstance(part, dict) and "name" in part:
        yield f"→ {part['name']} {part.get('arguments') or json.dumps(part.get('input'), ensure_ascii=False)}"
    elif isinstance(part, dict):
        yield from (word for name in _TEXT_FIELDS for word in _words(part.get(name)))
