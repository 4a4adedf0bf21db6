"""The MCP servers that the user added with `claude mcp add`, which Claude Code keeps in `~/.claude.json`."""

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from jchatmind_tui.config.folders import claude_folder, down_from_git_root
from jchatmind_tui.config.mcp import checked_entries
from jchatmind_tui.config.own_files import read_bytes
from jchatmind_tui.core.decoding import decode
from jchatmind_tui.core.messages import Json

_FILE_NAME = ".claude.json"
_MAX_MEGABYTES = 64


class ClaudeServers(NamedTuple):
    """The server entries for one project, by name."""

    entries: dict[str, Json]
    problem: str = ""
    """Why the file cannot be read."""


class _Project(msgspec.Struct, rename="camel"):
    mcp_servers: dict[str, object] | None = None
    disabled_mcp_servers: list[str] | None = None


class _Document(msgspec.Struct, rename="camel"):
    """The file also holds histories and caches, often megabytes of them. Those are skipped without being decoded."""

    mcp_servers: dict[str, object] | None = None
    projects: dict[str, msgspec.Raw] = {}


def claude_servers_path() -> Path:
    return (claude_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / _FILE_NAME


def claude_servers(root: Path) -> ClaudeServers:
    """The user's servers for every project, and those for this one. The file is read again only if it has changed."""
    path = claude_servers_path()
    if not os.path.isfile(path):
        return ClaudeServers({})
    status = path.stat()
    if status.st_size > _MAX_MEGABYTES << 20:
        return ClaudeServers({}, f"It is over {_MAX_MEGABYTES} MB.")
    return _read(path, root, (status.st_mtime_ns, status.st_size))


@lru_cache(1)
def _read(path: Path, root: Path, _version: object) -> ClaudeServers:
    try:
        document = _document_in(read_bytes(path))
        folders = [str(folder) for folder in down_from_git_root(root) if str(folder) in document.projects]
        projects = [msgspec.json.decode(document.projects[folder], type=_Project) for folder in folders]
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        return ClaudeServers({}, f"Its servers cannot be read: {error}.")
    entries = checked_entries(document.mcp_servers or {}, lambda _: str(path))
    # As for the servers in our own settings: a program must not pick up the code of a project that is not trusted.
    entries = {name: {"cwd": "~"} | values if "command" in values else values for name, values in entries.items()}
    for project in projects:
        entries |= checked_entries(project.mcp_servers or {}, lambda _: str(path))
    for name in {name for project in projects for name in project.disabled_mcp_servers or ()} & entries.keys():
        entries[name] |= {"disabled": True}
    return ClaudeServers(entries)


def _document_in(data: bytes) -> _Document:
    # Claude Code writes UTF-8, which needs no decoding. An editor may have saved the file in another way.
    return msgspec.json.decode(data if data.startswith((b"{\n", b'{"')) else decode(data).text or "{}", type=_Document)
