"""Instructions that come when they are needed: a skill that the user calls, and a subfolder's own."""

import asyncio
from dataclasses import dataclass, field
from os.path import dirname

from jchatmind_tui.agent.context.history import History
from jchatmind_tui.agent.hook import Hook
from jchatmind_tui.core.events import Briefed, CallFinished, Entry, FilesChanged, Signal, UserSpoke
from jchatmind_tui.core.proposals import FileView
from jchatmind_tui.knowledge.project_context import ProjectContext
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.limits import ToolLimits


@dataclass
class InstructionsHook(Hook):
    """Adds the skills that the user has called, and the instruction files of the folders that the work reaches."""

    project_context: ProjectContext
    limits: ToolLimits
    log: AgentLog
    history: History
    _touched: dict[str, str] = field(default_factory=dict)
    """A file of each folder in which work was done since the last request."""
    _said: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.log.follow(self._observe, from_start=False)

    async def before_request(self) -> None:
        said, self._said = self._said, []
        touched, self._touched = self._touched.values(), {}
        for skill in filter(None, map(self.project_context.skills.called_by, said)):
            self.log.record(Briefed(*skill))
        for name in touched:
            for source, text in await asyncio.to_thread(self.project_context.instructions.below, name):
                if source not in self.history.briefed_on:
                    self.log.record(Briefed(source, self.limits.truncate(text)))
        self.project_context.report()

    def _observe(self, item: Entry | Signal) -> None:
        match item.event if isinstance(item, Entry) else None:
            case UserSpoke(text=text) if not self.log.is_subagent:
                self._said.append(text)
            case CallFinished(viewed=FileView(name=name)) if "/" in name:
                self._touched[dirname(name)] = name
            case FilesChanged(by="model" | "review", files=files):
                self._touched |= {dirname(change.name): change.name for change in files if "/" in change.name}
