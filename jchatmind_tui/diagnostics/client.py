"""Asking one running language server for the errors in texts that are not on the disk."""

import asyncio
import itertools
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from jchatmind_tui.core.findings import Diagnostic
from jchatmind_tui.core.messages import Json, dig
from jchatmind_tui.core.text import one_line
from jchatmind_tui.diagnostics.catalogue import ServerSpec
from jchatmind_tui.diagnostics.connection import Connection, ServerError

_PULL = "textDocument/diagnostic"
_CAPABILITIES = {
    "textDocument": {"diagnostic": {"dynamicRegistration": True}, "publishDiagnostics": {"versionSupport": True}},
    "workspace": {"configuration": True, "didChangeWatchedFiles": {"dynamicRegistration": True}},
    "window": {"workDoneProgress": True},
    "experimental": {"serverStatusNotification": True},
}
_ERROR_SEVERITIES = (1, None)
# The codes with which a server says that it is busy, and that the request may be made again.
_TRY_AGAIN = (-32800, -32801, -32802)
_CREATED, _CHANGED, _DELETED = 1, 2, 3
# A server that pushes its errors may do so in several parts, and never says which is the last.
_QUIET_SECONDS = 0.4
_LOOK_SECONDS = 0.02
_MAX_MESSAGE_CHARACTERS = 300


class LanguageClient:
    """A conversation with one language server. It keeps no file open between two questions."""

    def __init__(self, name: str, spec: ServerSpec, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._name = name
        self._spec = spec
        self._connection = Connection(reader, writer, self._handle)
        self._one_at_a_time = asyncio.Lock()
        self._versions = itertools.count(1)
        self._version = 0
        self._can_pull = False
        self._is_loading = spec.reports_status
        self._work: set[object] = set()
        """The tokens of the work whose progress the server is reporting."""
        self._pushed: dict[str, list[Any]] = {}
        self._last_news = 0.0

    @property
    def has_ended(self) -> bool:
        return self._connection.ended.done()

    async def initialize(self, folder: Path) -> None:
        """Introduce the project. Raises `ServerError`."""
        parameters = {
            # In the sandbox our process has no id, and a server would take it for ended.
            "processId": None,
            "rootUri": folder.as_uri(),
            "workspaceFolders": [{"uri": folder.as_uri(), "name": folder.name}],
            "capabilities": _CAPABILITIES,
            "initializationOptions": self._spec.options,
        }
        result = await self._connection.request("initialize", parameters)
        self._can_pull |= dig(result, "capabilities", "diagnosticProvider") not in (None, False)
        self._connection.notify("initialized", {})

    def tell_of_changes(self, before: Mapping[str, object], after: Mapping[str, object]) -> None:
        """Tell the server which files differ on the disk. Each mapping gives every file's signature by its path."""
        kinds = dict.fromkeys(before.keys() - after.keys(), _DELETED)
        for path, signature in after.items():
            if before.get(path) != signature:
                kinds[path] = _CHANGED if path in before else _CREATED
        if kinds:
            changes = [{"uri": Path(path).as_uri(), "type": kind} for path, kind in kinds.items()]
            self._connection.notify("workspace/didChangeWatchedFiles", {"changes": changes})

    async def errors_in(self, texts: Mapping[Path, str]) -> dict[Path, list[Diagnostic]]:
        """The errors that the files would have if they all held these texts. Raises `ServerError`."""
        # A file may be moved here from a language that this server does not know.
        texts = {path: text for path, text in texts.items() if path.suffix in self._spec.languages}
        async with self._one_at_a_time:
            self._pushed.clear()
            self._version = next(self._versions)
            try:
                for path, text in texts.items():
                    language = self._spec.languages[path.suffix]
                    document = {"uri": path.as_uri(), "languageId": language, "version": self._version, "text": text}
                    self._connection.notify("textDocument/didOpen", {"textDocument": document})
                return {path: self._errors(path, await self._diagnostics(path)) for path in texts}
            finally:
                for path in texts:
                    self._connection.notify("textDocument/didClose", {"textDocument": {"uri": path.as_uri()}})

    def close(self) -> None:
        self._connection.close()

    async def _diagnostics(self, path: Path) -> list[Any]:
        """A file's diagnostics: pulled if the server offers that, and otherwise as it pushes them."""
        uri = path.as_uri()

        def is_pushed() -> bool:
            is_quiet = not self._work and time.monotonic() - self._last_news > _QUIET_SECONDS
            return unquote(uri) in self._pushed and is_quiet

        while True:
            await self._until(lambda: not self._is_loading and (self._can_pull or is_pushed()))
            if not self._can_pull:
                return self._pushed[unquote(uri)]
            try:
                items = dig(await self._connection.request(_PULL, {"textDocument": {"uri": uri}}), "items")
                return items if isinstance(items, list) else []
            except ServerError as error:
                if error.code not in _TRY_AGAIN:
                    raise
            await asyncio.sleep(_LOOK_SECONDS)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if self.has_ended:
                raise ServerError("it has ended")
            await asyncio.sleep(_LOOK_SECONDS)

    def _errors(self, path: Path, diagnostics: list[Any]) -> list[Diagnostic]:
        errors = []
        for item in diagnostics:
            match item:
                case {"range": {"start": {"line": int(line), "character": int(column)}}, "message": str(message)}:
                    if item.get("severity") in _ERROR_SEVERITIES:
                        text = one_line(message.partition("\n\n")[0], _MAX_MESSAGE_CHARACTERS)
                        code = str(item.get("code", ""))
                        errors.append(Diagnostic(str(path), line + 1, text, self._name, code, column + 1))
        return errors

    def _handle(self, method: str, parameters: Json) -> object:
        """Take a message from the server. A request that is not known here gets an empty result."""
        match method, parameters:
            case "workspace/configuration", {"items": list(items)}:
                return [self._spec.options or None for _ in items]
            case "workspace/applyEdit", _:
                return {"applied": False}
            case "client/registerCapability", {"registrations": list(registrations)}:
                self._can_pull |= any(dig(one, "method") == _PULL for one in registrations)
            case "experimental/serverStatus", {"quiescent": is_quiet}:
                self._is_loading = not is_quiet
            case "$/progress", {"token": str(token) | int(token), "value": {"kind": kind}}:
                self._work = self._work - {token} if kind == "end" else self._work | {token}
                self._last_news = time.monotonic()
            case "textDocument/publishDiagnostics", {"uri": str(uri), "diagnostics": list(diagnostics)}:
                if parameters.get("version") in (None, self._version):
                    self._pushed[unquote(uri)] = diagnostics
                    self._last_news = time.monotonic()
        return None
