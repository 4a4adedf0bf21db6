"""Refusing the writes with which a small model would destroy a file by mistake."""

import asyncio
import json
from dataclasses import dataclass

from msgspec.structs import replace
from rapidfuzz import fuzz, process

from jchatmind_tui.agent.context.active_model import ActiveModel
from jchatmind_tui.agent.hook import Hook
from jchatmind_tui.config.model_profile import Repairs
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import digest_of
from jchatmind_tui.tools.edit import edit_file
from jchatmind_tui.tools.elision import find_elision
from jchatmind_tui.tools.labels import label_of
from jchatmind_tui.tools.patch import apply_patch, patch_in
from jchatmind_tui.workspace.files import Workspace
from jchatmind_tui.workspace.notebooks.notebook import as_cells
from jchatmind_tui.workspace.patch import parse_patch


@dataclass
class WriteGuardHook(Hook):
    """Checks each edit and each overwrite against the repairs in the model's profile."""

    model: ActiveModel
    workspace: Workspace

    async def before_call(self, call: ToolCall) -> ToolCall:
        repairs = self.model.profile.repairs
        if label_of(call).kind != "edit" or not (repairs.elided_code or repairs.one_line_file or repairs.partial_file):
            return call
        return await asyncio.to_thread(self._checked, call, repairs)

    def _checked(self, call: ToolCall, repairs: Repairs) -> ToolCall:
        """Raise if the edit fails an enabled guard, or else return the call, perhaps with a final newline added."""
        editor = (apply_patch if self.model.profile.edit_tool == apply_patch.name else edit_file).name
        arguments = call.parsed_arguments() or {}
        new = arguments.get("content")
        if not isinstance(new, str):
            if repairs.elided_code:
                for quoted, written in _edits_in(call):
                    _check_complete(quoted, written, editor)
            return call
        old = self._known_text(label_of(call).file)
        if repairs.elided_code:
            _check_complete(old, new, editor)
        if repairs.one_line_file:
            _check_more_than_a_line(old, new, editor)
        if repairs.partial_file:
            _check_keeps_most(old, new, editor)
            if old.endswith("\n") and not new.endswith("\n"):
                return replace(call, arguments=json.dumps(arguments | {"content": f"{new}\n"}))
        return call

    def _known_text(self, written_path: str) -> str:
        """The text of a file that the model has read in full. Empty for any other, which the tool itself deals with."""
        try:
            file = as_cells(self.workspace.text_file(self.workspace.locate(written_path)))
        except ToolError:
            return ""
        return file.text if self.workspace.seen.knows(file.name, digest_of(file.data)) else ""


def _edits_in(call: ToolCall) -> list[tuple[str, str]]:
    """The old and the new text of each edit in a call."""
    if call.name == apply_patch.name and patch_in(call):
        return [(file.old_text, file.new_text) for file in parse_patch(patch_in(call))]
    return [(call.text_argument("old_string"), call.text_argument("new_string"))]


def _check_complete(old: str, new: str, editor: str) -> None:
    """Refuse new text in which a comment stands for code that would be lost."""
    if line := find_elision(old, new):
        raise ToolError(
            f"The line {line[:80]!r} stands in for code that would be lost. Nothing was changed. "
            f"Write the text in full, or use {editor} on just the part that changes."
        )


def _check_more_than_a_line(old: str, new: str, editor: str) -> None:
    """Refuse a "whole file" that is only a changed version of one of the file's lines."""
    lines = _stripped_non_blank_lines(old)
    is_one_line = "\n" not in new.strip()
    if len(lines) > 1 and is_one_line and process.extractOne(new.strip(), lines, scorer=fuzz.ratio, score_cutoff=60):
        raise ToolError(
            "That would replace the whole file with this one line. Nothing was changed. "
            f"To change one line, use {editor} with the old line and the new one."
        )


def _check_keeps_most(old: str, new: str, editor: str) -> None:
    """Refuse a "whole file" that lacks most of the file's lines. A line that is changed a little counts as kept."""
    old_lines, new_lines = _stripped_non_blank_lines(old), _stripped_non_blank_lines(new)
    kept = [line for line in old_lines if process.extractOne(line, new_lines, scorer=fuzz.ratio, score_cutoff=75)]
    if len(old_lines) > 2 and 2 * min(len(kept), len(new_lines)) < len(old_lines):
        raise ToolError(
            "That would delete most of the file. Nothing was changed. "
            f"To remove lines, use {editor}. "
            "To add lines, call write_file again with every line that the file has now, and the new ones."
        )


def _stripped_non_blank_lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]
