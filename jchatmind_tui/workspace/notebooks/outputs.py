"""A cell's outputs in a few lines, with no image data."""

import html
import json
import re

from jchatmind_tui.core.messages import Json
from jchatmind_tui.workspace.notebooks.structure import joined

OUTPUT_MARK = "[out] "
_LINES_AT_EACH_END = 8
_MAX_LINE_CHARACTERS = 200
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# What Python prints for an object that has no text of its own.
_PLACEHOLDER = re.compile(r"(<[\w.]+ (object|at 0x\w+|object at 0x\w+)>)?")
_END_OF_HTML_LINE = re.compile(r"<br\b[^<>]*>|</(?:tr|p|li|div|h\d)>", re.IGNORECASE)
_MARKUP = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<[/!a-z][^<>]*>", re.IGNORECASE | re.DOTALL)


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
        return _text_of_display(data)
    if output.get("output_type") == "error":
        traceback = output.get("traceback")
        if traceback and isinstance(traceback, list):
            return "\n".join(map(str, traceback))
        return f"{output.get('ename')}: {output.get('evalue')}"
    return joined(output.get("text", ""))


def _text_of_display(data: Json) -> str:
    """The most readable form of an output that has several, and a note that names the others."""
    plain = joined(data.get("text/plain", "")).rstrip("\n")
    kinds = ["text/markdown"]
    if _PLACEHOLDER.fullmatch(plain):
        kinds += "text/latex", "application/json", "text/html"
    forms = ((kind, _as_text(kind, data[kind])) for kind in kinds if kind in data)
    shown, text = next((form for form in forms if form[1]), ("text/plain", plain))
    left_out = [kind for kind in data if kind not in (shown, "text/plain")]
    if shown == "text/html":
        left_out.insert(0, "HTML tags")
    if not left_out:
        return text
    note = f"[{', '.join(left_out)} left out]"
    separator = " " if len(text) + len(note) < _MAX_LINE_CHARACTERS else "\n"
    return f"{text}{separator}{note}" if text else note


def _as_text(kind: str, value: object) -> str:
    if kind == "application/json":
        return json.dumps(value, ensure_ascii=False, indent=1)
    if kind != "text/html":
        return joined(value).strip("\n")
    # Not the converter for web pages, which needs a process of its own for each.
    marked = _END_OF_HTML_LINE.sub("\0", joined(value))
    lines = (" ".join(html.unescape(line).split()) for line in _MARKUP.sub(" ", marked).split("\0"))
    return "\n".join(filter(None, lines))


def _shortened(line: str) -> str:
    """A line as a terminal would leave it: without colours, and with only the last state of a progress bar."""
    line = _COLOUR.sub("", line.rstrip("\r").rpartition("\r")[2]).encode(errors="replace").decode()
    return line if len(line) <= _MAX_LINE_CHARACTERS else f"{line[:_MAX_LINE_CHARACTERS]}…"
