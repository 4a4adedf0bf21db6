"""The one table of named actions. Keys, slash commands, the palette, the help and the docs all come from it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from jchatmind_tui.core.errors import SetupError


class Action(NamedTuple):
    """A named command, with its default key and help text."""

    group: str
    """The module in `commands/` whose function of this name carries it out."""
    name: str
    """The action's name, typed as `/name`."""
    key: str
    help: str


ACTIONS = (
    Action("turn", "approve", "ctrl+y", "Approve the pending action"),
    Action("turn", "always", "alt+y", "Approve, and from now on allow that host or folder"),
    Action("turn", "reject", "ctrl+n", "Reject it, or send a message as the reason"),
    Action("turn", "fix", "alt+a", "Send it back with the errors that its checks found"),
    Action("turn", "review", "ctrl+o", "Open it in the full review, hunk by hunk"),
    Action("turn", "stop", "escape", "Interrupt, or close what is open"),
    Action("turn", "retry", "f5", "Send the last request again, or go on after a stop"),
    Action("turn", "mode", "shift+tab", "Next mode: ask, preview, edit, auto or plan"),
    Action("turn", "jobs", "f10", "List the running jobs and stop one; or give its number"),
    Action("turn", "checks", "alt+l", "The language servers and the check command"),
    Action("turn", "model", "f2", "Switch model; or give NAME, or PROVIDER NAME"),
    Action("turn", "effort", "alt+z", "How hard the model thinks: off, low, medium, high or max"),
    Action("turn", "context", "f3", "What fills the context; pin or drop it"),
    Action("turn", "compact", "alt+k", "Summarise the conversation, with a focus if given"),
    Action("changes", "diff", "f4", "All that this conversation changed; or give turn"),
    Action("changes", "undo", "alt+u", "Take back the last turn's changes"),
    Action("changes", "redo", "alt+r", "Take back the last undo"),
    Action("changes", "revert", "alt+v", "Take back what the last command changed"),
    Action("changes", "rewind", "alt+w", "Back to an earlier message: files, talk or both"),
    Action("knowledge", "memory", "alt+o", "List, edit and forget what is remembered"),
    Action("knowledge", "mcp", "alt+s", "The MCP servers: state, tools and token cost"),
    Action("setup", "setup", "f12", "What your files set up, and what is ignored"),
    Action("setup", "permissions", "alt+p", "The permission rules and their files; remove one"),
    Action("conversations", "resume", "ctrl+s", "Search the conversations and open one"),
    Action("conversations", "new", "alt+n", "Start a new conversation"),
    Action("conversations", "fork", "alt+j", "Branch off from any message"),
    Action("conversations", "rename", "alt+m", "Rename this conversation"),
    Action("conversations", "delete", "alt+x", "Delete a conversation"),
    Action("composer", "history", "ctrl+r", "Search the messages that you have sent"),
    Action("composer", "editor", "ctrl+g", "Write the message in your editor"),
    Action("composer", "image", "ctrl+v", "Attach the clipboard's picture; or give a FILE"),
    Action("composer", "expand", "alt+e", "Unfold the large pastes in the message"),
    Action("composer", "withdraw", "alt+q", "Take back the messages that are queued"),
    Action("composer", "copy", "alt+c", "Copy a reply or a code block"),
    Action("view", "output", "alt+i", "Open the last command or change in full"),
    Action("view", "checklist", "alt+h", "Fold the plan to one line, hide it or show it"),
    Action("view", "trace", "ctrl+t", "To the trace and back; Enter there inspects a row"),
    Action("view", "fold", "f6", "Fold or unfold the trace's turns"),
    Action("view", "filter", "f7", "Show one kind of row, or only errors"),
    Action("view", "find", "ctrl+f", "Search the trace"),
    Action("view", "zoom", "f8", "Maximise the trace, or restore it"),
    Action("view", "hide", "f9", "Hide or show the side panes, or the one named"),
    Action("view", "up", "pageup", "Scroll the pending diff, or the conversation"),
    Action("view", "down", "pagedown", "Scroll down"),
    Action("view", "theme", "alt+t", "Choose a theme, with a live preview"),
    Action("view", "palette", "ctrl+p", "Search all actions"),
    Action("view", "help", "f1", "Keys and commands"),
    Action("view", "quit", "ctrl+q", "Quit; so does Ctrl+C twice"),
)
ANSWERS = ("approve", "always", "fix", "reject", "review")
"""The actions that need a pending question."""
BY_NAME = {action.name: action for action in ACTIONS}
GIVE_WAY = ("always", "jobs", "fix", "checks", "output", "checklist", "effort", "image", "setup")
"""A user's keys and skills may be older than these actions. Where they have the same key or name, the user's stand."""
_KEY_NAMES = {"escape": "Esc", "pageup": "PgUp", "pagedown": "PgDn"}
# Nothing that typing produces, so that no keymap lets typing approve. The exceptions are Enter, Tab and the like.
_MAPPABLE = re.compile(r"f\d{1,2}|(?!ctrl\+[chijmu]$)(ctrl|alt)\+(shift\+)?[a-z0-9]|(ctrl|alt|shift)\+f\d{1,2}")


def gives_way(name: str, is_question_pending: bool = False) -> bool:
    """Whether `/name` calls the user's own command of that name. Many people have a `/review`."""
    return name not in BY_NAME or name in GIVE_WAY or (name in ANSWERS and not is_question_pending)


def offered_actions(*, is_question_pending: bool) -> list[Action]:
    """The actions for a menu. A stray Enter must not find one that approves, nor an answer to no question."""
    last = ("approve", "always") if is_question_pending else ANSWERS
    return sorted(ACTIONS, key=lambda action: action.name in last)


class Keymap:
    """The key of each action: the defaults, with the user's validated changes."""

    def __init__(self, remapped: Mapping[str, str]) -> None:
        chosen = {name: key.lower().replace(" ", "") for name, key in remapped.items()}
        self.keys = {action.name: action.key for action in ACTIONS}
        self.keys |= {name: "" for name in GIVE_WAY if self.keys[name] in chosen.values()}
        self.keys |= chosen
        for name, key in chosen.items():
            if name not in BY_NAME:
                raise SetupError(f"keys: there is no action {name!r}. Choose from: {', '.join(BY_NAME)}.")
            if key != BY_NAME[name].key and not _MAPPABLE.fullmatch(key):
                raise SetupError(f"keys: {key!r} cannot be given to {name}. Use a key like f11, ctrl+b or alt+g.")
            other = next((other for other, taken in self.keys.items() if taken == key and other != name), None)
            if other:
                raise SetupError(f"keys: {key} is given to both {name} and {other}. Move one of them.")

    def label(self, name: str) -> str:
        """The action's key as shown to the user, such as `Ctrl+Y`. Its slash command if it has no key."""
        return _KEY_NAMES.get(self.keys[name], self.keys[name].title()) or f"/{name}"

    def short(self, name: str) -> str:
        """The action's key in short form, such as `^Y`."""
        return self.label(name).replace("Ctrl+", "^")
