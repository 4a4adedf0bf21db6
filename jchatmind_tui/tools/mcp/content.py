"""What a server sends, as a model can take it."""

import base64
import json
from dataclasses import dataclass, field

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import Image, Json, Part, images_in
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.core.text import counted


@dataclass
class Listing:
    """What a server offers, as it lists it."""

    tools: list[Json] = field(default_factory=list)
    prompts: list[Json] = field(default_factory=list)
    resources: list[Json] = field(default_factory=list)


def output_of(result: Json) -> ToolOutput:
    """A server's result as a tool's output. Raises `ToolError` if the server says that it is an error."""
    blocks = result.get("content", [])
    parts = [_part_of(block) for block in blocks]
    if "structuredContent" in result and not any(block["type"] == "text" for block in blocks):
        parts.append(json.dumps(result["structuredContent"], ensure_ascii=False))
    output = ToolOutput(tuple(parts))
    if result.get("isError"):
        no_cause = "The server reported an error, and no cause. Check the arguments, or try another way."
        raise ToolError(output.text or no_cause)
    return output if output.text else ToolOutput("(no output)")


def text_of_prompt(result: Json) -> str:
    """The messages of a prompt as one text. If some are the assistant's, each is led by its role."""
    messages = result.get("messages", [])
    has_roles = any(message["role"] != "user" for message in messages)
    texts = []
    for message in messages:
        part = _part_of(message["content"])
        text = part if isinstance(part, str) else "[a picture, not shown]"
        texts.append(f"{message['role']}: {text}" if has_roles else text)
    return "\n\n".join(texts).strip()


def output_of_resource(result: Json) -> ToolOutput:
    """The contents of a resource as a tool's output."""
    match result.get("contents", []):
        case [{"text": str(text)}]:
            output = ToolOutput(text)
        case contents:
            output = ToolOutput(tuple(_part_of({"type": "resource", "resource": one}) for one in contents))
    pictures = len(images_in(output.content))
    summary = counted(pictures, "picture") if pictures else counted(len(output.text.splitlines()), "line")
    return ToolOutput(output.content if output.text else "(empty)", summary)


def _part_of(block: Json) -> Part:
    match block:
        case {"type": "text", "text": str(text)}:
            return text
        case {"resource": {"uri": uri, "text": text}}:
            return f"[{uri}]\n{text}"
        case {"type": "image", "mimeType": kind, "data": data}:
            return _image(kind, data)
        case {"resource": {"mimeType": str(kind), "blob": data}} if kind.startswith("image/"):
            return _image(kind, data)
        case {"resource": {"uri": uri, "blob": data} as resource}:
            return _not_shown_note(f"{uri}, {resource.get('mimeType', 'binary')}", data)
        case {"mimeType": kind, "data": data}:
            return _not_shown_note(kind, data)
        case {"type": "resource_link", "name": name, "uri": uri}:
            return f"[link to {name}: {uri}]"
        case _:
            return f"[{block['type']} content, not shown]"


def _image(kind: str, encoded: str) -> Part:
    """A picture as the server sent it. It is checked and scaled later, like that of any external tool."""
    try:
        return Image(kind, base64.b64decode(encoded))
    except ValueError:
        return _not_shown_note(kind, encoded)


def _not_shown_note(what: str, encoded: str) -> str:
    return f"[{what}, {len(encoded.rstrip('=')) * 3 // 4:,} bytes, not shown]"
