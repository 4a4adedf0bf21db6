"""Telling the errors that a change causes from those that the file had before."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from jchatmind_tui.core.diff import counterparts
from jchatmind_tui.core.findings import Diagnostic
from jchatmind_tui.diagnostics.unwritten_modules import without_false_errors
from jchatmind_tui.workspace.review import FileReview
from jchatmind_tui.workspace.textfile import lines_of

# As in "first defined on line 12", which changes when lines are added above.
_LINE_NUMBER = re.compile(r"(?<=line )\d+|(?<=:)\d+")

AskServer = Callable[[Mapping[Path, str]], Awaitable[dict[Path, list[Diagnostic]]]]
"""Takes the texts of some files, and returns the errors in each."""


async def errors_caused(files: Sequence[FileReview], ask: AskServer) -> list[Diagnostic]:
    """The errors that some changes cause. The old texts are asked about only if the new ones have errors."""
    written = [file for file in files if file.change.after]
    # The protocol cannot hide a file that is still on the disk, so one that goes is given as empty.
    gone = [file.moved_from or file.change for file in files if file.moved_from or not file.change.after]
    new_texts = {file.change.path: file.text for file in written}
    after = await ask(new_texts | {change.path: "" for change in gone})
    if not any(after[path] for path in new_texts):
        return []
    old_texts = {file.origin.path: "".join(file.old) for file in files if file.before}
    before = await ask(old_texts)

    def compare() -> list[Diagnostic]:
        errors = []
        for file in written:
            old_path, path = file.origin.path, file.change.path
            found = new_errors(old_texts.get(old_path, ""), before.get(old_path, []), new_texts[path], after[path])
            errors += [replace(one, file=file.change.name) for one in without_false_errors(found, file, written)]
        return errors

    return await asyncio.to_thread(compare)


def new_errors(old_text: str, old: Sequence[Diagnostic], new_text: str, new: Sequence[Diagnostic]) -> list[Diagnostic]:
    """The errors of `new` that `old` lacks. An old error may have moved, but it stands for only one new one."""
    old_lines = counterparts(lines_of(old_text), lines_of(new_text))
    in_place = Counter((_identity(error), error.line - 1) for error in old)
    elsewhere = []
    for error in new:
        key = _identity(error), old_lines[error.line - 1] if error.line <= len(old_lines) else -1
        if in_place[key]:
            in_place[key] -= 1
        else:
            elsewhere.append(error)

    moved = Counter(identity for identity, _ in in_place.elements())
    caused = []
    for error in elsewhere:
        if moved[_identity(error)]:
            moved[_identity(error)] -= 1
        else:
            caused.append(error)
    return caused


def _identity(error: Diagnostic) -> tuple[str, str]:
    return error.code, _LINE_NUMBER.sub("", error.message)
