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

# The SDK keeps the process to itself, waits 4 s for a stubborn one, and leaves the children of a polite one.
_TELLING_ITS_ID = 'echo $$ >&2; exec "$@"'
_INHERITED = re.compile(
    r"HOME|LOGNAME|PATH|SHELL|USER|LANG|LC_[A-Z]+|TZ|TMPDIR|(?i:(?:https?|all|no)_proxy)"
    r"|SSL_CERT_FILE|REQUESTS_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
)
_CHUNK, _MAX_LAST_CHUNKS = 1 << 16, 16
_KEPT_BYTES, _SHOWN_LINES = 2000, 8


class Program:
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
        self.arguments = ["/bin/sh", "-c", _TELLING_ITS_ID, "sh", str(found), *config.arguments]
        self._group = 0
        self._kept = b""
        self._pipe, written = os.pipe()
        self.stderr = os.fdopen(written, "w")
        os.set_blocking(self._pipe, False)
        asyncio.get_running_loop().add_reader(self._pipe, self._read)

    def last_words(self) -> str:
        self._catch_up()
        output = Output(_KEPT_BYTES)
        # A cut could fall inside a secret, which would then not be recognised.
        output.feed(self._kept if len(self._kept) < _KEPT_BYTES else re.sub(rb"^\S*", b"", self._kept))
        return "\n".join(output.decoded().text.strip().splitlines()[-_SHOWN_LINES:])

    def signal(self, number: int) -> None:
        """To it and to all that it started."""
        self._catch_up()
        if self._group:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group, number)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._pipe)
        os.close(self._pipe)
        self.stderr.close()

    def _catch_up(self) -> None:
        all(self._read() for _ in range(_MAX_LAST_CHUNKS))

    def _read(self) -> bool:
        try:
            self._kept += os.read(self._pipe, _CHUNK)
        except BlockingIOError:
            return False
        if not self._group and (told := re.search(rb"(?m)^(\d+)\n", self._kept)):
            self._group, self._kept = int(told[1]), self._kept[told.end() :]
        self._kept = self._kept[-_KEPT_BYTES:]
        return True
