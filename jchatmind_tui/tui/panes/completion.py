"""What could finish the command or the file name that is being typed."""

import heapq
import re
import time
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from jchatmind_tui.core.language import tr
from jchatmind_tui.core.mentions import written, written_resource
from jchatmind_tui.core.slash_commands import SKILL_PREFIX, SLASHES, half_width
from jchatmind_tui.tui import aliases
from jchatmind_tui.tui.actions import gives_way, offered_actions

if TYPE_CHECKING:
    from jchatmind_tui.runtime.runtime import Runtime
    from jchatmind_tui.tools.mcp import Servers
    from jchatmind_tui.workspace.boundary import Boundary

MAX_SHOWN = 8
_MAX_FILES = 100_000
_FRESH_SECONDS = 5
_OPEN_MENTION = re.compile(r'(?<![A-Za-z0-9_.@])[@＠](?:"(?P<quoted>[^"]{0,200})|(?P<bare>[^\s"@＠#]{0,200}))\Z')


class Suggestion(NamedTuple):
    """One completion for the text before the cursor."""

    replaces: int
    """The number of characters before the cursor that the completion replaces."""
    text: str
    label: str
    detail: str = ""


def commands_for(text: str, runtime: "Runtime | None", *, is_question_pending: bool) -> list[Suggestion]:
    """Suggestions for a partly typed slash command or alias. In `folder:name`, either part may be typed."""
    if not re.fullmatch(rf"[{SLASHES}][\w:.-]*", text):
        return []
    typed = half_width(text[1:])
    known = {action.name: tr(action.help) for action in offered_actions(is_question_pending=is_question_pending)}
    for name, description, hint in runtime.slash_commands if runtime else ():
        command = name if gives_way(name, is_question_pending) else SKILL_PREFIX + name
        known[command] = f"{hint}  {description}".strip()
    if typed:
        for name, description in aliases.descriptions().items():
            known.setdefault(name, description)
    found = [name for name in known if f":{typed}" in f":{name}"]
    found.sort(key=lambda name: (name != typed, not name.startswith(typed)))
    return [Suggestion(len(text), f"/{name} ", f"/{name}", known[name]) for name in found]


def is_mentioning(line: str) -> bool:
    """Whether `line` ends in an unfinished `@` file mention."""
    return bool(_OPEN_MENTION.search(line[-210:]))


class FileCompleter:
    """Suggests project files and MCP servers' resources for an `@` mention, by fuzzy match."""

    def __init__(self) -> None:
        self.boundary: Boundary | None = None
        self.servers: Servers | None = None
        self._names: list[str] = []
        self._listed_at = float("-inf")

    def suggestions(self, line: str) -> list[Suggestion]:
        """Files for the mention that ends `line`. This may walk the project, so call it in a thread."""
        if not (match := _OPEN_MENTION.search(line[-210:])):
            return []
        typed = (match["quoted"] or match["bare"] or "").casefold()
        # Possessive, so that a name which does not match is given up at once.
        in_order = re.compile("".join(f"[^{re.escape(c)}]*+{re.escape(c)}" for c in typed), re.IGNORECASE)

        def rank(name: str) -> tuple[bool, bool, bool, int]:
            folded = name.casefold()
            base = folded.rpartition("/")[2]
            return not base.startswith(typed), typed not in base, typed not in folded, len(name)

        resources = {
            f"{server}:{uri}": Suggestion(len(match[0]), written_resource(server, uri), f"{server}:{uri}", title)
            for server, titles in (self.servers.resources if self.servers else {}).items()
            for uri, title in titles.items()
        }
        best = heapq.nsmallest(MAX_SHOWN, filter(in_order.match, chain(self._files(), resources)), key=rank)
        return [resources.get(name) or Suggestion(len(match[0]), written(name), name) for name in best]

    def _files(self) -> list[str]:
        """The workspace's file names, up to a limit, listed again only when the last listing is stale."""
        from jchatmind_tui.workspace.listing import is_folder, walk

        if self.boundary and time.monotonic() - self._listed_at > _FRESH_SECONDS:
            root = f"{self.boundary.root}/"
            tops = (self.boundary.root, *self.boundary.added)
            entries = (entry for top in tops for entry in walk(self.boundary, top) if not is_folder(entry))
            self._names = [entry.path.removeprefix(root) for entry in islice(entries, _MAX_FILES)]
            self._listed_at = time.monotonic()
        return self._names
