"""The checks and the proposal that every change to a file's text shares, whichever tool asks for it."""

from pathlib import Path

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.proposals import Changes, FileState, digest_of
from jchatmind_tui.core.secrets import REDACTED
from jchatmind_tui.tools.elision import find_elision
from jchatmind_tui.tools.notebooks import effects_on_notebook, form_quoted
from jchatmind_tui.workspace.boundary import holds_private_key
from jchatmind_tui.workspace.files import Workspace
from jchatmind_tui.workspace.notebooks.notebook import as_cells
from jchatmind_tui.workspace.textfile import TextFile


def file_to_edit(workspace: Workspace, path: Path, written: str, quoted: str) -> TextFile:
    """The file in which to look for the `quoted` text. Raises `ToolError` for a secret that was not read."""
    file = as_cells(workspace.text_file(path))
    source, on_disk = workspace.origin(path)
    is_secret = any(map(workspace.boundary.is_secret, (source, Path(written)))) or holds_private_key(file.text)
    if is_secret and on_disk and not workspace.seen.knows(workspace.boundary.name(source), digest_of(on_disk.data)):
        # A match, a failed match and the nearest-text hint would each reveal the file's content.
        raise ToolError(f"{file.name} may hold secrets. Read it first, which the user must approve.")
    return form_quoted(file, quoted)


def check_no_hidden_key(old: str, new: str) -> None:
    """Raise `ToolError` if the new text has the mark of a hidden key in place of the key."""
    if REDACTED in new and REDACTED not in old:
        raise ToolError(f"{REDACTED} stands for a key that you cannot see. Edit only the text around it.")


def check_complete(old: str, new: str) -> str:
    """A warning if the new text seems to leave code out. Raises `ToolError` if it would overwrite a hidden key."""
    check_no_hidden_key(old, new)
    line = find_elision(old, new)
    return f"The line {line[:80]!r} may stand in for code that is lost." if line else ""


def propose_edit(
    workspace: Workspace, path: Path, file: TextFile, data: bytes, *, note: str = "", warning: str
) -> Changes:
    """Propose replacing an existing file's bytes with `data`. Nothing is written yet."""
    before = workspace.existing(path)
    change = workspace.change(path, before, FileState(data, before.mode), encoding=file.fixed_encoding)
    numbering, loss = effects_on_notebook(file, data)
    result = sentences(f"Edited {change.name}.", note, numbering, loss, encoding_note(file))
    return Changes((change,), result, warning=sentences(warning, loss))


def encoding_note(file: TextFile) -> str:
    return f"Its encoding is {file.encoding_label}." if file.encoding_label else ""


def sentences(*notes: str) -> str:
    """The notes that are not empty, on one line."""
    return " ".join(filter(None, notes))
