"""Putting approved changes on disk: exactly what was shown, or nothing."""

import contextlib
import os
import secrets
import stat
from collections.abc import Callable, Sequence
from pathlib import Path

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import Noticed
from jchatmind_tui.core.proposals import FileChange, FileState
from jchatmind_tui.core.wording import describe_notice
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.files import read_state

_DRAFT = ".jchatmind-{}.tmp"


def apply(boundary: Boundary, changes: Sequence[FileChange], on_commit: Callable[[], object]) -> None:
    """Write every new version beside its file, call `on_commit`, and only then swap them in.

    Whatever can fail for want of space or permission happens before the first swap, and each swap
    is a rename, so a crash leaves every file wholly old or wholly new.
    """
    with contextlib.ExitStack() as undo:
        try:
            for change in changes:
                _check(boundary, change)
            drafts = {c.path: _draft(c.path, c.after, undo) for c in changes if c.after}
            # Again, since writing the drafts took time.
            for change in changes:
                _check(boundary, change)
        except OSError as error:
            raise ToolError(f"Could not write: {error.strerror}. Nothing was changed.") from error
        on_commit()
        _swap(changes, drafts, undo)
        undo.pop_all()


def hard_link_warning(change: FileChange) -> str:
    """A sentence if the file has other names, which keep the old content when a new file takes its place."""
    with contextlib.suppress(OSError):
        if change.before and change.after and change.path.lstat().st_nlink > 1:
            return describe_notice(Noticed("hard_link", {"file": change.name}))
    return ""


def remove_drafts(folder: Path) -> None:
    """Delete the temporary files that a crash left in a folder."""
    for draft in folder.glob(_DRAFT.format("[0-9a-f]" * 8)):
        _quietly(draft.unlink)


def _draft_folder(path: Path) -> Path:
    """The nearest existing parent folder. New folders wait for the commit, so that undo knows of every one."""
    return next(parent for parent in path.parents if parent.exists())


def _check(boundary: Boundary, change: FileChange) -> None:
    folder = change.path.parent
    boundary.check_writable(change.path)
    if boundary.resolve(str(folder)) != folder or read_state(change.path, change.name) != change.before:
        raise ToolError(
            f"{change.name} changed on disk after this edit was proposed. Nothing was written. "
            "Read it again and redo the edit."
        )
    if change.before and not os.access(folder, os.W_OK):
        raise ToolError(f"The folder of {change.name} is read-only. Nothing was changed.")


def _draft(path: Path, state: FileState, undo: contextlib.ExitStack) -> Path:
    draft = _draft_folder(path) / _DRAFT.format(secrets.token_hex(4))
    undo.callback(_quietly, draft.unlink)
    if state.is_link:
        draft.symlink_to(os.fsdecode(state.data))
        return draft
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(state.data)
        file.flush()
        with contextlib.suppress(FileNotFoundError, PermissionError):
            owner = path.lstat()
            os.fchown(file.fileno(), owner.st_uid, owner.st_gid)
        os.fchmod(file.fileno(), stat.S_IMODE(state.mode))
        os.fsync(file.fileno())
    return draft


def _swap(changes: Sequence[FileChange], drafts: dict[Path, Path], undo: contextlib.ExitStack) -> None:
    done: list[str] = []
    # Removals go last, so that a move cut short leaves two copies and not none.
    for change in sorted(changes, key=lambda change: change.after is None):
        try:
            if change.after:
                for folder in reversed([parent for parent in change.path.parents if not parent.exists()]):
                    folder.mkdir()
                    undo.callback(_quietly, folder.rmdir)
                drafts[change.path].replace(change.path)
            else:
                change.path.unlink()
        except OSError as error:
            state = f"Only these were changed: {', '.join(done)}." if done else "Nothing was changed."
            raise ToolError(f"Could not write {change.name}: {error.strerror}. {state}") from error
        done.append(change.name)


def _quietly(remove: Callable[[], None]) -> None:
    with contextlib.suppress(OSError):
        remove()
