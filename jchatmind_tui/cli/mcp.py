"""The `mcp` command: the servers' states, and logging in and out, for those who use `-p` or an editor."""

import asyncio
import sys
import threading
from contextlib import aclosing

import click

from jchatmind_tui.cli.language import print_error
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import speak, tr
from jchatmind_tui.core.text import visible
from jchatmind_tui.tools.mcp import Servers
from jchatmind_tui.tools.mcp.login import Login


async def run(launch: Launch, action: str, name: str) -> int:
    """Do `list`, `login` or `logout`, and return the exit status. Only the named server is started, if one is."""
    settings = launch.settings()
    speak(settings.language, launch.environment)
    if warning := launch.trust_warning():
        print_error(warning)
    async with aclosing(Servers(settings.mcp_servers, launch.root, lambda _: None, settings.ca_bundle)) as servers:
        if action == "logout":
            await servers.log_out(name)
            click.echo(visible(tr(f"Logged out of {name}.")))
            return 0
        names = [name] if name else [server.name for server in servers.states]
        if not names:
            raise SetupError("There is no MCP server. Add one to .mcp.json, or to mcp_servers in your settings.")
        await asyncio.gather(*map(servers.restart, names))
        if action == "login":
            await servers.log_in(name, _guide)
        states = [server for server in servers.states if server.name in names]
        for server in states:
            click.echo(visible(f"{server.name}  {server.summary}  {tr(server.detail)}".rstrip()))
        return 0 if all(server.state == "ready" for server in states) else 1


async def _guide(login: Login) -> None:
    """Show the page's address and open it, and take pasted addresses until the login ends."""
    print_error("Log in on this page:")
    click.echo(visible(login.url))
    print_error("If the browser is on another machine, it ends at a page that does not load. Paste that address here.")
    await asyncio.to_thread(login.open_browser)
    lines: asyncio.Queue[str] = asyncio.Queue()
    threading.Thread(target=_read_lines, args=(asyncio.get_running_loop(), lines), daemon=True).start()
    while True:
        try:
            login.paste(await lines.get())
        except SetupError as error:
            print_error(str(error))


def _read_lines(loop: asyncio.AbstractEventLoop, lines: asyncio.Queue[str]) -> None:
    # Unbuffered: Python aborts at its exit if a thread still holds the lock of a buffered stdin.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as typed:
        for line in filter(bytes.strip, typed):
            loop.call_soon_threadsafe(lines.put_nowait, line.decode(errors="replace"))
