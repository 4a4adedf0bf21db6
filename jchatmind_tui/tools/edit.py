"""The tools that change files. Each returns a proposal and touches nothing."""

import json
from pathlib import Path
from typing import Any

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import Json, ToolExample
from jchatmind_tui.core.proposals import Changes, FileState, digest_of
from jchatmind_tui.tools.definition import tool
from jchatmind_tui.tools.editing import (
    check_complete,
    check_no_hidden_key,
    encoding_note,
    file_to_edit,
    propose_edit,
    sentences,
)
from jchatmind_tui.tools.notebooks import overwritten, without_outputs
from jchatmind_tui.workspace.files import NEW_FILE_MODE, Workspace
from jchatmind_tui.workspace.matching import find
from jchatmind_tui.workspace.notebooks.notebook import as_cells
from jchatmind_tui.workspace.spelling import twin_of
from jchatmind_tui.workspace.textfile import TextFile


@tool(
    effect="write",
    kind="edit",
    aliases="write create create_file write_to_file save_file new_file file_write 写入文件 创建文件",
    subject=("file_path",),
    file_argument="file_path",
)
def write_file(workspace: Workspace, /, file_path: str, content: str | Json | list[Any]) -> Changes:
    """Create a file, or replace all of one that you have read."""
    if file_path.endswith("/"):
        raise ToolError("`file_path` must name a file. Its folders are created with it.")
    path = workspace.locate(file_path)
    if not isinstance(content, str):
        content = _as_json(content, path)
    before = workspace.state(path)
    if before is None:
        check_no_hidden_key("", content)
        file = TextFile(workspace.boundary.name(path), b"", workspace.encoding_for(path))
        change = workspace.change(path, None, FileState(overwritten(file, content), NEW_FILE_MODE))
        return Changes(
            (change,), sentences(f"Created {change.name}.", encoding_note(file), _twin_note(workspace, path))
        )
    file = workspace.text_file(path)
    _check_known(workspace, path)
    warning = check_complete(as_cells(file).text, content)
    return propose_edit(workspace, path, file, overwritten(file, content), warning=warning)


@tool(
    effect="write",
    kind="edit",
    aliases="edit replace str_replace replace_in_file search_replace modify_file update_file 编辑文件 修改文件",
    subject=("file_path",),
    file_argument="file_path",
    example=ToolExample(
        "Now I can change the line.", {"file_path": "main.py", "old_string": "size = 1", "new_string": "size = 2"}
    ),
)
def edit_file(
    workspace: Workspace, /, file_path: str, old_string: str, new_string: str, replace_all: bool = False
) -> Changes:
    """Replace old_string, whole lines copied from the file without their numbers, with new_string."""
    path = workspace.locate(file_path)
    old, new = (text.replace("\r\n", "\n") for text in (old_string, new_string))
    if not old:
        state = workspace.state(path)
        if state is None or not state.data:
            created: Changes = write_file(workspace, file_path, new_string)
            return created
        raise ToolError("`old_string` is empty. To insert text, quote a nearby line and repeat it in `new_string`.")
    if old == new:
        raise ToolError("`old_string` and `new_string` are the same, so nothing would change.")
    file = file_to_edit(workspace, path, file_path, old)
    old, new = without_outputs(file, old, new)
    warning = check_complete(old, new)
    match = find(file.name, file.text, old, new, every=replace_all)
    count = f"Replaced {len(match.replacements)} places." if len(match.replacements) > 1 else ""
    data = file.spliced(match.replacements)
    return propose_edit(workspace, path, file, data, note=sentences(count, match.note), warning=warning)


@tool(effect="write", kind="move", aliases="move mv rename rename_file", file_argument="file_path")
def move_file(workspace: Workspace, /, file_path: str, new_path: str) -> Changes:
    """Move or rename a file."""
    source, target = (workspace.locate(written, follow=False) for written in (file_path, new_path))
    state = workspace.existing(source)
    if new_path.endswith("/") or target.is_dir():
        target = workspace.locate(f"{new_path}/{source.name}", follow=False)
    if workspace.state(target):
        raise ToolError(f"{workspace.boundary.name(target)} exists. Nothing was moved. Choose another name.")
    origin, on_disk = workspace.origin(source)
    addition = workspace.change(target, None, state, origin if on_disk else None)
    removal = workspace.change(source, state, None)
    result = sentences(f"Moved {removal.name} to {addition.name}.", _twin_note(workspace, target, source))
    return Changes((removal, addition), result, summary="moved")


@tool(effect="write", kind="delete", aliases="delete rm remove remove_file", file_argument="file_path")
def delete_file(workspace: Workspace, /, file_path: str) -> Changes:
    """Delete a file."""
    path = workspace.locate(file_path, follow=False)
    change = workspace.change(path, workspace.existing(path), None)
    return Changes((change,), f"Deleted {change.name}.")


def _as_json(content: Json | list[Any], path: Path) -> str:
    """Content sent as a JSON value, as text. A list is accepted only for a JSON file: elsewhere it is ambiguous."""
    if isinstance(content, list) and "json" not in path.suffix.lower():
        raise ToolError("`content` must be the file's text, as one string. Nothing was changed.")
    return json.dumps(content, ensure_ascii=False, indent=2) + "\n"


def _twin_note(workspace: Workspace, path: Path, moved_from: Path | None = None) -> str:
    """A warning that a file with nearly the same name exists, or "" if none does."""
    twin = twin_of(path)
    if twin is None or twin == moved_from:
        return ""
    return f"Note that {workspace.boundary.name(twin)} exists too, with nearly the same name. Did you mean that?"


def _check_known(workspace: Workspace, path: Path) -> None:
    """Refuse to overwrite a non-empty file that the model has not seen as it is now, or a pending move's target."""
    name = workspace.boundary.name(path)
    source, on_disk = workspace.origin(path)
    if source != path:
        raise ToolError(f"{name} is being moved here in this step. Overwrite it in the next, after reading it.")
    if not (on_disk and on_disk.data):
        return
    if gap := workspace.seen.gap(name, digest_of(on_disk.data)):
        raise ToolError(
            f"{name} {gap}, so overwriting it could lose work. Nothing was changed. "
            "Read it with read_file, then edit the part that changes."
        )
