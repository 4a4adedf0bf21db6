"""A layer's changes as a proposal, and the steps that land the part of it that was approved."""

import os
import stat
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jchatmind_tui.changes.layers.guards import withhold_unsafe
from jchatmind_tui.changes.layers.landing import Step, is_as_expected
from jchatmind_tui.changes.layers.scan import SAVED_MEANWHILE, Item, LayerScan
from jchatmind_tui.changes.records import change_kind, priority_of
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import Loss, LossReason
from jchatmind_tui.core.proposals import FileChange, FileState
from jchatmind_tui.core.text import counted
from jchatmind_tui.workspace.boundary import Boundary, with_parents
from jchatmind_tui.workspace.files import MAX_FILE_BYTES, read_state
from jchatmind_tui.workspace.shell.folders import remove_tree
from jchatmind_tui.workspace.shell.layer import Layer
from jchatmind_tui.workspace.signatures import signature_of

_IS_BLOCKED = "a file or folder that stays is in its way"
_FOLDER_SUMMARIES = {"make_folder": "a new empty folder", "remove_folder": "an empty folder to remove"}


class Proposed(NamedTuple):
    """One item of a layer, as it is shown and as undo sees it."""

    item: Item
    change: FileChange
    loss: Loss | None = None
    """Set if undo will not cover it."""

    @property
    def is_stored(self) -> bool:
        """Whether its contents go to the store, for undo."""
        return self.item.kind == "file" and not self.loss


class LandingPlan(NamedTuple):
    """What a landing will do."""

    steps: list[Step]
    proposed: list[Proposed]
    folders_made: list[str]
    folders_removed: list[str]


