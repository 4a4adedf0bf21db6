"""Ruling out files that cannot match, in other processes: ripgrep, and two small programs of our own.

Each program prints the files that it rules out. So one that fails makes a search slower, and never loses a match.
"""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import regex

from jchatmind_tui.tools.search.files import FileGroup
from jchatmind_tui.tools.search.needles import NOTED_TEXTS, Needles, needles_for
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.files import Workspace
from jchatmind_tui.workspace.shell.programs import command_for, loader_variables

# Up to this many files are searched sooner than a process that knows `regex` has started.
_FEW_FILES = 200
_RIPGREP_OPTIONS = (
    *("--no-config", "--no-ignore", "--hidden", "--max-depth=1"),
    *("--threads=1", "--no-mmap", "--encoding=none", "--files-without-match", "--null"),
)


class Prefilter:
    """Rules out the files in which none of the expressions can match. Several threads may use it at once."""

    def __init__(self, workspace: Workspace, expressions: Sequence[regex.Pattern[str]], deadline: float) -> None:
        self._encoding = workspace.encoding
        self._expressions = expressions
        self._deadline = deadline
        self._needles = needles_for(expressions, workspace.encoding)
        self._ripgrep = find_ripgrep(workspace.boundary)

    def candidates(self, batch: list[FileGroup]) -> list[str]:
        """The files that may match or may need a note, in order. Raises `TimeoutError` at the deadline."""
        ruled_out = self._without_needles(self._needles, batch) if self._needles else set()
        remaining = [path for group in batch for path in group.paths if path not in ruled_out]
        if len(remaining) <= _FEW_FILES:
            return remaining
        ruled_out = self._without_match([path for path in _readable_paths(batch) if path not in ruled_out])
        return [path for path in remaining if path not in ruled_out]

    def _without_needles(self, needles: Needles, batch: list[FileGroup]) -> set[str]:
        # Our program also takes over from a ripgrep that does not work.
        if self._ripgrep and (ruled_out := self._ask_ripgrep(self._ripgrep, needles, batch)) is not None:
            return ruled_out
        lists = [" ".join(needle.hex() for needle in each) for each in (needles.exact, needles.any_case)]
        return self._run([*command_for("without_bytes"), *lists], _readable_paths(batch)) or set()

    def _ask_ripgrep(self, program: str, needles: Needles, batch: list[FileGroup]) -> set[str] | None:
        folders = [group.whole_folder for group in batch if group.whole_folder]
        files = _readable_paths(group for group in batch if not group.whole_folder)
        command = [program, *_RIPGREP_OPTIONS]
        # In a folder ripgrep passes over binary files by itself, and a needle of one byte would slow it down.
        for_folders = needles._replace(exact=needles.exact - {b"\0"})
        in_folders = self._run([*command, _regexp_option(for_folders), "--"], folders)
        among_files = self._run([*command, "--text", _regexp_option(needles), "--"], files)
        return None if in_folders is None or among_files is None else in_folders | among_files

    def _without_match(self, paths: list[str]) -> set[str]:
        task = {
            "expressions": [(expression.pattern, expression.flags) for expression in self._expressions],
            "texts": NOTED_TEXTS,
            "encoding": self._encoding or "utf-8",
            "library": str(Path(regex.__file__).parents[1]),
        }
        return self._run([*command_for("without_match"), json.dumps(task)], paths) or set()

    def _run(self, command: list[str], paths: list[str]) -> set[str] | None:
        """The paths that the command prints when it is given these, or None if it fails."""
        if not paths:
            return set()
        seconds_left = self._deadline - time.monotonic()
        try:
            result = subprocess.run(
                command + paths, input=b"", capture_output=True, env=loader_variables(), timeout=seconds_left
            )
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        except OSError:
            return None
        # ripgrep also exits with 1 when all is well.
        if result.returncode not in (0, 1) or (result.returncode and result.stderr):
            return None
        return set(os.fsdecode(result.stdout).split("\0")[:-1])


def find_ripgrep(boundary: Boundary) -> str | None:
    """The path of ripgrep. Never one inside the project, which a command could have planted."""
    for folder in filter(os.path.isabs, os.get_exec_path()):
        if program := shutil.which("rg", path=folder):
            places = (folder, os.path.realpath(folder), os.path.realpath(program))
            if not any(boundary.contains(Path(place)) for place in places):
                return program
    return None


def _readable_paths(groups: Iterable[FileGroup]) -> list[str]:
    """The paths that programs may read. None reads a secret, so the note on one says nothing of what it holds."""
    return [path for group in groups for path in group.paths if path not in group.secrets]


def _regexp_option(needles: Needles) -> str:
    """The needles as an option of ripgrep. Every byte is escaped, so no text of a pattern reaches it as syntax."""

    def escaped(needle: bytes) -> str:
        return "".join(f"\\x{byte:02x}" for byte in needle)

    alternatives = [escaped(needle) for needle in sorted(needles.exact)]
    alternatives += [f"(?i:{escaped(needle)})" for needle in sorted(needles.any_case)]
    return f"--regexp=(?-u:{'|'.join(alternatives)})"
