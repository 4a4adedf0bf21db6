"""A step's changes, cut into hunks that the user can accept, reject or rewrite one by one. No I/O."""

from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from jchatmind_tui.core.diff import runs
from jchatmind_tui.core.proposals import Answer, FileChange, FileState
from jchatmind_tui.workspace.notebooks import is_notebook_name
from jchatmind_tui.workspace.textfile import TextFile, displayed, lines_of

_MAX_QUOTED_CHARACTERS = 3000


@dataclass(eq=False)
class Hunk:
    """One part of a file's change: the old lines from `start` to `end` become `lines`."""

    start: int
    end: int
    lines: list[str]
    accepted: bool = True
    edited: bool = False
    reason: str = ""

    @property
    def state(self) -> Literal["accepted", "edited", "rejected"]:
        if not self.accepted:
            return "rejected"
        return "edited" if self.edited else "accepted"


class FileReview:
    """One file's change. A bare move, a deletion or a binary change is a single hunk that cannot be edited.

    A file that is also edited moves if any of its hunks is accepted. A move onto an existing file is shown as the
    change to that file, and its source goes only if no hunk is rejected. A notebook is shown as cells, unless
    more than those changes.
    """

    def __init__(self, change: FileChange, moved_from: FileChange | None = None) -> None:
        self.change = change
        self.moved_from = moved_from
        self.origin = moved_from if moved_from and not change.before else change
        """The change whose old version the new one is compared with."""
        self.before = self.origin.before
        sides = [displayed(state, change.encoding) for state in (self.before, change.after)]
        old, new = (lines_of(side.text) if side else None for side in sides)
        self._notebook: TextFile | None = None
        if cells := _as_cells(replace(change, before=self.before)):
            self._notebook, text = cells
            old, new = lines_of(self._notebook.text), lines_of(text)
        labels = (side.encoding_label or "UTF-8" for side in sides if side and side.data)
        self.encodings = list(dict.fromkeys(labels))
        """The encoding of the old version and, if it differs, of the new version."""
        is_link = any(state and state.is_link for state in (self.before, change.after))
        is_bare_move = moved_from and self.before == change.after
        self.is_text = not (old is None or new is None or is_link or is_bare_move or change.summary)
        self.old = (old or []) if self.is_text else []
        self.hunks = (_hunks(self.old, new or []) if self.is_text else []) or [Hunk(0, 0, [])]

    @property
    def is_editable(self) -> bool:
        return self.is_text and self.change.after is not None

    @property
    def is_rejected(self) -> bool:
        return not any(hunk.accepted for hunk in self.hunks)

    @property
    def removes_source(self) -> bool:
        """Whether the file that this one is moved from goes, as the hunks are marked now."""
        is_enough = all if self.change.before else any
        return self.moved_from is not None and is_enough(hunk.accepted for hunk in self.hunks)

    @property
    def text(self) -> str:
        """The file's text with the accepted hunks applied."""
        lines = list(self.old)
        for hunk in reversed(self.hunks):
            if hunk.accepted:
                lines[hunk.start : hunk.end] = hunk.lines
        return "".join(lines)

    def rewrite(self, text: str) -> None:
        """Take the user's own version of `text`. Raises `ToolError` if the file's encoding cannot hold it."""
        self._encoded(text)
        earlier = {(hunk.start, hunk.end, *hunk.lines): hunk for hunk in self.hunks if hunk.accepted}
        hunks = [
            earlier.get((hunk.start, hunk.end, *hunk.lines)) or Hunk(hunk.start, hunk.end, hunk.lines, edited=True)
            for hunk in _hunks(self.old, lines_of(text))
        ]
        # What the user took out stays visible, as rejected.
        for gone in [old for old in self.hunks if not any(old.start <= h.end and h.start <= old.end for h in hunks)]:
            gone.accepted = False
            hunks.append(gone)
        self.hunks = sorted(hunks, key=lambda hunk: hunk.start)

    def outcome(self) -> tuple[FileChange, ...]:
        """The changes to write for this file. Empty if every hunk was rejected."""
        if self.is_rejected:
            return ()
        states = {hunk.state for hunk in self.hunks}
        result = self.change
        if states != {"accepted"} and result.after:
            result = replace(result, after=FileState(self._encoded(self.text), result.after.mode))
        return (self.moved_from, result) if self.moved_from and self.removes_source else (result,)

    def account(self) -> str:
        """A report for the model on what the user did with each hunk."""
        if not self.is_text and not self.moved_from:
            [hunk] = self.hunks
            return f"{self.change.name}: {hunk.state}.{f' They said: {hunk.reason}' if hunk.reason else ''}"
        moved = "moved" if self.removes_source else "not moved"
        lines = [
            f"{self.change.name}, {moved} from {self.moved_from.name}:" if self.moved_from else f"{self.change.name}:"
        ]
        for number, hunk in enumerate(self.hunks, 1):
            place = f"Hunk {number}, at old line {hunk.start + 1},"
            if hunk.state == "rejected":
                reason = f" They said: {hunk.reason}" if hunk.reason else ""
                lines.append(f"{place} was rejected and not applied.{reason}")
            else:
                lines.append(f"{place} was {'edited by the user, and landed as' if hunk.edited else 'accepted'}:")
            quoted = self.signed_lines(hunk)
            room = _MAX_QUOTED_CHARACTERS if hunk.edited else _MAX_QUOTED_CHARACTERS // 10
            lines.append(quoted if len(quoted) <= room else f"{quoted[:room]}\n[and more]")
        return "\n".join(filter(None, lines))

    def signed_lines(self, hunk: Hunk) -> str:
        """A hunk's old lines, each after `-`, and then its new lines, each after `+`."""
        signed = [f"-{line}" for line in self.old[hunk.start : hunk.end]] + [f"+{line}" for line in hunk.lines]
        return "\n".join(line.rstrip("\n") for line in signed)

    def _encoded(self, text: str) -> bytes:
        if self._notebook:
            return self._notebook.rewritten(text)
        data = self.before.data if self.before else b""
        return TextFile(self.change.name, data, self.change.encoding).rewritten(text)


