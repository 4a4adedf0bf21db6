"""Telling the model when the sandbox may have changed a command's result, and only then."""

import contextlib
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from jchatmind_tui.core.wording import some_of
from jchatmind_tui.workspace.boundary import Boundary, is_inside
from jchatmind_tui.workspace.shell.folders import TEMPORARY_FOLDERS
from jchatmind_tui.workspace.shell.sandbox import Access
from jchatmind_tui.workspace.shell.tool_configs import read_config
from jchatmind_tui.workspace.shell.toolchains import SYSTEM_FOLDERS

_WAY_OUT = "If it must, call it again with unconfined=true, which asks the user.]"
# The system's own words for the errors that the sandbox causes, in English and Chinese, and their names.
_READ_ONLY = re.compile(r"read-only file system|只读文件系统|\bEROFS\b", re.IGNORECASE)
# Node reports a folder that it may not make as missing.
_NODE_MKDIR = re.compile(r"ENOENT: no such file or directory, mkdir '(/[^'\n]+)'")
_BUSY = re.compile(r"resource busy|设备或资源忙|\bEBUSY\b", re.IGNORECASE)
_NO_ROUTE = re.compile(
    r"failure in name resolution|network is unreachable|域名解析.{0,2}暂时|网络不可达|\bEAI_AGAIN\b|\bENETUNREACH\b"
    r"|\bUnknownHostException\b",
    re.IGNORECASE,
)
_MISSING = re.compile(r"^.*(?:no such file|没有那个文件|\bENOENT\b|: not found).*$", re.IGNORECASE | re.MULTILINE)
_PATH = re.compile(r"""[^\s'"`‘’“”:,()\[\]]*/[^\s'"`‘’“”:,()\[\]]+""")
_LOCAL_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|::1)\W{1,4}(?:port\W{1,2})?(\d{2,5})\b")
_REFUSED = re.compile(r"refused|拒绝连接|failed to connect", re.IGNORECASE)
_NOT_PERMITTED = re.compile(r"permission denied|权限不够|\bEACCES\b", re.IGNORECASE)
_WORD = re.compile(r"[\w.@+-]+")
_VARIABLE = re.compile(r"^(?:export +)?(\w+) *=", re.MULTILINE)
_MAX_PATHS_CHECKED = 20
_MAX_LINE_CHARACTERS = 1000


def sandbox_notes(
    boundary: Boundary, access: Access, *, command: str, printed: str, has_failed: bool, open_ports: set[int]
) -> list[str]:
    """The lines to add to a sandboxed command's result. `open_ports` are the user's ports that it could reach.

    This may read the disk, so call it in a thread.
    """
    notes = []
    writable = [*access.project, *access.writable, *access.stores, *access.scratch]
    unmade = (Path(path) for path in _NODE_MKDIR.findall(printed))
    if _READ_ONLY.search(printed) or any(
        is_inside(one, access.readable) and not is_inside(one, writable) for one in unmade
    ):
        notes.append(f"[In the sandbox, .git, git's hooks and all outside the project are read-only. {_WAY_OUT}")
    if _BUSY.search(printed):
        notes.append(f"[In the sandbox, what holds a secret or a .git cannot be moved or removed. {_WAY_OUT}")
    if absent := list(dict.fromkeys(_absent_paths(boundary, access, printed))):
        notes.append(f"[The sandbox does not show {some_of(absent)}, which lies outside the project. {_WAY_OUT}")
    if not access.has_network:
        notes += _network_notes(f"{command}\n{printed}", open_ports)
    if os.getuid() == 0 and _NOT_PERMITTED.search(printed) and has_foreign_files(boundary):
        notes.append(f"[In the sandbox, root cannot change the files of other users, and there are some. {_WAY_OUT}")
    words = set(_WORD.findall(f"{command}\n{printed}")) if access.hidden else set()
    words |= {word.rstrip(".") for word in words}
    if hidden := [path for path in access.hidden if path.name in words or (has_failed and _defines_any(path, words))]:
        names = some_of([boundary.name(path) for path in hidden])
        notes.append(f"[These hold secrets or are denied, so they look empty in the sandbox. They are intact: {names}]")
    return notes


def has_foreign_files(boundary: Boundary) -> bool:
    """Whether the project has a file of another user or group. This may look through all of it."""
    own = os.getuid(), os.getgid()
    for folder, folders, files in os.walk(boundary.root):
        for name in (*folders, *files):
            with contextlib.suppress(OSError):
                status = os.lstat(f"{folder}/{name}")
                if (status.st_uid, status.st_gid) != own:
                    return True
    return False


def _defines_any(path: Path, words: set[str]) -> bool:
    """Whether a file such as `.env` sets a variable with one of these names."""
    return ".env" in path.name and not words.isdisjoint(_VARIABLE.findall(read_config(path)))


def _absent_paths(boundary: Boundary, access: Access, printed: str) -> Iterator[str]:
    """The paths that errors call missing, and that exist outside the sandbox."""
    visible = [*SYSTEM_FOLDERS, *access.readable, *access.writable, *access.project, *access.stores]
    lines = (line for line in printed.splitlines() if len(line) < _MAX_LINE_CHARACTERS and _MISSING.match(line))
    for written in islice((path for line in lines for path in _PATH.findall(line)), _MAX_PATHS_CHECKED):
        path = Path(os.path.realpath(boundary.root / written.replace("\0", "")))
        if path not in TEMPORARY_FOLDERS and not is_inside(path, visible) and os.path.exists(path):
            yield written


def _network_notes(text: str, open_ports: set[int]) -> list[str]:
    notes = []
    if _NO_ROUTE.search(text):
        notes.append(f"[The sandbox reaches the network only through $https_proxy, which this did not use. {_WAY_OUT}")
    named = set(map(int, _LOCAL_PORT.findall(text))) - open_ports
    if named and _REFUSED.search(text):
        from jchatmind_tui.workspace.network.ports import users_ports

        notes += [
            f"[Port {port} is the user's own, outside the sandbox. They can allow it with --allow port:{port}]"
            for port in sorted(named & users_ports())
        ]
    return notes
