"""Instructions that come when they are needed: a subfolder's own, and the rules for certain files."""

import asyncio
from dataclasses import dataclass, field

from jchatmind_tui.agent.context.history import History
from jchatmind_tui.agent.hook import Hook
from jchatmind_tui.core.events import Briefed, CallFinished, Entry, FilesChanged, Signal
from jchatmind_tui.core.proposals import FileView
from jchatmind_tui.knowledge.project_context import ProjectContext
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.limits import ToolLimits


@dataclass
class InstructionsHook(Hook):
    """Adds the instructions for the files that the work reaches."""

    project_context: ProjectContext
    limits: ToolLimits
    log: AgentLog
    history: History
    _touched: list[str] = field(default_factory=list)
    """The files that were read or changed since the last request."""

    def __post_init__(self) -> None:
        self.log.follow(self._observe, from_start=False)

    async def before_request(self) -> None:
        touched, self._touched = self._touched, []
        if touched:
            for source, text in await asyncio.to_thread(self.project_context.instructions.for_files, touched):
                if source not in self.history.briefed_on:
                    self.log.record(Briefed(source, self.limits.truncate(text)))
        self.project_context.report()

    def _observe(self, item: Entry | Signal) -> None:
        match item.event if isinstance(item, Entry) else None:
            case CallFinished(viewed=FileView(name=name)):
                self._touched.append(name)
            case FilesChanged(by="model" | "review", files=files):
                self._touched += [change.name for change in files]
