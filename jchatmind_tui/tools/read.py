"""read_file."""

import io
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from jchatmind_tui.config.own_files import open_file, read_bytes
from jchatmind_tui.core.decoding import encoding_of
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.images import is_image_name
from jchatmind_tui.core.messages import ToolExample
from jchatmind_tui.core.proposals import FileView, SecretRead, ToolOutput, digest_of
from jchatmind_tui.core.text import counted
from jchatmind_tui.tools.definition import tool
from jchatmind_tui.tools.images import read_image
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.notebooks import reading_note
from jchatmind_tui.workspace.boundary import OutsideError, holds_private_key
from jchatmind_tui.workspace.files import TooLargeError, Workspace
from jchatmind_tui.workspace.notebooks.notebook import Notebook, as_cells
from jchatmind_tui.workspace.notebooks.outputs import OUTPUT_MARK
from jchatmind_tui.workspace.textfile import BinaryFileError, TextFile, lines_of

MAX_LINES = 2000
EXAMPLE_PATH = "main.py"
"""The path in the sample call. A small model copies it when it has no idea of a file."""
_SAMPLE_BYTES = 64 << 10
_MAX_STREAMED_LINE = 1 << 20


@tool(
    kind="read",
    aliases=(
        "read open open_file cat view view_file get_file read_text_file show_file file_read 读取文件 "
        "view_image read_image"
    ),
    file_argument="file_path",
    example=ToolExample("I must see the file first.", {"file_path": EXAMPLE_PATH}),
)
def read_file(
    workspace: Workspace,
    limits: ToolLimits,
    /,
    file_path: str,
    offset: int = 1,
    limit: int = MAX_LINES,
) -> ToolOutput | SecretRead:
    """Read a file or an image, or `limit` lines from line `offset`."""
    path, name = _located(workspace, file_path)
    is_named_as_secret = any(map(workspace.boundary.is_secret, (path, Path(file_path))))
    if is_image_name(name) and path.is_file():
        picture = read_image(path, name)
        return SecretRead(name, picture) if is_named_as_secret else picture
    first = max(offset, 1)
    count = min(limit, MAX_LINES) if limit > 0 else MAX_LINES
    try:
        file = TextFile(name, workspace.existing(path).data, workspace.encoding_for(path))
    except TooLargeError:
        lines = streamed_lines(path, workspace.encoding, time.monotonic() + limits.search_seconds)
        shown, _ = _page(islice(lines, first - 1, first - 1 + count), first, limits)
        if not shown:
            raise ToolError(f"{name} ends before line {first}. Use a smaller offset.") from None
        rest = f"[{name} is {path.stat().st_size >> 20} MB. Go on with offset={first + len(shown)}, or use search.]"
        output = ToolOutput("\n".join([*shown, rest]), counted(len(shown), "line"))
        text = ""
    else:
        file = as_cells(file)
        output = _output(file, first, count, limits)
        text = file.text + output.text.replace(OUTPUT_MARK, "") if isinstance(file, Notebook) else file.text
    return SecretRead(name, output) if is_named_as_secret or holds_private_key(text) else output


def _located(workspace: Workspace, written: str) -> tuple[Path, str]:
    """The real path and the name of a file in the project, or of one that a sandboxed command left in /tmp."""
    try:
        path = workspace.locate(written)
    except OutsideError:
        if temporary := workspace.temporary_file(written):
            return temporary, written
        raise
    return path, workspace.boundary.name(path)


def streamed_lines(path: Path, setting: str, deadline: float) -> Iterator[str]:
    """The lines of a file too large to hold, each cut to a megabyte. Raises `TimeoutError` at the deadline."""
    sample = read_bytes(path, _SAMPLE_BYTES)
    encoding = encoding_of(sample, setting)
    if "\0" in sample.decode(encoding, "replace"):
        raise BinaryFileError(path.name, path.stat().st_size)
    with io.TextIOWrapper(open_file(path), encoding, errors="replace") as file:
        at_start = True
        while piece := file.readline(_MAX_STREAMED_LINE):
            if at_start:
                yield piece.removeprefix("\ufeff")
            at_start = piece.endswith("\n")
            if time.monotonic() > deadline:
                raise TimeoutError(f"{path.name} is too large to read that far")


def _output(file: TextFile, first: int, count: int, limits: ToolLimits) -> ToolOutput:
    lines = lines_of(file.text)
    if first > max(len(lines), 1):
        raise ToolError(f"{file.name} has only {counted(len(lines), 'line')}. Use a smaller offset.")
    if isinstance(file, Notebook):
        # Outputs have no line numbers, so each goes with the last line of its cell.
        for number, outputs in file.outputs_by_line().items():
            lines[number - 1] += "\n".join(outputs)[: limits.characters // 2]
    shown, clipped = _page(lines[first - 1 : first - 1 + count], first, limits)
    last = first + len(shown) - 1
    view = None if clipped else FileView(file.name, digest_of(file.data), first=first, last=last, total=len(lines))
    if last < len(lines):
        shown.append(f"[Lines {first}-{last} of {len(lines)}. Go on with offset={last + 1}, or use search.]")
    if shown and file.encoding_label:
        shown.append(f"[Read as {file.encoding_label}.]")
    if file.data and (note := reading_note(file)):
        shown.append(note)
    whole = first == 1 and last == len(lines)
    summary = counted(len(lines), "line") if whole else f"lines {first}–{last} of {len(lines):,}"
    return ToolOutput("\n".join(shown) or f"{file.name} is empty.", summary, view)


def _page(lines: Iterable[str], first: int, limits: ToolLimits) -> tuple[list[str], bool]:
    """The whole lines that fit the output limit, and False. If not even one fits, its start, and True."""
    shown: list[str] = []
    budget = limits.characters
    for number, line in enumerate(lines, first):
        numbered = (f"{number}|" if limits.line_numbers else "") + line.removesuffix("\n")
        if len(numbered) > budget and not shown:
            return [f"{numbered[:budget]} [The line goes on. search shows the text around a match in it.]"], True
        if len(numbered) > budget:
            break
        budget -= len(numbered) + 1
        shown.append(numbered)
    return shown, False
