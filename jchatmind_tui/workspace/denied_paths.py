"""The paths that permission rules name. Those of `deny` rules are kept from every tool."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from jchatmind_tui.core.claude_names import READING_TOOLS, WRITING_TOOLS, claude_rule
from jchatmind_tui.core.rules import READ, WRITE

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": ".*", "?": "[^/]"}
_GIT_WILDCARDS = _WILDCARDS | {"*": "[^/]*"}
_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?)")
_GIT_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?|\[!?(?:\w|0-9|a-z|A-Z)+\]|\{[\w.,-]+\}|\\.)")


class DeniedPaths:
    """Matches real paths against `read:` and `write:` rules, and their `Read(…)` and `Edit(…)`.

    A pattern covers all that is below what it matches. One with no slash inside matches at any depth, as in git.
    """

    def __init__(self, root: Path = Path("/"), rules: Iterable[str] = ()) -> None:
        self._patterns: list[tuple[str, str, re.Pattern[str]]] = []
        """Each rule with its kind, which is `READ` or `WRITE`, and the paths that it matches."""
        self.named: list[Path] = []
        """The paths that rules name with no wildcard. Some may not exist."""

        for rule in rules:
            if rule.startswith((READ, WRITE)):
                kind, _, written = rule.partition(":")
                self._add(rule, f"{kind}:", self._choices(root, written.strip(), is_git_pattern=False))
            elif (theirs := claude_rule(rule)) and theirs.pattern and theirs.tool in (*READING_TOOLS, *WRITING_TOOLS):
                kind = READ if theirs.tool in READING_TOOLS else WRITE
                self._add(rule, kind, self._choices(root, _as_path(theirs.pattern), is_git_pattern=True))

    @property
    def rules(self) -> list[str]:
        """The rules that name paths, as they were written."""
        return [rule for rule, _, _ in self._patterns]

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
        return next((rule for rule, kind, pattern in self._patterns if kind in kinds and pattern.match(folded)), "")

    def _add(self, rule: str, kind: str, choices: list[str]) -> None:
        self._patterns.append((rule, kind, re.compile(f"(?:{'|'.join(choices)})(?:/|$)", re.DOTALL)))

    def _choices(self, root: Path, pattern: str, *, is_git_pattern: bool) -> list[str]:
        """A regular expression for each place at which a rule's pattern matches."""
        written = os.path.expanduser(pattern).removesuffix("/**").rstrip("/") or "/"
        fixed, *rest = (_GIT_WILDCARD if is_git_pattern else _WILDCARD).split(written, maxsplit=1)
        if rest:
            folder, name = os.path.split(fixed)
            start = os.path.realpath(root / folder).rstrip("/")
            choices = [f"{_escaped(start)}/{_translated(name + ''.join(rest), is_git_pattern)}"]
        else:
            # A link and its target are both denied.
            self.named.append(Path(os.path.realpath(root / written)))
            choices = [_escaped(path.rstrip("/")) for path in (os.path.normpath(root / written), str(self.named[-1]))]
        if "/" not in written:
            choices.append(f"{_escaped(str(root).rstrip('/'))}/.*/{_translated(written, is_git_pattern)}")
        return choices


def allows_writing(root: Path, rules: Iterable[str]) -> DeniedPaths:
    """The paths that `Edit(…)` allow rules cover. Unlike a deny rule, `src/**` names only the top `src`."""
    theirs = filter(None, map(claude_rule, rules))
    patterns = [rule.pattern or "//**/*" for rule in theirs if rule.tool in WRITING_TOOLS]
    anchored = (f"/{pattern}" if "/" in pattern and pattern[0] not in "/~" else pattern for pattern in patterns)
    return DeniedPaths(root, [f"Edit({pattern})" for pattern in anchored])


def _as_path(pattern: str) -> str:
    """One of their patterns as a path: `//a` is absolute, `/a` is at the project's root, and `./a` is `a`."""
    if pattern.startswith("//"):
        return pattern[1:]
    return f".{pattern}" if pattern.startswith("/") else pattern.removeprefix("./") or "."


def _translated(glob: str, is_git_pattern: bool) -> str:
    """A pattern as a regular expression. In git's form, `*` stays within one name, and `[a-z]` is a choice."""
    if not is_git_pattern:
        return "".join(_WILDCARDS.get(piece) or _escaped(piece) for piece in _WILDCARD.split(glob))
    pieces = _GIT_WILDCARD.split(glob)
    pieces[::2] = map(_escaped, pieces[::2])
    pieces[1::2] = map(_git_wildcard, pieces[1::2])
    return "".join(pieces)


def _git_wildcard(piece: str) -> str:
    match piece[0]:
        case "\\":
            return _escaped(piece[1])
        case "{":
            return f"(?:{'|'.join(map(_escaped, piece[1:-1].split(',')))})"
        case "[":
            return piece.lower().replace("!", "^")
    return _GIT_WILDCARDS[piece]


def _escaped(text: str) -> str:
    return re.escape(_folded(text))


def _folded(text: str) -> str:
    """macOS opens a file under any case and any Unicode form of its name."""
    return unicodedata.normalize("NFC", text).casefold()
