"""The HTTP client that every connection goes through: proxies, certificates, and what its errors mean."""

import os
import ssl
from typing import Any, NamedTuple

import httpx

from jchatmind_tui import __version__
from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.config.proxies import Proxy, is_loopback, proxy_for
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import RequestFailed
from jchatmind_tui.llm.errors import ProviderError, error_from
from jchatmind_tui.llm.sse import MAX_EVENT_BYTES

_CONNECT_SECONDS = 10
_MAX_ERROR_BYTES = 64 << 10
_MIN_KEY_LENGTH = 8
_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")


class Route(NamedTuple):
    """How to reach a server: through which proxy, and trusting which certificate authorities."""

    proxy: Proxy | None
    trust: ssl.SSLContext

    @property
    def proxy_trust(self) -> ssl.SSLContext | None:
        """The authorities for the connection to the proxy itself. None if that is not encrypted."""
        return self.trust if self.proxy and self.proxy.url.startswith("https") else None


def route_to(url: str, ca_bundle: str) -> Route:
    """The route to a server, by the environment and the `ca_bundle` setting. Loading certificates takes 40 ms."""
    proxy = proxy_for(url)
    is_encrypted = url.startswith("https") or (proxy and proxy.url.startswith("https"))
    return Route(proxy, _authorities(ca_bundle) if is_encrypted else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))


def client_for(url: str, ca_bundle: str = "", stall_seconds: float = 180) -> httpx.AsyncClient:
    """An HTTP client for one server. It gives up when the server is silent for `stall_seconds`."""
    route = route_to(url, ca_bundle)
    try:
        return httpx.AsyncClient(
            timeout=httpx.Timeout(stall_seconds, connect=_CONNECT_SECONDS),
            headers={"User-Agent": f"jchatmind-tui/{__version__}"},
            verify=route.trust,
            proxy=httpx.Proxy(route.proxy.url, ssl_context=route.proxy_trust) if route.proxy else None,
            trust_env=False,
            # llama.cpp drops a kept connection just as it is reused, and a new one costs nothing here.
            limits=httpx.Limits(max_keepalive_connections=0 if is_loopback(url) else 5),
        )
    except (ValueError, httpx.InvalidURL):
        assert route.proxy
        # The error itself would show the proxy's password.
        raise SetupError(
            f"{route.proxy.variable} is no proxy address. Write it like http://host:8080 or socks5://host:1080"
        ) from None


async def fetch_body(http: httpx.AsyncClient, method: str, url: str, **options: Any) -> bytes:
    """The body of a response that is not streamed. Raises `ProviderError` or an httpx error."""
    async with http.stream(method, url, **options) as response:
        await check_status(response)
        body = await _read_at_most(response, MAX_EVENT_BYTES)
    if len(body) > MAX_EVENT_BYTES:
        raise ProviderError("too_long", f"The response passed the limit of {MAX_EVENT_BYTES >> 20} MB.")
    return body


async def check_status(response: httpx.Response) -> None:
    """Raise `ProviderError`, in the server's own words, unless the response is a success."""
    if response.has_redirect_location:
        # Following it could hand the key and the conversation to a host that the user never chose.
        raise ProviderError("malformed", f"It redirects to {response.headers['location']}", response.status_code)
    if not response.is_success:
        body = await _read_at_most(response, _MAX_ERROR_BYTES)
        raise error_from(
            body.decode(errors="replace") or response.reason_phrase, response.status_code, response.headers
        )


async def _read_at_most(response: httpx.Response, limit: int) -> bytes:
    """The body, up to the first chunk that passes `limit` bytes."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > limit:
            break
    return bytes(body)


def failure_from(error: ProviderError | httpx.HTTPError, endpoint: Endpoint) -> RequestFailed:
    """Turn a provider or HTTP error into a `RequestFailed` event, with the API key hidden."""
    host = endpoint.host
    if isinstance(error, ProviderError):
        # Servers quote a key that they refuse. A short one is a placeholder, and may be an ordinary word.
        message = error.message
        for key in endpoint.secrets:
            message = message.replace(key, "[API key]") if len(key) >= _MIN_KEY_LENGTH else message
        return RequestFailed(
            error.kind,
            message,
            host,
            status=error.status,
            retry_after=error.retry_after,
            should_retry=error.should_retry,
        )
    cause = explain(error)
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        if "certificate" in cause.lower():
            return RequestFailed("certificate", cause, host)
        proxy = proxy_for(endpoint.base_url)
        through = f" through {proxy.variable}" if proxy else ""
        # A network may come back; a server on this machine that is not running will not.
        should_retry = not is_loopback(endpoint.base_url)
        return RequestFailed("connect", f"Could not connect{through}: {cause}", host, should_retry=should_retry)
    if isinstance(error, httpx.TimeoutException):
        return RequestFailed("dropped", "The server fell silent for too long (stall_seconds).", host)
    return RequestFailed("dropped", f"The connection broke: {cause}", host)


def explain(error: httpx.HTTPError) -> str:
    """The message of an error's root cause, since httpx's own messages are often empty or vague."""
    cause: BaseException = error
    if not isinstance(error, httpx.TimeoutException):
        while deeper := cause.__cause__ or cause.__context__:
            cause = deeper
    return str(cause) or str(error) or type(error).__name__


def _authorities(ca_bundle: str) -> ssl.SSLContext:
    """The system's authorities, where companies install theirs, and any that the user names as well."""
    import certifi
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    named = {"certifi": certifi.where(), "ca_bundle": ca_bundle} | {v: os.getenv(v) for v in _CERTIFICATE_VARIABLES}
    for path, source in {path: source for source, path in named.items() if path}.items():
        try:
            context.load_verify_locations(os.path.expanduser(path))
        except OSError as error:
            raise SetupError(
                f"{source} names {path}, which is no PEM file of certificates ({error.strerror})."
            ) from None
    return context
