"""Putting language servers where the program looks for them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from jchatmind_tui.config.settings import LanguageServerSetting
from jchatmind_tui.diagnostics.catalogue import Catalogue

_FAKE = Path(__file__).parents[1] / "diagnostics" / "fake_server.py"


def install_fake(project, manner="pulls", name="fake", place="node_modules/.bin"):
    """Put a fake server into the project, as the program `name`."""
    program = project / place / name
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_text(
        f"#!{os.path.realpath(sys.executable)}\nimport sys; sys.argv[1:] = [{manner!r}]\n{_FAKE.read_text()}"
    )
    program.chmod(0o755)
    return program


def for_text_files():
    """The settings that give `.txt` files to the program `fake`."""
    return {"language_servers": {"fake": LanguageServerSetting(extensions=("txt",))}}


def only_real(name, monkeypatch):
    """The settings that leave one real server on. Those that the test dependencies bring must be there."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    specs = Catalogue(Path(), {}).specs
    program = shutil.which(specs[name].command[0])
    # rustup has a rust-analyzer on PATH even where it is not installed.
    if not program or (
        name == "rust-analyzer" and subprocess.run([program, "--version"], capture_output=True).returncode
    ):
        assert name not in ("ruff", "ty")
        pytest.skip(f"needs {name} on PATH")
    return {"language_servers": {other: LanguageServerSetting(disabled=True) for other in specs if other != name}}
