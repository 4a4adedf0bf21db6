"""The sandbox back end for Linux. Nothing is visible inside unless it is mounted here."""

import contextlib
import errno
import marshal
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from jchatmind_tui.core.proposals import digest_of
from jchatmind_tui.workspace.boundary import is_inside
from jchatmind_tui.workspace.shell.folders import TEMPORARY_FOLDERS, SandboxFolders, mirrored, remove_tree
from jchatmind_tui.workspace.shell.layer import Layer
from jchatmind_tui.workspace.shell.mount_points import mount_points
from jchatmind_tui.workspace.shell.namespaces import Namespaces
from jchatmind_tui.workspace.shell.process import LEFT_RUNNING, Invocation, Standby
from jchatmind_tui.workspace.shell.programs import command_for
from jchatmind_tui.workspace.shell.sandbox import Access, Support
from jchatmind_tui.workspace.shell.toolchains import SYSTEM_FOLDERS

# Not --new-session: a command has a session with no terminal already, and one that was killed while starting
# would be out of our process group before it had been tied to its parent.
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent")
_HIDDEN_IN_SYSTEM = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private", "/usr/src")
# Inside the sandbox, the process -1 means all the command's other processes. One that was just killed needs a moment.
_ENDING_LEFTOVERS = f"""
"$@"; status=$?
if kill -0 -1 && sleep 0.05 && kill -0 -1; then kill -9 -1; echo "{LEFT_RUNNING}"; fi 2>/dev/null
exit $status"""
# bubblewrap takes at most 9,000 arguments, and each mount is slower than the one before.
_MAX_HIDDEN_MOUNTS = 300
_PROBE_SECONDS = 10


class Bubblewrap:
    """A `Sandbox` that runs each command under `bwrap`."""

    def __init__(self, folders: SandboxFolders) -> None:
        self._folders = folders
        self._home = Path.home()
        self._empty = folders.temporary / "empty"
        self._namespaces: Namespaces | None = None
        self._standby = Standby(command_for("enter"))

    @staticmethod
    def is_available() -> bool:
        return not start_problem()

    def start(self, project: Sequence[Path]) -> Support:
        self._empty.touch()
        (self._folders.lasting / "cache").mkdir(exist_ok=True)
        try:
            self._namespaces = Namespaces(_program())
        except OSError as error:
            return Support(str(error.strerror))
        layer_problem = self._layer_problem(project)
        if layer_problem and (problem := _problem_with([*self._entering(), *_probe()])):
            self.close()
            return Support(problem)
        self._standby.prepare()
        return Support(layer_problem, self._namespaces.new_socket)

    @contextlib.contextmanager
    def confine(self, arguments: list[str], access: Access) -> Iterator[Invocation]:
        root = access.project[0]
        if self._namespaces and not self._namespaces.is_alive:
            raise OSError(errno.ESRCH, "the sandbox's holder process was killed. Ask the user to restart the program")
        with contextlib.ExitStack() as cleanup:
            if access.layer:
                masked = {path for path in access.hidden if is_inside(path, access.project) and not path.is_dir()}
                reserved = [path for path in access.reserved if os.path.lexists(path)]
                reserved += [_first_missing(path) for path in access.reserved if not is_inside(path, access.project)]
            else:
                masked = set()
                reserved = list(dict.fromkeys(map(_first_missing, access.reserved)))
            cleanup.enter_context(mount_points(root, reserved))

            flags = [*_ISOLATION]
            if access.has_network or self._namespaces:
                flags.append("--share-net")
            if access.has_network:
                flags += _bind("--ro-bind-try", [Path("/etc/resolv.conf").resolve()])
            flags += self._mounts(access, reserved, [path for path in access.hidden if path not in masked])
            entering = self._entering(
                has_network=access.has_network,
                layers=access.layer.mount_plan(masked) if access.layer else [],
                stores=self._store_plan(access.stores, cleanup),
                immovable=[*reserved, *access.read_only, *access.replaced, *access.hidden],
            )
            command = ["/bin/sh", "-c", _ENDING_LEFTOVERS, "sh", *arguments]
            environment = {
                **access.environment,
                "TMPDIR": "/tmp",
                "XDG_CACHE_HOME": f"{self._home}/.cache",
                "npm_config_cache": f"{self._home}/.cache/npm",
            }
            bwrap = [_program(), *flags, "--chdir", str(root), "--"]
            yield Invocation([*entering, *bwrap, *command], environment, ends_leftovers=True, standby=self._standby)
        if self._namespaces:
            with contextlib.suppress(OSError):
                self._standby.prepare()

    def close(self) -> None:
        self._standby.close()
        if self._namespaces:
            self._namespaces.close()
            self._namespaces = None

    def _layer_problem(self, project: Sequence[Path]) -> str:
        """Mount a layer and try it. Returns what went wrong, or an empty string."""
        if is_inside(self._folders.temporary, project):
            return "the project holds the folder in which layers are kept"
        if any((status.st_uid, status.st_gid) != (os.getuid(), os.getgid()) for status in map(os.stat, project)):
            return "the project belongs to another user or group"
        layer = Layer(self._folders, project, keeps_caches=False)
        try:
            script = 'for top; do cd "$top" && : > .jchatmind-probe || exit; done'
            entering = self._entering(layers=layer.mount_plan([]))
            problem = _problem_with([*entering, *_probe("--bind", script), "sh", *map(str, layer.tops)])
            # Without these attributes, overlayfs mounts all the same, but cannot replace a folder.
            os.setxattr(layer.folder, "user.probe", b"")
        except OSError as error:
            problem = f"the cache folder cannot hold a layer ({error.strerror})"
        finally:
            layer.remove()
        return problem

    def _entering(
        self,
        *,
        has_network: bool = False,
        layers: Sequence[object] = (),
        stores: Sequence[object] = (),
        immovable: Iterable[Path] = (),
    ) -> list[str]:
        """The start of a command line that runs in the shared namespaces, with these overlays mounted."""
        if not self._namespaces:
            return []
        joined = ["user"] if has_network else ["user", "net"]
        folders = {path if path.is_dir() else path.parent for path in immovable}
        fixed = {str(above) for folder in folders for above in (folder, *folder.parents)}
        plan = (self._namespaces.holder_id, joined, list(layers), list(stores), fixed)
        return [*command_for("enter"), marshal.dumps(plan).hex()]

    def _store_plan(self, stores: Sequence[Path], cleanup: contextlib.ExitStack) -> list[object]:
        """The overlays that put each of the user's package stores below the sandbox's private one."""
        work = Path(tempfile.mkdtemp(prefix="work-", dir=self._folders.temporary))
        cleanup.callback(remove_tree, work)
        plan: list[object] = []
        for store in filter(os.path.isdir, stores):
            private = str(self._private_store(store))
            plan.append((private, private, tempfile.mkdtemp(dir=work), [str(store.resolve())]))
        return plan

    def _private_store(self, store: Path) -> Path:
        private = mirrored(self._folders.lasting / "stores", store)
        private.mkdir(parents=True, exist_ok=True)
        return private

    def _mounts(self, access: Access, reserved: list[Path], hidden: list[Path]) -> list[str]:
        """The flags that build the command's view of the disk. A later mount covers an earlier one."""
        # A mount point cannot be renamed. Without these, a command could move a parent away and make it anew.
        parents = {parent for path in reserved for parent in path.parents}
        pinned = [] if access.layer else sorted(path for path in parents if is_inside(path.parent, access.project))
        # Without these, a write beside a project under /tmp would land in the private /tmp, and seem to work.
        neighbours = {self._home, *(folder.parent for folder in access.project)}
        fences = sorted(
            folder
            for folder in neighbours
            if is_inside(folder.parent, TEMPORARY_FOLDERS) and not is_inside(folder, access.project)
        )

        flags = _bind("--ro-bind-try", [*SYSTEM_FOLDERS, Path("/sys/devices/system/cpu")])
        flags += ["--proc", "/proc", "--dev", "/dev"]
        for folder in TEMPORARY_FOLDERS:
            flags += ["--bind", str(self._folders.private(folder)), str(folder)]
        for folder in (*fences, *access.scratch):
            flags += ["--tmpfs", str(folder)]
        flags += ["--bind", str(self._folders.lasting / "cache"), str(self._home / ".cache")]
        flags += _bind("--ro-bind-try", access.readable)
        flags += self._hide(Path(path) for path in _HIDDEN_IN_SYSTEM if os.path.exists(path))
        for store in access.stores:
            if self._namespaces or not store.is_dir():
                flags += ["--bind", str(self._private_store(store)), str(store)]
            else:
                flags += _bind("--ro-bind", [store])
        flags += _bind("--bind-try", [*access.writable, *access.project, *pinned])
        flags += _bind("--ro-bind-try", [*reserved, *access.read_only])
        for path, text in access.replaced.items():
            copy = self._folders.temporary / digest_of(os.fsencode(text))
            if not copy.exists():
                copy.write_bytes(os.fsencode(text))
            flags += ["--ro-bind", str(copy), str(path)]
        flags += self._hide(_fewer(hidden, access.project))
        for folder in (*fences, Path("/")):
            flags += ["--remount-ro", str(folder)]
        return flags

    def _hide(self, paths: Iterable[Path]) -> list[str]:
        """The flags that make these paths look empty. Many programs give up on a file that they may not read."""
        flags = []
        for path in sorted(paths, reverse=True):
            if path.is_dir():
                flags += ["--tmpfs", str(path), "--remount-ro", str(path)]
            else:
                flags += ["--ro-bind", str(self._empty), str(path)]
        return flags


