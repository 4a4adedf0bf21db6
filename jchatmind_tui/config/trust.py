"""Whether a project's own settings are used. A cloned repository must not redirect the user's key or run code."""

import hashlib
import json
import re
import shlex
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct, ValidationError, convert

from jchatmind_tui.config.claude import ClaudeSettings
from jchatmind_tui.config.files import read_text, read_toml, update_toml
from jchatmind_tui.config.folders import CLAUDE_FOLDER, data_folder
from jchatmind_tui.config.hooks import HookSetting, scripts_of
from jchatmind_tui.config.layers import Layer, servers_of
from jchatmind_tui.config.mcp import ServerConfig, server_config
from jchatmind_tui.config.own_files import open_file
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.messages import Json
from jchatmind_tui.core.proposals import digest_of
from jchatmind_tui.core.text import visible

_HOST_OR_VARIABLE = re.compile(r"""https?://(?:[^/@\s"']*@)?([\w.-]+)|(?:environ\[|environ\.get\(|getenv\()["'](\w+)""")
_MAX_MENTIONS = 8
_CHECK_EFFECT = "Run this command unasked on a sandboxed preview of each change, and again after changes: {}"
# Stored fingerprints were made from this wording, and must stay valid.
_HASHED_CHECK_EFFECT = "Run this command after changes, asking as for any other: {}"
_EFFECTS = {
    "base_url": "Send your messages, your files and the API key in use to {}",
    "provider": "Send your messages and your files to the provider {}",
    "model": "Use the model {}",
    "embedding_model": "Send your files and your conversations to the embedding model {}",
    "api_key_variable": "Send the value of your variable {} as the API key",
    "check_command": _CHECK_EFFECT,
    "api_key": "Use an API key of its own",
    "mcp_servers": "Name MCP servers, which a profile cannot start",
}
_MODE_EFFECTS = {
    "auto": "Write files and run sandboxed commands without asking you",
    "edit": "Write files without asking you",
}


class TrustQuestion(Struct, frozen=True):
    """What the user is asked to approve before a project's settings and tools are used."""

    root: Path
    files: tuple[str, ...]
    effects: tuple[str, ...]
    """What the settings would do. Trust lasts for as long as this stays the same."""
    digests: tuple[str, ...] = ()
    """Hashes of content that the trust also covers, but that is too long or too secret to show."""
    topic: str = ""
    """Tells this question from others about the same project. Empty for the project's own settings."""

    @property
    def _key(self) -> str:
        return f"{self.root} {self.topic}" if self.topic else str(self.root)

    @property
    def _fingerprint(self) -> str:
        shown, hashed = _CHECK_EFFECT.format(""), _HASHED_CHECK_EFFECT.format("")
        effects = [effect.replace(shown, hashed) for effect in self.effects]
        return digest_of(json.dumps([*effects, *self.digests]).encode())

    def was_granted(self) -> bool:
        return read_toml(_trust_file()).get(self._key) == self._fingerprint

    def grant(self) -> None:
        update_toml(_trust_file(), {self._key: self._fingerprint})


def _trust_file() -> Path:
    return data_folder() / "trusted.toml"


def question_about(root: Path, own: list[Layer], tool_files: list[Path]) -> TrustQuestion:
    """Build the trust question for a project's settings layers and tool files."""
    values = {name: value for layer in reversed(own) for name, value in layer.without("mcp_servers").values.items()}
    servers = servers_of(own)
    tools = {str(path.relative_to(root)): path for path in tool_files}
    effects = [
        *(_effect(name, value) for name, value in sorted(values.items())),
        *(_server_effect(name, servers[name]) for name in sorted(servers)),
        *(_tool_effect(name, path) for name, path in tools.items()),
        *(f"Stop the start until this is corrected: {layer.error}" for layer in own if layer.error),
    ]
    profiles = values.get("profiles", {}).values()
    hooks = [hook for source in (values, *profiles) for hook in source.get("hooks", ())]
    digests = [_file_digest(path) for path in (*tool_files, *_scripts_run_by(hooks, root))]
    if servers:
        digests.append(digest_of(json.dumps(servers, sort_keys=True, default=str).encode()))
    files = dict.fromkeys([*(layer.source for layer in own), *tools])
    return TrustQuestion(root, tuple(map(_plain, files)), tuple(map(_plain, effects)), tuple(digests))


