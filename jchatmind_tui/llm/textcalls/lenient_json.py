"""JSON as small models write it. It forgives the syntax, and never supplies a missing end.

Not a JSON repair library: those close an unfinished string, which would write half a file.
"""

import json
import re
from typing import Any, NamedTuple

_BLANK = re.compile(r"(?:\s|\\[nt]|//[^\n]*+|#[^\n]*+|/\*.{0,200}?\*/)*+", re.DOTALL)
_QUOTES = {'"""': '"""', "'''": "'''", '"': '"', "'": "'", "`": "`", "“": "”", "‘": "’"}
_BRACKETS = {"{": "}", "(": ")", "[": "]"}
_BARE_KEY = re.compile(r"[\w\\-]+")
_BARE_VALUE = re.compile(r"[^,，}\])\n]+")
_NEXT_KEY = re.compile(r"""\s*+(?:[,，]\s*+\w++\s*+[:=]|[,，]?(?:\s|\\n)*+["'“‘][\w\\ -]{1,40}["'”’]\s*+[:：=])""")
_ENDS_VALUE = re.compile(r"\s*+(?:[,，]\s*+#|[,，]?\s*+(?:\Z|[}\])]|//|```|</))")
_LATER_END = re.compile(r"""[^\n{]{0,2000}?["'][ \t]*+\}|[ \t]*+["']""")
_ESCAPE = re.compile(r"(?P<code_points>(?:\\u[0-9a-fA-F]{4})++)|\\(?P<letter>.)", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "'": "'", "`": "`", "/": "/", "\\": "\\", "_": "_"}
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_LOOSE_QUOTE = 'A string holds a quote that is not escaped as \\"'
_MAX_DEPTH = 20
_MAX_VALUES = 5000


class UnreadableError(ValueError):
    """A call cannot be parsed. The message tells the model why."""


class Bare(str):
    """Text that was written without quotes."""


class Parsed(NamedTuple):
    """A parsed value, and the position where it ends in the text."""

    value: Any
    end: int
    exact: bool
    """Whether the text was valid JSON as written."""


def parse(text: str, start: int = 0) -> Parsed:
    """The value that begins at `start`. `name(a=1)`'s brackets read as an object, whose unnamed values are numbered."""
    start = len(text) - len(text[start:].lstrip())
    try:
        value, end = json.JSONDecoder(object_pairs_hook=_members).raw_decode(text, start)
        _check_depth(value)
        parsed = Parsed(value, end, exact=True)
    except (ValueError, RecursionError):
        reader = _Reader(text, start)
        parsed = Parsed(reader.value(0), reader.at, exact=False)
    # A quote inside the content can look like its end. Then the real end is still to come.
    if _LATER_END.match(text, parsed.end):
        raise UnreadableError(_LOOSE_QUOTE)
    return parsed


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The pairs as a dict. Raise UnreadableError if a key is given two different values."""
    members = dict(pairs)
    if len(members) < len(pairs) and any(members[key] != value for key, value in pairs):
        raise UnreadableError("An argument is given twice")
    return members


def _check_depth(value: object, depth: int = 0) -> None:
    if depth > _MAX_DEPTH:
        raise UnreadableError("It is nested too deeply")
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_depth(item, depth + 1)


class _Reader:
    def __init__(self, text: str, start: int) -> None:
        self._text = text
        self.at = start
        self._values = 0
        if text.startswith('{\\"', start):
            # Escaped once too often, as if it stood inside a string.
            end = text.rfind("}")
            if end > 0:
                self._text = text[:start] + _unescaped(text[start:end]).ljust(end - start) + text[end:]

    def value(self, depth: int, *, in_list: bool = False) -> Any:
        self._values += 1
        if depth > _MAX_DEPTH or self._values > _MAX_VALUES:
            raise UnreadableError("It is nested too deeply, or has too many values")
        if self._take("{{", peek=True):
            self.at += 1
            inner = self.value(depth + 1)
            self._take("}")
            return inner
        if opener := self._take(*_BRACKETS):
            return self._list(depth) if opener == "[" else self._object(_BRACKETS[opener], depth)
        if quote := self._take(*_QUOTES):
            return self._string(quote, in_list)
        bare = _BARE_VALUE.match(self._text, self.at)
        if not bare:
            raise UnreadableError("A value is missing")
        self.at = bare.end()
        word = bare[0].split(" //")[0].strip()
        return int(word) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", word) else _WORDS.get(word.lower(), Bare(word))

    def _object(self, closer: str, depth: int) -> dict[str, Any]:
        pairs: list[tuple[str, Any]] = []
        ended_well = False
        while not self._take(closer):
            if self._take(",", "，"):
                ended_well = False
                continue
            if self.at == len(self._text) or self._take("```", "</", peek=True):
                # Only a wrapper may lack its brace: its arguments are whole, so nothing is guessed.
                if ended_well:
                    break
                raise UnreadableError("It stops before its closing brace")
            key = self._key()
            if key is None and closer != ")":
                raise UnreadableError("An argument has no name")
            value = self.value(depth + 1, in_list=closer == ")")
            pairs.append((key or str(len(pairs)), value))
            ended_well = isinstance(value, dict)
        return _members(pairs)

    def _key(self) -> str | None:
        """Consume a key and its `:` or `=`, and return the key. If there is none, consume nothing and return None."""
        before = self.at
        quote = self._take(*_QUOTES)
        if name := _BARE_KEY.match(self._text, self.at):
            self.at = name.end()
            closed = self._take(_QUOTES.get(quote, '"'), quote)
            if (closed or not quote) and self._take(":", "：", "="):
                return name[0].replace("\\", "")
        self.at = before
        return None

    def _list(self, depth: int) -> list[Any]:
        items = []
        while not self._take("]"):
            if not self._take(",", "，"):
                items.append(self.value(depth + 1, in_list=True))
        return items

    def _string(self, quote: str, in_list: bool) -> str:
        """Read a string. A quote ends it only if valid syntax follows and the quotes inside are in pairs."""
        text = self._text
        start = self.at
        closer = _QUOTES[quote]
        inside = 0
        for found in re.compile(rf"\\.|{re.escape(closer)}", re.DOTALL).finditer(text, start):
            is_apostrophe = text[found.start() - 1].isalpha() and text[found.end() : found.end() + 1].isalpha()
            if found[0] != closer or (is_apostrophe and closer != '"'):
                continue
            key_follows = _NEXT_KEY.match(text, found.end())
            if key_follows and inside % 2:
                raise UnreadableError(_LOOSE_QUOTE)
            goes_on = key_follows or _ENDS_VALUE.match(text, found.end())
            if inside % 2 == 0 and (goes_on or (in_list and text[found.end()] in ",，")):
                self.at = found.end()
                return _unescaped(text[start : found.start()])
            inside += 1
        raise UnreadableError("A string is not closed")

    def _take(self, *options: str, peek: bool = False) -> str:
        """Skip blanks and return the first option that comes next, or "". It is consumed unless `peek` is set."""
        blank = _BLANK.match(self._text, self.at)
        self.at = blank.end() if blank else self.at
        taken = next((option for option in options if self._text.startswith(option, self.at)), "")
        self.at += 0 if peek else len(taken)
        return taken


def _unescaped(text: str) -> str:
    """An escape that JSON does not know, such as a regular expression's `\\d`, is kept as written."""
    return _ESCAPE.sub(lambda m: json.loads(f'"{m[0]}"') if m["code_points"] else _ESCAPES.get(m["letter"], m[0]), text)
