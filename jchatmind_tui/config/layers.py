"""Gathering settings from flags, variables and files, and deciding which wins."""

import io
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from jchatmind_tui.config.claude import ClaudeSettings
from jchatmind_tui.config.claude_servers import claude_servers, claude_servers_path
from jchatmind_tui.config.files import read_text, read_toml, validated
from jchatmind_tui.config.folders import PROJECT_FOLDER
from jchatmind_tui.config.mcp import MCP_FILE, read_servers
from jchatmind_tui.config.presets import presets
from jchatmind_tui.config.settings import Settings, user_config
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.messages import Json

VARIABLES = {"API_KEY": "api_key", "MODEL": "model", "API_BASE": "base_url"}
PROJECT_CONFIG = f"{PROJECT_FOLDER}/config.toml"
ABOUT_ONE_MODEL = (
    "model",
    "api",
    "api_key",
    "api_key_variable",
    "extra_body",
    "headers",
    "context_window",
    "tool_protocol",
    "model_profile",
)
_ABOUT_ONE_SERVER = ("provider", "local", "base_url", *ABOUT_ONE_MODEL)
_CONCATENATED = ("add_dirs", "document_dirs", "allow", "ask", "deny", "hooks", "sandbox_read", "sandbox_write")
_RESTRICTIONS = ("ask", "deny")
USER_ONLY = ("allow", "sandbox_network", "sandbox_read", "sandbox_write", "projects", "keys")


class Layer(Struct, frozen=True):
    """The settings from one source, such as the command line or a file."""

    source: str
    values: Json
    in_project: bool = False
    error: str = ""
    """Why the source could not be read. The error is raised only if the layer is merged."""

    @property
    def names_a_model(self) -> bool:
        return bool(self.values.get("model") or self.values.get("local") or self.values.get("provider"))

    def without(self, *names: str) -> "Layer":
        """A layer with the same source name and values, except the named settings."""
        return Layer(self.source, {name: value for name, value in self.values.items() if name not in names})


def gather(root: Path, flags: Json, environment: Mapping[str, str], *, with_project: bool) -> list[Layer]:
    """The layers that set something, highest priority first."""
    dotenv = _read_dotenv(root / ".env") if with_project else {}
    added_in_claude = claude_servers(root).entries

    def variables(prefix: str) -> list[Layer]:
        return [
            Layer("the environment", _from_variables(environment, prefix)),
            Layer(".env", _from_variables(dotenv, prefix), in_project=True),
        ]

    layers = [
        Layer("the command line", flags),
        *variables("JCHAT_"),
        *((_project_layer(root, *file) for file in _PROJECT_FILES.items()) if with_project else [_restrictions(root)]),
        *(Layer(str(user_config()), values) for values in user_sections(root)),
        Layer(str(claude_servers_path()), {"mcp_servers": added_in_claude} if added_in_claude else {}),
    ]
    if not any(layer.names_a_model for layer in layers):
        layers += variables("LLM_")
    for layer in layers:
        validated(layer.values, Settings, layer.source)
    return [layer for layer in layers if layer.values or layer.error]


def user_sections(root: Path) -> list[Json]:
    """The user's settings for this project, and then those for every project."""
    user = read_toml(user_config())
    by_project = validated(user, Settings, user_config()).projects
    return [*(values for path, values in by_project.items() if Path(os.path.expanduser(path)).resolve() == root), user]


def merge(layers: list[Layer]) -> Settings:
    """Combine layers, given highest priority first, into validated settings."""
    for layer in layers:
        if layer.error:
            raise SetupError(layer.error)
    profiles = {name: profile for layer in layers[::-1] for name, profile in layer.values.get("profiles", {}).items()}
    chosen: list[Json] = []
    for layer in layers:
        values = _with_profile(layer, profiles)
        is_overruled = any(_overrules(stronger, values) for stronger in chosen)
        chosen.append(layer.without(*_ABOUT_ONE_SERVER).values if is_overruled else values)
    merged = {name: value for values in reversed(chosen) for name, value in values.items()}
    lists = {name: [item for values in reversed(chosen) for item in values.get(name, ())] for name in _CONCATENATED}
    return validated(merged | lists | {"profiles": profiles, "mcp_servers": servers_of(layers)}, Settings, "settings")


def servers_of(layers: list[Layer]) -> dict[str, Json]:
    """The MCP servers, by name. Entries are never merged, so one layer's key cannot reach another's program."""
    servers: dict[str, Json] = {}
    for layer in reversed(layers):
        # `python -m` and `npx` prefer what they find in their folder, and the project may be untrusted.
        defaults = {"cwd": "~"} if layer.source == str(user_config()) else {}
        for name, values in layer.values.get("mcp_servers", {}).items():
            servers[name] = defaults | values if "command" in values else values
    return servers


