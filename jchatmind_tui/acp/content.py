"""What an editor sends, in our terms."""

import asyncio
import base64
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.images import prepare_image
from jchatmind_tui.core.mentions import MixedMessage, written
from jchatmind_tui.core.messages import Json
from jchatmind_tui.store.images import Images


async def message_from(blocks: Iterable[object], root: Path, images: Images) -> str:
    """The text of an editor's prompt. A file link becomes an `@` mention, so it is read under the usual rules."""
    words = []
    attached = []
    for block in blocks:
        match block:
            case schema.TextContentBlock(text=text):
                words.append(text)
            case schema.ResourceContentBlock(uri=uri):
                words.append(f" {written(_name_of(uri, root))} " if uri.startswith("file:") else f" {uri} ")
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents(uri=uri, text=text)):
                words.append(f" {_name_of(uri, root)} ")
                attached.append(f"From {_name_of(uri, root)}:\n{text}")
            case schema.ImageContentBlock(data=data, uri=uri):
                words.append(f" {await asyncio.to_thread(_attach, data, uri, images)} ")
            case schema.EmbeddedResourceContentBlock(
                resource=schema.BlobResourceContents(blob=data, uri=uri, mime_type=str(kind))
            ) if kind.startswith("image/"):
                words.append(f" {await asyncio.to_thread(_attach, data, uri, images)} ")
            case _:
                raise SetupError("Only text, text files and pictures can be sent. Remove the other attachment.")
    message = MixedMessage("".join(words).strip(), "\n\n".join(attached))
    if not message:
        raise SetupError("The message is empty. Say what to do.")
    return message


def servers_from(servers: Iterable[object]) -> dict[str, Json]:
    """An editor's MCP servers, in the form of the `mcp_servers` setting."""
    entries: dict[str, Json] = {}
    for server in servers:
        match server:
            case schema.McpServerStdio(name=name, command=command, args=args, env=env):
                entries[name] = {"command": command, "args": args, "env": {pair.name: pair.value for pair in env}}
            case schema.HttpMcpServer(name=name, url=url, headers=headers):
                entries[name] = {"url": url, "headers": {pair.name: pair.value for pair in headers}}
    return entries


def _attach(encoded: str, uri: str | None, images: Images) -> str:
    """Store a picture from the editor, and return its label."""
    name = Path(unquote(uri or "")).name or "picture"
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        raise SetupError(f"The data of {name} is not base64. Attach it again.") from None
    return images.attach([prepare_image(data, name)])


def _name_of(uri: str, root: Path) -> str:
    if not uri.startswith("file:"):
        return uri
    path = Path(unquote(urlsplit(uri).path)).resolve()
    return str(path.relative_to(root) if path.is_relative_to(root) else path)
