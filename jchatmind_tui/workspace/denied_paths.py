"""The paths that `deny` rules keep from every tool."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from jchatmind_tui.core.rules import READ, WRITE

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": ".*", "?": "[^/]"}
_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?)")


class DeniedPaths:
    """Matches real paths against `read:` and `write:` rules.

    A pattern covers all that is below what it matches. One with no slash inside matches at any depth, as in git.
    """

    def __init__(self, root: Path = Path("/"), rules: Iterable[str] = ()) -> None:
        self._patterns: list[tuple[str, re.Pattern[str]]] = []
        self.named: list[Path] = []
        """The paths that rules name with no wildcard. Some may not exist."""

        for rule in rules:
            if rule.startswith((READ, WRITE)):
                self._add(root, rule)

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def against_reading(self, path: Path | str) -> str:
        """The rule that forbids reading a path, or an empty string."""
        return self._matching(path, (READ,))

    def against_writing(self, path: Path | str) -> str:
        """The rule that forbids changing a path, or an empty string. What may not be read may not be changed."""
        return self._matching(path, (READ, WRITE))

    def _matching(self, path: Path | str, kinds: tuple[str, ...]) -> str:
        if not self._patterns:
            return ""
        folded = _folded(str(path))
        return next((rule for rule, pattern in self._patterns if rule.startswith(kinds) and pattern.match(folded)), "")

    def _add(self, root: Path, rule: str) -> None:
        written = os.path.expanduser(rule.partition(":")[2].strip())
        written = written.removesuffix("/**").rstrip("/") or "/"
        fixed, *rest = _WILDCARD.split(written, maxsplit=1)
        if rest:
            folder, name = os.path.split(fixed)
            start = os.path.realpath(root / folder).rstrip("/")
            choices = [f"{_escaped(start)}/{_translated(name + ''.join(rest))}"]
        else:
            # A link and its target are both denied.
            self.named.append(Path(os.path.realpath(root / written)))
            choices = [_escaped(path.rstrip("/")) for path in (os.path.normpath(root / written), str(self.named[-1]))]
        if "/" not in written:
            choices.append(f"{_escaped(str(root).rstrip('/'))}/.*/{_translated(written)}")
        self._patterns.append((rule, re.compile(f"(?:{'|'.join(choices)})(?:/|$)", re.DOTALL)))


def _translated(glob: str) -> str:
    return "".join(_WILDCARDS.get(piece) or _escaped(piece) for piece in _WILDCARD.split(glob))


def _escaped(text: str) -> str:
    return re.escape(_folded(text))


def _folded(text: str) -> str:
    """macOS opens a file under any case and any Unicode form of its name."""
    return unicodedata.normalize("NFC", text).casefold()
