"""Files that a message names: in passing, or as `@a.py`, `@"my notes.md"` and `@a.py:10-20`."""

import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

_MENTION = re.compile(
    r'(?<![A-Za-z0-9_.@])@(?:"(?P<quoted>[^"\n]+)"|(?P<bare>[^\s"@:#]+))(?:(?::|#L?)(\d{1,9})(?:-L?(\d{1,9}))?)?'
)
_EXTENSION = re.compile(r"\.[A-Za-z0-9]+(?![A-Za-z0-9_/]|\.[A-Za-z0-9])")
_LONGEST_NAME = 300
_MAX_MENTIONS = 20


class Mention(NamedTuple):
    path: str
    first: int | None = None
    last: int | None = None


def written(path: str) -> str:
    return f'@"{path}"' if re.search(r"[\s@:#]", path) else f"@{path}"


def mentions(text: str, is_file: Callable[[str], bool]) -> list[Mention]:
    """Only those that are files, since `@` also begins decorators and names."""
    found: dict[Mention, None] = {}
    for match in _MENTION.finditer(text):
        name = (match["quoted"] or match["bare"])[:_LONGEST_NAME]
        # Punctuation, or Chinese, may follow a name with no space between.
        ends = (n for n in range(len(name), 0, -1) if not re.match(r"[A-Za-z0-9_/]|\.\w", name[n:]))
        if path := next((name[:n] for n in ends if is_file(name[:n])), None):
            first = int(match[3]) if match[3] else None
            found[Mention(path, first, int(match[4]) if match[4] else first)] = None
    return list(found)[:_MAX_MENTIONS]


def named_in_passing(text: str, is_file: Callable[[str], bool]) -> list[str]:
    """Those written with an extension and no `@`. Chinese puts no space before a name, which may be Chinese too."""
    found: dict[str, None] = {}
    for extension in islice(_EXTENSION.finditer(text), _MAX_MENTIONS):
        word = text[: extension.end()][-_LONGEST_NAME:].split()[-1]
        starts = (n for n in range(len(word)) if not re.search(r"[A-Za-z0-9_/.-]\Z", word[:n]))
        if path := next((word[n:] for n in starts if is_file(word[n:])), None):
            found[path] = None
    return list(found)
