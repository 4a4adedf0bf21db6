"""fetch_url."""

from typing import NamedTuple, Protocol, runtime_checkable

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.tools.definition import tool
from jchatmind_tui.tools.limits import ToolLimits


class Page(NamedTuple):
    """The whole text of a web page."""

    text: str
    redirected_to: str = ""


@runtime_checkable
class PageSource(Protocol):
    """The interface for getting pages, implemented in `agent/calls/fetching.py`."""

    def kept(self, url: str) -> Page | None:
        """The page as it was last fetched, if it is still in memory."""

    async def fetch(self, call: ToolCall, url: str) -> Page:
        """Download a page, once each of its connections is approved. Raises `ToolError`."""


@tool(
    kind="fetch", aliases="fetch web_fetch fetch_page read_url open_url", subject=("url",), unused_arguments=("prompt",)
)
async def fetch_url(pages: PageSource, limits: ToolLimits, call: ToolCall, /, url: str, offset: int = 0) -> ToolOutput:
    """Get a web page as Markdown."""
    start = max(offset, 0)
    kept = pages.kept(url) if start else None
    page = kept or await pages.fetch(call, url)
    total = len(page.text)
    if start and start >= total:
        raise ToolError(f"The page has only {total:,} characters. Use a smaller offset.")
    end = _end_of_piece(page.text, start, limits.characters)
    lines = [page.text[start:end] or "[The page has no text. It may need JavaScript, which is not run.]"]
    if page.redirected_to:
        lines.append(f"[Redirected to {page.redirected_to}]")
    if start and not kept:
        lines.append("[The page was downloaded anew, so it may differ from the pieces that you read before.]")
    if end < total:
        lines.append(f"[Characters {start}-{end} of {total}. Go on with offset={end}.]")
    is_whole = end - start == total
    summary = f"{total:,} characters" if is_whole else f"characters {start:,}–{end:,} of {total:,}"
    return ToolOutput("\n".join(lines), summary)


def _end_of_piece(text: str, start: int, size: int) -> int:
    """Where a piece of at most `size` characters ends: after a line, if one ends in its second half."""
    if start + size >= len(text):
        return len(text)
    line_break = text.rfind("\n", start + size // 2, start + size)
    return line_break + 1 if line_break >= 0 else start + size
