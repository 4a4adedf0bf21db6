"""The welcome state and the help."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from jchatmind_tui.core.language import tr
from jchatmind_tui.tui.actions import Action, Keymap
from jchatmind_tui.tui.drawing.blocks import Block, Words, section
from jchatmind_tui.tui.drawing.lines import Span, padded

_MAX_LISTED = 12
TYPING = {
    "Enter": "Send; while the assistant works, the message steers it",
    "Ctrl+J": "New line; so do Shift+Enter and Alt+Enter",
    "@": "Attach a file, or lines of it as @a.py:10-20",
    "/": "A command or a skill; /init drafts an AGENTS.md",
    "!": "Run a command yourself; the model sees the output",
    "↑ ↓": "Earlier messages",
    "Ctrl+U": "Clear the line",
    "Ctrl+_": "Undo typing",
    "Ctrl+C": "Copy the selection, or clear and interrupt",
    "Ctrl+Z": "Back to the shell; fg returns",
}
GROUPS = {
    "turn": "Working",
    "changes": "Changes",
    "knowledge": "Memory and tools",
    "setup": "Set-up",
    "conversations": "Conversations",
    "composer": "Composing",
    "view": "Looking",
}


def welcome(folder: str, keymap: Keymap, loaded: Mapping[str, list[str]], ignored: int) -> list[Block]:
    """Blocks for the welcome text: the folder, the main keys, what was loaded, and how many things were ignored."""

    def listed(kind: str, names: list[str]) -> Block:
        more = f" +{len(names) - _MAX_LISTED}" if len(names) > _MAX_LISTED else ""
        label = padded([Span(f"  {tr(kind)}", "muted")], 16)
        return Words([Span(", ".join(names[:_MAX_LISTED])), Span(more, "muted")], label)

    def hint(name: str, text: str) -> Block:
        key = keymap.label(name) if name in keymap.keys else name
        return Words([Span(text, "muted")], padded([Span(f"  {key} ", "accent")], 11))

    blocks = [
        Block(),
        Words([Span("jchatmind", "bold accent"), Span(f"  {folder}", "muted")], [Span("◆ ", "accent")]),
        Block(),
        Words([Span(tr("Ask for a change. You see every step, and choose what needs your approval."))], [Span("  ")]),
        Block(),
        hint("approve", tr("approve a change")),
        hint("stop", tr("interrupt")),
        hint("help", tr("all keys and commands")),
    ]
    if loaded.get("instructions") == []:
        blocks.append(hint("/init", tr("draft an AGENTS.md")))
    if ignored:
        blocks.append(hint("setup", tr(f"your set-up: {ignored} ignored, and why")))
    if any(loaded.values()):
        blocks.append(Block())
    return blocks + [listed(kind, names) for kind, names in loaded.items() if names]


def help_page(actions: Iterable[Action], keymap: Keymap, *, with_typing: bool) -> list[Block]:
    """Blocks for the help: keys and commands by group."""

    def row(key: str, command: str, text: str) -> Block:
        return Words([Span(tr(text))], [Span(f"{key:<10} ", "bold"), Span(command and f"{command:<13}", "accent")])

    blocks = section(tr("Typing"), [row(key, "", text) for key, text in TYPING.items() if with_typing])
    for group, members in groupby(actions, key=lambda action: action.group):
        blocks += section(tr(GROUPS[group]), [row(keymap.label(a.name), f"/{a.name}", a.help) for a in members])
    return blocks[1:]