@cache
def start_problem() -> str:
    """Why `bwrap` does not work here, or an empty string. Some systems install it and forbid its namespaces."""
    return _problem_with(_probe()) if _program() else "bubblewrap is not installed"


@cache
def _program() -> str:
    return shutil.which("bwrap") or ""


def _probe(bind: str = "--ro-bind", script: str = ":") -> list[str]:
    return [_program(), *_ISOLATION, bind, "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", script]


def _problem_with(arguments: list[str]) -> str:
    """Run a program. Returns the last line of its errors if it fails, and otherwise an empty string."""
    try:
        result = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    last_line = os.fsdecode(result.stderr).strip().rpartition("\n")[2].removeprefix("sandbox: ")
    return (last_line or f"exit status {result.returncode}") if result.returncode else ""


def _fewer(hidden: list[Path], project: Sequence[Path]) -> set[Path]:
    """Paths that cover these with few enough mounts. If they are too many, the fullest folders are hidden whole."""
    paths = set(hidden)
    while len(paths) > _MAX_HIDDEN_MOUNTS:
        counts = Counter(path.parent for path in paths)
        excess = len(paths) - _MAX_HIDDEN_MOUNTS
        whole = set()
        for folder, count in counts.most_common():
            if excess > 0 and not any(top.is_relative_to(folder) for top in project):
                whole.add(folder)
                excess -= count - 1
        if not whole:
            break
        paths = {path.parent if path.parent in whole else path for path in paths}
    return paths


def _first_missing(path: Path) -> Path:
    """The path itself if its folder exists, and otherwise the first missing folder on the way to it."""
    while not os.path.lexists(path.parent):
        path = path.parent
    return path


def _bind(flag: str, paths: Iterable[Path]) -> list[str]:
    return [word for path in paths for word in (flag, str(path), str(path))]
