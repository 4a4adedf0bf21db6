"""How an MCP server is described, in `.mcp.json` and in the setting `mcp_servers`."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from jchatmind_tui.config.files import line_of, read_text, validated
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.messages import Json

MCP_FILE = ".mcp.json"
_VARIABLE = re.compile(r"\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(r"(?i)(?!.*[_-](?:FILE|PATH|DIR|URL)$).*(?:KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|COOKIE)")
_TOKEN = re.compile(r"(?i)(?:(?:bearer|basic|token) +)?(\S{8,})")
_ASSIGNMENT = re.compile(r"""(?<![\w-])([\w-]+)(?:=|: +)((?:Bearer +)?[^\s&'"]+)""")
_PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")


class OAuthConfig(Struct, frozen=True, kw_only=True, rename="camel"):
    """How to log in to a server, where it cannot all be found out from the server."""

    client_id: str = ""
    client_secret: str = ""
    callback_port: Annotated[int, Meta(ge=0, le=65535)] = 0
    scopes: str | tuple[str, ...] = ""
    auth_server_metadata_url: str = ""

    @property
    def scope_list(self) -> list[str]:
        return self.scopes.split() if isinstance(self.scopes, str) else list(self.scopes)

    @property
    def has_fixed_callback(self) -> bool:
        """Whether the address that the browser comes back to was agreed with the server beforehand."""
        return bool(self.client_id or self.callback_port)


class ServerConfig(Struct, frozen=True, kw_only=True):
    """How to start or reach one MCP server. Unknown keys are allowed, since other clients share the file."""

    type: str = ""
    command: str = ""
    args: tuple[str | int | float, ...] = ()
    env: dict[str, str | int | float | bool] = field(default_factory=dict)
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    oauth: OAuthConfig | bool | None = None
    disabled: bool = False
    # Not `timeout`, which is seconds to some clients and milliseconds to others.
    start_seconds: Annotated[float, Meta(gt=0)] = 60
    call_seconds: Annotated[float, Meta(gt=0)] = 120

    @property
    def arguments(self) -> list[str]:
        return [str(argument) for argument in self.args]

    @property
    def environment(self) -> dict[str, str]:
        return {name: value if isinstance(value, str) else json.dumps(value) for name, value in self.env.items()}

    @property
    def oauth_config(self) -> OAuthConfig:
        return self.oauth if isinstance(self.oauth, OAuthConfig) else OAuthConfig()

    @property
    def can_log_in(self) -> bool:
        """Whether OAuth is for this server. Unless `oauth` says, it is for a remote one with no credentials here."""
        if self.command or self.oauth is not None:
            return not self.command and self.oauth is not False
        return not (any(map(_SECRET_NAME.match, self.headers)) or _PASSWORD_IN_URL.search(self.url))

    @property
    def variables(self) -> list[str]:
        """The names of the environment variables that this configuration refers to."""
        return sorted({match[1] for text in self._texts() for match in _VARIABLE.finditer(text)})

    def expanded(self, variables: Mapping[str, str]) -> "ServerConfig":
        """A copy with each `${NAME}` replaced by the value of that variable."""

        def value_of(match: re.Match[str]) -> str:
            name, default = match.groups()
            if default is None and name not in variables:
                raise SetupError(f"The variable {name} is not set. Set it, and start again.")
            return variables.get(name) or default or ""

        def expand(text: str) -> str:
            return _VARIABLE.sub(value_of, text)

        oauth = self.oauth
        if isinstance(oauth, OAuthConfig):
            oauth = replace(oauth, client_id=expand(oauth.client_id), client_secret=expand(oauth.client_secret))
        return replace(
            self,
            oauth=oauth,
            command=expand(self.command),
            args=tuple(map(expand, self.arguments)),
            env={name: expand(value) for name, value in self.environment.items()},
            cwd=expand(self.cwd),
            url=expand(self.url),
            headers={name: expand(value).strip() for name, value in self.headers.items()},
        )

    def secrets(self, variables: Mapping[str, str]) -> list[str]:
        """The values that look like credentials, in this configuration or its variables, longest first."""
        named = [
            *self.environment.items(),
            *self.headers.items(),
            ("secret", self.oauth_config.client_secret),
            *((name, variables.get(name, "")) for name in self.variables),
            *((flag, value) for flag, value in pairwise(self.arguments) if re.fullmatch(r"--[\w-]+", flag)),
            *(pair for text in self._texts() for pair in _ASSIGNMENT.findall(text)),
        ]
        tokens = (_TOKEN.fullmatch(value) for name, value in named if _SECRET_NAME.match(name))
        found = {token[1] for token in tokens if token}
        found |= {password for text in self._texts() for password in _PASSWORD_IN_URL.findall(text)}
        return sorted((value for value in found if "${" not in value), key=lambda value: (-len(value), value))

    def check_transport(self) -> None:
        """Raise `SetupError` if there is no way to reach this server."""
        if self.type in ("sse", "ws"):
            raise SetupError(f"The transport {self.type} is not supported. Use its streamable HTTP url, often /mcp.")
        if not self.command and not self.url.startswith(("http://", "https://")):
            raise SetupError("It has no `command`, and no `url` that begins with http:// or https://. Give it one.")

    def _texts(self) -> Iterator[str]:
        yield from (self.command, self.cwd, self.url, *self.arguments)
        yield from (*self.environment.values(), *self.headers.values())
        yield from (self.oauth_config.client_id, self.oauth_config.client_secret)


def server_config(values: object, source: str) -> ServerConfig:
    """Validate one server entry. Keys set to null are ignored."""
    if isinstance(values, dict) and "problem" in values:
        raise SetupError(str(values["problem"]))
    given = {name: value for name, value in values.items() if value is not None} if isinstance(values, dict) else values
    return validated(given, ServerConfig, source)


def checked_entries(entries: Mapping[str, object], place_of: Callable[[str], str]) -> dict[str, Json]:
    """The entries of a file. One that is wrong becomes `{"problem": WHY}`, so that only that server fails."""
    checked: dict[str, Json] = {}
    for name, values in entries.items():
        try:
            server_config(values, f"server {name}")
            checked[name] = msgspec.convert(values, Json)
        except SetupError as error:
            checked[name] = {"problem": f"{place_of(name)}, {error}"}
    return checked


def read_servers(path: Path) -> dict[str, Json]:
    """The server entries of an MCP file. A file that cannot be read gives one wrong entry, under its own name.

    Variables stay unexpanded, to keep their values out of the settings.
    """
    try:
        text = read_text(path)
        entries = _entries_in(text, path)
    except SetupError as error:
        return {path.name: {"problem": str(error)}}
    return checked_entries(entries, lambda name: f"{path}, line {line_of(text, 'mcpServers', name)}")


def _entries_in(text: str, path: Path) -> dict[str, object]:
    try:
        document = json.loads(text) if text.strip() else {}
        servers = msgspec.convert(document, dict[str, object]).get("mcpServers", {})
        return msgspec.convert(servers, dict[str, object])
    except json.JSONDecodeError as error:
        raise SetupError(f"{path}, line {error.lineno}: {error.msg}. Correct the JSON and start again.") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        shape = '{"mcpServers": {"NAME": {…}}}'
        raise SetupError(f"{path}, line {line_of(text, 'mcpServers')}: {error}. Write it as {shape}.") from error
