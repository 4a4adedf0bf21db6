"""Starting a project's commands, in the first sandbox that works here or unconfined."""

import shutil
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from jchatmind_tui.config.folders import cache_folder
from jchatmind_tui.core.proposals import Command, digest_of
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.shell import process
from jchatmind_tui.workspace.shell.access import AccessPolicy, Grants
from jchatmind_tui.workspace.shell.bubblewrap import Bubblewrap
from jchatmind_tui.workspace.shell.process import Invocation
from jchatmind_tui.workspace.shell.sandbox import Access, Sandbox
from jchatmind_tui.workspace.shell.toolchains import unconfined_environment

SANDBOXES: tuple[type[Sandbox], ...] = (Bubblewrap,)


def available_sandbox() -> type[Sandbox] | None:
    """The first back end that works on this machine. The first call is slow, so make it in a thread."""
    return next((sandbox for sandbox in SANDBOXES if sandbox.is_available()), None)


def remove_sandbox_files(root: Path) -> None:
    """Remove what the sandbox keeps for a project that is gone."""
    shutil.rmtree(_sandbox_folder(root), ignore_errors=True)


class Launcher:
    """Runs the commands of one conversation."""

    def __init__(self, boundary: Boundary, grants: Grants) -> None:
        self._root = boundary.root
        self._policy = AccessPolicy(boundary, grants)
        self._sandbox: Sandbox | None = None

    def access(self, more_secrets: Iterable[Path] = ()) -> Access:
        """What a sandboxed command may use now. This looks through the whole project, so call it in a thread."""
        return self._policy.access(more_secrets)

    async def run(
        self,
        command: Command,
        access: Access | None,
        on_output: Callable[[bytes], None],
        redactor: Redactor | None = None,
    ) -> int | None:
        """Run a command with `access`, or unconfined if that is None. Returns its exit status, or None at its timeout.

        The command does not get any variable that holds one of the `redactor`'s keys.
        """
        with self._invocation(command.text, access) as (arguments, environment):
            if redactor:
                environment = {name: value for name, value in environment.items() if redactor.clean(value) == value}
            return await process.run(Invocation(arguments, environment), self._root, command.timeout, on_output)

    def close(self) -> None:
        if self._sandbox:
            self._sandbox.close()

    def _invocation(self, text: str, access: Access | None) -> AbstractContextManager[Invocation]:
        arguments = process.shell(text)
        if access is None:
            return nullcontext(Invocation(arguments, unconfined_environment(self._root, text)))
        if self._sandbox is None:
            back_end = available_sandbox()
            assert back_end, "Only unconfined commands can run where no sandbox works."
            self._sandbox = back_end(_sandbox_folder(self._root))
        return self._sandbox.confine(arguments, access)


def _sandbox_folder(root: Path) -> Path:
    return cache_folder() / "sandbox" / digest_of(bytes(root))[:16]
