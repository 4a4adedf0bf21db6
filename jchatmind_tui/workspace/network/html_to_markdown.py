"""A program that reads HTML and prints Markdown, both in UTF-8. Its arguments are the page's URL and media type."""

import contextlib
import re
import sys
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

_NOT_CONTENT = ["script", "style", "template", "svg", "nav"]


class _Converter(MarkdownConverter):
    """Adds what markdownify would lose: raised and lowered text, and a `|` inside a table's cell."""

    def convert_sup(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        return _marked("^", text)

    def convert_sub(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        return _marked("_", text)

    def convert_td(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        # markdownify's type stubs leave out its methods for tags.
        return str(super().convert_td(element, text.replace("|", r"\|"), parent_tags))  # type: ignore[misc]

    convert_th = convert_td


def markdown_of(html: str, url: str, media_type: str) -> str:
    """A page's content, with absolute links."""
    # XHTML closes all its tags, and its `<script/>` would swallow the page under the rules of HTML.
    page = BeautifulSoup(html, "html5lib" if media_type == "text/html" else "html.parser")
    for element in page.find_all(_NOT_CONTENT):
        element.extract()
    base = page.find("base", href=True)
    base_url = _absolute(url, str(base["href"])) if base else url
    for name, attribute in (("a", "href"), ("img", "src")):
        for element in page.find_all(name):
            element[attribute] = _absolute(base_url, str(element.get(attribute, "")))
    converter = _Converter(heading_style=ATX, bullets="-", escape_asterisks=False, escape_underscores=False)
    try:
        return re.sub(r"\n{4,}", "\n\n", converter.convert_soup(page)).strip()
    except RecursionError:
        # Old pages leave their tags open, and so nest each part in the one before.
        return page.get_text("\n", strip=True)


def _marked(sign: str, text: str) -> str:
    """Raised or lowered text after its sign, as in `2^10`, `x_(i+1)` or `^[1]`."""
    text = text.strip()
    if not text:
        return ""
    return sign + (text if text.isalnum() or text.startswith("[") else f"({text})")


def _absolute(base_url: str, link: str) -> str:
    """A link that can be followed. Empty for one within the page, for a script, and for data such as an image's."""
    with contextlib.suppress(ValueError):
        absolute = urljoin(base_url, link.strip())
        if link and not link.startswith("#") and absolute.startswith(("http://", "https://", "mailto:")):
            return absolute
    return ""


if __name__ == "__main__":
    markdown = markdown_of(sys.stdin.buffer.read().decode(), sys.argv[1], sys.argv[2])
    sys.stdout.buffer.write(markdown.encode(errors="replace"))
