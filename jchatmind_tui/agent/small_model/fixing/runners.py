"""Finding the command that runs a project's tests. Each stops at the first failure, where its runner can."""

import os
import re
import shlex
from pathlib import Path

from jchatmind_tui.agent.small_model.sources import Source

_PYTEST = "-m pytest -x -q --tb=short"
_UNITTEST = "-m unittest -f"
_PYTEST_FUNCTION = re.compile(r"^\s*(async )?def test", re.MULTILINE)
_PYTEST_FILES = ("pytest.ini", "conftest.py", "tests/conftest.py", ".pytest_cache", ".venv/bin/pytest")
_COMMANDS_BY_FILE = {"package.json": "npm test", "go.mod": "go test -failfast ./...", "Cargo.toml": "cargo test -q"}


def command_for(root: Path, test: Source | None) -> str:
    """The command that runs one test file, or all the tests. Empty if no runner is known."""
    python = next((name for name in (".venv/bin/python", "venv/bin/python") if os.path.exists(root / name)), "python3")
    has_pytest = any(os.path.exists(root / name) for name in _PYTEST_FILES)
    if test and test.name.endswith(".py"):
        if "unittest" in test.text and not has_pytest:
            return f"{python} {_UNITTEST} {_as_argument(test.name)}"
        if _PYTEST_FUNCTION.search(test.text):
            return f"{python} {_PYTEST} {_as_argument(test.name)}"
        return f"{python} {_as_argument(test.name)}"
    if command := next((command for name, command in _COMMANDS_BY_FILE.items() if os.path.exists(root / name)), ""):
        return command
    if test:
        return f"node --test {_as_argument(test.name)}" if test.name.endswith((".js", ".mjs", ".cjs")) else ""
    if any(root.glob("test*.py")) or any(root.glob("test*/test*.py")):
        return f"{python} {_PYTEST if has_pytest else _UNITTEST}"
    return ""


def _as_argument(name: str) -> str:
    return shlex.quote(f"./{name}" if name.startswith("-") else name)
