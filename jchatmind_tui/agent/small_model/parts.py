"""The part of a file that a small model can handle at once: all of a short file, or one function of a long one."""

import re
import textwrap
from typing import NamedTuple

from jchatmind_tui.agent.small_model.sources import Function, Source, indented
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import FileView
from jchatmind_tui.tools.edit import edit_file, write_file

MAX_CHARACTERS = 2000
_COMMENT_MARKS = " #/*<!->;:"


class Part(NamedTuple):
    """A whole file, or one function of it."""

    source: Source
    function: Function | None = None

    @property
    def text(self) -> str:
        """The text to show, without its last line break. A method loses the indentation of its class."""
        if self.function:
            return textwrap.dedent(self.source.part(self.function.lines))
        return self.source.text.removesuffix("\n")

    def call_that_writes(self, new: str) -> ToolCall | None:
        """The call that puts `new` in this part's place. None if that changes nothing, or if the function is lost."""
        name = self.source.name
        new = self._without_label(new)
        if new in ("", self.text.rstrip("\n")):
            return None
        if not self.function:
            return write_file.make_call(file_path=name, content=new)
        if not any(function.name == self.function.name for function in Source(name, new).functions):
            return None
        old = self.source.part(self.function.lines)
        return edit_file.make_call(file_path=name, old_string=old, new_string=indented(new, like=old))

    def _without_label(self, new: str) -> str:
        """`new` without a first line that only repeats the file's name, such as `// src/app.js`, unless it had one."""
        first, _, rest = new.partition("\n")
        is_label = first.strip(_COMMENT_MARKS) == self.source.name.strip(_COMMENT_MARKS)
        return rest if is_label and not self.text.startswith(first) else new


def part_shown(view: FileView, source: Source) -> Part | None:
    """The part that a read has shown. None if it showed other lines, or too many."""
    if view.first == 1 and view.last == view.total:
        part = Part(source)
    elif function := next((f for f in source.functions if f.lines == range(view.first - 1, view.last)), None):
        part = Part(source, function)
    else:
        return None
    return part if 0 < len(part.text) <= MAX_CHARACTERS and "```" not in part.text else None


def function_named_in(request: str, source: Source) -> Function | None:
    """The one function of a long file that the request names. None if it names several, or if the file is short."""
    if len(source.text) <= MAX_CHARACTERS:
        return None
    words = set(re.findall(r"\w+", request, re.ASCII))
    named = [function for function in source.functions if function.name in words]
    return named[0] if len(named) == 1 else None
