"""Reading the text of a patch, in the format that OpenAI's models write. No I/O."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, cast

from jchatmind_tui.core.errors import ToolError

Action = Literal["Add", "Update", "Delete"]

_BEGIN = "*** Begin Patch"
_END = "*** End Patch"
_END_OF_FILE = "*** End of File"
_MOVE = "*** Move to:"
_NO_FINAL_NEWLINE = "\\ No newline at end of file"
_FILE_HEADER = re.compile(r"\*\*\* (Add|Update|Delete) File:(.*)")
_NAMED_FILE = re.compile(r"^\*\*\* (?:\w+ File|Move to):(.*)", re.MULTILINE)
_CLOSING_STARS = re.compile(r"^(\*\*\* .*) \*\*\*[ \t]*$", re.MULTILINE)
_LINE_NUMBERS = re.compile(r"-\d+(,\d+)? \+\d+(,\d+)? @@")
# A line of a code fence, or one that opens or closes a shell's here-document.
_WRAPPER = re.compile(r"""(```\w*|(apply_?patch)? *<<-? *['"]?\w+['"]?|\w+)?""")


class PatchLine(NamedTuple):
    """One line of a hunk."""

    sign: str
    """A space for a line that stays, `-` for one that goes, and `+` for a new one."""
    text: str


@dataclass
class PatchHunk:
    """One change to a file, with the lines around it."""

    anchors: list[str] = field(default_factory=list)
    """Lines somewhere above the change, such as those that open its class and its function."""
    lines: list[PatchLine] = field(default_factory=list)
    is_at_end: bool = False

    @property
    def old(self) -> list[str]:
        return [line.text for line in self.lines if line.sign != "+"]

    @property
    def new(self) -> list[str]:
        return [line.text for line in self.lines if line.sign != "-"]


@dataclass
class FilePatch:
    """What a patch does to one file. The lines of an added file are its only hunk."""

    action: Action
    path: str
    new_path: str = ""
    hunks: list[PatchHunk] = field(default_factory=list)

    @property
    def old_text(self) -> str:
        """All the lines that the hunks quote from the file."""
        return "".join(f"{line}\n" for hunk in self.hunks for line in hunk.old)

    @property
    def new_text(self) -> str:
        """All the lines that take the place of `old_text`."""
        return "".join(f"{line}\n" for hunk in self.hunks for line in hunk.new)


def holds_patch(text: str) -> bool:
    """Whether a patch begins somewhere in a text."""
    return _BEGIN in text


def files_named_in(patch: str) -> list[str]:
    """The paths in a patch's headers, also if the patch is not valid."""
    return list(dict.fromkeys(path.strip() for path in _NAMED_FILE.findall(_normalized(patch))))


def parse_patch(patch: str) -> list[FilePatch]:
    """The parts of a patch, in order. Raises `ToolError`, which names the first line that is wrong."""
    files: list[FilePatch] = []
    is_inside = False
    lines = _normalized(patch).split("\n")
    for number, line in enumerate(lines, 1):
        if not is_inside:
            is_inside = line.strip() == _BEGIN
            if not (is_inside or _WRAPPER.fullmatch(line.strip())):
                raise _bad_line(number, line, f"It must stand between `{_BEGIN}` and `{_END}`.")
        elif line.rstrip() == _END:
            is_inside = False
        elif header := _FILE_HEADER.fullmatch(line):
            files.append(FilePatch(cast(Action, header[1]), header[2].strip()))
        elif not line and _only_separates(lines, number):
            continue
        elif not files:
            raise _bad_line(number, line, "Begin each file with `*** Update File: PATH`, or with Add or Delete.")
        elif advice := _add_line(files[-1], line):
            raise _bad_line(number, line, advice)
    if is_inside:
        raise ToolError(f"The patch has no `{_END}`, so it may be cut off. Send all of it again.")
    if not files:
        raise ToolError("The patch names no file. Begin each file with `*** Update File: PATH`, or with Add or Delete.")
    return files


def _normalized(patch: str) -> str:
    """A patch with plain line breaks, and without the stars that some models put after a header too."""
    return _CLOSING_STARS.sub(r"\1", patch.replace("\r\n", "\n"))


def _only_separates(lines: list[str], next_index: int) -> bool:
    """Whether the empty line before `lines[next_index]` is one of the few that may stand in front of a header."""
    following = next(filter(None, lines[next_index : next_index + 3]), "")
    return following.startswith(("*** ", "@@"))


def _add_line(file: FilePatch, line: str) -> str:
    """Add a line to a file's part of the patch. Returns advice if the line cannot stand there."""
    if line == _NO_FINAL_NEWLINE:
        return ""
    if file.action == "Delete":
        return "A file to delete takes no lines."
    if file.action == "Add":
        if line.rstrip() == _END_OF_FILE:
            return ""
        if line and not line.startswith("+"):
            return "Begin each line of a new file with `+`."
        _open_hunk(file).lines.append(PatchLine("+", line[1:]))
    elif line.startswith(_MOVE):
        file.new_path = line.removeprefix(_MOVE).strip()
    elif line.rstrip() == _END_OF_FILE:
        _open_hunk(file).is_at_end = True
    elif line.startswith("@@"):
        return _add_anchor(file, line.removeprefix("@@").strip())
    elif line[:1] in ("", " ", "-", "+"):
        _open_hunk(file).lines.append(PatchLine(line[:1] or " ", line[1:]))
    else:
        return "Begin each line of a hunk with a space, `-` or `+`."
    return ""


def _add_anchor(file: FilePatch, anchor: str) -> str:
    """Begin a hunk, or narrow down the one that has just begun. Returns advice if the anchor cannot be used."""
    if numbers := _LINE_NUMBERS.match(anchor):
        if numbers[1] == ",0":
            return "Line numbers are not used. Quote a line next to the new ones."
        anchor = anchor[numbers.end() :]
    if not file.hunks or file.hunks[-1].lines:
        file.hunks.append(PatchHunk())
    if anchor := anchor.removesuffix("@@").strip():
        file.hunks[-1].anchors.append(anchor)
    return ""


def _open_hunk(file: FilePatch) -> PatchHunk:
    """The hunk that takes the next line. A file's first hunk needs no `@@`."""
    if not file.hunks:
        file.hunks.append(PatchHunk())
    return file.hunks[-1]


def _bad_line(number: int, line: str, advice: str) -> ToolError:
    return ToolError(f"Line {number} of the patch is not valid: {line[:80]!r}. {advice}")