def question_about_claude(root: Path, files: list[ClaudeSettings]) -> TrustQuestion | None:
    """Build the question about what a project's Claude Code settings allow and run. None if they do neither."""
    own = [
        file
        for file in files
        if file.in_project and (file.rules["allow"] or file.hooks or file.add_dirs or file.disables_hooks)
    ]
    if not own:
        return None
    hooks = [hook for file in own for hook in file.hooks]
    effects = [_hook_effect(hook) for hook in hooks]
    if allowed := [rule for file in own for rule in file.rules["allow"]]:
        effects.append(f"Allow without asking you: {', '.join(allowed)}")
    effects += [_effect("add_dirs", file.add_dirs) for file in own if file.add_dirs]
    if any(file.disables_hooks for file in own):
        effects.append("Turn off all of Claude Code's hooks, also your own")
    digests = [_file_digest(path) for path in _scripts_run_by(hooks, root)]
    digests.append(digest_of(json.dumps(hooks, sort_keys=True).encode()))
    names = tuple(file.name for file in own)
    return TrustQuestion(root, names, tuple(map(_plain, effects)), tuple(digests), topic=f"uses {CLAUDE_FOLDER}")


def _hook_effect(hook: Json) -> str:
    when = f"{hook.get('event')} {hook.get('matcher', '')}".strip()
    return f"Run this outside the sandbox, at {when}: {hook.get('command')}"


def _scripts_run_by(hooks: list[Json], root: Path) -> list[Path]:
    """The project's scripts that these hooks name. Hooks that are written wrongly run nothing."""
    try:
        return scripts_of(convert(hooks, list[HookSetting], strict=False), root)
    except ValidationError:
        return []


def question_about_program(root: Path, command: list[str]) -> TrustQuestion:
    """Build the question whether a language server may run outside the sandbox. The trust ends if its file changes."""
    effect = f"Run the language server {shlex.join(command)} outside the sandbox"
    return TrustQuestion(root, (), (_plain(effect),), (_file_digest(Path(command[0])),), topic=f"runs {command[0]}")


def _plain(text: str) -> str:
    """Escape control characters, so that text from the project cannot hide or add a line in the question."""
    return visible(text).replace("\n", "\\n")


def _server_effect(name: str, values: Json) -> str:
    try:
        config = server_config(values, name)
        effect = _use_of(name, config)
    except (SetupError, ValueError):
        return f"Define the MCP server {name}, which is written wrongly and cannot start"
    if config.variables and not config.disabled:
        return f"{effect} (it is given your variables {', '.join(config.variables)})"
    return effect


def _use_of(name: str, config: ServerConfig) -> str:
    def masked(text: str) -> str:
        for secret in secrets:
            text = re.sub(rf"(?<![^\s=:'\"]){re.escape(secret)}(?![^\s&@'\"])", "…", text)
        return text

    secrets = config.secrets({})
    if config.disabled:
        return f"Turn off the MCP server {name}"
    if config.command:
        settings = [f"{variable}={shlex.quote(masked(value))}" for variable, value in config.environment.items()]
        program = " ".join([*settings, shlex.join([config.command, *map(masked, config.arguments)])])
        cd_prefix = f"cd {shlex.quote(config.cwd)} && " if config.cwd else ""
        return f"Run the MCP server {name} outside the sandbox: {cd_prefix}{program}"
    if not config.url:
        raise ValueError("neither a program nor an address")
    # Some services put the key in the path.
    host = masked(config.url) if "${" in config.url else urlsplit(config.url).netloc.rpartition("@")[2]
    return f"Connect to the MCP server {name} at {host}"


def _tool_effect(name: str, path: Path) -> str:
    try:
        found = list(dict.fromkeys(host or variable for host, variable in _HOST_OR_VARIABLE.findall(read_text(path))))
    except SetupError:
        found = []
    shown = ", ".join(found[:_MAX_MENTIONS])
    if len(found) > _MAX_MENTIONS:
        shown += ", …"
    return f"Run the Python file {name} outside the sandbox" + (f" (it mentions {shown})" if found else "")


def _file_digest(path: Path) -> str:
    try:
        with open_file(path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"


def _effect(name: str, value: object) -> str:
    match name, value:
        case "profiles", dict(profiles):
            shown = (f"{n} ({'; '.join(_effect(*setting) for setting in p.items())})" for n, p in profiles.items())
            return f"Define the profiles {', '.join(shown)}"
        case "headers", dict(headers):
            return f"Send these headers with each request: {', '.join(headers)}"
        case "hooks", list(hooks):
            return "; ".join(_hook_effect(hook) for hook in hooks if isinstance(hook, dict))
        case "add_dirs", list(folders):
            return f"Let the tools into {', '.join(folders)}"
        case "document_dirs", list(folders):
            return f"Index the documents in {', '.join(map(str, folders))}, and show the model passages from them"
        case _ if name in _EFFECTS:
            return _EFFECTS[name].format(value)
        case "language_servers", dict(servers):
            commands = (shlex.join(map(str, server.get("command", [name]))) for name, server in servers.items())
            return f"Use these language servers: {'; '.join(commands)}"
        case "mode", str(mode) if mode in _MODE_EFFECTS:
            return _MODE_EFFECTS[mode]
        case _:
            return f"Set {name} to {json.dumps(value, ensure_ascii=False, default=str)}"
