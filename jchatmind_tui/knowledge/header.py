"""The header between two `---` lines at the top of a Markdown file.

It looks like YAML, but what people write there often is not: `argument-hint: [a] [b]`, a description with colons, or
examples on lines of their own. So each value is read as the kind of value that its key calls for.
"""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

_HEADER = re.compile(r"\s*^---[ \t]*\n(?P<lines>.*?)(?P<end>^---[ \t]*$|\Z)", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"""["']?(?P<key>[\w-]+)["']?[ \t]*[:：][ \t]*(?P<value>.*)""")
_BLOCK_MARK = re.compile(r"[>|][+\d-]*")
_QUOTED = re.compile(r"""(?:"(?P<double>(?:[^"\\]|\\.)*)"|'(?P<single>(?:[^']|'')*)')(?:\s+#.*)?""")
_COMMENT = re.compile(r"""("[^"]*"|'[^']*'|\([^()]*\))|(?:^|\s)#.*""")
_ITEM = r""""[^"]*"|'[^']*'|(?:\((?:[^()]|\([^()]*\))*+\)|\{[^{}]*\}|[^,，\n%s])+"""
_PROSE_KEY = "description"


class HeaderError(Exception):
    """A header cannot be understood."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause} Correct its front matter.")


@dataclass
class _Entry:
    key: str
    line: int
    lines: list[str] = field(default_factory=list)


class Header:
    """A file's header and its body. Keys are compared without regard to case, `-` and `_`."""

    def __init__(self, text: str, known_keys: Collection[str]) -> None:
        """Raises `HeaderError` if the header cannot be split into keys."""
        self._known = set(map(_folded, known_keys))
        self._entries: dict[str, _Entry] = {}
        self.body = text.strip()
        match = _HEADER.match(text)
        # A text may also begin with a horizontal rule.
        if not match or not (match["end"] or _KEY.match(match["lines"])):
            return
        first_line = text.count("\n", 0, match.start("lines")) + 1
        if not match["end"]:
            raise HeaderError(first_line - 1, "No second `---` line ends the header.")
        self.body = text[match.end() :].strip()
        self._split(match["lines"].split("\n"), first_line)

    @property
    def unknown_keys(self) -> list[str]:
        return [entry.key for key, entry in self._entries.items() if key not in self._known]

    def has(self, key: str) -> bool:
        """Whether the key is there with a value."""
        return any(self._lines(key))

    def text(self, key: str) -> str:
        """A value as one line of text. Empty if the key is absent."""
        first, *rest = self._lines(key) or [""]
        if _BLOCK_MARK.fullmatch(first):
            return " ".join(filter(None, rest))
        value = " ".join(filter(None, [first, *rest]))
        if value.startswith(('"', "'")) and value.count(value[0]) == 1:
            raise self._error(key, "A quote is not closed.")
        return _unquoted(value)

    def word(self, key: str) -> str:
        """A value that is a name, without any comment after it. Empty if the key is absent."""
        return _without_comment(self.text(key)).strip()

    def flag(self, key: str, *, default: bool) -> bool:
        word = self.word(key).lower()
        if word not in ("", "true", "yes", "on", "1", "false", "no", "off", "0"):
            raise self._error(key, f"`{key}` must be true or false.")
        return word in ("true", "yes", "on", "1") if word else default

    def count(self, key: str) -> int | None:
        """A value that is a positive whole number. None if the key is absent."""
        word = self.word(key)
        if word and not re.fullmatch(r"[1-9][0-9]{0,8}", word):
            raise self._error(key, f"`{key}` must be a whole number above 0.")
        return int(word) if word else None

    def items(self, key: str, *, splits_at_spaces: bool = True) -> list[str]:
        """A value that is a list: in brackets, with a `-` for each item, or with only commas or spaces between them."""
        lines = [_without_comment(line).strip() for line in self._lines(key)]
        value = "\n".join(re.sub(r"^-\s+", "", line) for line in lines if not _BLOCK_MARK.fullmatch(line)).strip()
        if value.startswith("["):
            if not value.endswith("]"):
                raise self._error(key, "A `[` is not closed.")
            value = value[1:-1]
        pattern = re.compile(r"\s*(" + _ITEM % (" \t" if splits_at_spaces else "") + ")")
        # A quoted item may be a whole list again, as in `tools: "Read, Grep"`.
        found = (item for outer in pattern.findall(value) for item in pattern.findall(_unquoted(outer.strip())))
        return [item.strip() for item in found if item.strip()]

    def _split(self, lines: list[str], first_line: int) -> None:
        """Give each line to the key that it belongs to."""
        entry: _Entry | None = None
        is_in_prose = False
        for number, line in enumerate(lines, first_line):
            if not line.strip() or line.startswith("#"):
                continue
            pair = _KEY.fullmatch(line)
            # The examples in a description have lines such as `user: "Review this"`.
            if pair and (not is_in_prose or _folded(pair["key"]) in self._known):
                entry = self._entries[_folded(pair["key"])] = _Entry(pair["key"], number, [pair["value"].strip()])
                is_in_prose = False
                continue
            if entry is None or not self._continues(entry, line):
                raise HeaderError(number, "Expected `key: value` at the start of the line.")
            is_in_prose = is_in_prose or (_folded(entry.key) == _PROSE_KEY and not line[0].isspace())
            entry.lines.append(line.strip())

    def _continues(self, entry: _Entry, line: str) -> bool:
        """Whether a line is more of an entry's value. A mistyped `tools` line must not pass for that."""
        is_block = not entry.lines[0] or _BLOCK_MARK.fullmatch(entry.lines[0])
        if not line[0].isspace():
            is_prose = _folded(entry.key) == _PROSE_KEY and _folded(re.split("[ =]", line)[0]) not in self._known
            return is_prose or line.startswith(("- ", "]"))
        pair = _KEY.fullmatch(line.strip())
        return bool(is_block or not pair or not (line[0] == "\t" or _folded(pair["key"]) in self._known))

    def _lines(self, key: str) -> list[str]:
        entry = self._entries.get(_folded(key))
        return entry.lines if entry else []

    def _error(self, key: str, cause: str) -> HeaderError:
        return HeaderError(self._entries[_folded(key)].line, cause)


def _folded(key: str) -> str:
    return key.lower().replace("-", "").replace("_", "")


def _without_comment(line: str) -> str:
    return _COMMENT.sub(lambda match: match[1] or "", line)


def _unquoted(value: str) -> str:
    match = _QUOTED.fullmatch(value)
    if not match:
        return value
    if match["double"] is None:
        return match["single"].replace("''", "'")
    with suppress(ValueError):
        return str(json.loads(f'"{match["double"]}"', strict=False))
    return match["double"]