class Review:
    """The user's review of all the file changes of one step."""

    def __init__(self, changes: tuple[FileChange, ...]) -> None:
        """A file that goes from one place and appears unchanged in another counts as moved too."""
        self._changes = changes
        removed = {change.path: change for change in changes if change.before and not change.after}
        written = [change for change in changes if change.after]
        moves = {c.name: removed.pop(c.source) for c in written if c.source and c.source in removed}
        filled = [change for change in written if not change.before or (change.after and change.after.data)]
        gone = {change.before: change for change in removed.values()}
        moves |= {c.name: gone.pop(c.after) for c in filled if c.name not in moves and c.after in gone}
        sources = {change.name for change in moves.values()}
        self.files = [FileReview(change, moves.get(change.name)) for change in changes if change.name not in sources]

    @property
    def hunks(self) -> list[tuple[FileReview, Hunk]]:
        return [(file, hunk) for file in self.files for hunk in file.hunks]

    def outcome(self) -> tuple[FileChange, ...]:
        """The changes to write, as the hunks are marked now."""
        if all(hunk.state == "accepted" for _, hunk in self.hunks):
            return self._changes
        held = self._held_back()
        return tuple(change for file in self.files if file not in held for change in file.outcome())

    @property
    def reasons(self) -> str:
        """The reasons that the user gave for hunks, on one line."""
        return "; ".join(hunk.reason for _, hunk in self.hunks if hunk.reason)

    def answer(self) -> Answer:
        """The user's decision on the whole step, with the files to write if they differ from the proposal."""
        hunks = [hunk for _, hunk in self.hunks]
        if all(hunk.state == "accepted" for hunk in hunks):
            return Answer("approved")
        files = self.outcome()
        if not files:
            return Answer("rejected", self.reasons)
        held = self._held_back()
        accounts = (
            f"{file.change.name}: left as it was, since its old content was not moved away."
            if file in held
            else file.account()
            for file in self.files
        )
        return Answer("approved", files=files, account="\n".join(accounts))

    def _held_back(self) -> set[FileReview]:
        """The accepted files that stay as they are, since the move that would save their old content is rejected."""
        accepted = {file.change.path: file for file in self.files if not file.is_rejected}
        held = set()
        for file in self.files:
            source = file.change.source if file.is_rejected else None
            while source and source in accepted:
                kept = accepted.pop(source)
                held.add(kept)
                source = kept.change.source
        return held


def _as_cells(change: FileChange) -> tuple[TextFile, str] | None:
    """For a change that can be shown as a notebook's cells: the old notebook, and the new text."""
    if not is_notebook_name(change.name):
        return None
    # The screen imports this module before it draws its first frame.
    from jchatmind_tui.workspace.notebooks.notebook import change_as_cells

    return change_as_cells(change)


def _hunks(old: list[str], new: list[str]) -> list[Hunk]:
    """The hunks of a diff. Changes with only one blank line between them form one hunk."""
    hunks: list[Hunk] = []
    for run in runs(old, new):
        if run.same:
            continue
        lines = new[run.new_start : run.new_end]
        between = old[hunks[-1].end : run.old_start] if hunks else []
        if len(between) == 1 and not between[0].strip():
            hunks[-1].end = run.old_end
            hunks[-1].lines += between + lines
        else:
            hunks.append(Hunk(run.old_start, run.old_end, lines))
    return hunks
