"""Writing Claude Code's files."""

import json
import shlex
import sys

from jchatmind_tui.config.hooks import HookSetting


def write_settings(folder, name="settings.json", **settings):
    path = folder / ".claude" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings, indent=2))
    return path


def hooks_of(event, *commands, matcher=""):
    """The `hooks` of one of their settings files."""
    return {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command} for command in commands]}]}


def hook(event, command, **more):
    """One of the `hooks` of our own settings."""
    return HookSetting(event=event, command=command, **more)


def prints(**output):
    """A command that prints this as JSON."""
    return f"echo {shlex.quote(json.dumps(output))}"


def decides(**output):
    return prints(hookSpecificOutput=output)


def python(code):
    """A command that runs Python code, in which `given` is the hook's input."""
    return shlex.join([sys.executable, "-c", f"import json, sys; given = json.load(sys.stdin); {code}"])
