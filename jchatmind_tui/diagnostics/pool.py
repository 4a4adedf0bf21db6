"""The language servers of one conversation. Each starts when a change first needs it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from jchatmind_tui.config.settings import LanguageServerSetting
from jchatmind_tui.config.trust import TrustQuestion, question_about_program
from jchatmind_tui.core.findings import Diagnostic, Findings, ServerState
from jchatmind_tui.core.proposals import FileChange
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.diagnostics.catalogue import Catalogue, Installed
from jchatmind_tui.diagnostics.comparison import errors_caused
from jchatmind_tui.diagnostics.connection import ServerError
from jchatmind_tui.diagnostics.disk import DiskState, disk_state, list_project
from jchatmind_tui.diagnostics.server import LanguageServer
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.review import FileReview, Review
from jchatmind_tui.workspace.shell.launcher import Launcher, available_sandbox
from jchatmind_tui.workspace.shell.sandbox import Access

MAX_FILES = 30
MAX_BYTES = 1 << 20
MAX_CRASHES = 3
_MAX_RUNNING = 6

_WORST_FIRST: tuple[ServerState, ...] = ("waiting", "failed", "untrusted", "answered")


@dataclass
class _Job:
    """Some files, the servers of which the first that starts is to check them, and how far that has come."""

    candidates: tuple[Installed, ...]
    files: list[FileReview]
    server: str
    state: ServerState = "waiting"
    errors: Sequence[Diagnostic] = ()


class LanguageServers:
    """Finds, starts and asks the language servers. No failure of theirs is ever raised."""

    def __init__(
        self,
        boundary: Boundary,
        settings: Mapping[str, LanguageServerSetting],
        launcher: Launcher,
        redactor: Redactor,
    ) -> None:
        self.catalogue = Catalogue(boundary.root, settings)
        self.is_trusted = False
        """Whether the project's own servers may run without a question where there is no sandbox."""
        self.is_slow = False
        """Whether a server has missed its time, and has not answered since."""
        self.running: dict[Installed, LanguageServer] = {}
        self.failures: Counter[Installed] = Counter()
        self._needed: dict[Installed, None] = {}
        self._boundary = boundary
        self._launcher = launcher
        self._redactor = redactor

    async def check(self, changes: tuple[FileChange, ...], report: Callable[[Findings], None]) -> None:
        """Ask every server that is for some of these changes. `report` gets the findings so far at each step."""
        served = tuple(change for change in changes if self.catalogue.serves(change.path))
        # A server would miss the packages that are installed with the changes, and call their imports errors.
        is_useful = any(change.after for change in served) and not any(change.is_bulk_output for change in changes)
        jobs, left_out = await asyncio.to_thread(self._jobs_for, served) if is_useful else ([], 0)

        def report_all() -> None:
            report(_findings_of(jobs, left_out))

        report_all()
        if not jobs:
            return
        try:
            access, paths = await asyncio.to_thread(self._survey)
        except OSError:
            for job in jobs:
                job.state = "failed"
            report_all()
            return
        await asyncio.gather(*(self._do(job, access, paths, report_all) for job in jobs))

    def installed(self) -> list[Installed]:
        """The servers that changes have needed, and those found for the project's top folder. It reads the disk."""
        at_top = (self.catalogue.find(name, self._boundary.root) for name in self.catalogue.specs)
        names = {server.name for server in self._needed}
        return [*self._needed, *(server for server in at_top if server and server.name not in names)]

    def trust_question(self, server: Installed) -> TrustQuestion | None:
        """What the user must agree to before a server runs. None if there is no need. It reads the disk."""
        if self.is_trusted or available_sandbox() or not self.catalogue.is_controlled_by_project(server):
            return None
        command = [str(server.program), *self.catalogue.specs[server.name].command[1:]]
        question = question_about_program(self._boundary.root, command)
        return None if question.was_granted() else question

    def restart(self, server: Installed) -> None:
        """Stop a server and forget its failures, so that the next change starts it again."""
        self._stop(server)
        del self.failures[server]

    def close(self) -> None:
        for server in list(self.running):
            self._stop(server)

    def _jobs_for(self, changes: tuple[FileChange, ...]) -> tuple[list[_Job], int]:
        """The jobs for some changes, and the number of files that are left out."""
        servers_by_path = {change.path: self._usable_for(change.path) for change in changes[: MAX_FILES + 1]}
        if not any(servers_by_path.values()):
            return [], 0
        if len(changes) > MAX_FILES:
            return [], len(changes)
        files_by_servers = defaultdict(list)
        left_out = 0
        for file in Review(changes).files:
            for servers in servers_by_path[file.change.path] if self._is_checkable(file) else ():
                files_by_servers[servers].append(file)
            if file.change.after and servers_by_path[file.change.path] and not self._is_checkable(file):
                left_out += 1
        return [_Job(servers, files, servers[0].name) for servers, files in files_by_servers.items()], left_out

    def _usable_for(self, path: Path) -> list[tuple[Installed, ...]]:
        """For each job, the servers for a file that have not been given up."""
        by_job = self.catalogue.installed_for(path) if path.is_relative_to(self._boundary.root) else []
        usable = (tuple(server for server in servers if self.failures[server] < MAX_CRASHES) for servers in by_job)
        return list(filter(None, usable))

    def _is_checkable(self, file: FileReview) -> bool:
        path = file.change.path
        data = file.change.after.data if file.change.after else b""
        return file.is_text and len(data) <= MAX_BYTES and not self._boundary.holds_secret(path, data)

    def _survey(self) -> tuple[Access | None, list[str]]:
        """The sandbox's access, if there is a sandbox, and the project's files."""
        access = self._launcher.policy.access() if self._launcher.support() else None
        return access, list_project(self._boundary)

    async def _do(self, job: _Job, access: Access | None, paths: list[str], report: Callable[[], None]) -> None:
        for installed in job.candidates:
            self._needed[installed] = None
            job.server = installed.name
            report()
            state, job.errors = await self._ask(installed, job.files, access, paths)
            if state == "answered":
                break
        job.state = state
        report()

    async def _ask(
        self, installed: Installed, files: list[FileReview], access: Access | None, paths: list[str]
    ) -> tuple[ServerState, list[Diagnostic]]:
        """One server's new errors. It is started if need be, and again if its settings or packages have changed."""
        spec = self.catalogue.specs[installed.name]
        disk = await asyncio.to_thread(disk_state, paths, spec, installed.folder, access.hidden if access else ())
        if installed in self.running and self.running[installed].disk.setup != disk.setup:
            self._stop(installed)
        question = None if installed in self.running else await asyncio.to_thread(self.trust_question, installed)
        if question:
            return "untrusted", []
        server = self.running.get(installed) or self._start(installed, disk, access)
        try:
            return "answered", await errors_caused(files, partial(server.errors_in, disk=disk))
        except ServerError:
            self.failures[installed] += 1 if await server.has_started() else MAX_CRASHES
            self._stop(installed)
            return "failed", []

    def _start(self, installed: Installed, disk: DiskState, access: Access | None) -> LanguageServer:
        if len(self.running) >= _MAX_RUNNING:
            self._stop(next(iter(self.running)))
        server = self.running[installed] = LanguageServer(installed, self.catalogue.specs[installed.name], disk)
        server.start(self._launcher, access, self._redactor)
        return server

    def _stop(self, installed: Installed) -> None:
        if server := self.running.pop(installed, None):
            server.close()


def _findings_of(jobs: list[_Job], left_out: int) -> Findings:
    """What the jobs have found so far. A server that runs in several folders has the worst of its states."""
    servers: dict[str, ServerState] = {}
    # Two servers often find the same mistake.
    errors: dict[tuple[str, int, int], list[Diagnostic]] = {}
    for job in jobs:
        servers[job.server] = min(job.state, servers.get(job.server, job.state), key=_WORST_FIRST.index)
        for error in job.errors:
            same_place = errors.setdefault((error.file, error.line, error.column), [])
            if all(other.server == error.server for other in same_place):
                same_place.append(error)
    return Findings(tuple(error for place in sorted(errors) for error in errors[place]), servers, left_out)
