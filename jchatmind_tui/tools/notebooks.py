"""What the file tools check and say when their file is a notebook."""

import json
import re
from collections import Counter
from dataclasses import replace

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.workspace.notebooks import is_notebook_name
from jchatmind_tui.workspace.notebooks.cell_text import HOW_TO_ADD, MARKER
from jchatmind_tui.workspace.notebooks.notebook import EMPTY_NOTEBOOK, Notebook, as_cells
from jchatmind_tui.workspace.notebooks.outputs import OUTPUT_MARK
from jchatmind_tui.workspace.notebooks.structure import problem_in
from jchatmind_tui.workspace.patch import PatchHunk
from jchatmind_tui.workspace.textfile import Replacement, TextFile, lines_of

_LIKE_JSON = re.compile(r'"\s*:|\\n"')
_OUTPUTS_ARE_FIXED = "Outputs cannot be edited; only running the notebook changes them. Nothing was changed."


def reading_note(file: TextFile) -> str:
    """How to change a notebook, for the end of a read. Empty for any other file."""
    if isinstance(file, Notebook):
        return (
            f"[A notebook. Edit this text, not JSON; {OUTPUT_MARK}lines are read-only. {HOW_TO_ADD} "
            "To delete one, remove its marker and source.]"
        )
    if is_notebook_name(file.name):
        problem = problem_in(file.text) or "it cannot be shown as cells"
        return f"[This notebook is shown and edited as plain JSON: {problem}.]"
    return ""


def form_quoted(file: TextFile, quoted: str) -> TextFile:
    """The form of a file that an edit quotes. For a notebook it is the cells, unless the quote is plainly its JSON."""
    if not isinstance(file, Notebook) or quoted.strip() in file.text:
        return file
    return file.json_file if _LIKE_JSON.search(quoted) and quoted.strip() in file.json_file.text else file


def without_outputs(file: TextFile, old: str, new: str) -> tuple[str, str]:
    """An edit without the output lines that it copied. Raises `ToolError` if it means to change one."""
    quoted, written = ({line for line in text.split("\n") if _is_output(file, line)} for text in (old, new))
    if not (quoted or written):
        return old, new
    old, new = ("\n".join(line for line in text.split("\n") if line not in quoted) for text in (old, new))
    if not written <= quoted or old == new:
        raise ToolError(_OUTPUTS_ARE_FIXED)
    if not old.strip():
        raise ToolError("Outputs are not part of a notebook's text. Quote a line of source, or the marker of a cell.")
    return old, new


def hunk_without_outputs(file: TextFile, hunk: PatchHunk) -> PatchHunk:
    """Like `without_outputs`, for a hunk of a patch."""
    if not any(_is_output(file, line.text) for line in hunk.lines):
        return hunk
    without_outputs(file, "\n".join(hunk.old), "\n".join(hunk.new))
    return replace(hunk, lines=[line for line in hunk.lines if not _is_output(file, line.text)])


def overwritten(file: TextFile, content: str) -> bytes:
    """A file's bytes with all new content. A notebook takes cells or JSON, and raises `ToolError` unless valid."""
    if not is_notebook_name(file.name):
        return file.rewritten(content) if file.data else file.encode(content)
    content = content.removeprefix("\ufeff").replace("\r\n", "\n")
    notebook = as_cells(file if file.data else TextFile(file.name, EMPTY_NOTEBOOK))
    if isinstance(notebook, Notebook) and MARKER.match(content.lstrip()):
        text = "".join(line for line in lines_of(content) if not _is_output(notebook, line))
        return notebook.spliced([Replacement(0, len(notebook.text), text)])
    _check_valid(file.name, content, HOW_TO_ADD if isinstance(notebook, Notebook) else "")
    return file.rewritten(content)


def effects_on_notebook(file: TextFile, data: bytes) -> tuple[str, str]:
    """A note on new numbers, and a sentence on lost outputs. Raises `ToolError` if a valid notebook would break."""
    if not is_notebook_name(file.name):
        return "", ""
    edited = TextFile(file.name, data, file.fixed_encoding)
    original = file.json_file if isinstance(file, Notebook) else file
    if not problem_in(original.text):
        _check_valid(file.name, edited.text)
    before, after = as_cells(original), as_cells(edited)
    if isinstance(before, Notebook) and isinstance(after, Notebook):
        lost = (_outputs_of(before) - _outputs_of(after)).total()
        is_renumbered = [cell.number for cell in before.cells_after(after)] != [cell.number for cell in after.cells]
    else:
        lost = original.text.count('"output_type"') - edited.text.count('"output_type"')
        is_renumbered = False
    note = "Its cells are now numbered anew, in order." if is_renumbered else ""
    return note, f"This drops {lost} of the outputs in {file.name}." if lost > 0 else ""


def _is_output(file: TextFile, line: str) -> bool:
    """Whether a line that the model copied from a read shows an output, and so is not in the file's text."""
    return isinstance(file, Notebook) and line.startswith(OUTPUT_MARK.strip()) and line not in file.text


def _outputs_of(notebook: Notebook) -> Counter[str]:
    return Counter(json.dumps(output, sort_keys=True) for cell in notebook.contents.cells for output in cell.outputs)


def _check_valid(name: str, text: str, advice: str = "") -> None:
    if problem := problem_in(text):
        raise ToolError(f"{name} would not be a valid notebook: {problem}. Nothing was changed. {advice}".strip())
