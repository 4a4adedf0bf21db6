"""One language server's process. In the sandbox it has no network, and can write nothing in the project."""

import asyncio
import contextlib
import dataclasses
import os
import shlex
import signal
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path

from jchatmind_tui.core.findings import Diagnostic
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.diagnostics.catalogue import Installed, ServerSpec
from jchatmind_tui.diagnostics.client import LanguageClient
from jchatmind_tui.diagnostics.connection import ServerError
from jchatmind_tui.diagnostics.disk import DiskState
from jchatmind_tui.workspace.shell.launcher import Launcher
from jchatmind_tui.workspace.shell.sandbox import Access
from jchatmind_tui.workspace.shell.spawning import start


class LanguageServer:
    """A server that starts in the background, and goes on starting if the first question is given up."""

    def __init__(self, installed: Installed, spec: ServerSpec, disk: DiskState) -> None:
        self.disk = disk
        self._installed = installed
        self._spec = spec
        self._cleanup = contextlib.ExitStack()
        self._starting: asyncio.Task[LanguageClient | None] | None = None

    def start(self, launcher: Launcher, access: Access | None, redactor: Redactor) -> None:
        """Start it with a read-only form of `access`, or unconfined if that is None."""
        self._starting = asyncio.create_task(self._start(launcher, access and _read_only(access), redactor))

    async def has_started(self) -> bool:
        """Wait for the start, and say whether the program turned out to be a language server."""
        return await self._client() is not None

    async def errors_in(self, texts: Mapping[Path, str], disk: DiskState) -> dict[Path, list[Diagnostic]]:
        """The errors in these texts, among the files of `disk`. Raises `ServerError`."""
        client = await self._client()
        if client is None:
            raise ServerError("it did not start")
        client.tell_of_changes(self.disk.sources, disk.sources)
        self.disk = disk
        return await client.errors_in(texts)

    def close(self) -> None:
        if self._starting:
            self._starting.cancel()
        self._cleanup.close()

    async def _client(self) -> LanguageClient | None:
        assert self._starting, "The server was never started."
        await asyncio.wait([self._starting])
        return None if self._starting.cancelled() else self._starting.result()

    async def _start(self, launcher: Launcher, access: Access | None, redactor: Redactor) -> LanguageClient | None:
        name, program, folder = self._installed
        variables = [f"{variable}={value}" for variable, value in self._spec.variables.items()]
        command = shlex.join(["env", *variables, str(program), *self._spec.command[1:]])
        try:
            text = f"cd {shlex.quote(str(folder))} && exec {command}"
            invocation = self._cleanup.enter_context(launcher.invocation(text, access, redactor))
            popen, ours = start(invocation.arguments, invocation.environment, folder, channel="socket")
            self._cleanup.callback(_kill, popen)
            client = LanguageClient(name, self._spec, *await asyncio.open_connection(sock=socket.socket(fileno=ours)))
            self._cleanup.callback(client.close)
            await client.initialize(folder)
        except (OSError, ServerError):
            self._cleanup.close()
            return None
        return client


def _read_only(access: Access) -> Access:
    return dataclasses.replace(
        access.without_outside_writes(), read_only=access.project, reserved=[], has_network=False
    )


def _kill(popen: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(popen.pid, signal.SIGKILL)
    popen.communicate()
