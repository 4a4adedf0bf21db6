"""execute_command and job. Like a write, a command is only proposed."""

from typing import Protocol, runtime_checkable

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import Command, ToolOutput
from jchatmind_tui.core.shell_syntax import visible_commands
from jchatmind_tui.tools.definition import tool
from jchatmind_tui.workspace.patch import holds_patch

USUAL_SECONDS = 120
MAX_SECONDS = 3600
_MAX_BYTES = 100_000
_SECONDS_AFTER_INPUT = 1.0
_PATCH_PROGRAMS = ("apply_patch", "applypatch")


@runtime_checkable
class JobUser(Protocol):
    """The interface for using jobs, implemented in `agent/calls/commands/job_control.py`."""

    async def use(self, call: ToolCall, number: int, *, text: str, wait: float, stop: bool) -> ToolOutput:
        """Type `text` into a job, wait, and perhaps stop it. Returns its new output and its state."""


@tool(effect="act", kind="execute", aliases="bash shell sh run exec execute terminal run_command run_shell_command")
def execute_command(
    command: str, timeout: float = USUAL_SECONDS, unconfined: bool = False, background: bool = False
) -> Command:
    """Run a shell command in the project, with a timeout in seconds and no stdin. Its sandbox can install packages,
    and has a read-only .git; set unconfined only to change .git, or if the sandbox made it fail. background starts
    a server or watcher as a job."""
    if not command.strip() or "\0" in command or len(command.encode()) > _MAX_BYTES:
        raise ToolError("`command` must be a shell command of at most 100 KB. Put a long script in a file.")
    if holds_patch(command) and any(words[0] in _PATCH_PROGRAMS for words in visible_commands(command)):
        raise ToolError("apply_patch is a tool here, not a program. Nothing was run. Call it as apply_patch(patch).")
    seconds = min(timeout, MAX_SECONDS) if timeout > 0 else USUAL_SECONDS
    return Command(command.strip(), seconds, unconfined=unconfined, background=background)


@tool(effect="act", kind="execute", subject=("id", "input"))
async def job(
    jobs: JobUser, call: ToolCall, /, id: int, input: str = "", wait: float = 0, stop: bool = False
) -> ToolOutput:
    """Get a job's new output and state after up to `wait` seconds. It can also send a line of input, or stop it."""
    if input and not wait:
        wait = _SECONDS_AFTER_INPUT
    return await jobs.use(call, id, text=input, wait=min(wait, MAX_SECONDS), stop=stop)
