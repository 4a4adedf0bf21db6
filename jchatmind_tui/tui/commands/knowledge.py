"""What the assistant remembers, and the MCP servers that provide tools."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING, Literal

from textual.app import ComposeResult

from jchatmind_tui.core.errors import SetupError, ToolError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import schema_text
from jchatmind_tui.core.proposals import Memo
from jchatmind_tui.core.text import abbreviated, one_line
from jchatmind_tui.llm.tokens import count_tokens
from jchatmind_tui.tools.definition import Tool
from jchatmind_tui.tools.mcp import ServerState
from jchatmind_tui.tools.mcp.login import Login
from jchatmind_tui.tools.mcp.search import FIND_TOOLS
from jchatmind_tui.tui.dialogs import Chooser, Dialog, Field, Form, Option, Page
from jchatmind_tui.tui.drawing.blocks import Block, Clipped, plain
from jchatmind_tui.tui.drawing.lines import Span
from jchatmind_tui.tui.login_dialog import LoginDialog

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
    """List the MCP servers, and let the user inspect or restart one, or log in or out."""
    servers = app.runtime.extensions.servers
    if not servers.states:
        raise SetupError(tr("There is no MCP server. Add one to .mcp.json, or to mcp_servers in your settings."))
    states = servers.states
    options = await asyncio.to_thread(lambda: [Option(state.name, _summary(state)) for state in states])
    text = tr("Their tools go with every request. Enter shows one server.")
    if any(spec.name == FIND_TOOLS for spec in app.runtime.context.prompt().tools):
        text = tr("The model searches for their tools when it needs one. Enter shows one server.")
    picked = await app.ask(Chooser(tr("MCP servers"), text, options))
    if picked is None:
        return
    name = states[picked].name
    match await app.ask(_ServerPage(states[picked])):
        case "restart":
            app.main.flash(tr("Restarting."))
            await servers.restart(name)
        case "log in":
            app.main.flash(tr("Checking…"))
            await servers.log_in(name, partial(_guide_login, app, name))
            app.main.flash(next(f"{name}: {state.summary}" for state in servers.states if state.name == name))
        case "log out":
            await servers.log_out(name)
            app.main.flash(tr(f"Logged out of {name}."))


class _ServerPage(Dialog[Literal["restart", "log in", "log out"]]):
    """One server's state and tools. Its result is what the user wants done."""

    DEFAULT_CLASSES = "-reader"

    def __init__(self, state: ServerState) -> None:
        keys = "Enter restart · ↑↓ scroll · Esc close"
        if state.state == "needs login":
            keys = "Enter log in · r restart · Esc close"
        elif state.can_log_in:
            keys = "Enter restart · l log in · o log out · Esc close"
        super().__init__(state.name, tr(keys))
        self._state = state

    def compose(self) -> ComposeResult:
        yield self.framed(Page(_details(self._state)))

    def key_enter(self) -> None:
        self.dismiss("log in" if self._state.state == "needs login" else "restart")

    def key_r(self) -> None:
        self.dismiss("restart")

    def key_l(self) -> None:
        self.dismiss("log in")

    def key_o(self) -> None:
        self.dismiss("log out")


async def _guide_login(app: "ChatApp", server: str, login: Login) -> None:
    dialog = LoginDialog(server, login)
    await asyncio.to_thread(login.open_browser)
    try:
        await app.ask(dialog)
    finally:
        dialog.dismiss()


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
    tokens = sum(map(_tokens, state.tools))
    return f"{state.summary} · {tr(f'~{abbreviated(tokens)} tokens')}" if tokens else state.summary


def _details(state: ServerState) -> list[Block]:
    colour = {"ready": "success", "failed": "error"}.get(state.state, "warning")
    tools = (
        Clipped(
            [Span(tool.name, "accent"), Span(f"  {one_line(tool.spec.description, 200)}")],
            [Span(f"{_tokens(tool)} ", "muted")],
        )
        for tool in state.tools
    )
    return [*plain(_summary(state), mark=Span("● ", colour)), Block(), *tools, *plain(tr(state.detail), "muted")]


def _tokens(tool: Tool) -> int:
    return count_tokens(schema_text([tool.spec]))
