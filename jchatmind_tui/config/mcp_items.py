"""The MCP servers in the user's and the project's files, as `doctor` and `/setup` list them. None is started."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import fields

from jchatmind_tui.config.claude_servers import claude_servers, claude_servers_path
from jchatmind_tui.config.files import read_toml
from jchatmind_tui.config.folders import shown_path
from jchatmind_tui.config.layers import PROJECT_CONFIG, user_sections
from jchatmind_tui.config.mcp import MCP_FILE, OAuthConfig, ServerConfig, read_servers, server_config
from jchatmind_tui.config.settings import Settings, user_config
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.messages import Json
from jchatmind_tui.core.setup import NEEDS_TRUST, NO_SUCH_SETTING, SetupItem

_INSTEAD = {
    "timeout": "Set start_seconds or call_seconds instead.",
    "headersHelper": "Set `headers` instead, where a value can come from a variable.",
    "alwaysAllow": "Allow a tool with a permission rule instead.",
    "autoApprove": "Allow a tool with a permission rule instead.",
}


def setup_items(root: Path, settings: Settings) -> list[SetupItem]:
    """Each server that a file defines, and each thing about them that is ignored."""
    items = []
    used_from: dict[str, str] = {}
    for path, entries in _sources(root):
        file = shown_path(path, root)
        for name, values in entries.items():
            in_use = settings.mcp_servers.get(name)
            if name in used_from:
                items.append(SetupItem("MCP", name, file, f"The one in {used_from[name]} is used instead."))
            elif in_use is None or _essence(in_use) != _essence(values):
                items.append(SetupItem("MCP", name, file, NEEDS_TRUST))
            else:
                used_from[name] = file
                items += _items_of(name, in_use, file)
    if problem := claude_servers(root).problem:
        items.append(SetupItem("MCP", "mcpServers", shown_path(claude_servers_path(), root), problem))
    return items


def _sources(root: Path) -> Iterator[tuple[Path, dict[str, Json]]]:
    """Each file with its server entries, the strongest first."""
    yield root / PROJECT_CONFIG, _in_project_config(root / PROJECT_CONFIG)
    yield root / MCP_FILE, read_servers(root / MCP_FILE)
    for section in user_sections(root):
        yield user_config(), section.get("mcp_servers", {})
    yield claude_servers_path(), claude_servers(root).entries


def _in_project_config(path: Path) -> dict[str, Json]:
    """The entries in a project's settings. An error in that file is reported with its other settings."""
    try:
        entries = read_toml(path).get("mcp_servers")
    except SetupError:
        return {}
    return {name: one for name, one in entries.items() if isinstance(one, dict)} if isinstance(entries, dict) else {}


def _essence(values: Json) -> Json:
    """An entry without the two fields that other settings can add to it."""
    return {name: value for name, value in values.items() if name not in ("cwd", "disabled")}


def _items_of(name: str, values: Json, file: str) -> list[SetupItem]:
    """A server, and then each of its fields that means nothing here."""
    if values.get("disabled") is True:
        return [SetupItem("MCP", name, file, "It is turned off.")]
    try:
        config = server_config(values, "Its settings")
        config.expanded(os.environ).check_transport()
    except SetupError as error:
        return [SetupItem("MCP", name, file, str(error))]
    unknown = _unknown_fields(values, ServerConfig)
    if isinstance(values.get("oauth"), dict):
        unknown += [f"oauth.{field}" for field in _unknown_fields(values["oauth"], OAuthConfig)]
    ignored = [SetupItem("MCP", f"{name} {field}", file, _INSTEAD.get(field, NO_SUCH_SETTING)) for field in unknown]
    return [SetupItem("MCP", name, file, note="stdio" if config.command else "HTTP"), *ignored]


def _unknown_fields(values: Json, shape: type[ServerConfig | OAuthConfig]) -> list[str]:
    known = {field.encode_name for field in fields(shape)}
    return [name for name, value in values.items() if name not in known and value is not None]
