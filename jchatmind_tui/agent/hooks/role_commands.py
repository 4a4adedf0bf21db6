"""Holding an agent to the `Bash(…)` patterns in its role's lists of tools."""

from collections.abc import Sequence
from dataclasses import dataclass

from jchatmind_tui.agent.hook import Hook
from jchatmind_tui.core.errors import RefusedError
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import Command
from jchatmind_tui.core.rules import covers_command, covers_part, denies_command
from jchatmind_tui.core.shell_syntax import plain_commands
from jchatmind_tui.knowledge.roles import Role
from jchatmind_tui.tools.shell import execute_command


@dataclass
class RoleCommandsHook(Hook):
    """Refuses a command that the role may not run. One that it may run still goes to the policy."""

    role: Role

    async def before_call(self, call: ToolCall) -> ToolCall:
        if call.name != execute_command.name:
            return call
        text = call.text_argument("command").strip()
        allowed = self.role.allowed_commands
        if allowed and not covers_whole(allowed, text):
            raise RefusedError(f"This agent may run only these commands: {', '.join(allowed)}")
        for rule in self.role.disallowed_commands:
            if denies_command(rule, Command(text, timeout=0)):
                raise RefusedError(f"This agent may not run these commands: {rule}")
        return call


def covers_whole(rules: Sequence[str], text: str) -> bool:
    """Whether allow rules cover a command, or each of its parts."""
    command = Command(text, timeout=0)
    if any(covers_command(rule, command) for rule in rules):
        return True
    parts = plain_commands(text) or []
    return bool(parts) and all(any(covers_part(rule, command, words) for rule in rules) for words in parts)
