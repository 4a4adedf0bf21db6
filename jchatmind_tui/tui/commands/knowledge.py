"""What the assistant remembers, and the MCP servers that provide tools."""

import asyncio
from typing import TYPE_CHECKING

from jchatmind_tui.core.errors import SetupError, ToolError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import schema_text
from jchatmind_tui.core.proposals import Memo
from jchatmind_tui.core.text import abbreviated, counted, one_line
from jchatmind_tui.llm.tokens import count_tokens
from jchatmind_tui.tools.definition import Tool
from jchatmind_tui.tools.mcp import ServerState
from jchatmind_tui.tui.dialogs import Chooser, Confirmation, Field, Form, Option
from jchatmind_tui.tui.drawing.blocks import Block, Clipped, plain
from jchatmind_tui.tui.drawing.lines import Span

if TYPE_CHECKING:
    from jchatmind_tui.tui.app import ChatApp


async def memory(app: "ChatApp", _: str) -> None:
    """List the saved memories, and let the user edit or forget them."""
    project_context = app.runtime.project_context
    if not project_context.memory.all():
        raise SetupError(tr("Nothing is remembered yet. Ask the assistant to remember something."))
    while memos := project_context.memory.all():
        options = [Option(f"{memo.key}: {memo.value}", tr(memo.scope)) for memo in memos]
        picked = await app.ask(Chooser(tr("Memory"), tr("Enter edits or forgets one."), options))
        if picked is None:
            return
        if changed := await _revised(app, memos[picked]):
            project_context.memory.keep(changed)
            project_context.memos = project_context.memory.all()
            app.main.show_loaded(app.runtime.loaded)


async def mcp(app: "ChatApp", _: str) -> None:
    """List the MCP servers, and let the user inspect or restart one."""
    servers = app.runtime.extensions.servers
    if not servers.states:
        raise SetupError(tr("There is no MCP server. Add one to .mcp.json, or to mcp_servers in your settings."))
    states = servers.states
    options = await asyncio.to_thread(lambda: [Option(state.name, _summary(state)) for state in states])
    text = tr("Their tools go with every request. Enter shows one server.")
    picked = await app.ask(Chooser(tr("MCP servers"), text, options))
    if picked is None:
        return
    if await app.ask(_ServerPage(states[picked].name, _details(states[picked]))):
        app.main.flash(tr("Restarting."))
        await servers.restart(states[picked].name)


class _ServerPage(Confirmation):
    KEYS = "Enter restart · ↑↓ scroll · Esc close"


async def _revised(app: "ChatApp", memo: Memo) -> Memo | None:
    async def accept(entered: list[str]) -> Memo:
        log = app.runtime.log
        project_context = app.runtime.project_context
        value = log.redactor.clean(entered[0])
        try:
            return await asyncio.to_thread(project_context.memory.checked_memo, memo.scope, memo.key, value)
        except ToolError as error:
            raise SetupError(str(error)) from error

    choice = await app.ask(Chooser(memo.key, memo.value, [Option(tr("Edit it")), Option(tr("Forget it"))]))
    if choice == 0:
        return await app.ask(Form(tr("Memory"), [Field(memo.key, memo.value)], accept))
    return Memo(memo.scope, memo.key, "") if choice else None


def _summary(state: ServerState) -> str:
    parts = [tr(state.state)]
    if state.state == "ready":
        tokens = sum(map(_tokens, state.tools))
        parts += [tr(counted(len(state.tools), "tool")), tr(f"~{abbreviated(tokens)} tokens")]
    return " · ".join(parts)


def _details(state: ServerState) -> list[Block]:
    colour = {"starting": "warning", "ready": "success", "failed": "error"}[state.state]
    tools = (
        Clipped(
            [Span(tool.name, "accent"), Span(f"  {one_line(tool.spec.description, 200)}")],
            [Span(f"{_tokens(tool)} ", "muted")],
        )
        for tool in state.tools
    )
    return [*plain(_summary(state), mark=Span("● ", colour)), Block(), *tools, *plain(state.detail, "muted")]


def _tokens(tool: Tool) -> int:
    return count_tokens(schema_text([tool.spec]))
