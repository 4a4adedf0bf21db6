"""Finding the values in a JSON text, and writing new ones in that text's own style."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

_DECODER = json.JSONDecoder()
_GAP = re.compile(r"[\s,:]*")
_ESCAPED_NON_ASCII = re.compile(r"(?<!\\)\\u(?!00[0-7])")
_FIRST_INDENT = re.compile(r"\s*\{\n([ \t]*)")
_FIRST_COLON = re.compile(r'"(\s*: ?)')


class Span(NamedTuple):
    """Where a value is in a JSON text."""

    start: int
    end: int


class JsonText:
    """A text that is known to be valid JSON."""

    def __init__(self, text: str) -> None:
        self.text = text
        indent = _FIRST_INDENT.match(text)
        colon = _FIRST_COLON.search(text)
        self._indent = indent[1] if indent else None
        self._colon = colon[1] if colon else ": "
        self._inline_comma = ", " if self._colon.endswith(" ") else ","
        self._escapes = text.isascii() and bool(_ESCAPED_NON_ASCII.search(text))

    def __getitem__(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def children(self, start: int) -> Iterator[Span]:
        """The items of the array that opens at `start`. For an object, its keys and values in turn."""
        position = start + 1
        while True:
            gap = _GAP.match(self.text, position)
            assert gap
            if self.text[gap.end()] in "]}":
                return
            _, position = _DECODER.raw_decode(self.text, gap.end())
            yield Span(gap.end(), position)

    def member(self, start: int, key: str) -> Span:
        """The value of a key, in the object that opens at `start`."""
        spans = list(self.children(start))
        return {json.loads(self[name]): value for name, value in zip(spans[::2], spans[1::2], strict=True)}[key]

    def written(self, value: object, *, inside: Span) -> str:
        """A value as the text of an item in the array `inside`."""
        opening, _ = self._padding(inside)
        indent = self._indent if "\n" in opening else None
        comma = self._inline_comma if indent is None else ","
        text = json.dumps(value, ensure_ascii=self._escapes, indent=indent, separators=(comma, self._colon))
        return text.replace("\n", opening)

    def with_items(self, array: Span, items: list[str]) -> str:
        """The text of an array, with other items that are JSON already."""
        if not items:
            return "[]"
        opening, closing = self._padding(array)
        separator = f",{opening}" if "\n" in opening else self._inline_comma
        return f"[{opening}{separator.join(items)}{closing}]"

    def _padding(self, array: Span) -> tuple[str, str]:
        """The whitespace before an array's first item and after its last, or what it would be if it had items."""
        inside = self.text[array.start + 1 : array.end - 1]
        if inside.strip():
            return inside.removesuffix(inside.lstrip()), inside.removeprefix(inside.rstrip())
        if self._indent is None:
            return "", ""
        line = self.text[self.text.rfind("\n", 0, array.start) + 1 : array.start]
        margin = line.removesuffix(line.lstrip())
        return f"\n{margin}{self._indent}", f"\n{margin}"
