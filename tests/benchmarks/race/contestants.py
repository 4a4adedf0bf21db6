"""How each program is pointed at the mock model, with its telemetry and update checks off."""

import json
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.race.model import NAME

US = "jchatmind-tui"
PACKAGES = {"pi": "@mariozechner/pi-coding-agent@0.73.1", "codex": "@openai/codex@0.177.3"}
_KEY = "mock-key"
_WINDOW = 1_000_000
"""So large that nobody compacts."""


def install(name, peers):
    if name in PACKAGES and not _program(name, peers).exists():
        subprocess.run(["npm", "install", "--prefix", peers / name, PACKAGES[name]], stdout=sys.stderr, check=True)


def prepared(name, peers, url, home, project):
    """The command and its variables. Any settings file is written into `home`."""
    arguments, variables, files = {US: _ours, "pi": _pi, "codex": _codex}[name](url, project)
    for path, text in files.items():
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).write_text(text)
    return [_program(name, peers), *arguments], variables


def _program(name, peers):
    return Path(sys.executable).with_name(US) if name == US else peers / name / "node_modules/.bin" / name


def _ours(url, _):
    return [], {"JCHAT_API_BASE": url, "JCHAT_MODEL": NAME, "JCHAT_API_KEY": _KEY}, {}


def _pi(url, _):
    models = [{"id": NAME, "contextWindow": _WINDOW}]
    providers = {"mock": {"baseUrl": url, "api": "openai-completions", "apiKey": _KEY, "models": models}}
    variables = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}
    files = {".pi/agent/models.json": json.dumps({"providers": providers})}
    return ["--provider", "mock", "--model", NAME], variables, files


def _codex(url, project):
    settings = f"""
        model = "{NAME}"
        model_provider = "mock"
        model_context_window = {_WINDOW}
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        features = {{ plugins = false, apps = false }}
        model_providers.mock = {{ name = "mock", base_url = "{url}", env_key = "MOCK_KEY", wire_api = "responses" }}
        projects."{project}".trust_level = "trusted"
    """
    return [], {"MOCK_KEY": _KEY}, {".codex/config.toml": settings}
