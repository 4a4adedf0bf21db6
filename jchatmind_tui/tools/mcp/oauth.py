"""OAuth for a remote server. The SDK finds the endpoints, registers, and refreshes tokens, also across processes."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import httpx2
from mcp.client.oauth import (
    Discovery,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StepContext,
    StoreKey,
    UserAuth,
)

from jchatmind_tui.config import logins
from jchatmind_tui.config.mcp import OAuthConfig, ServerConfig
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.text import one_line
from jchatmind_tui.llm.network import route_to

_WELL_KNOWN = re.compile(r"/\.well-known/[\w-]+")


def auth_for(config: ServerConfig, ca_bundle: str) -> UserAuth:
    """What adds the user's token to a server's requests. It never starts a login by itself."""
    oauth = config.oauth_config
    try:
        settings = ServerSettings(
            scopes=oauth.scope_list or None,
            issuer=_WELL_KNOWN.sub("", oauth.auth_server_metadata_url) or None,
            allow_fixed_redirect_uri=oauth.has_fixed_callback,
        )
    except ValueError as error:
        raise SetupError(f"Its `oauth` settings are wrong: {error}.") from error
    app = OAuthApp(
        "jchatmind-tui",
        store=_SavedLogins(),
        server_settings={config.url: settings},
        steps=_Steps(oauth),
        http_client_factory=lambda: httpx2.AsyncClient(transport=_AnyHostTransport(ca_bundle), trust_env=False),
    )
    return app.auth(config.url, user_id="local")


def describe_error(error: OAuthError) -> str:
    """Why a login, or the renewal of one, has failed."""
    if isinstance(error, PreRegistrationRequiredError):
        return "The server does not register clients. Get a client id from its maker, and set `oauth.clientId`."
    if error.reason == "access_denied":
        return "The login was declined."
    details = filter(None, (str(error), error.description, str(error.__cause__ or "")))
    return f"The login failed: {one_line(': '.join(details), 500).rstrip('.')}."


@contextmanager
def as_setup_errors() -> Iterator[None]:
    """Raise the SDK's errors about a login as our own."""
    try:
        yield
    except OAuthError as error:
        raise SetupError(describe_error(error)) from error


def transport_to(url: str, ca_bundle: str) -> httpx2.AsyncHTTPTransport:
    """A transport with the user's proxy and certificate authorities for this address. Call it in a thread."""
    route = route_to(url, ca_bundle)
    proxy = httpx2.Proxy(route.proxy.url, ssl_context=route.proxy_trust) if route.proxy else None
    return httpx2.AsyncHTTPTransport(verify=route.trust, proxy=proxy, trust_env=False)


class _AnyHostTransport(httpx2.AsyncBaseTransport):
    """Chooses the route for each request, since the login may be on another host than the server."""

    def __init__(self, ca_bundle: str) -> None:
        self._ca_bundle = ca_bundle
        self._opened: list[httpx2.AsyncHTTPTransport] = []

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        transport = await asyncio.to_thread(transport_to, str(request.url), self._ca_bundle)
        self._opened.append(transport)
        return await transport.handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._opened:
            await transport.aclose()


class _Steps(OAuthSteps):
    """Uses the client that the settings name, if any. The SDK's own setting needs an issuer, which they lack."""

    def __init__(self, oauth: OAuthConfig) -> None:
        self._oauth = oauth

    async def get_client(self, ctx: StepContext, discovery: Discovery, scopes: Sequence[str], /) -> RegisteredClient:
        if not self._oauth.client_id:
            return await super().get_client(ctx, discovery, scopes)
        return RegisteredClient(
            issuer=discovery.authorization_server.issuer,
            client_id=self._oauth.client_id,
            client_secret=self._oauth.client_secret or None,
        )


class _SavedLogins:
    """The SDK's store, kept in our own file. Each key holds a hash of the server's URL, and never its name."""

    async def get(self, key: StoreKey, /) -> str | None:
        return await asyncio.to_thread(logins.saved_value, str(key))

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        return await asyncio.to_thread(logins.replace_value, str(key), expected, value, ttl)
