"""Finished runs, a JSON line each."""

from contextlib import suppress
from pathlib import Path

import msgspec

from jchatmind_tui.config.folders import data_folder
from jchatmind_tui.evals.trial import Score


class Run(msgspec.Struct, frozen=True):
    """One finished evaluation run, with the score of each task."""

    time: float
    suite: str
    """The folder, or empty for the shipped tasks."""
    model: str
    version: str
    scores: list[Score]


def history_path() -> Path:
    return data_folder() / "evals.jsonl"


def keep(run: Run) -> None:
    """Append a run to the history file."""
    with history_path().open("ab") as file:
        # The line feed comes first, so that a line which a crash cut short cannot spoil this one.
        file.write(b"\n" + msgspec.json.encode(run))


def runs_of(suite: str) -> list[Run]:
    """The stored runs of one suite, oldest first. Damaged lines are skipped."""
    runs = []
    for line in history_path().read_bytes().splitlines() if history_path().exists() else ():
        with suppress(msgspec.DecodeError, UnicodeError):
            runs.append(msgspec.json.decode(line, type=Run))
    return [run for run in runs if run.suite == suite]
