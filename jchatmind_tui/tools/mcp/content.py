"""What a server sends, as a model can take it."""

import base64
import json

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import Image, Json, Part
from jchatmind_tui.core.proposals import ToolOutput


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
