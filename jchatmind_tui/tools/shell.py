"""execute_command. Like a write, it only proposes."""

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.proposals import Command
from jchatmind_tui.tools.definition import tool

USUAL_SECONDS = 120
MAX_SECONDS = 3600
_MAX_BYTES = 100_000


@tool(effect="act", kind="execute", aliases="bash shell sh run exec execute terminal run_command run_shell_command")
def execute_command(command: str, timeout: float = USUAL_SECONDS, unconfined: bool = False) -> Command:
    """Run a shell command in the project, with a timeout in seconds and no stdin. It runs in a sandbox with no
    network and a read-only .git; set unconfined only when that made it fail."""
    if not command.strip() or "\0" in command or len(command.encode()) > _MAX_BYTES:
        raise ToolError("`command` must be a shell command of at most 100 KB. Put a long script in a file.")
    return Command(command.strip(), min(timeout, MAX_SECONDS) if timeout > 0 else USUAL_SECONDS, unconfined)