class ChangeSet:
    """What one command would change. Making one reads the changed files, so do it in a thread."""

    def __init__(self, boundary: Boundary, layer: Layer, scan: LayerScan, *, encoding: str, room: int) -> None:
        """`room` is how many bytes may be read for undo. Source and small files get it first."""
        self.scan = scan
        self._boundary = boundary
        self._layer = layer
        self._encoding = encoding
        self._room = room
        withhold_unsafe(scan, layer)
        shown = [item for item in scan.items if item.steps and item.kind != "silent"]
        proposed = {item: self._propose(item) for item in sorted(shown, key=self._rank)}
        self.proposed = _marking_moves([proposed[item] for item in shown])

    def plan(self, approved: Sequence[FileChange] | None) -> LandingPlan:
        """The landing of these changes, or of all. What can no longer land is added to `scan.withheld`."""
        chosen = self.proposed if approved is None else self._as_approved(approved)
        items = [one.item for one in chosen] + [item for item in self.scan.items if item.kind == "silent"]
        for item in items:
            item.steps = [step for step in item.steps if self._is_current(step)]
        withhold_unsafe(self.scan, self._layer)
        steps = [step for item in items for step in item.steps]

        removed_files = {step.path for step in steps if step.action == "remove"}
        wanted = {step.path for step in steps}
        staying = [step.path for item in self.scan.items for step in item.steps if step.old and step.path not in wanted]
        removed = self.scan.removed_folders - with_parents([*staying, *self.scan.withheld])
        going = removed_files | removed
        steps = [step for step in steps if not self._is_blocked(step, going)]
        placed = [step.path for step in steps if step.action in ("move", "make_folder")]
        made = sorted(self.scan.new_folders.keys() & with_parents(placed))

        # A folder's permissions are set last, since they may forbid the writes in it. Wider ones are set first too.
        modes = [step for step in steps if step.action == "set_mode"]
        opening = [step for step in modes if step.new and step.new.mode & stat.S_IWUSR]
        modes += [Step("set_mode", folder, None, self.scan.new_folders[folder]) for folder in made]
        ordered = [
            *opening,
            *(step for step in steps if step.action == "remove"),
            *(Step("remove_folder", folder) for folder in sorted(removed, reverse=True)),
            *(Step("make_folder", folder) for folder in made),
            *(step for step in steps if step.action in ("move", "set_time")),
            *sorted(modes, key=lambda step: step.path, reverse=True),
        ]
        landing = {step.path for step in steps}
        chosen = [one for one in chosen if any(step.path in landing for step in one.item.steps)]
        undoable = with_parents(one.item.path for one in chosen if one.item.kind in ("file", "folder"))
        return LandingPlan(ordered, chosen, self._names(undoable.intersection(made)), self._names(undoable & removed))

    def _as_approved(self, approved: Sequence[FileChange]) -> list[Proposed]:
        """The proposed items that the user kept. Where they kept only some hunks, the layer gets that version."""
        by_key = {(one.change.name, one.change.summary): one for one in self.proposed}
        chosen = []
        for change in approved:
            one = by_key[change.name, change.summary]
            if change.after and change.after != one.change.after:
                source = Path(f"{self._layer.upper}{one.item.path}")
                remove_tree(source)
                source.write_bytes(change.after.data)
                source.chmod(stat.S_IMODE(change.after.mode))
                one.item.steps[0] = one.item.steps[0]._replace(new=signature_of(str(source)))
            chosen.append(one._replace(change=change))
        return chosen

    def _is_current(self, step: Step) -> bool:
        """Whether the user has left a step's file alone since the scan."""
        is_file_step = step.action in ("remove", "move", "set_time") and step.path not in self.scan.removed_folders
        if not is_file_step or is_as_expected(step.path, step.old) or self._replaces_a_link(step):
            return True
        if step.action != "set_time":
            self.scan.withheld[step.path] = SAVED_MEANWHILE
        return False

    def _replaces_a_link(self, step: Step) -> bool:
        """Whether a new file lies in a new folder that takes the place of a link, which leads somewhere else."""
        return not step.old and os.path.islink(self._highest_new_folder(step.path))

    def _is_blocked(self, step: Step, going: set[str]) -> bool:
        """Whether a step needs the place of something that stays."""
        if step.action not in ("move", "make_folder"):
            return False
        folder = self._highest_new_folder(step.path)
        in_the_way = [folder] if os.path.islink(folder) or os.path.isfile(folder) else []
        if step.path in self.scan.removed_folders:
            in_the_way.append(step.path)
        if going.issuperset(in_the_way):
            return False
        self.scan.withheld[step.path] = _IS_BLOCKED
        return True

    def _highest_new_folder(self, path: str) -> str:
        """The highest new folder on the way to a path, or an empty string. Only that one can meet an older entry."""
        highest = path if path in self.scan.new_folders else ""
        while os.path.dirname(path) in self.scan.new_folders:
            path = os.path.dirname(path)
            highest = path
        return highest

    def _rank(self, item: Item) -> tuple[int, int]:
        size = _bytes_of(item.steps[0])
        return -priority_of(item.path.removeprefix(f"{self._boundary.root}/"), size), size

    def _propose(self, item: Item) -> Proposed:
        step = item.steps[0]
        name = self._boundary.name(Path(item.path))
        change = FileChange(Path(item.path), name if item.kind == "file" else f"{name}/", None, None)
        if item.kind == "file":
            return self._propose_file(item, change)
        if item.kind == "folder" and step.action == "set_mode" and step.old and step.new:
            summary = f"permissions {stat.S_IMODE(step.old.mode):o} → {stat.S_IMODE(step.new.mode):o}"
            return Proposed(item, replace(change, summary=summary), Loss(change.name, "permissions", "edited"))
        if item.kind == "folder":
            return Proposed(item, replace(change, summary=_FOLDER_SUMMARIES[step.action]))
        kind = change_kind(existed=os.path.lexists(item.path), exists=item.path not in self.scan.removed_folders)
        if item.kind == "repository":
            return Proposed(item, replace(change, summary="a new git repository"), Loss(change.name, "git", kind))
        change = replace(change, summary=_counts_of(item), is_bulk_output=True)
        return Proposed(item, change, Loss(change.name, "ignored", kind))

    def _propose_file(self, item: Item, change: FileChange) -> Proposed:
        step = item.steps[0]
        kind = change_kind(existed=bool(step.old), exists=bool(step.new))
        states = self._read(step)
        if isinstance(states, str):
            summary = f"{kind}, {_bytes_of(step):,} bytes, not shown"
            return Proposed(item, replace(change, summary=summary), Loss(change.name, states, kind))
        before, after = states
        change = replace(change, before=before, after=after, encoding=self._encoding)
        is_secret = after and self._boundary.holds_secret(change.path, after.data)
        return Proposed(item, change, Loss(change.name, "secret", kind) if is_secret else None)

    def _read(self, step: Step) -> tuple[FileState | None, FileState | None] | LossReason:
        """Both versions of a file, or the reason why they are not read."""
        sizes = [one.size for one in (step.old, step.new) if one]
        if max(sizes) > MAX_FILE_BYTES:
            return "too_large"
        if sum(sizes) > self._room:
            return "no_room"
        try:
            # A name that is not valid text could not be stored, and so not restored.
            step.path.encode()
            before = read_state(Path(step.path), step.path) if step.old else None
            after = read_state(Path(f"{self._layer.upper}{step.path}"), step.path) if step.new else None
        except (ToolError, UnicodeError):
            return "unreadable"
        self._room -= sum(sizes)
        return before, after

    def _names(self, paths: Iterable[str]) -> list[str]:
        return sorted(self._boundary.name(Path(path)) for path in paths)


def _marking_moves(proposed: list[Proposed]) -> list[Proposed]:
    """Put beyond undo each file that was moved from where undo does not reach. Undo would remove the only copy."""
    lost = (step for one in proposed if one.loss for step in one.item.steps if step.action == "remove")
    sources = {(step.old.size, step.old.modified_ns) for step in lost if step.old}
    marked = []
    for one in proposed:
        _, _, old, new = one.item.steps[0]
        if one.is_stored and new and (new.size, new.modified_ns) in sources:
            one = one._replace(loss=Loss(one.change.name, "moved_in", change_kind(existed=bool(old), exists=True)))
        marked.append(one)
    return marked


def _bytes_of(step: Step) -> int:
    return max((one.size for one in (step.old, step.new) if one), default=0)


def _counts_of(item: Item) -> str:
    """How many files an item adds, changes and removes."""
    counts = Counter({"added": item.files_in_tree, "changed": 0, "removed": 0})
    for step in item.steps:
        if step.action == "remove":
            counts["removed"] += 1
        elif step.action == "move" and step.new and not stat.S_ISDIR(step.new.mode):
            counts["changed" if step.old else "added"] += 1
    parts = [f"{counted(count, 'file')} {verb}" for verb, count in counts.items() if count]
    return ", ".join(parts) or "only folders changed"
