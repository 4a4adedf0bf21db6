"""Fetching pages for `fetch_url`. Each connection is decided on and recorded as a command's would be."""

import asyncio
import contextlib
import ssl
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import httpx

from jchatmind_tui.agent.calls.approval import ApprovalGate
from jchatmind_tui.agent.calls.commands.connections import ConnectionGate
from jchatmind_tui.core.errors import RefusedError, SetupError, ToolError
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.wording import ADVICE
from jchatmind_tui.llm.network import route_to
from jchatmind_tui.tools.fetch import Page
from jchatmind_tui.workspace.network.download import Response, destination_of, download, parse_url
from jchatmind_tui.workspace.network.pages import text_of_page
from jchatmind_tui.workspace.network.proxy import RefusedConnectionError

MAX_SECONDS = 20
MAX_REDIRECTS = 10
_MAX_PAGES_KEPT = 8
_MAX_ERROR_CHARACTERS = 500


@dataclass(kw_only=True)
class PageFetcher:
    """Gets one agent's pages, and keeps the latest so that their later pieces need no download."""

    gate: ApprovalGate
    job_ports: Callable[[], set[int]]
    ca_bundle: str
    _pages: dict[str, Page] = field(default_factory=dict)
    _host_locks: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    """Calls to one host connect in turn, so that a rule which the user saves for the first holds for the others."""

    def kept(self, url: str) -> Page | None:
        """The page as it was last fetched, if it is still in memory."""
        return self._pages.get(str(parse_url(url.strip())))

    async def fetch(self, call: ToolCall, url: str) -> Page:
        """Download a page, once each of its connections is approved. Raises `ToolError`."""
        first = parse_url(url.strip())
        last, response = await self._follow_redirects(call, first)
        if response.status >= 300:
            text = ""
            with contextlib.suppress(ToolError):
                text = await text_of_page(response, str(last))
            raise ToolError(f"{last} answered with the status {response.status}.\n{text[:_MAX_ERROR_CHARACTERS]}")
        text = await text_of_page(response, str(last))
        self._pages.pop(str(first), None)
        page = self._pages[str(first)] = Page(text, "" if last == first else str(last))
        if len(self._pages) > _MAX_PAGES_KEPT:
            del self._pages[next(iter(self._pages))]
        return page

    async def _follow_redirects(self, call: ToolCall, first: httpx.URL) -> tuple[httpx.URL, Response]:
        connections = ConnectionGate(self.gate, call, "", self.job_ports)
        url = first
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._get(url, connections)
            if not response.location:
                return url, response
            url = parse_url(response.location, url)
        raise ToolError(f"{first} redirects more than {MAX_REDIRECTS} times. It may need a login.")

    async def _get(self, url: httpx.URL, connections: ConnectionGate) -> Response:
        """One request, with every way in which it can fail put into words."""
        try:
            return await self._exchange(url, connections)
        except RefusedConnectionError as refusal:
            raise RefusedError(f"{url} was not fetched. {str(refusal).removeprefix('Refused. ')}") from None
        except TimeoutError:
            reason = f"It did not arrive within {MAX_SECONDS} seconds."
        except ssl.SSLCertVerificationError as error:
            reason = f"Its certificate is not trusted ({error.verify_message}). {ADVICE['certificate']}"
        except ssl.SSLError:
            reason = "No secure connection could be made. If the server has no HTTPS, begin the URL with http://."
        except OSError as error:
            reason = f"The connection failed: {error.strerror or error}"
        except (ToolError, SetupError) as error:
            reason = str(error)
        raise ToolError(f"{url} was not fetched. {reason}")

    async def _exchange(self, url: httpx.URL, connections: ConnectionGate) -> Response:
        destination = destination_of(url)
        settings = await asyncio.to_thread(route_to, str(url), self.ca_bundle)
        async with self._host_locks[destination.host]:
            route = await connections.open_route(destination, str(url))
        try:
            async with asyncio.timeout(MAX_SECONDS):
                return await download(url, route, settings.trust)
        finally:
            # Not `close`, which for TLS waits for the server to stop sending.
            route.streams.writer.transport.abort()
