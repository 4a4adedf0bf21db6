"""Moving a layer's files into the project. The steps are written down first, so a crash cannot leave half of them."""

import contextlib
import errno
import json
import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from jchatmind_tui.workspace.shell.folders import abandoned_folders, remove_tree
from jchatmind_tui.workspace.shell.layer import Layer, remove_overlay_attributes
from jchatmind_tui.workspace.signatures import Signature, signature_of

Action = Literal["remove", "remove_folder", "make_folder", "move", "set_time", "set_mode"]

_JOURNAL = "landing.json"
_DRAFT = ".jchatmind-landing.tmp"


class Step(NamedTuple):
    """One change to the disk. It is safe to repeat, since it does nothing unless `old` is still at `path`."""

    action: Action
    path: str
    old: Signature | None = None
    new: Signature | None = None
    """What the layer holds for this path."""


def is_as_expected(path: str, expected: Signature | None) -> bool:
    """Whether a file is still as it was seen. Not by its time of change, which moving a hard link of it alters."""
    found = signature_of(path)
    if found is None or expected is None:
        return found == expected
    return found._replace(changed_ns=0) == expected._replace(changed_ns=0)


def land(layer: Layer, steps: Sequence[Step]) -> dict[str, str]:
    """Carry out the steps. Returns the paths that could not be changed, each with the reason."""
    draft = layer.folder / f"{_JOURNAL}.draft"
    draft.write_text(json.dumps([layer.upper, steps]))
    journal = draft.rename(layer.folder / _JOURNAL)
    failures = _carry_out(layer.upper, steps)
    journal.unlink()
    return failures


def finish_landings(root: Path) -> None:
    """Complete any landing in a project that a crash cut short, and remove the layers that it left."""
    for folder in abandoned_folders(root):
        for journal in folder.glob(f"layer-*/{_JOURNAL}"):
            with contextlib.suppress(OSError, ValueError):
                upper, rows = json.loads(journal.read_text())
                steps = [Step(action, path, *(one and Signature(*one) for one in rest)) for action, path, *rest in rows]
                _carry_out(upper, steps)
                journal.unlink()


def _carry_out(upper: str, steps: Sequence[Step]) -> dict[str, str]:
    failures = {}
    real_folder = ""
    for step in steps:
        try:
            folder = os.path.dirname(step.path)
            if folder != real_folder and os.path.realpath(folder) != folder:
                raise OSError(errno.ELOOP, "its folder has been replaced by a link")
            real_folder = folder
            _take(step, f"{upper}{step.path}")
        except OSError as error:
            failures[step.path] = error.strerror or str(error)
    return failures


def _take(step: Step, source: str) -> None:
    action, path, old, new = step
    if action in ("remove", "move", "set_time") and not is_as_expected(path, old):
        raise OSError(errno.EEXIST, "it was changed on disk meanwhile")
    match action:
        case "remove":
            os.unlink(path)
        case "remove_folder":
            os.rmdir(path)
        case "make_folder":
            with contextlib.suppress(FileExistsError):
                os.mkdir(path)
        case "move" if new:
            _move(source, path, new)
        case "set_time" if new:
            os.utime(path, ns=(new.modified_ns, new.modified_ns), follow_symlinks=False)
        case "set_mode" if new and not os.path.islink(path):
            os.chmod(path, stat.S_IMODE(new.mode))


def _move(source: str, path: str, expected: Signature) -> None:
    """Put a file or a whole folder in its place by one rename, which keeps its modification time."""
    if not is_as_expected(source, expected):
        raise OSError(errno.EBUSY, "the command changed it again after it had ended")
    try:
        os.rename(source, path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        draft = os.path.join(os.path.dirname(path), _DRAFT)
        remove_tree(draft)
        try:
            if stat.S_ISDIR(expected.mode):
                shutil.copytree(source, draft, symlinks=True)
            else:
                shutil.copy2(source, draft, follow_symlinks=False)
            os.rename(draft, path)
        finally:
            remove_tree(draft)
    remove_overlay_attributes(path)