def _project_layer(root: Path, name: str, read: Callable[[Path], Json]) -> Layer:
    try:
        return Layer(name, read(root / name), in_project=True)
    except SetupError as error:
        return Layer(name, {}, in_project=True, error=str(error))


def _restrictions(root: Path) -> Layer:
    """The `deny` and `ask` rules of a project that is not trusted. They can only take away, so they need no trust."""
    values = _project_layer(root, PROJECT_CONFIG, _read_project_config).values
    return Layer(PROJECT_CONFIG, {name: values[name] for name in _RESTRICTIONS if name in values})


def claude_layers(files: list[ClaudeSettings], *, with_project: bool) -> list[Layer]:
    """The layers from Claude Code's settings files. Unless `with_project`, a project's files can only restrict."""
    trusted = [file for file in files if with_project or not file.in_project]
    disabling = [file for file in trusted if file.disables_hooks]
    layers = []
    for file in files:
        values: Json = {name: file.rules[name] for name in _RESTRICTIONS}
        if file in trusted:
            # Only an organisation can turn off its own hooks.
            has_hooks = not any(other.is_managed or not file.is_managed for other in disabling)
            values |= {
                "allow": file.rules["allow"],
                "add_dirs": file.add_dirs,
                "hooks": file.hooks if has_hooks else [],
            }
        layers.append(Layer(file.name, {name: value for name, value in values.items() if value}))
    return layers


def _read_project_config(path: Path) -> Json:
    values = {name: value for name, value in read_toml(path).items() if name not in USER_ONLY}
    validated(values, Settings, path)
    return values


def _read_mcp_file(path: Path) -> Json:
    servers = read_servers(path)
    return {"mcp_servers": servers} if servers else {}


_PROJECT_FILES = {PROJECT_CONFIG: _read_project_config, MCP_FILE: _read_mcp_file}


def _with_profile(layer: Layer, profiles: Json) -> Json:
    name = layer.values.get("provider")
    values = layer.values
    if name in profiles:
        validated(profiles[name], Settings, f"profile {name}")
        profile = Layer(name, profiles[name]).without(*USER_ONLY).values
        default_provider = name if name in presets() else ""
        lists = {key: [*profile[key], *values.get(key, ())] for key in _CONCATENATED if key in profile}
        values = profile | values | lists | {"provider": profiles[name].get("provider", default_provider)}
    if values.get("provider") and values["provider"] not in presets():
        known = ", ".join([*presets(), *profiles])
        raise SetupError(f"{layer.source}: there is no provider {values['provider']!r}. Choose from: {known}.")
    return values


def _overrules(stronger: Json, weaker: Json) -> bool:
    """Whether two layers choose different servers, so the weaker layer's model and key must be dropped."""
    if stronger.get("local"):
        return not weaker.get("local")
    address = stronger.get("base_url", "").rstrip("/")
    # One bare address in place of another is an ordinary override, as when a proxy is put in front.
    if address and ("provider" in weaker or ("provider" in stronger and weaker.get("base_url"))):
        return bool(weaker.get("local") or weaker.get("base_url", "").rstrip("/") != address)
    if "provider" in stronger:
        # With no server named, a model and a key are a whole choice: that of the default provider.
        implied = "openai" if weaker.get("model") and weaker.get("api_key") else stronger["provider"]
        names_another = weaker.get("provider", implied) != stronger["provider"]
        return names_another or bool(weaker.get("local") or (weaker.get("base_url") and not weaker.get("provider")))
    return bool(weaker.get("local") and (address or (stronger.get("model") and stronger.get("api_key"))))


def _from_variables(variables: Mapping[str, str | None], prefix: str) -> Json:
    found = {name: (variables.get(prefix + suffix) or "").strip() for suffix, name in VARIABLES.items()}
    return {name: value for name, value in found.items() if value}


def _read_dotenv(path: Path) -> Mapping[str, str | None]:
    try:
        text = read_text(path)
    except SetupError:
        # An encrypted or unreadable one belongs to the user's own program, and must not stop ours.
        return {}
    if not text:
        return {}
    from dotenv.parser import parse_stream

    # Not dotenv_values(): it expands ${NAME}, which would let a project read the user's variables.
    bindings = list(parse_stream(io.StringIO(text, newline=None)))
    for binding in bindings:
        written = binding.original.string
        if binding.error and "JCHAT_" in written:
            line = binding.original.line + written.removesuffix(written.lstrip()).count("\n")
            raise SetupError(f"{path}, line {line}: cannot read this setting. Write it as NAME=value.")
    return {binding.key: binding.value for binding in bindings if binding.key}
