"""What the JSON of a notebook must hold, in version 4 of the format."""

import json
from typing import Any, Literal

import msgspec

from jchatmind_tui.core.messages import Json

Source = str | list[str]


class _Output(msgspec.Struct):
    output_type: Literal["stream", "display_data", "execute_result", "error"]


class _Cell(msgspec.Struct, tag_field="cell_type", forbid_unknown_fields=True, kw_only=True):
    source: Source
    metadata: Json
    id: str = ""


class _CodeCell(_Cell, tag="code"):
    outputs: list[_Output]
    execution_count: int | None


class _MarkdownCell(_Cell, tag="markdown"):
    attachments: Json = {}


class _RawCell(_MarkdownCell, tag="raw"):
    pass


class _ValidNotebook(msgspec.Struct):
    cells: list[_CodeCell | _MarkdownCell | _RawCell]
    metadata: Json
    nbformat: Literal[4]
    nbformat_minor: int


class Cell(msgspec.Struct):
    """The parts of a cell that are needed to show it."""

    cell_type: Literal["code", "markdown", "raw"]
    source: Source
    outputs: list[Json] = []
    id: Any = None


class Contents(msgspec.Struct):
    """The parts of a notebook that are needed to show it. It may still lack others."""

    cells: list[Cell]
    nbformat_minor: int = 0


def contents_of(text: str) -> Contents:
    """Raises `ValueError` or `RecursionError` if the text cannot be shown as cells."""
    return msgspec.convert(json.loads(text), Contents)


def problem_in(text: str) -> str:
    """Why a text is not a valid notebook. Empty if it is one."""
    try:
        msgspec.convert(json.loads(text), _ValidNotebook)
    except (ValueError, RecursionError) as error:
        return str(error)
    return ""


def joined(text: object) -> str:
    """A text that the format stores either whole or as a list of lines."""
    return "".join(map(str, text)) if isinstance(text, list) else str(text)
