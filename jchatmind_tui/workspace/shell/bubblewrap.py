"""The sandbox back end for Linux. `mounts.py` builds what a command sees."""

import contextlib
import errno
import marshal
import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from jchatmind_tui.workspace.boundary import is_inside, with_parents
from jchatmind_tui.workspace.shell.folders import SandboxFolders
from jchatmind_tui.workspace.shell.layer import Layer
from jchatmind_tui.workspace.shell.mount_points import mount_points
from jchatmind_tui.workspace.shell.mounts import Mounts
from jchatmind_tui.workspace.shell.namespaces import Namespaces
from jchatmind_tui.workspace.shell.process import LEFT_RUNNING, Invocation
from jchatmind_tui.workspace.shell.programs import command_for, loader_variables
from jchatmind_tui.workspace.shell.sandbox import Access, Support
from jchatmind_tui.workspace.shell.spawning import Standby

# Not --new-session: a command has a session with no terminal already, and one that was killed while starting
# would be out of our process group before it had been tied to its parent.
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent")
# Inside the sandbox, the process -1 means all the command's other processes. One that was just killed needs a moment.
_ENDING_LEFTOVERS = f"""
"$@"; status=$?
if kill -0 -1 && sleep 0.05 && kill -0 -1; then kill -9 -1; echo "{LEFT_RUNNING}"; fi 2>/dev/null
exit $status"""
_PROBE_SECONDS = 10


class Bubblewrap:
    """A `Sandbox` that runs each command under `bwrap`."""

    def __init__(self, folders: SandboxFolders) -> None:
        self._folders = folders
        self._namespaces: Namespaces | None = None
        self._standby = Standby(command_for("enter"), loader_variables())

    @staticmethod
    def is_available() -> bool:
        return not start_problem()

    def start(self, project: Sequence[Path]) -> Support:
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
        mounts = Mounts(self._folders, access, has_overlays=bool(self._namespaces))
        with mount_points(root, mounts.reserved), contextlib.ExitStack() as cleanup:
            flags = [*_ISOLATION]
            if access.has_network or self._namespaces:
                flags.append("--share-net")
            entering = self._entering(
                has_network=access.has_network,
                layers=access.layer.mount_plan(mounts.masked) if access.layer else [],
                stores=mounts.store_plan(cleanup),
                immovable=[*mounts.reserved, *access.read_only, *access.replaced, *access.hidden]
                if access.layer
                else [],
            )
            command = ["/bin/sh", "-c", _ENDING_LEFTOVERS, "sh", *arguments]
            environment = {
                # The cache is on another mount than the project, and uv would warn that it cannot link.
                "UV_LINK_MODE": "copy",
                **access.environment,
                "TMPDIR": "/tmp",
                "XDG_CACHE_HOME": f"{Path.home()}/.cache",
                "npm_config_cache": f"{Path.home()}/.cache/npm",
            }
            bwrap = [_program(), *flags, *mounts.flags(), "--chdir", str(root), "--"]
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
        fixed = with_parents(str(path if path.is_dir() else path.parent) for path in immovable)
        plan = (self._namespaces.holder_id, joined, list(layers), list(stores), fixed)
        return [*command_for("enter"), marshal.dumps(plan).hex()]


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
