"""Starting a project's commands, in the first sandbox that works here or unconfined."""

import contextlib
import os
import secrets
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.workspace.boundary import Boundary, is_inside
from jchatmind_tui.workspace.shell.access import AccessPolicy, Grants
from jchatmind_tui.workspace.shell.bubblewrap import Bubblewrap
from jchatmind_tui.workspace.shell.folders import TEMPORARY_FOLDERS, SandboxFolders
from jchatmind_tui.workspace.shell.layer import Layer
from jchatmind_tui.workspace.shell.process import MARK, Invocation
from jchatmind_tui.workspace.shell.sandbox import Access, Sandbox, Support
from jchatmind_tui.workspace.shell.unconfined import unconfined_environment
from jchatmind_tui.workspace.shell.variables import without_an_editor

SANDBOXES: tuple[type[Sandbox], ...] = (Bubblewrap,)


def available_sandbox() -> type[Sandbox] | None:
    """The first back end that works on this machine. The first call is slow, so make it in a thread."""
    return next((sandbox for sandbox in SANDBOXES if sandbox.is_available()), None)


class Launcher:
    """Holds the sandbox of one conversation, and says how to start each of its commands."""

    def __init__(self, boundary: Boundary, grants: Grants) -> None:
        self.policy = AccessPolicy(boundary, grants)
        self.boundary = boundary
        self.root = boundary.root
        self._project = [boundary.root, *boundary.added]
        self._folders: SandboxFolders | None = None
        self._sandbox: Sandbox | None = None
        self._support: Support | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def support(self) -> Support | None:
        """What the sandbox can do here, or None if there is none. The first call starts it, so make it in a thread."""
        with self._lock:
            back_end = available_sandbox()
            if back_end and not self._sandbox and not self._is_closed:
                self._folders = self._folders or SandboxFolders(self.root)
                sandbox = back_end(self._folders)
                self._support = sandbox.start(self._project)
                self._sandbox = sandbox
            return self._support

    def warm_up(self) -> None:
        """Do the slow work of the first command now, in the background."""

        def quietly(work: Callable[[], object]) -> None:
            # The first command will meet the same error, and report it.
            with contextlib.suppress(OSError):
                if available_sandbox():
                    work()

        if not self._sandbox:
            for work in (self.support, self.policy.access):
                threading.Thread(target=quietly, args=(work,), daemon=True).start()

    def stop_using_layers(self, problem: str) -> None:
        """From now on `support` says that no layer works, for this reason."""
        if self._support:
            self._support = self._support._replace(layer_problem=problem)

    def new_layer(self, *, keeps_caches: bool) -> Layer:
        assert self._folders, "Layers need a sandbox."
        return Layer(self._folders, self._project, keeps_caches=keeps_caches)

    def temporary_file(self, written: str) -> Path | None:
        """Where a file that sandboxed commands see in /tmp really is. None if they have no such file."""
        path = Path(os.path.normpath(written))
        if not self._folders or not is_inside(path, TEMPORARY_FOLDERS):
            return None
        real = Path(os.path.realpath(self._folders.private(path)))
        return real if is_inside(real, map(self._folders.private, TEMPORARY_FOLDERS)) and real.is_file() else None

    @contextlib.contextmanager
    def invocation(self, text: str, access: Access | None, redactor: Redactor | None = None) -> Iterator[Invocation]:
        """How to start a command with `access`, or unconfined if that is None. It runs inside the `with` block.

        The command does not get any variable that holds one of the `redactor`'s keys.
        """
        mark = secrets.token_hex(8)
        shell = shutil.which("bash", path=os.defpath) or "/bin/sh"
        arguments = ["/usr/bin/env", f"{MARK}={mark}", shell, "-c", text]
        with contextlib.ExitStack() as cleanup:
            if access is None:
                shims = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="jchatmind-"))
                invocation = Invocation(arguments, unconfined_environment(self.root, text, Path(shims)))
            else:
                assert self._sandbox, "Only unconfined commands can run where no sandbox works."
                invocation = cleanup.enter_context(self._sandbox.confine(arguments, access))
            variables = invocation.environment
            if redactor:
                variables = {name: value for name, value in variables.items() if redactor.clean(value) == value}
            yield invocation._replace(environment=without_an_editor(variables), mark=mark)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._sandbox:
                self._sandbox.close()
            if self._folders:
                self._folders.close()
