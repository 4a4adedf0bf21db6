"""The slash commands that people bring from other assistants. Our own commands and the user's skills come first."""

from jchatmind_tui.config.folders import config_folder
from jchatmind_tui.core.language import tr

SYNONYMS: dict[str, tuple[str, str]] = {
    "clear": ("new", ""),
    "reset": ("new", ""),
    "exit": ("quit", ""),
    "continue": ("resume", ""),
    "branch": ("fork", ""),
    "checkpoint": ("rewind", ""),
    "approvals": ("permissions", ""),
    "allowed-tools": ("permissions", ""),
    "login": ("model", ""),
    "models": ("model", ""),
    "plan": ("mode", "plan"),
    "agents": ("setup", ""),
    "hooks": ("setup", ""),
    "skills": ("setup", ""),
    "ps": ("jobs", ""),
    "bashes": ("jobs", ""),
    "tasks": ("jobs", ""),
}
"""Commands that we have under another name: our action, and the argument to give it."""

_USAGE = "The Tokens pane shows the tokens and the cost; in a narrow window, open it with /trace. See also /context."
_SETTINGS = "Settings are in {folder}/config.toml. /model, /mode, /theme and /permissions work from here."

ADVICE = {
    "cost": _USAGE,
    "usage": _USAGE,
    "stats": _USAGE,
    "status": "The status line shows the model, and the message box shows the mode. See also /context and /mcp.",
    "config": _SETTINGS,
    "settings": _SETTINGS,
    "logout": "There is no account. To forget a saved key, remove it from {folder}/credentials.toml.",
    "doctor": "Run this in a shell: jchatmind-tui doctor",
    "sandbox": "Commands run in a sandbox where one works. To check it, run this in a shell: jchatmind-tui doctor",
    "export": "/copy copies a reply. For a whole conversation, run this in a shell: jchatmind-tui export ID",
    "add-dir": "Start with --add-dir DIR, or set add_dirs in your settings. Add -c to continue this conversation.",
    "mention": "Type @ and a part of a file's name to attach the file.",
    "todos": "The plan is shown above the message box. /checklist folds, hides or shows it.",
    "vim": "There is no vim mode. /editor opens the message in your own editor.",
    "keybindings": "Set keys under [keys] in your settings. /help lists them.",
    "terminal-setup": "No setup is needed. Ctrl+J starts a new line in every terminal.",
    "output-style": "Write how you want replies to read in AGENTS.md. /init drafts one.",
    "ide": "An editor that speaks the Agent Client Protocol can run: jchatmind-tui acp",
}
"""Commands that we lack, each with what to do instead."""


def advice(name: str) -> str:
    """What to do in place of the command `/name`."""
    return ADVICE[name].format(folder=config_folder())


def descriptions() -> dict[str, str]:
    """Every alias, with its line for the command menu."""
    commands = {name: f"/{action} {argument}".strip() for name, (action, argument) in SYNONYMS.items()}
    same = {name: tr(f"The same as {command}") for name, command in commands.items()}
    return same | {name: tr(advice(name)) for name in ADVICE}
