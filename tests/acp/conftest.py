"""An editor that drives the real process with the client of the protocol's own SDK."""

import asyncio
import contextlib
import os

import pytest
from acp import PROTOCOL_VERSION, schema, spawn_agent_process

from tests.support.assistant import until


class Editor:
    def __init__(self, picks):
        self.picks, self.updates, self.asked, self.offered, self.wire = picks, [], [], [], []
        self.before_answering = lambda: True

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        assert tool_call.tool_call_id in [update.tool_call_id for update in self.of(schema.ToolCallStart)]
        self.asked.append(tool_call)
        self.offered.append(options)
        await until(self.before_answering)
        if self.picks == "nothing":
            await asyncio.Future()
        chosen = next((option.option_id for option in options if option.kind == self.picks), self.picks)
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen))

    def of(self, kind):
        return [update for update in self.updates if type(update) is kind]

    def text(self, kind=schema.AgentMessageChunk):
        return "".join(update.content.text for update in self.of(kind))

    def row(self, title):
        """The latest call whose first title starts so, as the editor shows it after all its updates."""
        *_, row = (start for start in self.of(schema.ToolCallStart) if start.title.startswith(title))
        for update in self.of(schema.ToolCallProgress):
            if update.tool_call_id == row.tool_call_id:
                changed = {name: getattr(update, name) for name in ("title", "status", "content")}
                row = row.model_copy(update={name: value for name, value in changed.items() if value is not None})
        return row

    @property
    def commands(self):
        lists = self.of(schema.AvailableCommandsUpdate)
        return {command.name: command for command in lists[-1].available_commands} if lists else {}

    async def says(self, text, *more):
        blocks = [schema.TextContentBlock(text=text), *more]
        return (await self.agent.prompt(session_id=self.session_id, prompt=blocks)).stop_reason


@pytest.fixture
def editor(command, project):
    @contextlib.asynccontextmanager
    async def open_editor(picks="allow_once", load="", mcp_servers=(), flags=()):
        editor = Editor(picks)
        options = {"env": os.environ, "observers": [lambda event: editor.wire.append(event.message)]}
        async with spawn_agent_process(editor, *command, "acp", *flags, **options) as (agent, editor.process):
            assert (await agent.initialize(protocol_version=PROTOCOL_VERSION)).agent_capabilities.load_session
            editor.agent, editor.session_id = agent, load
            if load:
                await agent.load_session(cwd=str(project), session_id=load, mcp_servers=[])
            else:
                editor.opened = await agent.new_session(cwd=str(project), mcp_servers=[*mcp_servers])
                editor.session_id = editor.opened.session_id
            yield editor

    return open_editor
