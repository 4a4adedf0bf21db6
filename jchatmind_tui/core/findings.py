"""What is known of a proposal before it is written: its new errors, and the result of the project's check."""

from typing import Literal

from jchatmind_tui.core.messages import Value
from jchatmind_tui.core.text import counted

MAX_ERRORS_FOR_MODEL = 10
ServerState = Literal["waiting", "answered", "failed", "untrusted"]


class Diagnostic(Value, frozen=True):
    """An error that a language server found."""

    file: str
    line: int
    """Counted from 1, in the text that was checked."""
    message: str
    server: str
    code: str = ""
    column: int = 1


class CheckRun(Value, frozen=True):
    """The result of the check command, run on changes that are not written yet."""

    has_passed: bool
    summary: str
    output: str
    seconds: float


class Findings(Value, frozen=True):
    """The state of all the checks of one proposal."""

    errors: tuple[Diagnostic, ...] = ()
    """The errors that the files did not have before."""
    servers: dict[str, ServerState] = {}  # noqa: RUF012 - msgspec copies an empty default
    files_left_out: int = 0
    """How many files no server was given, although one is installed for their kind."""
    command: str = ""
    """The check command. Empty if it is not run on this proposal."""
    run: CheckRun | None = None
    """None until the first run has ended."""
    is_stale: bool = False
    """Whether `run` was for another choice of hunks. The run for this choice is under way."""

    @property
    def current_run(self) -> CheckRun | None:
        return None if self.is_stale else self.run

    @property
    def has_server_results(self) -> bool:
        """Whether there is anything to say of language servers."""
        return bool(self.servers or self.files_left_out)

    @property
    def has_problems(self) -> bool:
        return bool(self.errors or (self.current_run and not self.current_run.has_passed))

    def servers_that(self, state: ServerState) -> list[str]:
        """The names of the language servers in this state."""
        return [name for name, its_state in self.servers.items() if its_state == state]


def describe_errors(errors: tuple[Diagnostic, ...]) -> str:
    """New errors as the model is told of them. Empty if there are none."""
    if not errors:
        return ""
    lines = [f"{one.file}:{one.line}: {one.message} ({one.server})" for one in errors[:MAX_ERRORS_FOR_MODEL]]
    if len(errors) > len(lines):
        lines.append(f"And {len(errors) - len(lines):,} more.")
    return "\n".join([f"[This change causes {counted(len(errors), 'new error')}:", *lines]) + "]"


def describe_problems(findings: Findings) -> str:
    """All that the checks found wrong, as the model is told of it."""
    parts = [describe_errors(findings.errors)]
    run = findings.current_run
    if run and not run.has_passed:
        parts.append(f"[With this change, the project's check, `{findings.command}`, fails:]\n{run.output}")
    return "\n".join(filter(None, parts))
