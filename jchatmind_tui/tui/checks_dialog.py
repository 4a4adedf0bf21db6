"""/checks: what checks a proposal here, and the place to trust or restart a language server."""

import asyncio
from typing import TYPE_CHECKING

from jchatmind_tui.core.language import tr
from jchatmind_tui.diagnostics.catalogue import Installed
from jchatmind_tui.diagnostics.pool import LanguageServers
from jchatmind_tui.tui.dialogs import Chooser, Option

if TYPE_CHECKING:
    from jchatmind_tui.runtime.runtime import Runtime
    from jchatmind_tui.tui.base import BaseApp


async def show_checks(app: "BaseApp", runtime: "Runtime") -> None:
    """List the language servers. Choosing one asks for trust if it needs that, and otherwise restarts it."""
    servers = runtime.language_servers
    found = await asyncio.to_thread(servers.installed)
    options = await asyncio.to_thread(lambda: [Option(one.name, _state_of(servers, one)) for one in found])
    command = runtime.settings.check_command
    lines = [
        tr(f"Check command: {command}") if command else tr("There is no check command. Set check_command to have one."),
        tr("Enter restarts a language server, or trusts it.") if found else tr("No language server was found."),
    ]
    if missing := [name for name in servers.catalogue.specs if all(one.name != name for one in found)]:
        lines.append(tr(f"Not in the project or on PATH: {', '.join(missing)}"))
    picked = await app.ask(Chooser(tr("Checks"), "\n".join(lines), options))
    if picked is None:
        return
    if question := await asyncio.to_thread(servers.trust_question, found[picked]):
        text = "\n".join(
            [tr("No sandbox works here, and this server runs the project's own code."), *map(tr, question.effects)]
        )
        choices = [Option(tr("Not now")), Option(tr("Trust it"), tr("you are asked again if it changes"))]
        if await app.ask(Chooser(found[picked].name, text, choices)) != 1:
            return
        question.grant()
    servers.restart(found[picked])
    app.main.flash(tr("It starts with the next change."))


def _state_of(servers: LanguageServers, server: Installed) -> str:
    if server in servers.running:
        state = tr("running")
    elif servers.failures[server]:
        state = tr("failed to start, or crashed")
    else:
        state = tr("needs trust" if servers.trust_question(server) else "starts when needed")
    return f"{state}  {server.program}"
