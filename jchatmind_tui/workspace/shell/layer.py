"""A copy-on-write layer over the project, in the format of overlayfs. One command's writes go to it."""

import contextlib
import os
import stat
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from jchatmind_tui.core.proposals import FileChange, FileState
from jchatmind_tui.workspace.shell.folders import SandboxFolders, mirrored, remove_tree
from jchatmind_tui.workspace.signatures import Signature

MASK_MODE = stat.S_IFREG | stat.S_IRUSR
"""The mode of the empty file that stands for a hidden one."""
_ATTRIBUTES = "user.overlay."


class Layer:
    """The folders of one layer. In each, a file has its whole absolute path, so `upper + path` is its new version."""

    def __init__(self, folders: SandboxFolders, project: Sequence[Path], *, keeps_caches: bool) -> None:
        """With `keeps_caches`, the command sees the caches of earlier commands, and its own do not land."""
        self.folder = Path(tempfile.mkdtemp(prefix="layer-", dir=folders.temporary))
        self.upper = str(self.folder / "upper")
        self.caches = str(folders.lasting / "project-caches") if keeps_caches else ""
        self.tops = [top for top in dict.fromkeys(project) if not any(other in top.parents for other in project)]
        """The project's folders, without any that is inside another."""
        self.began_ns = time.time_ns()

        for top in self.tops:
            copy_folders(self.upper, top, [top])

    def put(self, changes: Sequence[FileChange]) -> None:
        """Make changes on a new layer, as if a command had made them. The project itself is not touched."""
        written = {change.path for change in changes if change.after}
        new_folders = {folder for path in written for folder in path.parents}
        # What a new file or link replaces, and what a new folder replaces, is hidden without a whiteout.
        needed = [
            change
            for change in changes
            if change.after or (change.path not in new_folders and written.isdisjoint(change.path.parents))
        ]
        # All folders come first, so that no later step can follow a link out of the layer.
        for change in needed:
            top = next(top for top in self.tops if top in change.path.parents)
            copy_folders(self.upper, top, filter(os.path.isdir, change.path.parents))
            os.makedirs(f"{self.upper}{change.path.parent}", exist_ok=True)
        for change in needed:
            _create(f"{self.upper}{change.path}", change.after)

    def mount_plan(self, masked: Iterable[Path]) -> list[tuple[str, str, str, list[str]]]:
        """For each top: where to mount its overlay, and its upper, work and lower folders.

        The `masked` files look empty. Unlike a mount, such a mask stays if the user saves the file by a rename.
        """
        masks = str(self.folder / "masks")
        masked = list(masked)
        plan = []
        for top in self.tops:
            files = [path for path in masked if top in path.parents]
            copy_folders(masks, top, {path.parent for path in files})
            for path in files:
                Path(f"{masks}{path}").touch(stat.S_IMODE(MASK_MODE))
            work = mirrored(self.folder / "work", top)
            work.mkdir(parents=True)
            above = [f"{folder}{top}" for folder in (masks, self.caches) if folder and os.path.isdir(f"{folder}{top}")]
            plan.append((str(top), f"{self.upper}{top}", str(work), [*above, str(top)]))
        return plan

    def remove(self) -> None:
        remove_tree(self.folder)


def _create(path: str, state: FileState | None) -> None:
    """Create a file, a link or, for None, a whiteout. Nothing may be at the path yet."""
    if state is None:
        os.mknod(path, stat.S_IFCHR)
    elif state.is_link:
        os.symlink(state.data, os.fsencode(path))
    else:
        with open(path, "xb") as file:
            file.write(state.data)
        os.chmod(path, stat.S_IMODE(state.mode))


def copy_folders(destination: str, top: Path, folders: Iterable[Path]) -> None:
    """Make empty copies of some folders of the project, and of those on the way from `top`.

    They get the real folders' modes, since an overlay shows the mode of its highest layer.
    """
    needed = {parent for folder in folders for parent in (folder, *folder.parents) if parent.is_relative_to(top)}
    for folder in sorted(needed):
        os.makedirs(f"{destination}{folder}", exist_ok=True)
        os.chmod(f"{destination}{folder}", folder.stat().st_mode | stat.S_IRWXU)


def is_whiteout(signature: Signature) -> bool:
    """Whether an entry of a layer stands for a deletion."""
    return stat.S_ISCHR(signature.mode)


def is_opaque(folder: str) -> bool:
    """Whether a folder of a layer replaces the one below it. Otherwise it adds to that one."""
    with contextlib.suppress(OSError):
        return os.getxattr(folder, f"{_ATTRIBUTES}opaque", follow_symlinks=False) == b"y"
    return False


def remove_overlay_attributes(path: str) -> None:
    """Remove the notes that overlayfs keeps on a file or folder."""
    with contextlib.suppress(OSError):
        for name in os.listxattr(path, follow_symlinks=False):
            if name.startswith(_ATTRIBUTES):
                os.removexattr(path, name, follow_symlinks=False)
