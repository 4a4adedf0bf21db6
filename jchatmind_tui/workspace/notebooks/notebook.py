"""A notebook's bytes as the text of its cells, and back."""

import contextlib
import json
import re
from collections.abc import Sequence
from functools import cached_property

from jchatmind_tui.core.diff import runs
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import Json
from jchatmind_tui.core.proposals import FileChange, digest_of
from jchatmind_tui.workspace.notebooks import is_notebook_name
from jchatmind_tui.workspace.notebooks.cell_text import MARKER, TextCell, check_markers, parse_cells
from jchatmind_tui.workspace.notebooks.json_text import JsonText, Span
from jchatmind_tui.workspace.notebooks.outputs import output_lines
from jchatmind_tui.workspace.notebooks.structure import contents_of, joined
from jchatmind_tui.workspace.textfile import Replacement, TextFile, lines_of

EMPTY_NOTEBOOK = b'{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'
_MINOR_VERSION_WITH_IDS = 5
_IMAGE_DATA = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{200,}")
_HIDDEN_DATA = re.compile(r"\[data \w{8} left out\]")


def as_cells(file: TextFile) -> TextFile:
    """The file as a `Notebook` if it is one that can be shown as cells, and otherwise as it is."""
    if not is_notebook_name(file.name):
        return file
    try:
        return Notebook(file)
    except (ValueError, RecursionError, ToolError):
        return file


def change_as_cells(change: FileChange) -> tuple["Notebook", str] | None:
    """The old notebook and the text of its new cells, if those say all that changes. Otherwise None."""
    if not change.after:
        return None
    versions = change.before.data if change.before else EMPTY_NOTEBOOK, change.after.data
    with contextlib.suppress(ToolError):
        old, new = (as_cells(TextFile(change.name, data, change.encoding)) for data in versions)
        if isinstance(old, Notebook) and isinstance(new, Notebook):
            text = "".join(cell.text for cell in old.cells_after(new))
            if old.rewritten(text) == new.data:
                return old, text
    return None


