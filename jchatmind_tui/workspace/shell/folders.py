"""Where the sandbox keeps its own files, outside the project."""

import contextlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from jchatmind_tui.config.folders import cache_folder
from jchatmind_tui.core.proposals import digest_of

TEMPORARY_FOLDERS = (Path("/tmp"), Path("/var/tmp"))


class SandboxFolders:
    """The sandbox's folders for one conversation."""

    def __init__(self, root: Path) -> None:
        self.lasting = lasting_folder(root)
        """Private to the project, and kept between runs. It holds caches."""
        self.temporary = self.lasting / f"run-{secrets.token_hex(4)}"
        """Removed when the conversation closes."""

        self.lasting.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._lock = _lock_for(self.temporary)
        self._lock.acquire()
        for folder in TEMPORARY_FOLDERS:
            self.private(folder).mkdir(parents=True)

    def private(self, path: Path) -> Path:
        """Where a path that commands see in one of the `TEMPORARY_FOLDERS` really is."""
        return mirrored(self.temporary, path)

    def close(self) -> None:
        _remove(self.temporary)
        self._lock.release()


def lasting_folder(root: Path) -> Path:
    """The folder that holds all that the sandbox keeps for a project."""
    return Path(os.path.realpath(cache_folder())) / "sandbox" / digest_of(bytes(root))[:16]


def abandoned_folders(root: Path) -> Iterator[Path]:
    """The temporary folders that a crash left for a project. Each is removed once the caller has seen it."""
    for folder in lasting_folder(root).glob("run-" + "?" * 8):
        with contextlib.suppress(Timeout), _lock_for(folder):
            yield folder
            _remove(folder)


def mirrored(folder: Path, path: Path) -> Path:
    """The place of an absolute path in a folder that stands for the root of the disk."""
    return folder / path.relative_to("/")


def remove_tree(path: Path | str) -> None:
    """Remove a file, or a folder with all that is in it, also where a command has made that read-only."""
    with contextlib.suppress(OSError):
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
            return
        os.chmod(path, stat.S_IRWXU)
        for parent, folders, _ in os.walk(path):
            for folder in (os.path.join(parent, name) for name in folders):
                with contextlib.suppress(OSError):
                    if not os.path.islink(folder):
                        os.chmod(folder, stat.S_IRWXU)
        shutil.rmtree(path, ignore_errors=True)


def _lock_for(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), blocking=False, thread_local=False)


def _remove(folder: Path) -> None:
    remove_tree(folder)
    folder.with_suffix(".lock").unlink(missing_ok=True)
