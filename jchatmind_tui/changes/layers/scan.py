"""Comparing a layer with the project below it. Only the paths that the command wrote to are looked at."""

import contextlib
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from jchatmind_tui.changes.layers.folder_kinds import FolderKinds
from jchatmind_tui.changes.layers.landing import Step
from jchatmind_tui.config.own_files import open_file
from jchatmind_tui.workspace.boundary import Boundary, with_parents
from jchatmind_tui.workspace.git_hooks import is_inert_repository
from jchatmind_tui.workspace.listing import Rules, is_ignored_path, rules_above, rules_in
from jchatmind_tui.workspace.shell.layer import MASK_MODE, Layer, is_opaque, is_whiteout
from jchatmind_tui.workspace.shell.sandbox import Access
from jchatmind_tui.workspace.signatures import Signature, signature_of

ItemKind = Literal["file", "folder", "bulk", "repository", "silent"]

SAVED_MEANWHILE = "it was changed on disk meanwhile, and that version stays"
_IS_HIDDEN = "it is hidden from the sandbox, as a secret or by a deny rule"
_IS_RESERVED = "sandboxed commands may not change git's data and hooks, or this assistant's settings"
_IS_A_MASK = "it is a copy of a hidden file, which looks empty in the sandbox"
_IS_DENIED = "a deny rule covers it"
_RUNS_CODE = "it is a repository with hooks or settings that git would run outside the sandbox"
_CHUNK_BYTES = 1 << 20


@dataclass(eq=False)
class Item:
    """Changes that are kept or dropped together."""

    path: str
    kind: ItemKind
    """A `folder` is an empty one, or one with new permissions. A `silent` item is a cache, or only a new time."""
    steps: list[Step] = field(default_factory=list)
    files_in_tree: int = 0
    """How many files its steps move as parts of whole folders."""


@dataclass
class LayerScan:
    """All that a command did to the project, by absolute path."""

    items: list[Item] = field(default_factory=list)
    withheld: dict[str, str] = field(default_factory=dict)
    """The changes that may not land, each with the reason."""
    caches: list[str] = field(default_factory=list)
    """The caches that stay in the sandbox."""
    ignored_files: set[str] = field(default_factory=set)
    """The changed files that git ignores, apart from bulk output."""
    new_folders: dict[str, Signature] = field(default_factory=dict)
    removed_folders: set[str] = field(default_factory=set)


class _Place(NamedTuple):
    """What holds for all the entries of one folder."""

    rules: Rules
    group: Item | None = None
    """The item that takes all changes in it, if it is in a cache or in bulk output."""
    is_replaced: bool = False
    """Whether what the layer does not have is gone."""
    is_ignored: bool = False


def scan_layer(boundary: Boundary, layer: Layer, access: Access) -> LayerScan:
    """What a command that ran with `access` on `layer` did."""
    scanner = _Scanner(boundary, layer, access)
    for top in layer.tops:
        scanner.visit_entries(str(top), _Place(rules_above(boundary, top)), exists=True)
    scanner.scan.items = [item for item in scanner.scan.items if item.steps]
    return scanner.scan


