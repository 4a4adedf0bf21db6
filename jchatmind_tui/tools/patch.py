"""apply_patch. Each part of a patch is proposed as the other file tools would propose it."""

from collections.abc import Iterator

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import Changes
from jchatmind_tui.tools.definition import is_bare, tool
from jchatmind_tui.tools.edit import delete_file, move_file, write_file
from jchatmind_tui.tools.editing import check_complete, file_to_edit, propose_edit, sentences
from jchatmind_tui.tools.notebooks import hunk_without_outputs
from jchatmind_tui.workspace.files import Workspace
from jchatmind_tui.workspace.patch import FilePatch, files_named_in, parse_patch
from jchatmind_tui.workspace.patch_matching import find_hunks

_NOTHING_CHANGED = "Nothing was changed."


def patch_in(call: ToolCall) -> str:
    """The patch of a call to `apply_patch`, under either of its names or as plain text."""
    if is_bare(call.arguments):
        return call.arguments
    return call.text_argument("patch") or call.text_argument("input")


@tool(
    effect="write",
    kind="edit",
    aliases="patch",
    argument_aliases={"input": "patch"},
    bare_argument="patch",
    list_files=lambda call: files_named_in(patch_in(call)),
)
def apply_patch(workspace: Workspace, /, patch: str) -> Changes:
    """Edit files. Between the lines `*** Begin Patch` and `*** End Patch`: `*** Add File: path` with + lines,
    `*** Delete File: path`, or `*** Update File: path` (then maybe `*** Move to: path`) with hunks: `@@` or
    `@@ a line above`, then lines led by space, - or +."""
    draft = workspace.draft()
    steps: list[Changes] = []
    try:
        for file in _without_needless_deletions(draft, parse_patch(patch)):
            for step in _steps(draft, file):
                steps.append(step)
                for change in step.files:
                    draft.stack(change)
    except ToolError as error:
        reason = str(error).replace(f" {_NOTHING_CHANGED}", "")
        # The same error goes on, since its type says whether it is a refusal or a failure.
        error.args = (f"The patch changed no file. {reason}",)
        raise
    return Changes(
        tuple(change for step in steps for change in step.files),
        "\n".join(step.result for step in steps),
        warning=sentences(*(step.warning for step in steps)),
    )


def _without_needless_deletions(draft: Workspace, files: list[FilePatch]) -> Iterator[FilePatch]:
    """To delete a file and then add it is to overwrite it, which keeps its encoding, line endings and mode."""
    for file, following in zip(files, [*files[1:], None], strict=True):
        is_added_next = following and (following.action, following.path) == ("Add", file.path)
        is_overwritten = file.action == "Delete" and is_added_next
        if not is_overwritten or draft.locate(file.path, follow=False).is_symlink():
            yield file


def _steps(draft: Workspace, file: FilePatch) -> Iterator[Changes]:
    """The proposals for one file. The caller stacks each on the draft before it asks for the next."""
    entry = draft.locate(file.path, follow=False)
    if entry in draft.proposed and entry.is_symlink():
        # The link is still on the disk, so a write would go through it.
        raise ToolError(f"{file.path} is a link that this step removes or moves. Use its name again in the next step.")
    if file.action == "Add":
        yield write_file(draft, file.path, file.new_text)
    elif file.action == "Delete":
        yield delete_file(draft, file.path)
    else:
        is_moved = file.new_path and draft.locate(file.new_path) != draft.locate(file.path)
        if not is_moved or file.old_text != file.new_text:
            yield _update(draft, file)
        if is_moved:
            yield move_file(draft, file.path, file.new_path)


def _update(draft: Workspace, patch: FilePatch) -> Changes:
    path = draft.locate(patch.path)
    file = file_to_edit(draft, path, patch.path, "\n".join(patch.hunks[0].old) if patch.hunks else "")
    warning = check_complete(patch.old_text, patch.new_text)
    match = find_hunks(file.name, file.text, [hunk_without_outputs(file, hunk) for hunk in patch.hunks])
    return propose_edit(draft, path, file, file.spliced(match.replacements), note=match.note, warning=warning)
