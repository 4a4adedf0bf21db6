"""The slash commands that an editor offers: the user's, and those of the app that need no screen."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from acp import schema

from jchatmind_tui.acp.display import Shown, diffs, literal, notice
from jchatmind_tui.acp.editor import Editor
from jchatmind_tui.acp.jobs import describe_job
from jchatmind_tui.changes.timeline import Record, Timeline
from jchatmind_tui.changes.undo import Direction, Restoration
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.mentions import own_words
from jchatmind_tui.core.slash_commands import SKILL_PREFIX, SlashCommand, half_width, parse_command
from jchatmind_tui.core.text import visible
from jchatmind_tui.core.wording import describe_loss, most_serious_first
from jchatmind_tui.runtime.runtime import Runtime
from jchatmind_tui.runtime.session import Session

BUILT_IN = (
    SlashCommand("compact", "Summarise the conversation, with a focus if given", "[focus]"),
    SlashCommand("undo", "Take back the last turn's changes"),
    SlashCommand("redo", "Take back the last undo"),
    SlashCommand("revert", "Take back what the last command changed"),
    SlashCommand("jobs", "List the running jobs, or stop one by its number", "[number to stop]"),
)
_NAMES = {command.name for command in BUILT_IN}
_SECONDS_FOR_SERVERS = 600


class Commands:
    """Tells an editor which commands there are, and runs the built-in ones. The runtime expands the others."""

    def __init__(self, session: Session, runtime: Runtime, editor: Editor) -> None:
        self._session = session
        self._runtime = runtime
        self._editor = editor
        self._listed: list[SlashCommand] | None = None
        self._waiting_for_servers: asyncio.Task[None] | None = None

    def announce(self) -> None:
        """Send the list now, and again once the MCP servers have listed their prompts."""
        self._listed = None
        self.refresh()
        self._waiting_for_servers = self._waiting_for_servers or asyncio.create_task(self._refresh_after_servers())

    def refresh(self) -> None:
        """Send the list, if it has changed."""
        commands = [*map(_translated, BUILT_IN), *map(_with_free_name, self._runtime.slash_commands)]
        if commands != self._listed:
            self._listed = commands
            self._editor.show(schema.AvailableCommandsUpdate(available_commands=[*map(_available, commands)]))

    def close(self) -> None:
        if self._waiting_for_servers:
            self._waiting_for_servers.cancel()

    async def run(self, message: str) -> bool:
        """Run the built-in command that a message names. Returns whether it names one."""
        name, argument = parse_command(own_words(message)) or ("", "")
        if name not in _NAMES:
            return False
        method: Callable[[str], Awaitable[None]] = getattr(self, f"_{name}")
        try:
            await method(argument.strip())
        except SetupError as error:
            self._editor.show(notice(tr(str(error))))
        return True

    async def _compact(self, focus: str) -> None:
        if not self._runtime.agent.history.items:
            raise SetupError("There is nothing to compact yet.")
        # A message that did not fit has been answered with an error, and must not start a turn now.
        self._session.take_undelivered()
        self._session.compact(focus)
        await self._session.wait()

    async def _undo(self, _: str) -> None:
        await self._restore(tr("Undo the last turn"), self._timeline().turns, "undo")

    async def _redo(self, _: str) -> None:
        await self._restore(tr("Redo"), self._timeline().undos, "redo")

    async def _revert(self, _: str) -> None:
        await self._restore(tr("Revert the last command"), self._timeline().commands, "undo")

    async def _jobs(self, typed: str) -> None:
        running = {str(job.number): job for job in self._runtime.jobs.running}
        number = half_width(typed).removeprefix("stop ").strip()
        if not running:
            raise SetupError("No job is running.")
        if not number:
            lines = [describe_job(job, self._runtime.log.redactor.clean) for job in running.values()]
            self._editor.show(notice("\n".join([*lines, tr("To stop one, send /jobs and its number.")])))
        elif number in running:
            await self._session.stop_job(int(number))
        else:
            raise SetupError(f"{typed!r} is not one of: {', '.join(running)}.")

    def _timeline(self) -> Timeline:
        if self._session.is_busy:
            raise SetupError("A turn is running. Wait for it, or stop it.")
        return Timeline(self._runtime.log.entries)

    async def _restore(self, title: str, candidates: Sequence[Sequence[Record]], by: Direction) -> None:
        """Show what undoing the first candidate would do, and undo it if the user agrees."""
        restoration = await self._session.plan_undo(candidates, by)
        if restoration is None:
            return
        preview = await self._session.run_in_thread(lambda _: self._preview(restoration), "Comparing the files")
        if preview and await self._editor.confirm(title, preview):
            await self._session.undo(restoration)

    def _preview(self, restoration: Restoration) -> list[Shown]:
        lines = [f"{name} stays as it is: {why}." for name, why in restoration.left.items()]
        lines += map(describe_loss, most_serious_first(restoration.beyond_undo))
        changes = diffs(restoration.changes, self._editor.root) or literal(tr("No file would change."))
        return [*literal("\n".join(map(tr, lines))), *changes]

    async def _refresh_after_servers(self) -> None:
        await self._runtime.extensions.servers.settled(_SECONDS_FOR_SERVERS)
        self.refresh()


def _translated(command: SlashCommand) -> SlashCommand:
    return SlashCommand(command.name, tr(command.description), tr(command.hint))


def _with_free_name(command: SlashCommand) -> SlashCommand:
    """One of the user's commands, with a prefix if a built-in command has its name."""
    return command._replace(name=SKILL_PREFIX + command.name) if command.name in _NAMES else command


def _available(command: SlashCommand) -> schema.AvailableCommand:
    hint = schema.UnstructuredCommandInput(hint=visible(command.hint))
    return schema.AvailableCommand(
        name=command.name,
        description=visible(command.description),
        input=schema.AvailableCommandInput(hint) if command.hint else None,
    )
