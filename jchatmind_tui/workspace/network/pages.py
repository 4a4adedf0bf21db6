"""The body of a response as text for a model."""

import asyncio
import sys
from pathlib import Path
from subprocess import DEVNULL, PIPE

from jchatmind_tui.core.decoding import decode
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.workspace.network.download import Response

MAX_CONVERSION_SECONDS = 15
_CONVERTER = Path(__file__).with_name("html_to_markdown.py")
_HTML_TYPES = ("text/html", "application/xhtml+xml")
# Browsers read each of these labels as a superset of it, and pages count on that.
_SUPERSETS = {
    **dict.fromkeys(("gb2312", "gbk", "x-gbk"), "gb18030"),
    **dict.fromkeys(("iso-8859-1", "latin1"), "cp1252"),
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc-kr": "cp949",
}


async def text_of_page(response: Response, url: str) -> str:
    """A web page as Markdown, and any other text as it is. Raises `ToolError`."""
    text = await asyncio.to_thread(_decoded, response)
    return await _markdown(text, url, response.media_type) if response.media_type in _HTML_TYPES else text


def _decoded(response: Response) -> str:
    charset = response.charset
    if not charset and response.media_type in _HTML_TYPES:
        from bs4.dammit import EncodingDetector

        charset = EncodingDetector.find_declared_encoding(response.body[:4096], is_html=True) or ""
    try:
        return decode(response.body, _SUPERSETS.get(charset, charset), "replace").text
    except (LookupError, ValueError):
        return decode(response.body, errors="replace").text


async def _markdown(html: str, url: str, media_type: str) -> str:
    """Convert in another process. The parser takes minutes on some malformed pages, and a thread cannot be stopped."""
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", _CONVERTER, url, media_type, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
    )
    try:
        async with asyncio.timeout(MAX_CONVERSION_SECONDS):
            markdown, _ = await process.communicate(html.encode(errors="replace"))
    except TimeoutError:
        markdown = b""
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        raise ToolError(f"The HTML of {url} is too intricate or too broken to read. Download it with a command.")
    return markdown.decode()
