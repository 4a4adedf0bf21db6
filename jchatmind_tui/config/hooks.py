"""How a hook is described in the settings, and which files it runs."""

import os
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from jchatmind_tui.config.folders import CLAUDE_FOLDER

HookEvent = Literal[
    "PreToolUse",
    "PostToolUse",
    "UserPromptSubmit",
    "Stop",
    "SubagentStop",
    "SessionStart",
    "SessionEnd",
    "PreCompact",
    "Notification",
]
_NAMES_ONLY = re.compile(r"[\w\s|,-]*")
_PROJECT_VARIABLE = re.compile(r"\$\{?CLAUDE_PROJECT_DIR(:-[^}]*)?\}?|\$\(git rev-parse --show-toplevel\)")
_SCRIPT_ENDINGS = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")


class HookSetting(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A command of the user's that runs at one point of the work."""

    event: HookEvent
    command: Annotated[str, Meta(pattern=r"\A[^\x00]+\Z")]
    matcher: str = ""
    """Which tools, or which kinds of the event, it is for. Empty for all."""
    only_if: str = ""
    """A permission rule that the call must match too."""
    timeout: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    background: bool = False
    """Whether the work goes on without waiting for it. It can then decide nothing."""
    project_dir: str = ""
    """The folder that it runs in, if that is not the project's."""

    def __post_init__(self) -> None:
        try:
            self.matches("")
        except re.error as error:
            raise ValueError(f"The matcher {self.matcher!r} is no regular expression: {error}") from None

    def matches(self, subject: str) -> bool:
        """Whether the matcher takes a name. One of only names, `|` and `,` is a list, and any other a pattern."""
        matcher = self.matcher.strip()
        if matcher in ("", "*"):
            return True
        if _NAMES_ONLY.fullmatch(matcher):
            return subject in re.split(r"\s*[|,]\s*", matcher)
        return bool(re.search(matcher, subject))


def scripts_of(hooks: Iterable[HookSetting], root: Path) -> list[Path]:
    """The real paths of the project's scripts that these hooks name, with those beside them in `.claude`."""
    named = ((root / hook.project_dir, word) for hook in hooks for word in _script_names(hook.command))
    paths = {Path(os.path.realpath(folder / word)): folder for folder, word in named}
    scripts = [path for path, folder in paths.items() if path.is_relative_to(folder) and os.path.isfile(path)]
    # A hook's script often calls another.
    folders = sorted({path.parent for path in scripts if CLAUDE_FOLDER in path.parts})
    beside = (path for folder in folders for path in sorted(folder.glob("*")) if path.suffix in _SCRIPT_ENDINGS)
    return list(dict.fromkeys([*scripts, *beside]))


def _script_names(command: str) -> list[str]:
    text = _PROJECT_VARIABLE.sub(".", command)
    words = text.split()
    with suppress(ValueError):
        words = shlex.split(text)
    words = [word.rstrip(";") for word in words]
    programs = [word for word in words[:1] if "/" in word and not re.search(r"\.?venv/|node_modules/", word)]
    return programs + [word for word in words if word.endswith(_SCRIPT_ENDINGS)]
