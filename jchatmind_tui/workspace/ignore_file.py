"""One file of git's ignore rules."""

import re
from functools import cache

from pathspec import GitIgnoreSpec

# Brackets that only list characters, or else any brackets or escape with all that follows, or else one character.
_PIECE = re.compile(r"\[\w+\]|[\[\\].*|.", re.DOTALL)


class IgnoreFile:
    """Tells which paths the rules ignore. Paths are relative to the folder that the rules are for."""

    def __init__(self, text: str) -> None:
        lines = list(filter(_is_pattern, re.split(r"\r\n?|\n", text)))
        self._spec = GitIgnoreSpec.from_lines(lines)
        names = [_name_needed_by(line) for line in lines if line.strip() and not line.startswith("#")]
        whole_names = [_expression(name) for name in names if not name.startswith("*")]
        endings = [_expression(name.lstrip("*")) for name in names if name.startswith("*")]
        # Two expressions, because `re` is fast only when it knows the characters with which a match can start.
        self._whole_name = re.compile(f"/{_any_of(whole_names)}/")
        self._ending = re.compile(f"{_any_of(endings)}/")
        # Cached, since the project is walked around every command.
        self.ignores = cache(self._ignores)

    def may_apply_to(self, names: str) -> bool:
        """False if no rule applies to any path that is made of these names, which are joined by slashes.

        It is many times faster than trying each rule on each path.
        """
        enclosed = f"/{names}/"
        return bool(self._whole_name.search(enclosed) or self._ending.search(enclosed))

    def _ignores(self, path: str) -> bool | None:
        """Whether the path is ignored, or None if no rule applies to it. A folder's path ends with a slash."""
        return self._spec.check_file(path).include if self.may_apply_to(path) else None


def _is_pattern(line: str) -> bool:
    """Whether a line is a valid pattern. Git skips an invalid line; pathspec would refuse the whole file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def _name_needed_by(rule: str) -> str:
    """A glob that matches at least one name in every path to which the rule applies."""
    names = re.sub(r"\s", "*", rule.removeprefix("!")).split("/")
    return next((name for name in reversed(names) if name.strip("*")), "*")


def _any_of(expressions: list[str]) -> str:
    """A regular expression that matches what any of these does, and nothing if there are none."""
    return f"(?:{'|'.join(expressions)})" if expressions else "(?!)"


def _expression(glob: str) -> str:
    """A regular expression for the names that the glob matches. It may match other names too."""
    pieces = []
    for piece in _PIECE.findall(re.sub(r"\*+", "*", glob)):
        if piece == "?":
            pieces.append("[^/]")
        elif re.fullmatch(r"\[\w+\]", piece):
            pieces.append(piece)
        elif piece[0] in "*[\\":
            pieces.append("[^/]*")
        else:
            pieces.append(re.escape(piece))
    return "".join(pieces)
