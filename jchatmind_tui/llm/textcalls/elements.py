"""Arguments written as markup, such as `<parameter=name>value</parameter>`, whose values are raw text."""

import re

from jchatmind_tui.llm.textcalls.lenient_json import UnreadableError


def read_elements(text: str, start: int, opening: str, closing: str) -> tuple[dict[str, str], int]:
    """Both are patterns. `opening` captures the name, which `closing` may repeat as `{name}`."""
    values: dict[str, str] = {}
    element = re.compile(rf"\s*+{opening}")
    while opened := element.match(text, start):
        if not (closed := re.compile(closing.format(name=opened[1])).search(text, opened.end())):
            raise UnreadableError("An argument is not closed")
        if opened[1] in values:
            raise UnreadableError("An argument is given twice")
        values[opened[1]], start = text[opened.end() : closed.start()], closed.end()
    return values, start
