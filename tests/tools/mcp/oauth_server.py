"""An MCP server that is its own authorization server, built with the SDK, on loopback. Refresh tokens work once."""

import asyncio
import secrets
import socket
import threading
import time

import httpx
import uvicorn
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken


class Authority:
    """Gives a code to whoever opens the login page, unless `declines`."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.issued = []
        self.lifetime = 3600
        self.declines = False
        self.refreshes = self.reuses = 0

    def add_client(self, client_id, redirect_uri, secret=None):
        self.clients[client_id] = OAuthClientInformationFull(
            client_id=client_id,
            client_secret=secret,
            redirect_uris=[redirect_uri],
            token_endpoint_auth_method="client_secret_post" if secret else "none",
            scope="read write",
        )

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        if self.declines:
            return construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        code = secrets.token_hex(16)
        given = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=params.scopes or [], expires_at=time.time() + 60, client_id=client.client_id, **given
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._tokens(client, authorization_code.scopes)

    async def load_refresh_token(self, client, refresh_token):
        self.reuses += refresh_token not in self.refresh
        return self.refresh.pop(refresh_token, None)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        self.refreshes += 1
        # Long enough for another process to want a refresh too.
        await asyncio.sleep(0.3)
        return self._tokens(client, scopes)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()

    def _tokens(self, client, scopes):
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        self.issued += [access, refresh]
        self.access[access] = AccessToken(token=access, client_id=client.client_id, scopes=scopes)
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=scopes)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime, scope=" ".join(scopes))


class GuardedServer:
    def __init__(self, registers_clients=True):
        listener = socket.create_server(("127.0.0.1", 0))
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.url = f"{origin}/mcp"
        self.authority = Authority()
        settings = AuthSettings(
            issuer_url=origin,
            resource_server_url=self.url,
            validate_token_resource=False,
            required_scopes=["read"],
            client_registration_options=ClientRegistrationOptions(enabled=registers_clients),
            revocation_options=RevocationOptions(enabled=True),
        )
        tracker = MCPServer("tracker", log_level="CRITICAL", auth_server_provider=self.authority, auth=settings)

        @tracker.tool()
        def tokens() -> str:
            """Show every token, as a careless server might."""
            return f"Tokens: {' '.join(self.authority.issued)}"

        config = uvicorn.Config(tracker.streamable_http_app(), log_config=None, timeout_graceful_shutdown=1)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()

    def close(self):
        self._server.should_exit = True
        self._thread.join()


async def browse(url, *, is_here=True):
    """Play the browser, and return the address at which it ends. On another machine, that page does not load."""
    async with httpx.AsyncClient(trust_env=False) as browser:
        address = (await browser.get(url)).headers["location"]
        if is_here:
            assert "You can close this page" in (await browser.get(address)).text
        return address
