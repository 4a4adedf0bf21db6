"""A program that reads HTML and prints Markdown, both in UTF-8. Its argument is the page's URL."""

import contextlib
import re
import sys
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from markdownify import ATX, MarkdownConverter

_NOT_CONTENT = ["script", "style", "template", "svg", "nav"]


def markdown_of(html: str, url: str) -> str:
    """A page's content, with absolute links."""
    page = BeautifulSoup(html, "html.parser")
    for element in page.find_all(_NOT_CONTENT):
        element.extract()
    base = page.find("base", href=True)
    base_url = _absolute(url, str(base["href"])) if base else url
    for name, attribute in (("a", "href"), ("img", "src")):
        for element in page.find_all(name):
            element[attribute] = _absolute(base_url, str(element.get(attribute, "")))
    converter = MarkdownConverter(heading_style=ATX, bullets="-", escape_asterisks=False, escape_underscores=False)
    try:
        return re.sub(r"\n{4,}", "\n\n", converter.convert_soup(page)).strip()
    except RecursionError:
        # Old pages leave their tags open, and so nest each paragraph in the one before.
        return page.get_text("\n", strip=True)


def _absolute(base_url: str, link: str) -> str:
    """A link that can be followed. Empty for one within the page, for a script, and for data such as an image's."""
    with contextlib.suppress(ValueError):
        absolute = urljoin(base_url, link.strip())
        if link and not link.startswith("#") and absolute.startswith(("http://", "https://", "mailto:")):
            return absolute
    return ""


if __name__ == "__main__":
    markdown = markdown_of(sys.stdin.buffer.read().decode(), sys.argv[1])
    sys.stdout.buffer.write(markdown.encode(errors="replace"))