class _Scanner:
    """Walks a layer's upper folder beside the project."""

    def __init__(self, boundary: Boundary, layer: Layer, access: Access) -> None:
        self.scan = LayerScan()
        self._found = 0
        """How many changes the user is to be told of so far."""
        self._boundary = boundary
        self._layer = layer
        self._kinds = FolderKinds(boundary.root, layer)
        self._has_masks = bool(access.hidden)
        self._protected = {str(path): _IS_RESERVED for path in (*access.reserved, *access.read_only)}
        self._protected |= {str(path): _IS_HIDDEN for path in (*access.hidden, *access.replaced)}
        self._above_protected = with_parents(map(os.path.dirname, self._protected))

    def visit_entries(self, folder: str, place: _Place, *, exists: bool) -> None:
        """Visit each entry of a folder that may have changed. `exists` says whether the project has this folder."""
        written = set(_names_in(self._in_layer(folder)))
        gone = set(_names_in(folder)) if exists and place.is_replaced else set()
        if exists and not place.group:
            place = place._replace(rules=place.rules + rules_in(folder))
        for name in sorted(written | gone):
            path = f"{folder}/{name}"
            old = signature_of(path) if exists else None
            new = signature_of(self._in_layer(path)) if name in written else None
            if new and self._layer.caches and self._is_cache(path, old, new):
                self.scan.caches.append(path)
            else:
                self._visit(path, old, None if new and is_whiteout(new) else new, place)

    def _visit(self, path: str, old: Signature | None, new: Signature | None, place: _Place) -> None:
        """Compare one path. It may have been a file and become a folder, or the other way round."""
        if new and not (_is_folder(new) or stat.S_ISREG(new.mode) or stat.S_ISLNK(new.mode)):
            new = None  # A socket or a pipe is of no use once its command has ended.
        if not (old or new):
            return
        if reason := self._reason_to_withhold(path, old, new):
            self._withhold(path, reason)
            return
        if not (place.group or place.is_ignored):
            place = place._replace(is_ignored=is_ignored_path(path, place.rules, is_folder=_is_folder(old or new)))
        if kind := self._kind_of_group(path, old, new, place):
            place = place._replace(group=self._new_item(path, kind))
        old_file, new_file = (None if _is_folder(one) else one for one in (old, new))
        if old_file or new_file:
            self._visit_file(path, old_file, new_file, place)
        if _is_folder(old) or _is_folder(new):
            self._visit_folder(path, old if _is_folder(old) else None, new if _is_folder(new) else None, place)

    def _visit_file(self, path: str, old: Signature | None, new: Signature | None, place: _Place) -> None:
        is_alike = old and new and (old.mode, old.size) == (new.mode, new.size)
        if old and new and is_alike and _has_same_content(path, self._in_layer(path)):
            if old.modified_ns != new.modified_ns and old.changed_ns <= self._layer.began_ns:
                self._add(self._new_item(path, "silent"), Step("set_time", path, old, new))
        elif old and old.changed_ns > self._layer.began_ns:
            self._withhold(path, SAVED_MEANWHILE)
        else:
            self._add(place.group or self._new_item(path, "file"), Step("move" if new else "remove", path, old, new))
            if place.is_ignored and not place.group:
                self.scan.ignored_files.add(path)

    def _visit_folder(self, path: str, old: Signature | None, new: Signature | None, place: _Place) -> None:
        group = place.group
        if old and not new and old.modified_ns <= self._layer.began_ns < old.changed_ns:
            self._withhold(path, SAVED_MEANWHILE)  # It was moved here, so the command never saw its files.
            return
        if new and group and not os.path.lexists(path) and (count := self._count_if_movable(path, new)):
            self._add(group, Step("move", path, None, new))
            group.files_in_tree += count
            return
        if new and new.mode & stat.S_IRWXU != stat.S_IRWXU:
            os.chmod(self._in_layer(path), new.mode | stat.S_IRWXU)

        found_before = self._found
        is_replaced = place.is_replaced or not new or is_opaque(self._in_layer(path))
        self.visit_entries(path, place._replace(is_replaced=is_replaced), exists=bool(old))
        is_empty = self._found == found_before
        if old and new:
            if old.mode != new.mode:
                self._add(group or self._new_item(path, "folder"), Step("set_mode", path, old, new))
            return
        if new:
            self.scan.new_folders[path] = new
        else:
            self.scan.removed_folders.add(path)
        if is_empty:
            step = Step("make_folder" if new else "remove_folder", path, old, new)
            self._add(group or self._new_item(path, "folder"), step)

    def _add(self, item: Item, step: Step) -> None:
        item.steps.append(step)
        if item.kind != "silent":
            self._found += 1

    def _withhold(self, path: str, reason: str) -> None:
        self.scan.withheld[path] = reason
        self._found += 1

    def _reason_to_withhold(self, path: str, old: Signature | None, new: Signature | None) -> str:
        if self._boundary.denied.against_writing(path):
            return _IS_DENIED
        if os.path.basename(path) == ".git" and not old:
            return "" if is_inert_repository(Path(self._in_layer(path)), self._boundary.root) else _RUNS_CODE
        if path in self._above_protected and new and not _is_folder(new):
            return _IS_RESERVED
        is_like_a_mask = self._has_masks and new and not old and (new.size, new.mode) == (0, MASK_MODE)
        return self._protected.get(path, _IS_A_MASK if is_like_a_mask else "")

    def _kind_of_group(self, path: str, old: Signature | None, new: Signature | None, place: _Place) -> ItemKind | None:
        """How all the changes at and below a path are grouped. None if that is as for its folder."""
        if self._kinds.is_named_cache(path):
            return "silent"
        if place.group or not all(_is_folder(one) for one in (old, new) if one):
            return None
        if os.path.basename(path) == ".git":
            return "repository"
        return "bulk" if self._kinds.is_bulk_output(path, is_ignored=place.is_ignored) else None

    def _is_cache(self, path: str, old: Signature | None, new: Signature) -> bool:
        if path in self._protected or self._boundary.denied.against_writing(path):
            return False
        may_be_tagged = (_is_folder(new) or is_whiteout(new)) and (not old or _is_folder(old))
        return self._kinds.is_named_cache(path) or (may_be_tagged and self._kinds.is_tagged_cache(path))

    def _count_if_movable(self, folder: str, new: Signature) -> int:
        """How many files a new folder holds, if it can land by one rename. Otherwise 0."""
        if folder in self._above_protected or not new.mode & stat.S_IWUSR:
            return 0
        count = 0
        denied = self._boundary.denied
        for parent, folders, files in os.walk(self._in_layer(folder)):
            names = [*folders, *files]
            real_parent = parent.removeprefix(self._layer.upper)
            if ".git" in names or (denied and any(denied.against_writing(f"{real_parent}/{name}") for name in names)):
                return 0
            count += len(files)
        return count

    def _new_item(self, path: str, kind: ItemKind) -> Item:
        self.scan.items.append(Item(path, kind))
        return self.scan.items[-1]

    def _in_layer(self, path: str) -> str:
        return f"{self._layer.upper}{path}"


def _is_folder(signature: Signature | None) -> bool:
    return signature is not None and stat.S_ISDIR(signature.mode)


def _names_in(folder: str) -> list[str]:
    """The entries of a folder. Empty if it is a file, a link or missing."""
    with contextlib.suppress(OSError):
        return [] if os.path.islink(folder) else os.listdir(folder)
    return []


def _has_same_content(old: str, new: str) -> bool:
    try:
        if os.path.islink(old):
            return os.readlink(old) == os.readlink(new)
        with open_file(old, follow_link=False) as old_file, open_file(new, follow_link=False) as new_file:
            while chunk := old_file.read(_CHUNK_BYTES):
                if chunk != new_file.read(_CHUNK_BYTES):
                    return False
    except OSError:
        return False
    return True
