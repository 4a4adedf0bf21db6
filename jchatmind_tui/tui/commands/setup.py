"""What the user's and the project's files have set up: rules, hooks, commands and the rest."""

import asyncio
from typing import TYPE_CHECKING

from jchatmind_tui.config.setup_items import rule_sources
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.setup import SetupItem, in_sections
from jchatmind_tui.core.slash_commands import SKILL_PREFIX
from jchatmind_tui.runtime.setup import setup_of
from jchatmind_tui.tui.actions import gives_way
from jchatmind_tui.tui.dialogs import Chooser, Option, TextViewer
from jchatmind_tui.tui.drawing.blocks import Block, Words, plain, printable, section
from jchatmind_tui.tui.drawing.lines import Span

if TYPE_CHECKING:
    from jchatmind_tui.tui.app import ChatApp


async def setup(app: "ChatApp", _: str) -> None:
    """Show everything that was found, with its file, and everything that is ignored, with the reason."""
    items = await asyncio.to_thread(setup_of, app.launch)
    if not items:
        raise SetupError(tr("Nothing is set up here. /init drafts an AGENTS.md."))
    blocks = [
        block
        for title, members in in_sections(items)
        for block in section(f"{tr(title)}  {len(members)}", [block for item in members for block in _drawn(item)])
    ]
    await app.ask(TextViewer(tr("Set-up"), blocks[1:]))


async def permissions(app: "ChatApp", _: str) -> None:
    """List the permission rules with their sources, and remove the allow rules that the user picks."""
    kept = app.runtime.policy.permissions
    sources = await asyncio.to_thread(rule_sources, app.launch)
    while rules := [
        *(("deny", rule) for rule in dict.fromkeys(kept.denied)),
        *(("ask", rule) for rule in dict.fromkeys(kept.asked)),
        *(("allow", rule) for rule in dict.fromkeys([*kept.saved, *kept.given])),
    ]:
        saved = {("allow", rule): "your answer" for rule in kept.saved}
        options = [
            Option(f"{rule[0]:<5} {rule[1]}", tr((sources | saved).get(rule, "your settings"))) for rule in rules
        ]
        text = tr("Enter removes an allow rule; one from a file, for this run. Change the others where they come from.")
        picked = await app.ask(Chooser(tr("Permissions"), text, options))
        if picked is None:
            return
        if rules[picked][0] == "allow":
            kept.remove(rules[picked][1])
    raise SetupError(tr("There are no permission rules. To give one, open the full review and press a."))


def _drawn(item: SetupItem) -> list[Block]:
    mark = Span("! ", "bold warning") if item.problem else Span("✓ ", "success")
    heading = Words([Span(printable(item.name)), Span(f"  {printable(tr(item.file))}", "muted")], [mark])
    details = [item.detail]
    if item.kind in ("commands", "skills") and not (item.problem or gives_way(item.name)):
        details.append(tr(f"The app has a command of this name, so type /{SKILL_PREFIX}{item.name}"))
    return [heading, *(block for text in details if text for block in plain(text, "muted", Span("  ")))]
