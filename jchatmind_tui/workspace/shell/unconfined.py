"""The environment of a command that runs outside the sandbox."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from jchatmind_tui.core.shell_syntax import visible_commands
from jchatmind_tui.workspace.listing import entries_of
from jchatmind_tui.workspace.shell.toolchains import project_environment
from jchatmind_tui.workspace.shell.variables import with_first_on_path

_PYTHON_TOOL = re.compile(r"(python|pip)[\d.]*|pytest|mypy|ruff|black|flake8|pylint|tox|nox|coverage|flask|uvicorn")


def unconfined_environment(root: Path, command: str, shims: Path) -> Mapping[str, str]:
    """The user's variables, with the same Python as in the sandbox. `shims` is an empty folder for this to fill.

    The virtual environment is not put on PATH, since a sandboxed command could have planted a `git` in it. Only
    Python's own tools come from it, and any program that the command names and the user's PATH lacks.
    """
    environment = project_environment(root)
    if not environment or "VIRTUAL_ENV" in os.environ:
        return os.environ
    users_path = os.environ.get("PATH", os.defpath)
    named = {words[0] for words in visible_commands(command)}
    for program in entries_of(str(environment / "bin")):
        if _PYTHON_TOOL.fullmatch(program.name) or (program.name in named and not shutil.which(program.name)):
            path = f"{environment}/bin:{users_path}"
            _write_shim(shims / program.name, [f"VIRTUAL_ENV={environment}", f"PATH={path}"], program.path)
    # Git runs hooks unasked, so it gets the user's own PATH back.
    if git := shutil.which("git"):
        _write_shim(shims / "git", [f"PATH={users_path}"], git)
    return with_first_on_path(os.environ, shims)


def _write_shim(shim: Path, assignments: list[str], program: str) -> None:
    shim.write_bytes(os.fsencode(f'#!/bin/sh\nexport {shlex.join(assignments)}\nexec {shlex.quote(program)} "$@"\n'))
    shim.chmod(0o700)