class Notebook(TextFile):
    """A notebook whose `text` is the markers and sources of its cells. Outputs stay with a cell's number."""

    def __init__(self, file: TextFile) -> None:
        """Raises `ValueError`, `RecursionError` or `ToolError` if the file cannot be shown as cells."""
        super().__init__(file.name, file.data, file.fixed_encoding)
        self.json_file = file
        self.contents = contents_of(file.text)
        self._hidden_data: dict[str, str] = {}
        self._sources = [TextFile(file.name, joined(cell.source).encode(), "utf-8") for cell in self.contents.cells]
        self.cells = [
            TextCell(number, cell.cell_type, _IMAGE_DATA.sub(self._hide, source.text))
            for number, (cell, source) in enumerate(zip(self.contents.cells, self._sources, strict=True), 1)
        ]
        if any(MARKER.search(cell.source) for cell in self.cells):
            raise ValueError("A line of a cell looks like a marker")
        self.text = "".join(cell.text for cell in self.cells)

    def outputs_by_line(self) -> dict[int, list[str]]:
        """The lines that show each cell's outputs, by the number of the cell's last line in `text`."""
        outputs = {}
        number = 0
        for cell, stored in zip(self.cells, self.contents.cells, strict=True):
            number += cell.text.count("\n")
            outputs[number] = output_lines(stored.outputs)
        return outputs

    def spliced(self, replacements: Sequence[Replacement]) -> bytes:
        """The notebook's bytes after a model's replacements in `text`. Raises `ToolError` for a wrong marker."""
        pieces: list[str] = []
        position = 0
        for start, end, new in replacements:
            pieces += self.text[position:start], new
            position = end
        text = "".join(pieces) + self.text[position:]
        check_markers(self.text, text)
        return self.rewritten(text)

    def rewritten(self, text: str) -> bytes:
        """The notebook's bytes with the cells of any `text`. A cell whose number or kind does not fit is new."""
        unused = {(cell.number, cell.kind) for cell in self.cells}
        ids = {str(cell.id) for cell in self.contents.cells}
        items = []
        for cell in parse_cells(text.replace("\r\n", "\n")):
            source = _HIDDEN_DATA.sub(lambda hidden: self._hidden_data.get(hidden[0], hidden[0]), cell.source)
            if (cell.number, cell.kind) in unused:
                unused.remove((cell.number, cell.kind))
                items.append(self._with_source(cell.number - 1, source))
            else:
                items.append(self._json.written(self._new_cell(cell.kind, source, ids), inside=self._array))
        before, after = self._json.text[: self._array.start], self._json.text[self._array.end :]
        return self.json_file.rewritten(before + self._json.with_items(self._array, items) + after)

    def cells_after(self, later: "Notebook") -> list[TextCell]:
        """The cells of a later version, each with the number that it has in this one, or with 0 if it is new."""
        old, new = self._identities, later._identities
        numbers = [0] * len(new)
        changed: list[int] = []
        for run in runs(self._fingerprints(), later._fingerprints()):
            if run.same:
                numbers[run.new_start : run.new_end] = range(run.old_start + 1, run.old_end + 1)
            else:
                changed += range(run.new_start, run.new_end)
        unused = sorted(set(range(1, len(old) + 1)) - set(numbers))
        for index in changed:
            if number := next((number for number in unused if old[number - 1] == new[index]), 0):
                unused.remove(number)
                numbers[index] = number
        return [cell._replace(number=number) for cell, number in zip(later.cells, numbers, strict=True)]

    @cached_property
    def _json(self) -> JsonText:
        return JsonText(self.json_file.text)

    @cached_property
    def _array(self) -> Span:
        """Where the list of cells is."""
        return self._json.member(self._json.text.index("{"), "cells")

    @cached_property
    def _spans(self) -> list[tuple[Span, Span]]:
        """Where each cell is, and where its source is."""
        return [(cell, self._json.member(cell.start, "source")) for cell in self._json.children(self._array.start)]

    @cached_property
    def _identities(self) -> list[str]:
        """For each cell, a digest of all of it but its source."""
        return [digest_of(self._cell_around(index, "").encode()) for index in range(len(self.cells))]

    def _fingerprints(self) -> list[str]:
        """For each cell, a text that is the same only for an equal cell."""
        return [identity + cell.source for identity, cell in zip(self._identities, self.cells, strict=True)]

    def _cell_around(self, index: int, source_json: str) -> str:
        """The JSON of a cell, with other JSON in place of its source."""
        cell, source = self._spans[index]
        return self._json.text[cell.start : source.start] + source_json + self._json.text[source.end : cell.end]

    def _with_source(self, index: int, text: str) -> str:
        """The JSON of a cell with this source. The lines that stay keep their spelling."""
        cell, span = self._spans[index]
        if text == self._sources[index].text:
            return self._json[cell]
        source = self._sources[index].rewritten(text).decode()
        if isinstance(self.contents.cells[index].source, str):
            return self._cell_around(index, self._json.written(source, inside=span))
        spelled = {json.loads(self._json[line]): self._json[line] for line in self._json.children(span.start)}
        lines = [spelled.get(line) or self._json.written(line, inside=span) for line in lines_of(source)]
        return self._cell_around(index, self._json.with_items(span, lines))

    def _new_cell(self, kind: str, source: str, ids: set[str]) -> Json:
        """A cell as Jupyter would write it. Its id is added to `ids`, and is the same each time that it is made."""
        cell: Json = {"cell_type": kind, "metadata": {}, "source": lines_of(source)}
        if kind == "code":
            cell |= {"execution_count": None, "outputs": []}
        if self.contents.nbformat_minor >= _MINOR_VERSION_WITH_IDS:
            cell["id"] = digest_of(source.encode())[:8]
            while cell["id"] in ids:
                cell["id"] = digest_of(cell["id"].encode())[:8]
            ids.add(cell["id"])
        return dict(sorted(cell.items()))

    def _hide(self, data: re.Match[str]) -> str:
        """A short stand-in for an image that is pasted into a cell's source."""
        stand_in = f"[data {digest_of(data[0].encode())[:8]} left out]"
        self._hidden_data[stand_in] = data[0]
        return stand_in
