"""Expanding a message that calls a skill, a command file or an MCP server's prompt."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from jchatmind_tui.agent.calls.executor import ToolExecutor
from jchatmind_tui.agent.hook import Hook
from jchatmind_tui.agent.hooks.role_commands import covers_whole
from jchatmind_tui.agent.loop import MessageError
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import Briefed, Entry, Noticed, Signal, TurnEnded, UserSpoke
from jchatmind_tui.core.mentions import Mention
from jchatmind_tui.core.slash_commands import SKILL_PREFIX, parse_command
from jchatmind_tui.knowledge.imports import imports_in
from jchatmind_tui.knowledge.skills import Skill, Skills
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.mcp import Servers
from jchatmind_tui.tools.read import read_file
from jchatmind_tui.tools.shell import execute_command
from jchatmind_tui.workspace.boundary import Boundary


@dataclass(kw_only=True)
class SlashCommandHook(Hook):
    """Gives the model the text that a `/name arguments` message stands for, from whichever front end it came."""

    skills: Skills
    servers: Servers
    executor: ToolExecutor
    boundary: Boundary
    limits: ToolLimits
    use_model: Callable[[str], None]
    """Switches to the model with this alias. One that is empty or is not mapped stands for the main model."""

    log: AgentLog
    _called: list[tuple[str, str]] = field(default_factory=list)
    """The name and the arguments of each command that is not yet expanded."""

    def __post_init__(self) -> None:
        self.log.follow(self._observe, from_start=False)

    async def before_request(self) -> None:
        called, self._called = self._called, []
        for name, arguments in called:
            try:
                await self._expand(name, arguments)
            except ToolError as error:
                raise MessageError(Noticed("command_failed", {"name": name, "reason": str(error)})) from error

    async def _expand(self, name: str, arguments: str) -> None:
        prompt = name.removeprefix(SKILL_PREFIX)
        if skill := self.skills.called(name):
            await self._expand_skill(skill, arguments)
        elif any(offered.name == prompt for offered in self.servers.prompts):
            self.log.record(Briefed(f"/{prompt}", await self.servers.expand_prompt(prompt, arguments)))

    async def _expand_skill(self, skill: Skill, arguments: str) -> None:
        template = await asyncio.to_thread(self.skills.template, skill, self.log.conversation.id)
        pieces = await asyncio.to_thread(template.pieces, arguments)
        texts = [await self._output_of(text, skill) if is_command else text for text, is_command in pieces]
        self.log.record(Briefed(f"/{skill.name}", "".join(texts)))
        imports = await asyncio.to_thread(imports_in, template.with_file_names(arguments), self.boundary.root)
        written = await asyncio.to_thread(imports_in, template.for_the_model(), self.boundary.root)
        for mention in imports.files:
            await self._attach(mention, skill, is_from_argument=mention not in written.files)
        if skill.model:
            self.use_model(skill.model)

    async def _output_of(self, command: str, skill: Skill) -> str:
        """Run a command as any call is run. If it fails or may not run, the text says so."""
        call = execute_command.make_call(command=command)
        if covers_whole(skill.allowed, command):
            self.executor.gate.vouch_for(call)
        result = await self.executor.run_added(call, by="command")
        if result.outcome == "ok" and result.printed:
            return "\n".join(result.output.split("\n")[: result.printed.kept])
        return f"[The command: {command}]\n{result.output}"

    async def _attach(self, mention: Mention, skill: Skill, *, is_from_argument: bool) -> None:
        """Attach a file as `read_file` reads it. The user's own skill may also name one outside the project."""
        path = Path(mention.path)
        if not (is_from_argument or self.boundary.contains(path)):
            if text := await asyncio.to_thread(self.skills.read_for, skill, path):
                self.log.record(Briefed(mention.path, self.limits.truncate(text)))
            return
        first, last = mention.first, mention.last
        lines = {"offset": first, "limit": last - first + 1} if first and last else {}
        await self.executor.run_added(read_file.make_call(file_path=self.boundary.name(path), **lines), by="command")

    def _observe(self, item: Entry | Signal) -> None:
        match item.event if isinstance(item, Entry) else None:
            case UserSpoke(text=text) if command := parse_command(text):
                self._called.append(command)
            case TurnEnded():
                self._called.clear()
                self.use_model("")
