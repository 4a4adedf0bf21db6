"""What an editor sends, in our terms."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.mentions import written
from jchatmind_tui.core.messages import Json


def message_from(blocks: Iterable[object], root: Path) -> str:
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
            case _:
                raise SetupError("Only text and text files can be sent. Remove the image or other attachment.")
    message = "\n\n".join(["".join(words).strip(), *attached])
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


def _name_of(uri: str, root: Path) -> str:
    if not uri.startswith("file:"):
        return uri
    path = Path(unquote(urlsplit(uri).path)).resolve()
    return str(path.relative_to(root) if path.is_relative_to(root) else path)
