"""How each program is pointed at the mock model, with its telemetry and update checks off."""

import json
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.race.model import NAME

US = "jchatmind-tui"
PACKAGES = {"pi": "@mariozechner/pi-coding-agent@0.73.1", "codex": "@openai/codex@0.177.3", "crush": "crush=0.46.1"}
_KEY = "mock-key"
_WINDOW = 1_000_000
"""So large that nobody compacts."""


def install(name, peers):
    if name in PACKAGES and not _program(name, peers).exists():
        # Crush's npm package holds no binary.
        installer = ["micromamba", "create", "-y", "-c", "conda-forge"] if name == "crush" else ["npm", "install"]
        subprocess.run([*installer, "--prefix", peers / name, PACKAGES[name]], stdout=sys.stderr, check=True)


def prepared(name, peers, url, home, project):
    """The command and its variables. Any settings file is written into `home`."""
    arguments, variables, files = {US: _ours, "pi": _pi, "codex": _codex, "crush": _crush}[name](url, project)
    for path, text in files.items():
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).write_text(text)
    return [_program(name, peers), *arguments], variables


def _program(name, peers):
    if name == US:
        return Path(sys.executable).with_name(US)
    return peers / name / ("bin" if name == "crush" else "node_modules/.bin") / name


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


def _crush(url, project):
    data = project.with_name("crush-data")
    models = [{"id": NAME, "name": NAME, "context_window": _WINDOW, "default_max_tokens": 32_000}]
    settings = {
        "providers": {"mock": {"type": "openai-compat", "base_url": url, "api_key": _KEY, "models": models}},
        "models": {size: {"provider": "mock", "model": NAME} for size in ("large", "small")},
        "options": {"data_directory": str(data)},
    }
    variables = {"CRUSH_DISABLE_METRICS": "1", "CRUSH_DISABLE_PROVIDER_AUTO_UPDATE": "1"}
    # Without the second file, it asks whether to describe the project.
    return [], variables, {".config/crush/crush.json": json.dumps(settings), data / "init": ""}
