"""How an MCP server is described, in `.mcp.json` and in the setting `mcp_servers`."""

import json
import re
from collections.abc import Iterator, Mapping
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


class ServerConfig(Struct, frozen=True, kw_only=True):
    """How to start or reach one MCP server. Unknown keys are allowed, since other clients share the file."""

    type: str = ""
    command: str = ""
    args: tuple[str | int | float, ...] = ()
    env: dict[str, str | int | float | bool] = field(default_factory=dict)
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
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

        return replace(
            self,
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
            *((name, variables.get(name, "")) for name in self.variables),
            *((flag, value) for flag, value in pairwise(self.arguments) if re.fullmatch(r"--[\w-]+", flag)),
            *(pair for text in self._texts() for pair in _ASSIGNMENT.findall(text)),
        ]
        tokens = (_TOKEN.fullmatch(value) for name, value in named if _SECRET_NAME.match(name))
        found = {token[1] for token in tokens if token}
        found |= {password for text in self._texts() for password in _PASSWORD_IN_URL.findall(text)}
        return sorted((value for value in found if "${" not in value), key=lambda value: (-len(value), value))

    def _texts(self) -> Iterator[str]:
        yield from (self.command, self.cwd, self.url, *self.arguments)
        yield from (*self.environment.values(), *self.headers.values())


def server_config(values: object, source: str) -> ServerConfig:
    """Validate one server entry. Keys set to null are ignored."""
    given = {name: value for name, value in values.items() if value is not None} if isinstance(values, dict) else values
    return validated(given, ServerConfig, source)


def read_servers(path: Path) -> dict[str, Json]:
    """The server entries of an MCP file. Variables stay unexpanded, to keep their values out of the settings."""
    text = read_text(path)
    try:
        document = json.loads(text) if text.strip() else {}
        servers = msgspec.convert(document, dict[str, object]).get("mcpServers", {})
        entries = msgspec.convert(servers, dict[str, object])
    except json.JSONDecodeError as error:
        raise SetupError(f"{path}, line {error.lineno}: {error.msg}. Correct the JSON and start again.") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        shape = '{"mcpServers": {"NAME": {…}}}'
        raise SetupError(f"{path}, line {line_of(text, 'mcpServers')}: {error}. Write it as {shape}.") from error
    for name, values in entries.items():
        server_config(values, f"{path}, line {line_of(text, 'mcpServers', name)}, server {name}")
    return {name: values for name, values in entries.items() if isinstance(values, dict)}
