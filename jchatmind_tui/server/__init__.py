"""`serve`: the assistant over HTTP."""

import asyncio
import re
import secrets
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

import uvicorn

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Noticed, Progress
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.text import visible
from jchatmind_tui.core.wording import describe_notice
from jchatmind_tui.runtime.services import Services
from jchatmind_tui.server.routes import make_app
from jchatmind_tui.server.turns import TurnManager

TOKEN_VARIABLE = "JCHAT_SERVE_TOKEN"
# asyncio's default pool is small: a few slow tools would block every conversation.
_THREADS = 64


def run(launch: Launch, host: str, port: int) -> None:
    """Serve the HTTP API until the process is stopped."""
    given = launch.environment.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch(r"[!-~]*", given):
        raise SetupError(f"{TOKEN_VARIABLE} goes in a header, so it must be ASCII with no spaces. Choose another.")
    asyncio.run(_serve(launch, host, port, given))


async def _serve(launch: Launch, host: str, port: int, given_token: str) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    token = given_token or secrets.token_urlsafe(32)
    services = await Services.of(launch)
    with _listen(host, port) as listener:
        manager = await TurnManager.open(launch, services, token, _notify)
        address, port = listener.getsockname()[:2]
        _print_stderr(launch.warnings())
        if not ip_address(address).is_loopback:
            _print_stderr("Other machines can reach this, and the token travels unencrypted. Put a TLS proxy in front.")
        url_host = f"[{address}]" if ":" in address else address
        url = f"http://{url_host}:{port}"
        print(visible(f"Serving {launch.root} in {services.settings.mode} mode at {url}"))
        print(f"Token: {f'that in {TOKEN_VARIABLE}' if given_token else token}", flush=True)
        await _Server(manager, token).serve([listener])


class _Server(uvicorn.Server):
    def __init__(self, manager: TurnManager, token: str) -> None:
        app = make_app(manager, token)
        super().__init__(uvicorn.Config(app, log_level="warning", server_header=False, timeout_graceful_shutdown=5))
        self._manager = manager

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """End the turns first. Otherwise uvicorn would wait for streams that are waiting for those turns."""
        await self._manager.aclose()
        await super().shutdown(sockets)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise SetupError(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from error


def _notify(notice: Noticed | Progress) -> None:
    """Print a notice on stderr. Progress is not shown."""
    if isinstance(notice, Noticed):
        _print_stderr(describe_notice(notice))


def _print_stderr(text: str) -> None:
    if text:
        print(visible(tr(text)), file=sys.stderr, flush=True)
