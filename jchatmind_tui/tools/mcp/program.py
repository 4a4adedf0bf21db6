"""The process of a stdio server: what it is given, what it says on stderr, and how it ends."""

import asyncio
import contextlib
import os
import re
import shutil
from pathlib import Path

from jchatmind_tui.config.mcp import ServerConfig
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.workspace.shell.output import Output

# We need the process id to stop the server ourselves. The SDK hides the process, waits 4 s for one that does not
# exit, and leaves the children of one that does.
_PRINT_PID_AND_EXEC = 'echo $$ >&2; exec "$@"'
_INHERITED = re.compile(
    r"HOME|LOGNAME|PATH|SHELL|USER|LANG|LC_[A-Z]+|TZ|TMPDIR|(?i:(?:https?|all|no)_proxy)"
    r"|SSL_CERT_FILE|REQUESTS_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
)
_CHUNK_BYTES = 1 << 16
_MAX_DRAINED_CHUNKS = 16
_KEPT_BYTES = 2000
_SHOWN_LINES = 8


class Program:
    """The process of a stdio MCP server: its command line, environment, stderr and process group."""

    def __init__(self, config: ServerConfig, root: Path) -> None:
        self.folder = root / os.path.expanduser(config.cwd)
        self.environment = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
        self.environment |= config.environment
        if not self.folder.is_dir():
            raise SetupError(f"Its folder {self.folder} does not exist. Correct `cwd`, and start again.")
        command = os.path.expanduser(config.command)
        found = shutil.which(self.folder / command if "/" in command else command, path=self.environment.get("PATH"))
        if not found:
            raise SetupError(f"There is no program {command}. Install it, or give its full path as `command`.")
        self.arguments = ["/bin/sh", "-c", _PRINT_PID_AND_EXEC, "sh", str(found), *config.arguments]
        self._group = 0
        self._kept = b""
        self._pipe, written = os.pipe()
        self.stderr = os.fdopen(written, "w")
        os.set_blocking(self._pipe, False)
        asyncio.get_running_loop().add_reader(self._pipe, self._read)

    def stderr_tail(self) -> str:
        """The last lines that the process wrote to stderr."""
        self._drain_stderr()
        output = Output(_KEPT_BYTES)
        # A cut could fall inside a secret, which would then not be recognised.
        output.feed(self._kept if len(self._kept) < _KEPT_BYTES else re.sub(rb"^\S*", b"", self._kept))
        return "\n".join(output.decoded().text.strip().splitlines()[-_SHOWN_LINES:])

    def signal(self, number: int) -> None:
        """Send a signal to the process and to all that it started."""
        self._drain_stderr()
        if self._group:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group, number)

    def close(self) -> None:
        """Close both ends of the stderr pipe. This does not stop the program."""
        asyncio.get_running_loop().remove_reader(self._pipe)
        os.close(self._pipe)
        self.stderr.close()

    def _drain_stderr(self) -> None:
        for _ in range(_MAX_DRAINED_CHUNKS):
            if not self._read():
                break

    def _read(self) -> bool:
        """Read a chunk of stderr into the kept tail and pick out the process group id. False if none was waiting."""
        try:
            self._kept += os.read(self._pipe, _CHUNK_BYTES)
        except BlockingIOError:
            return False
        pid_line = None if self._group else re.search(rb"(?m)^(\d+)\n", self._kept)
        if pid_line:
            self._group = int(pid_line[1])
            self._kept = self._kept[pid_line.end() :]
        self._kept = self._kept[-_KEPT_BYTES:]
        return True
