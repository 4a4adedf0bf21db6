"""A cell's outputs in a few lines, with no image data."""

import re

from jchatmind_tui.core.messages import Json
from jchatmind_tui.workspace.notebooks.structure import joined

OUTPUT_MARK = "[out] "
_LINES_AT_EACH_END = 8
_MAX_LINE_CHARACTERS = 200
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


def output_lines(outputs: list[Json]) -> list[str]:
    """The lines that show a cell's outputs, each after `OUTPUT_MARK`. The middle of a long one is left out."""
    lines = [line for output in outputs for line in _text_of(output).rstrip("\n").split("\n")]
    hidden = len(lines) - 2 * _LINES_AT_EACH_END
    if hidden > 1:
        lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END] = [f"[{hidden:,} lines left out]"]
    return [OUTPUT_MARK + _shortened(line) for line in lines]


def _text_of(output: Json) -> str:
    data = output.get("data")
    if isinstance(data, dict):
        text = joined(data.get("text/plain", "")).rstrip("\n")
        left_out = [kind for kind in data if kind.startswith("image/") or not text]
        return f"{text} [{', '.join(left_out)} left out]".lstrip() if left_out else text
    if output.get("output_type") == "error":
        traceback = output.get("traceback")
        if traceback and isinstance(traceback, list):
            return "\n".join(map(str, traceback))
        return f"{output.get('ename')}: {output.get('evalue')}"
    return joined(output.get("text", ""))


def _shortened(line: str) -> str:
    """A line as a terminal would leave it: without colours, and with only the last state of a progress bar."""
    line = _COLOUR.sub("", line.rstrip("\r").rpartition("\r")[2]).encode(errors="replace").decode()
    return line if len(line) <= _MAX_LINE_CHARACTERS else f"{line[:_MAX_LINE_CHARACTERS]}…"
