"""Telling when a small model changes a file that it has not seen."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from jchatmind_tui.core.events import Delta
from jchatmind_tui.core.mentions import named_in_passing
from jchatmind_tui.core.messages import Attachment, Message, ToolCall, ToolResult, UserMessage, parts_of
from jchatmind_tui.tools.edit import write_file
from jchatmind_tui.tools.labels import label_of

_MAX_NAMED = 3
_MAX_GUESSED_CHARACTERS = 300
_FILE_PATH = re.compile(r'"file_path":\s*"([^"\\]+)"')


def files_changed_by(call: ToolCall, root: Path) -> list[str]:
    """The files that a call edits or overwrites, as opposed to those that it creates."""
    label = label_of(call)
    is_edit = "old_string" in (call.parsed_arguments() or {})
    return [file for file in label.files if label.kind == "edit" and (is_edit or os.path.isfile(root / file))]


def guessed_files(call: ToolCall, messages: Sequence[Message], root: Path) -> list[str]:
    """The files that a call changes, although the model has seen nothing of them."""
    old_text = call.text_argument("old_string").strip()
    return [file for file in files_changed_by(call, root) if not has_seen(file, messages, old_text)]


def has_seen(file: str, messages: Sequence[Message], old_text: str = "") -> bool:
    """Whether the model has read a file, or has seen `old_text` in it, as in a search's results."""
    name = PurePath(file).name
    return not name or any(_shows(message, name, old_text) for message in messages)


class StreamedChanges:
    """Follows the arguments of a reply's edits and writes while they arrive."""

    def __init__(self) -> None:
        self._text = ""

    def add(self, delta: Delta) -> None:
        if delta.channel == "call" and label_of(ToolCall(delta.tool, "")).kind == "edit":
            self._text += delta.text

    def long_guesses(self, messages: Sequence[Message], root: Path) -> list[ToolCall]:
        """If the latest call is long and guesses at a file: an empty write for each such file so far.

        A small model that invents the content of a file often does not stop.
        """
        paths = list(_FILE_PATH.finditer(self._text))
        if not paths or len(self._text) - paths[-1].end() < _MAX_GUESSED_CHARACTERS:
            return []
        writes = [write_file.make_call(file_path=path[1], content="") for path in paths]
        guesses = [write for write in writes if guessed_files(write, messages, root)]
        return guesses if writes[-1] in guesses else []


def files_named_in(request: str, root: Path) -> list[str]:
    """The first few files of the project that the user's request names."""
    return named_in_passing(request, lambda name: os.path.isfile(root / name))[:_MAX_NAMED]


def _shows(message: Message, name: str, old_text: str) -> bool:
    """Whether a message holds the file, or the text to replace in it. A failed read counts too."""
    if isinstance(message, UserMessage):
        attached = [part.name for part in parts_of(message.content) if isinstance(part, Attachment)]
        return any(PurePath(path).name == name for path in attached)
    if not isinstance(message, ToolResult):
        return False
    label = label_of(message.call)
    if any(PurePath(file).name == name for file in label.files):
        return True
    return bool(old_text) and old_text in message.text and (name in message.text or name in label.subject)
